// The host's side of the guest protocol, against a guest that the test plays.
import * as fc from 'fast-check';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { duplexPair, type Duplex } from 'node:stream';
import { afterAll, expect, test } from 'vitest';
import type { BoxHost } from '../../electron/backends/backend.ts';
import { receiveChanges } from '../../electron/backends/guest/changes.ts';
import { CHANNEL, encodeFields, encodeFrame, FRAME, RECORD, WINDOW } from '../../electron/backends/guest/frames.ts';
import { startGuest } from '../../electron/backends/guest/guest-box.ts';
import type { Plan } from '../../electron/backends/plan.ts';
import { closedHost } from '../../electron/backends/closed-host.ts';
import { VM_CAPABILITIES } from '../../electron/backends/vm/machine.ts';
import { Root } from '../../electron/system/files/root.ts';

const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'vitrine-guest-')));
afterAll(() => fs.rmSync(top, { recursive: true, force: true }));

const plan = { command: ['true'], cwd: '/', env: {}, terminal: null, signing: false } as unknown as Plan;
const fields = (type: number, channel: number, ...values: (string | number)[]) =>
  encodeFrame(type, channel, encodeFields(values));
const changes = (...records: Buffer[]) => encodeFrame(FRAME.data, CHANNEL.changes, Buffer.concat(records));
const begin = (path: string) => fields(RECORD.file, 0, path, '420 0');
const chunk = (text: string) => encodeFrame(RECORD.chunk, 0, Buffer.from(text));
const file = (path: string, text: string) => Buffer.concat([begin(path), chunk(text), encodeFrame(RECORD.commit, 0)]);
const remove = (path: string) => fields(RECORD.remove, 0, path, '');
const EXIT = fields(FRAME.exit, 0, 0, '');

function snapshot(folder: string): Record<string, string> {
  return Object.fromEntries(
    fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory())
        return Object.entries(snapshot(path)).map(([name, text]) => [`${entry.name}/${name}`, text]);
      return [[entry.name, entry.isFile() ? fs.readFileSync(path, 'utf8') : `-> ${fs.readlinkSync(path)}`]];
    }),
  );
}

const UNTOUCHED = {
  'outside/diary': 'private',
  'tree/config/.env': 'masked',
  'tree/config/other': 'other',
  'tree/kept': 'old',
  'tree/out': '-> ../outside',
};

/** A guest that has started, sends `frames`, and hangs up. */
async function play(
  frames: Buffer[],
  {
    host = {},
    maxBytes = 1e6,
    packedAt = Infinity,
  }: { host?: Partial<BoxHost>; maxBytes?: number; packedAt?: number } = {},
) {
  const folder = fs.mkdtempSync(join(top, 'case-'));
  for (const [path, text] of Object.entries(UNTOUCHED)) {
    fs.mkdirSync(join(folder, path, '..'), { recursive: true });
    if (text.startsWith('-> ')) fs.symlinkSync(text.slice(3), join(folder, path));
    else fs.writeFileSync(join(folder, path), text);
  }
  using root = new Root(join(folder, 'tree'));
  const [ours, guest] = duplexPair();
  const killed = Promise.withResolvers<string>();
  const notices: string[] = [];
  const trees = [{ root, onlyFile: null, guarded: ['config/.env'], mayWrite: () => true }];
  guest.resume().on('end', () => killed.resolve(''));
  ours.on('close', () => killed.resolve(''));
  guest.write(Buffer.concat([fields(FRAME.hello, 0, 1), fields(FRAME.started, 0, 'proxied')]));
  const box = await startGuest({
    runtime: { stream: ours, ended: killed.promise, kill: () => killed.resolve(''), shutdownMs: 0 },
    plan,
    host: { ...closedHost, ...host },
    capabilities: VM_CAPABILITIES,
    setup: () => [],
    receiveChanges: (records) =>
      receiveChanges(records, { trees, staging: folder, packedAt, maxBytes, notice: (text) => notices.push(text) }),
    startTimeoutMs: 60_000,
  });
  guest.end(Buffer.concat(frames));
  const exit = await box.exited;
  const files = snapshot(folder);
  fs.rmSync(folder, { recursive: true });
  return { exit, files, notices, box };
}

test('well-formed changes arrive, and the box ends with its status', async () => {
  const { exit, files } = await play([changes(file('kept', 'new'), file('a/b', 'deep'), remove('out')), EXIT]);
  const { 'tree/out': _removed, ...rest } = UNTOUCHED;
  expect(exit).toEqual({ code: 0 });
  expect(files).toEqual({ ...rest, 'tree/kept': 'new', 'tree/a/b': 'deep' });
});

test.for<[string, Buffer[]]>([
  ['a parent folder', [changes(file('../outside/diary', 'x'))]],
  ['a parent folder in the middle', [changes(remove('config/../../outside'))]],
  ['an absolute path', [changes(file('/diary', 'x'))]],
  ['an empty path', [changes(remove(''))]],
  ['the folder itself', [changes(remove('.'))]],
  ['a path too deep', [changes(file('a/'.repeat(200) + 'b', 'x'))]],
  ['a tree it does not have', [changes(fields(RECORD.remove, 1, 'kept', ''))]],
  ['a set-uid mode', [changes(fields(RECORD.file, 0, 'kept', `${0o4755} 0`))]],
  ['content with no file', [changes(chunk('x'))]],
  ['a frame that is too long', [Buffer.from([FRAME.data, 255, 255, 255, 2, 0, 0, 0])]],
  ['an unknown frame', [encodeFrame(99, CHANNEL.output)]],
  ["one of the host's frames", [fields(FRAME.step, 0, 'start', '/')]],
  ['a second hello', [fields(FRAME.hello, 0, 1)]],
  ['a channel that was never opened', [encodeFrame(FRAME.data, 7, Buffer.from('x'))]],
  ['a channel out of turn', [fields(FRAME.open, 9, 'proxied')]],
  ['signing that was not offered', [fields(FRAME.open, 5, 'signing')]],
  ['a destination with a line break', [fields(FRAME.open, 5, 'captured', 'a\nb', 80)]],
  ['data on its own input', [encodeFrame(FRAME.data, CHANNEL.input, Buffer.from('x'))]],
  ['data beyond the window', Array(3).fill(encodeFrame(FRAME.data, CHANNEL.output, Buffer.alloc(WINDOW / 2)))],
  ['credit that was not owed', [encodeFrame(FRAME.credit, CHANNEL.input, Buffer.from([1, 0, 0, 0]))]],
  ['an answer to no question', [fields(FRAME.answer, 0, '80')]],
  ['a status out of range', [fields(FRAME.exit, 0, 256, '')]],
])('%s ends the box and changes nothing', async ([, frames]) => {
  const { exit, files } = await play([...frames, changes(file('kept', 'later')), EXIT]);
  expect(exit).toMatchObject({ code: 125, cause: { reason: 'failed', detail: expect.stringContaining('protocol') } });
  expect(files).toEqual(UNTOUCHED);
});

test('no link is followed, whether it was there or the guest made it', async () => {
  const link = fields(RECORD.link, 0, 'made', '../outside');
  const { files, notices } = await play([
    changes(file('out/diary', 'x'), remove('out/diary'), link, file('made/diary', 'x'), file('kept', 'new')),
    EXIT,
  ]);
  expect(files).toEqual({ ...UNTOUCHED, 'tree/made': '-> ../outside', 'tree/kept': 'new' });
  expect(notices[0]).toContain('out/diary was not saved');
});

test('a masked file survives a write, and the removal or replacement of its folder', async () => {
  const link = fields(RECORD.link, 0, 'config', 'elsewhere');
  const { files } = await play([changes(file('config/.env', 'x'), remove('config'), link), EXIT]);
  const { 'tree/config/other': _removed, ...rest } = UNTOUCHED;
  expect(files).toEqual(rest);
});

test('a removal spares what appeared on the host after the guest started', async () => {
  const { files } = await play([changes(file('config/own', 'x'), remove('config')), EXIT], { packedAt: 0 });
  expect(files).toEqual(UNTOUCHED);
});

test('a guest that dies keeps the files it had finished, and not half of one', async () => {
  const { exit, files } = await play([changes(file('whole', 'yes'), begin('kept'), chunk('ha'))]);
  expect(exit).toMatchObject({ code: 125, cause: { detail: expect.stringContaining('unexpectedly') } });
  expect(files).toEqual({ ...UNTOUCHED, 'tree/whole': 'yes' });
});

test('a guest may rewrite a file for ever, but not hold more than its disk', async () => {
  const text = 'x'.repeat(5000);
  const rewriting = await play([changes(...Array(6).fill(file('kept', text))), EXIT], { maxBytes: 20_000 });
  const hoarding = await play([changes(...[...'abcdef'].map((name) => file(name, text))), EXIT], { maxBytes: 20_000 });
  expect(rewriting.exit).toEqual({ code: 0 });
  expect(hoarding.exit.cause?.detail).toContain('more files than its disk');
});

test('connections beyond the limit are refused', async () => {
  const taken: Duplex[] = [];
  const opens = Array.from({ length: 3000 }, (_, index) => fields(FRAME.open, 5 + 2 * index, 'proxied'));
  await play([...opens, EXIT], { host: { proxied: (stream) => void taken.push(stream) } });
  expect(taken.length).toBeGreaterThan(1024);
  expect(taken.length).toBeLessThan(2048);
});

test('whatever a guest sends, its box ends and nothing outside its folder changes', async () => {
  const name = fc.constantFrom('..', '.', '', 'out', 'config', '.env', 'diary', 'kept', 'a', 'a', 'outside');
  const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join('/'));
  const record = fc.oneof(
    path.map((each) => file(each, 'x')),
    path.map(remove),
    path.map((each) => fields(RECORD.folder, 0, each, 0)),
    fc.tuple(path, path).map(([each, target]) => fields(RECORD.link, 0, each, `../${target}`)),
  );
  const noise = fc
    .tuple(fc.nat(14), fc.nat(8), fc.uint8Array({ maxLength: 12 }))
    .map(([type, channel, payload]) => encodeFrame(type, channel, payload));
  const frame = fc.oneof(
    { arbitrary: record.map(changes), weight: 8 },
    noise,
    noise.map(changes),
    fc.uint8Array().map(Buffer.from),
  );
  let changed = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(frame, { minLength: 1, maxLength: 8 }), async (frames) => {
      const { files } = await play(frames);
      expect(Object.keys(files).filter((each) => !each.startsWith('tree/'))).toEqual(['outside/diary']);
      expect(files).toMatchObject({ 'outside/diary': 'private', 'tree/config/.env': 'masked' });
      if (JSON.stringify(files) !== JSON.stringify(UNTOUCHED)) changed++;
    }),
    { seed: 7, numRuns: 400 },
  );
  expect(changed).toBeGreaterThan(20);
});
