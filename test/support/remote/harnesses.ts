// What a harness does with boxes, for the tests of each kind of remote.
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect } from 'vitest';
import { cli } from '../checkout.ts';
import type { Machine } from '../machine.ts';

export async function useSdkBox(machine: Machine, remote: string) {
  const { project } = machine;
  await project.gitInit({ 'a.txt': 'a' });
  const vitrine = await machine.sdk();
  await using box = await vitrine.create({ project: project.path, remote });
  const bytes = Buffer.from([0, 255, 13, 10]);
  await box.writeFile('made/b.bin', bytes);
  expect(await box.exec(['sleep', '600'], { timeout: 0.2 })).toMatchObject({ exitCode: 124 });
  await using twin = await box.fork();
  expect(await twin.readFile('made/b.bin')).toEqual(bytes);
  expect(await twin.exec(['sh', '-c', 'echo twin > a.txt; git status --short; exit 3'])).toMatchObject({
    exitCode: 3,
    stdout: ' M a.txt\n?? made/\n',
  });
  expect(await box.diff()).toMatchObject([{ path: 'made/b.bin' }]);
  await twin.apply();
  expect([await project.read('a.txt'), project.exists('made/b.bin')]).toEqual(['twin\n', true]);
}

export async function useMcpTools(machine: Machine, remote: string) {
  const client = new Client({ name: 'test', version: '1' });
  const args = [cli, 'mcp', '--remote', remote];
  const { project, env } = machine;
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd: project.path, env }));
  machine.defer(() => client.close());
  const call = async (name: string, input: object): Promise<any> => {
    const { isError, structuredContent, content } = await client.callTool({ name, arguments: { ...input } });
    return isError ? expect.fail(JSON.stringify(content)) : structuredContent;
  };
  const { box } = await call('create', {});
  const [{ kind }] = await machine.json(['remote', 'list']);
  expect(await machine.json(['ls'])).toMatchObject([{ id: box, backend: kind }]);
  await call('exec', { box, command: ['sh', '-c', 'echo tool > by-tool'] });
  expect(await call('apply', { box })).toMatchObject({ files: 1 });
  await call('destroy', { box });
  expect(await project.read('by-tool')).toBe('tool\n');
}

export async function useService(machine: Machine, remote: string) {
  await machine.project.write(
    'server.js',
    `const fs = require('fs'); fs.appendFileSync('runs', 'x');
    require('http').createServer(({ url }, r) => url === '/' ? r.end(fs.readFileSync('runs')) : process.exit(1)).listen(8126)`,
  );
  const port = remote === 'lab' ? 18126 : 18127;
  const flags = ['--detach', '--restart', 'on-failure', '--name', 'service', '--publish', `${port}:8126`];
  await machine.ok(['run', '--remote', remote, ...flags, 'node', 'server.js']);
  const get = (path = '') => fetch(`http://127.0.0.1:${port}/${path}`).then((answer) => answer.text(), String);
  await expect.poll(() => get()).toBe('x');
  await get('fail');
  await expect.poll(() => get()).toBe('xx');
  await machine.ok(['stop', 'service']);
}
