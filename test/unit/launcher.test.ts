// bin/vitrine.js, in a made-up checkout whose command line reports what it was given.
import { cpSync, mkdtempSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { cli } from '../support/checkout.ts';
import { Folder, removeTree } from '../support/folder.ts';
import { Running } from '../support/process.ts';

const AS_NODE_20 = `data:text/javascript,Object.defineProperty(process.versions, 'node', { value: '20.0.0' })`;

async function launchOnOldNode(program: string, { args = ['run'], toolchain = true, stdin = undefined as any } = {}) {
  const checkout = new Folder(mkdtempSync(join(tmpdir(), 'vitrine-launcher-')));
  await checkout.write('package.json', '{ "type": "module" }');
  await checkout.write('dist/cli.cjs', program);
  cpSync(dirname(cli), checkout.join('bin'), { recursive: true });
  if (toolchain) symlinkSync(process.execPath, checkout.folder('.toolchain/node/bin').join('node'));
  const command = [process.execPath, '--import', AS_NODE_20, checkout.join('bin/vitrine.js'), ...args];
  const running = new Running(command, { env: {}, stdin });
  onTestFinished(() => running.close().then(() => removeTree(checkout.path)));
  return running;
}

const STAY = `console.log('up'); setInterval(() => {}, 1000);`;

test('an old Node with no other at hand gets one line saying what to install', async () => {
  const { done } = await launchOnOldNode(`console.log('ran')`, { toolchain: false });
  expect(await done).toMatchObject({ code: 125, stdout: '', stderr: expect.stringMatching(/^vitrine: Node 24 .*\n$/) });
});

test("the checkout's Node gets the arguments, bytes and environment, and its status comes back", async () => {
  const program = `console.error(JSON.stringify([process.versions.node, process.argv.slice(2), process.env]));
    process.stdin.pipe(process.stdout); process.exitCode = 7;`;
  const stdin = Buffer.from([0, 255, 13, 10]);
  const result = await (await launchOnOldNode(program, { args: ['run', 'a b', ''], stdin })).done;
  expect(result).toMatchObject({ code: 7, stdoutBytes: stdin });
  expect(JSON.parse(result.stderr)).toEqual([process.versions.node, ['run', 'a b', ''], {}]);
});

test('a signal reaches the command line, which may handle it', async () => {
  const running = await launchOnOldNode(`process.on('SIGTERM', () => process.exit(9)); ${STAY}`);
  await running.waitFor('up');
  expect(await running.kill('SIGTERM')).toMatchObject({ code: 9 });
});

test.for(['SIGINT', 'SIGKILL'] as const)('%s ends both processes', async (signal) => {
  const running = await launchOnOldNode(STAY);
  await running.waitFor('up');
  // The result comes only once both have let go of the output pipe.
  expect(await running.kill(signal)).toMatchObject({ signal });
});
