import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync } from 'node:fs';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { hostname } from 'node:os';
import { dirname } from 'node:path';
import { testHost } from '../checkout.ts';
import { Folder, removeTree } from '../folder.ts';
import type { Machine } from '../machine.ts';

/** A real sshd on the test host's loopback, with a home of its own, as the machine's remote `lab`. */
export async function addSshRemote(machine: Machine, flags: string[] = []) {
  testHost();
  const far = new Folder(mkdtempSync('/home/far-'));
  machine.defer(() => removeTree(far.path));
  for (const key of ['host', 'key']) execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', far.join(key)]);
  const settings = [
    `AuthorizedKeysFile=${far.join('key.pub')}`,
    'StrictModes=no',
    'UsePAM=no',
    `SetEnv=HOME=${far.path}`,
  ];
  const args = ['-i', '-f', '/dev/null', '-h', far.join('host'), ...settings.flatMap((setting) => ['-o', setting])];
  const connections: Socket[] = [];
  const server = createServer({ noDelay: true }, (socket) => {
    connections.push(socket);
    const sshd = spawn('/usr/sbin/sshd', args, { stdio: ['pipe', 'pipe', 'ignore'] });
    socket.on('error', () => {}).on('close', () => sshd.stdin.destroy());
    socket.pipe(sshd.stdin.on('error', () => {}));
    sshd.stdout.pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  machine.defer(() => [server.close(), ...connections.map((socket) => socket.destroy())]);

  // ssh looks for its settings by the account's home and not by HOME, so the person's ssh is one that names them.
  const config = await far.write(
    'config',
    `Host lab\nHostName 127.0.0.1\nPort ${(server.address() as AddressInfo).port}\nIdentityFile ${far.join('key')}
    UserKnownHostsFile ${far.join('known')}\nStrictHostKeyChecking accept-new\nLogLevel ERROR\nKexAlgorithms curve25519-sha256\n`,
  );
  const ssh = await far.write('bin/ssh', `#!/bin/sh\nexec /usr/bin/ssh -F ${config} "$@"\n`, 0o755);
  machine.env.PATH = `${dirname(ssh)}:${machine.env.PATH}`;
  const node = dirname(dirname(process.execPath));
  await machine.ok(['remote', 'add', 'lab', 'ssh', '--host', 'lab', '--tools', node, ...flags]);
  // A test may want a broker of its own.
  await machine.stopBroker();
  return {
    far,
    connections,
    /** The folders that boxes have there. */
    boxes: () => readdirSync(far.join(`.cache/vitrine-remote/boxes/${hostname()}`)),
  };
}
