import { existsSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connectToBroker } from '../../electron/control/connect.ts';
import { MOST_GIVEN_BYTES } from '../../electron/contract/paste.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test } from '../support/sandbox.ts';
import { until } from '../support/wait.ts';

async function detached(machine: Machine, script: string, flags: string[] = []) {
  const id = (await machine.ok(['run', '--detach', ...flags, 'sh', '-c', script])).stdout.trim();
  const text = async () => (await machine.ok(['screen', id])).stdout;
  return { id, text, file: join(machine.stateDir, 'screens', id) };
}

test('ten thousand lines outlast a crash of the broker, and go with the box', async ({ machine, broker, vitrine }) => {
  const box = await detached(machine, 'seq 30000; echo the end; sleep 600');
  await until(() => existsSync(box.file) && readFileSync(box.file).includes('the end'));
  await broker.stop('SIGKILL');
  const lines = (await box.text()).trimEnd().split('\n');
  expect(lines.slice(-10_001)).toEqual([...Array.from({ length: 10_000 }, (_, n) => String(20_001 + n)), 'the end']);
  expect(lines.length).toBeLessThan(10_100);
  await vitrine.ok(['rm', box.id]);
  expect(existsSync(box.file)).toBe(false);
});

test('a stored screen is bounded however colourful it is, and a newer one is refused untouched', async ({
  machine,
  vitrine,
}) => {
  const paint = String.raw`BEGIN { for (n = 0; n < 400000; n++) printf "\033[38;2;%d;%d;200mx", 100 + n % 99, 100 + n % 97; print "the end" }`;
  const box = await detached(machine, `awk '${paint}'`);
  await until(async () => (await vitrine.json(['ls']))[0].state === 'ended');
  expect(await box.text()).toMatch(/xthe end\n$/);
  expect(statSync(box.file).size).toBeLessThan(5.5e6);
  writeFileSync(box.file, '{"format":2}\n');
  expect(await machine.vitrine(['screen', box.id])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('newer Vitrine'),
  });
  expect(readFileSync(box.file, 'utf8')).toBe('{"format":2}\n');
});

test('the screen of a box on pipes is its last output, as harmless text', async ({ box, vitrine }) => {
  await box.sh(String.raw`printf 'a\033]52;c;aGk=\007\033[31mb\005\n'`, ['--name', 'b']);
  expect((await vitrine.ok(['screen', 'b'])).stdout).toBe('ab\n');
});

test('a stopped full-screen program leaves its last screen, and a plain one its last words', async ({
  machine,
  vitrine,
}) => {
  const wait = 'while :; do sleep 0.1; done';
  const full = await detached(
    machine,
    String.raw`trap 'printf "\033[2J\033[?1049lwiped"; exit' TERM; printf '\033[?1049hanswer'; ${wait}`,
  );
  const plain = await detached(machine, `trap 'echo bye; exit' TERM; echo answer; ${wait}`);
  for (const box of [full, plain]) await until(async () => (await box.text()).includes('answer'));
  await vitrine.ok(['stop', full.id, plain.id]);
  expect(await full.text()).toBe('answer\n');
  expect(await plain.text()).toMatch(/^answer\n[^]*bye\n$/);
});

test('ls gives the activity that a running box reports, and none once it has ended', async ({ machine, vitrine }) => {
  const box = await detached(machine, String.raw`printf '\033]7501;state=blocked\033\\'; sleep 600`);
  await expect.poll(() => vitrine.json(['ls'])).toMatchObject([{ activity: 'needs-you' }]);
  await vitrine.ok(['stop', box.id]);
  expect(await vitrine.json(['ls'])).toMatchObject([{ activity: null }]);
});

test('a dropped file is given once, but a link or a sensitive one takes its card, and a denied or large one is refused', async ({
  machine,
  broker,
  vitrine,
  home,
  project,
}) => {
  await home.write('Desktop/my notes.txt', 'notes');
  await home.write('Desktop/denied.txt', 'denied');
  await home.write('Desktop/large', 'x'.repeat(MOST_GIVEN_BYTES + 1));
  await home.write('.ssh/id_ed25519', 'key');
  const { id: box } = await detached(machine, 'sleep 600', ['--deny-read', home.join('Desktop/denied.txt')]);
  machine.adoptEnv();
  const client = await connectToBroker();
  machine.defer(() => client.close());
  const drop = (path: string) => client.call('terminal.giveFile', { box, path });
  const read = async (path: string) => (await vitrine.ok(['exec', box, 'cat', path])).stdout;

  expect(await read(await drop(home.join('Desktop/my notes.txt')))).toBe('notes');
  expect(await broker.rules()).not.toContainEqual(expect.objectContaining({ effect: 'allow' }));
  await expect(drop(home.join('Desktop/denied.txt'))).rejects.toThrow('was not given');
  await expect(drop(home.join('Desktop/large'))).rejects.toThrow('over the limit of 25 MB');
  await expect(drop(join(machine.stateDir, 'vitrine.db'))).rejects.toThrow('was not given');
  symlinkSync(home.join('Desktop/my notes.txt'), project.join('link'));
  expect(await drop(project.join('link'))).toBe(project.join('link'));

  symlinkSync(home.join('Desktop/my notes.txt'), home.join('Desktop/picture.png'));
  const linked = expect(drop(home.join('Desktop/picture.png'))).rejects.toThrow('was not given');
  const card = await broker.nextPrompt();
  expect(card.target).toBe(home.join('Desktop/my notes.txt'));
  await broker.answer(card, 'deny');
  await linked;

  const key = drop(home.join('.ssh/id_ed25519'));
  await broker.answer(await broker.nextPrompt(), 'allow', ['--sensitive']);
  expect(await read(await key)).toBe('key');
  expect(await broker.boxes()).toMatchObject([{ lights: { privateData: true } }]);
});
