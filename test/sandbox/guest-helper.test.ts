// The real guest helper, built with sanitizers, over its standard streams inside plain bubblewrap.
import * as fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { BoxHost } from '../../electron/backends/backend.ts';
import { closedHost } from '../../electron/backends/closed-host.ts';
import { receiveChanges } from '../../electron/backends/guest/changes.ts';
import { encodeFields, encodeFrame, FRAME } from '../../electron/backends/guest/frames.ts';
import { startGuest } from '../../electron/backends/guest/guest-box.ts';
import { HELPER_IN_BOX } from '../../electron/backends/guest/ways-out.ts';
import { childrenOf } from '../../electron/backends/linux/usage.ts';
import type { Plan } from '../../electron/backends/plan.ts';
import { outcomeOf } from '../../electron/backends/self-test/trial.ts';
import { confine, setFrozen } from '../../electron/backends/linux/confine.ts';
import { assertGrantsFit, packItems, toolsDisk } from '../../electron/backends/vm/disks.ts';
import type { Item } from '../../electron/backends/vm/layout.ts';
import { VM_CAPABILITIES } from '../../electron/backends/vm/machine.ts';
import { Root } from '../../electron/system/files/root.ts';
import { root } from '../support/checkout.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test, until } from '../support/sandbox.ts';

function helper(shared?: string) {
  return confine({
    command: [HELPER_IN_BOX, 'stdio'],
    bindings: [
      { path: join(root, 'dist/native-sanitized/vitrine-guest'), at: HELPER_IN_BOX, access: 'read' },
      ...(shared ? [{ path: shared, at: '/work', access: 'write' as const }] : []),
    ],
  });
}

/** The guest works in `home/guest`, and its changes are written to `home/host`. */
async function start(machine: Machine, script: string, host: Partial<BoxHost> = {}) {
  const [inGuest, onHost] = [machine.home.folder('guest').path, machine.home.folder('host').path];
  const { child, ended, kill } = helper(inGuest);
  const tree = { root: new Root(onHost), onlyFile: null, guarded: [], mayWrite: () => true };
  machine.defer(() => (kill(), tree.root.close()));
  const stream = Duplex.from({ readable: child.stdout!, writable: child.stdin! });
  const plan = {
    command: ['bash', '-c', script],
    cwd: '/work',
    env: { ASAN_OPTIONS: 'detect_leaks=0' },
    signing: true,
  };
  const sink = { trees: [tree], staging: machine.home.path, packedAt: Infinity, maxBytes: 1e9, notice: () => {} };
  return startGuest({
    runtime: { stream, ended: ended.then(({ lastWords }) => lastWords), kill, shutdownMs: 5000 },
    plan: plan as unknown as Plan,
    host: { ...closedHost, ...host },
    capabilities: VM_CAPABILITIES,
    setup: () => [['track', '/work', '']],
    receiveChanges: (records) => receiveChanges(records, sink),
    startTimeoutMs: 60_000,
  });
}

test('the browser and the signing socket reach the host, with its answers', async ({ machine }) => {
  const asked: string[] = [];
  const sign = `import os, socket; s = socket.socket(socket.AF_UNIX); s.connect(os.environ['SSH_AUTH_SOCK']); s.send(b'sign'); s.shutdown(1); print(s.makefile().read())`;
  const box = await start(
    machine,
    `$BROWSER https://a.example/ && echo opened; $BROWSER https://b.example/ || echo refused; python3 -c "${sign}"`,
    {
      openUrl: async (url) => (asked.push(url) === 1 ? null : 'not that one'),
      signing: (stream) => void stream.on('data', (bytes) => stream.write(`${bytes}ed`)).on('end', () => stream.end()),
    },
  );
  expect(await outcomeOf(box)).toEqual({
    code: 0,
    output: 'opened\nrefused\nsigned\n',
    errors: 'vitrine: not that one\n',
  });
  expect(asked).toEqual(['https://a.example/', 'https://b.example/']);
  expect(box.capabilities.transparentNetwork).toBe(false);
});

test('ports are listed and dialled, and a reader that stalls holds up nobody else', async ({ machine }) => {
  const server = `import socket
s = socket.create_server(('127.0.0.1', 8000))
while True:
  c = s.accept()[0]; c.sendall(c.makefile('rb').read()); c.close()`;
  const box = await start(machine, `yes & python3 -c "${server}"`);
  await until(async () => (await box.listeningPorts()).length > 0);
  expect(await box.listeningPorts()).toEqual([8000]);
  await expect(box.dial(8001)).rejects.toThrow('Nothing in the box is listening');
  const stream = await box.dial(8000);
  stream.end('x'.repeat(2e6));
  expect(await text(stream)).toHaveLength(2e6);
  expect(box.io.output.readableLength).toBeLessThanOrEqual(256 * 1024);
  expect((await box.usage())?.memoryBytes).toBeGreaterThan(1e6);
  box.io.output.resume();
  box.kill();
  expect(await box.exited).toEqual({ code: 137 });
});

test('a frozen box can still be ended, and its last changes arrive', async ({ machine, home }) => {
  const box = await start(machine, 'echo last > file; echo up; sleep 600');
  await new Promise((resolve) => box.io.output.once('data', resolve));
  await box.setFrozen(true);
  box.kill();
  expect(await box.exited).toEqual({ code: 137 });
  expect(await home.read('host/file')).toBe('last\n');
});

test("after any sequence of file operations, the host's folder is the guest's", async ({ machine, home }) => {
  const path = fc
    .array(fc.constantFrom('a', 'b', 'c d'), { minLength: 1, maxLength: 3 })
    .map((names) => `'${names.join('/')}'`);
  const operation = fc.oneof(
    path.map((each) => `mkdir -p ${each}`),
    path.map((each) => `echo $RANDOM >> ${each}`),
    path.map((each) => `rm -rf ${each}`),
    path.map((each) => `chmod 750 ${each}`),
    path.map((each) => `ln -s nowhere/at-all ${each}`),
    fc.tuple(path, path).map(([from, to]) => `mv -T ${from} ${to}`),
  );
  const rounds = await fc.sample(fc.array(operation, { minLength: 40, maxLength: 40 }), { seed: 11, numRuns: 4 });
  const box = await start(machine, 'exec bash 2>/dev/null');
  const list = (name: string) =>
    execFileSync('sh', ['-c', `find . -mindepth 1 -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort`], {
      cwd: home.join(name),
    }).toString();
  for (const [index, round] of rounds.entries()) {
    box.io.input.write(`${round.join('\n')}\ntouch z${index}\n`);
    await until(() => home.exists(`host/z${index}`));
  }
  expect((await outcomeOf(box)).code).toBe(0);
  expect(list('guest').split('\n').length).toBeGreaterThan(10);
  expect(list('host')).toBe(list('guest'));
});

test('malformed frames end the helper cleanly', async () => {
  const word = fc.constantFrom(
    'signal',
    'resize',
    'listen',
    'argument',
    'start',
    'terminal',
    'track',
    '1',
    '',
    '-1',
    '/',
    'x'.repeat(5000),
  );
  const frame = fc
    .tuple(
      fc.constantFrom(...Object.values(FRAME), FRAME.step, FRAME.order),
      fc.nat(6),
      fc.oneof(fc.array(word, { maxLength: 10 }).map(encodeFields), fc.uint8Array()),
    )
    .map(([type, channel, payload]) => encodeFrame(type, channel, payload));
  await fc.assert(
    fc.asyncProperty(fc.array(frame, { minLength: 1, maxLength: 5 }), async (frames) => {
      const { child, ended } = helper();
      const output = text(child.stdout!);
      child.stdin!.end(Buffer.concat(frames));
      expect((await ended).lastWords).toBe('');
      expect((await output).charCodeAt(0)).toBe(FRAME.hello);
      expect([0, 1]).toContain(child.exitCode);
    }),
    { seed: 3, numRuns: 40 },
  );
});

test('a confined runtime is frozen and thawed from outside, with all its processes', async ({ machine }) => {
  const runtime = confine({ command: ['sh', '-c', 'sleep 600 & echo up; wait'], bindings: [] });
  machine.defer(runtime.kill);
  await new Promise((resolve) => runtime.child.stdout!.once('data', resolve));
  const pids = [runtime.child.pid!];
  for (const pid of pids) pids.push(...childrenOf(pid, String(pid)));
  const stopped = () => pids.filter((pid) => /^State:\sT/m.test(readFileSync(`/proc/${pid}/status`, 'utf8'))).length;
  expect(pids.length).toBeGreaterThan(2);
  await setFrozen(runtime, true);
  await until(() => stopped() === pids.length);
  await setFrozen(runtime, false);
  await until(() => stopped() === 0);
});

const USER = { name: 'me', uid: 1000, gid: 1000 };
const itemAt = (path: string, masks: Item['masks'] = []): Item => {
  return { path, target: path, access: 'read', isFolder: true, disk: 'work', slot: '0', isGrant: true, masks };
};

test('a disk holds what is granted, and nothing that is masked or that a link leads to', async ({ home }) => {
  const granted = home.folder('granted');
  await granted.write('notes', 'text-granted');
  const file = await granted.write('a [b]/.env', 'text-masked');
  await granted.write('keys/id', 'text-in-masked-folder');
  symlinkSync(await home.write('diary', 'text-outside'), granted.join('link'));
  const item = itemAt(granted.path, [
    { path: file, isFolder: false, access: 'none' },
    { path: granted.join('keys'), isFolder: true, access: 'none' },
  ]);
  await packItems(home.join('disk'), [item], USER);
  expect(readFileSync(home.join('disk'), 'latin1').match(/text-[a-z-]+/g)).toEqual(['text-granted']);
});

test('a grant too large to copy refuses the launch, and such a toolchain is left out', async ({ home }) => {
  const vast = home.folder('vast');
  const file = await vast.write('sparse', '');
  await assertGrantsFit([itemAt(vast.path)]);
  truncateSync(file, 9 * 1024 ** 3);
  await expect(assertGrantsFit([itemAt(vast.path)])).rejects.toThrow(`Grant less of ${vast.path}`);
  await assertGrantsFit([itemAt(vast.path, [{ path: file, isFolder: false, access: 'none' }])]);
  const notices: string[] = [];
  const notice = (text: string) => notices.push(text);
  expect(await toolsDisk(home.join('disk'), home.join('cache'), [itemAt(vast.path)], USER, notice)).toEqual([]);
  expect(notices).toEqual([expect.stringContaining('is left out')]);
});
