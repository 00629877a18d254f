// What tests of remote boxes need from root. The test host goes on offering it after it has dropped its privileges: a
// test connects to a socket, reads one line, and keeps what it asked for until it hangs up.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { root } from '../checkout.js';
import { RUN } from './files.js';

/** Ids that no account of the test host has. */
const SPARE_IDS = '0 200000 65536\n';

/**
 * @param {import('./index.js').Settings} settings
 * @param {string[]} asUser options that make setpriv the test user
 */
export async function offerRemotes(settings, asUser) {
  /** @type {Record<string, (socket: import('node:net').Socket) => void>} */
  const offers = {
    // The line is "ready", once a Kubernetes is.
    cluster(socket) {
      const script = join(root, 'scripts/test-host/cluster.js');
      const child = spawn(process.execPath, [script, 'outside', JSON.stringify(settings)], {
        stdio: ['pipe', 'pipe', 2],
      });
      if (child.stdin) socket.pipe(child.stdin.on('error', () => undefined));
      child.stdout?.pipe(socket);
    },
    // The line is the id of a process in a user namespace that has many users and that the test user may enter.
    users(socket) {
      const child = spawn('setpriv', [...asUser, 'unshare', '--user', 'sh', '-c', 'echo; read _']);
      socket.pipe(child.stdin.on('error', () => undefined));
      child.stdout.once('data', () => {
        for (const map of ['uid_map', 'gid_map']) writeFileSync(`/proc/${child.pid}/${map}`, SPARE_IDS);
        socket.write(`${child.pid}\n`);
      });
      child.once('exit', () => socket.end());
    },
  };
  for (const [name, offer] of Object.entries(offers)) {
    const path = `${RUN}/${name}.sock`;
    const server = createServer({ allowHalfOpen: true }, (socket) => offer(socket.on('error', () => undefined)));
    await once(server.listen(path), 'listening');
    chownSync(path, settings.uid, settings.gid);
  }
}
