// Everyday work that fails in other sandboxes. The rest is tested beside the parts that they exercise.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { descendants } from '../support/linux.ts';
import { expect, test } from '../support/sandbox.ts';

test('~/.claude.json is saved by lock folder, temporary file and rename', async ({ box, home }) => {
  await home.write('.claude.json', '{}');
  const save = `mkdir ~/.claude.json.lock && echo $1 > ~/.claude.json.tmp.1 && mv ~/.claude.json.tmp.1 ~/.claude.json &&
    rmdir ~/.claude.json.lock && cat ~/.claude.json`;
  const run = await box.sh(`save() { ${save}; }; save one; save two`, ['--profile', 'claude']);
  expect(run.stdout, run.stderr).toBe('one\ntwo\n');
  expect(await home.read('.claude.json')).toBe('{}');
});

test('thousands of rules and a denied folder of 5,000 files add no argument and no mount', async ({
  box,
  broker,
  home,
  project,
}) => {
  const measure = async (count: number) => {
    const many = (make: (index: number) => string) => Array.from({ length: count }, (_, index) => make(index));
    const [kept, denied] = [home.join('kept'), project.join('denied')];
    for (const folder of [denied, ...many((index) => `${kept}/${index}`)]) mkdirSync(folder, { recursive: true });
    for (let index = 0; index < 5 * count; index++) writeFileSync(`${denied}/${index}`, 'private');
    await home.write(`kept/${count - 1}/f`, 'granted\n');
    const policy = {
      allow: { read: many((index) => `${kept}/${index}`), connect: many((index) => `host-${index}.example.com`) },
      deny: { read: [denied, ...many((index) => `${kept}/${index}/secret`)] },
    };
    const file = await home.write(`policy-${count}.json`, JSON.stringify(policy));
    const script = `wc -l < /proc/self/mountinfo; cat denied/0 ~/kept/${count - 1}/f; read go`;
    const run = box.start(script, ['--policy', file]);
    await run.waitFor('granted');
    const helpers = descendants(broker.process.pid).filter(({ name }) => /^(bwrap|vitrine-)/.test(name));
    const longest = Math.max(...helpers.map(({ pid }) => readFileSync(`/proc/${pid}/cmdline`).length));
    run.write('\n');
    return { stdout: (await run.done).stdout, longest };
  };
  const few = await measure(1);
  expect(few.stdout).toMatch(/^\d+\ngranted\n$/);
  expect(few.longest).toBeGreaterThan(0);
  expect(await measure(1000)).toEqual(few);
});

test("curl's flags are its own without --, and mktemp works", async ({ box, origin, vitrine }) => {
  const site = await origin.http('example.com', 'hello');
  expect((await vitrine(['run', '--allow-net', site.target, 'curl', '-sS', site.url])).stdout).toBe('hello');
  expect((await box.sh('f=$(mktemp) && echo kept > $f && cat $f')).stdout).toBe('kept\n');
});

test('a path under a deny rule is refused with no prompt, while the one beside it asks', async ({
  box,
  broker,
  home,
}) => {
  await home.write('denied/deep/f', 'private');
  const beside = await home.write('beside/f', 'public');
  const run = box.start('cat ~/denied/deep/f ~/beside/f', ['--deny-read', home.join('denied')]);
  const prompt = await broker.nextPrompt();
  expect(prompt.target).toBe(beside);
  await broker.answer(prompt, 'allow');
  expect(await run.done).toMatchObject({ stdout: 'public', stderr: expect.stringContaining('Permission denied') });
});
