// The real agents against the mock model, on any platform. The model stands behind a proxy on loopback, which the box's
// client names as its company's, so no name is looked up and every other host is refused.
import { once } from 'node:events';
import { createServer as createProxy, type RequestListener } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { expect } from 'vitest';
import { createCa, createLeaf } from '../../../electron/gateway/trust/certificates.ts';
import type { Machine } from '../machine.ts';
import { HEADLESS, MockModel } from '../model.ts';
import type { Origins } from '../origins.ts';
import type { ConformanceTest } from './index.ts';

async function behindProxy(machine: Machine) {
  const [ca, servers] = [await createCa(), new Map<string, Server>()];
  const proxy = createProxy().on('connect', ({ url = '' }, socket) => {
    const server = servers.get(url);
    socket.on('error', () => undefined).write(`HTTP/1.1 ${server ? '200 OK' : '403 Forbidden'}\r\n\r\n`);
    if (server) server.emit('connection', socket);
    else socket.end();
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  machine.defer(() => void proxy.close());
  const https = async (host: string, respond: RequestListener) => {
    const server = createServer(await createLeaf(ca, host), respond);
    servers.set(`${host}:443`, server);
    return { server };
  };
  const env = {
    HTTPS_PROXY: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    NODE_EXTRA_CA_CERTS: await machine.home.write('company.pem', ca.cert),
  };
  return { origins: { https } as unknown as Origins, env };
}

export function realAgents(test: ConformanceTest, flags: string[]) {
  test.for(['claude', 'codex', 'gemini'] as const)(
    'the real %s talks to its model and runs a tool',
    async (agent, { machine, subject }) => {
      void subject;
      const { origins, env } = await behindProxy(machine);
      const model = await MockModel.start(origins, agent, [{ shell: 'git init --quiet --bare made' }]);
      await machine.project.gitInit({ 'README.md': 'A project\n' });
      const run = await machine.vitrine(['run', ...flags, '--', ...HEADLESS[agent]], { env: { ...model.env, ...env } });
      expect(run, run.stderr).toMatchObject({ code: 0, stdout: expect.stringContaining('All done.') });
      expect(model.keys).toEqual([model.key]);
      expect(machine.project.exists('made/HEAD'), model.toolResults.join('\n')).toBe(true);
    },
  );
}
