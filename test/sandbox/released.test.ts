// The two promises to users, checked against a build of the latest release.
import { pathToFileURL } from 'node:url';
import type { Machine } from '../support/machine.ts';
import { releasedSdk, releaseOn } from '../support/release.ts';
import { expect, test } from '../support/sandbox.ts';

const KEY = 'made-up-0123456789abcdef';
const LISTINGS = [['ls'], ['rules', 'list'], ['log'], ['secret', 'list'], ['diff', 'drafted'], ['diff', 'live']];

/** Uses the release as a person would have, leaving some of every kind of stored data. */
async function usedRelease(machine: Machine, host: string) {
  const old = releaseOn(machine);
  await machine.project.gitInit({ 'a.txt': 'a\n', 'b.txt': 'b\n' });
  await machine.home.write('.aws/credentials', 'private');
  const marked = machine.home.folder('marked');
  const run = (flags: string[], script: string) => old.ok(['run', ...flags, '--', 'sh', '-c', script]);
  await old.ok(['rules', 'add', 'allow', 'connect', host, '--scope', 'everywhere']);
  await old.ok(['rules', 'add', 'deny', 'connect', 'ads.example.org']);
  await old.ok(['secret', 'set', 'TOKEN', '--host', host], { stdin: KEY });
  await run(['--name', 'homely'], 'echo kept > ~/.toolrc; curl -s http://ads.example.org');
  await run(['--name', 'drafted', '--workspace', 'draft'], 'echo drafted > a.txt; echo new > c.txt');
  await run(['--name', 'live', '--profile', 'shell'], 'echo broken > b.txt');
  const sensitive = ['--allow-read', machine.home.join('.aws/credentials')];
  await run(['--name', 'told', '--project', marked.path, ...sensitive], 'cat ~/.aws/credentials');
  return { old, marked };
}

test('a state folder of the release opens whole, and lists with the same fields', async ({
  machine,
  project,
  box,
  origin,
  vitrine,
}) => {
  const site = await origin.https('api.example', 'ok');
  const { old, marked } = await usedRelease(machine, site.host);
  const before = [];
  for (const listing of LISTINGS) before.push(await old.json(listing));
  for (const [at, listing] of LISTINGS.entries()) {
    expect(before[at], listing.join(' ')).not.toEqual([]);
    expect(await vitrine.json(listing), listing.join(' ')).toMatchObject(before[at]!);
  }

  expect((await box.sh('cat ~/.toolrc')).stdout).toBe('kept\n');
  // The certificate that the box is shown comes from the release's CA.
  const withSecret = await box.sh(`curl -s -H "Authorization: $TOKEN" ${site.url}`, ['--secret', 'TOKEN']);
  expect([withSecret.stdout, site.requests[0]?.headers.authorization]).toEqual(['ok', KEY]);
  expect((await box.sh(`curl -sf ${site.url}`, ['--project', marked.path])).stdout).toBe('');
  expect(site.requests).toHaveLength(1);
  await vitrine.ok(['undo', 'live']);
  await vitrine.ok(['apply', 'drafted']);
  const files = await Promise.all(['a.txt', 'b.txt', 'c.txt'].map((name) => project.read(name)));
  expect(files).toEqual(['drafted\n', 'b\n', 'new\n']);

  const refused = await old.vitrine(['ls']);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/^vitrine: .*newer.*\n$/) });
  await machine.stopBroker();
  expect((await old.vitrine(['ls'])).stderr).toMatch(/^vitrine: .*from a newer Vitrine.*It is untouched.*\n$/);
});

test('every command and flag of the release is still offered', async ({ machine, vitrine }) => {
  const old = releaseOn(machine);
  const flagsIn = (help: string) => help.match(/(?<=^ {2}(?:-\w, )?)--[\w-]+(?: [<[])?/gm) ?? [];
  let checked = 0;
  async function compare(words: string[]) {
    const [then, now] = await Promise.all([old.ok([...words, '--help']), vitrine.ok([...words, '--help'])]);
    expect(now.stdout).toContain(`Usage: vitrine ${words.join(' ')}`);
    expect(flagsIn(now.stdout), words.join(' ')).toEqual(expect.arrayContaining(flagsIn(then.stdout)));
    checked += flagsIn(then.stdout).length;
    const sections = then.stdout.split(/\n\n/).filter((section) => !/^(Usage|Options|Arguments|Example)/.test(section));
    const names = sections.flatMap((section) => section.match(/(?<=^ {2})(?!vitrine|help)[a-z][\w-]*/gm) ?? []);
    for (const name of names) await compare([...words, name]);
  }
  await compare([]);
  expect(checked).toBeGreaterThan(100);
});

test('every member of the released SDK is still there, and its results keep their fields', async ({
  machine,
  project,
}) => {
  machine.adoptEnv();
  const shapeOf = (value: unknown): unknown =>
    value && typeof value === 'object'
      ? Object.fromEntries(Object.entries(value).map(([key, member]) => [key, shapeOf(member)]))
      : typeof value;
  async function use(vitrine: any, name: string) {
    const options = { command: ['sh', '-c', `echo x > ${name}`], project: project.path, workspace: 'draft', name };
    const results = {
      members: vitrine,
      run: await vitrine.run(options),
      diff: await vitrine.diff(name),
      apply: await vitrine.apply(name),
      undo: await vitrine.undo(name),
      rule: await vitrine.rules.add('allow', 'connect', `${name}.example`, { scope: 'everywhere' }),
      ls: await vitrine.ls(),
      doctor: (await vitrine.doctor()).find((report: any) => report.backend === 'bubblewrap'),
    };
    await vitrine.close();
    return shapeOf(results) as object;
  }
  const released = await import(/* @vite-ignore */ pathToFileURL(releasedSdk).href);
  const then = await use(await released.connect(), 'then');
  expect(await use(await machine.sdk(), 'now')).toMatchObject(then);
  const current = await import(/* @vite-ignore */ new URL('../../dist/sdk.js', import.meta.url).href);
  expect(Object.keys(current)).toEqual(expect.arrayContaining(Object.keys(released)));
});

test('a broker of the release keeps its boxes, and this version says so in one line', async ({ machine, vitrine }) => {
  const old = releaseOn(machine);
  const run = old.spawn(['run', 'sh', '-c', 'echo up; cat']);
  await run.waitFor('up');
  expect((await vitrine(['ls'])).stderr).toMatch(/^vitrine: .*an older Vitrine is using it.*\n$/);
  run.endInput('still there');
  expect(await run.done).toMatchObject({ code: 0, stdout: 'up\nstill there' });

  const serving = old.spawn(['serve']);
  await serving.waitFor('ready');
  for (const command of ['ls', 'serve'])
    expect((await vitrine([command])).stderr).toMatch(/^vitrine: `vitrine serve` \(process \d+\) is older .*\n$/);
  await serving.kill();
  expect(await vitrine.json(['ls'])).toHaveLength(1);
});
