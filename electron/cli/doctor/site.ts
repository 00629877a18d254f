// A web site for the self-test's boxes to reach over TLS. It is on this machine's loopback, and plays a company's proxy with
// an authority of its own, so that the way there is the same on every back end and no name is ever looked up.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer as createProxy } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';

export const SITE = 'canary.vitrine.invalid';

export interface Site extends Disposable {
  /** The paths that were asked for, up to their second slash. */
  visited: Set<string>;
}

/** Until it is disposed of, the boxes that this process starts have the site as their proxy. */
export async function openSite(folder: string): Promise<Site> {
  const { createCa, createLeaf } = await (await import('../../broker/main.ts')).loadCertificates();
  const ca = await createCa();
  const visited = new Set<string>();
  const site = createServer(await createLeaf(ca, SITE), ({ url = '' }, response) => {
    visited.add(url.split('/')[1] ?? '');
    response.writeHead(200, { connection: 'close' }).end();
  });
  const proxy = createProxy().on('connect', ({ url }, socket) => {
    socket.on('error', () => undefined);
    if (url !== `${SITE}:443`) return void socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    site.emit('connection', socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  writeFileSync(join(folder, 'ca.pem'), ca.cert);

  const before = process.env;
  process.env = {
    ...Object.fromEntries(Object.entries(before).filter(([name]) => !/^(https?|all|no)_proxy$/i.test(name))),
    HTTPS_PROXY: `http://127.0.0.1:${String((proxy.address() as AddressInfo).port)}`,
    NODE_EXTRA_CA_CERTS: join(folder, 'ca.pem'),
  };
  return {
    visited,
    [Symbol.dispose]() {
      process.env = before;
      proxy.close();
    },
  };
}
