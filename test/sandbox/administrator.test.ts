import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { cli } from '../support/checkout.ts';
import { jsonLines } from '../support/process.ts';
import { expect, test } from '../support/sandbox.ts';

const FILE = '/etc/vitrine/policy.json';

test("a running box obeys the administrator's file as it comes, breaks, changes and goes", async ({
  machine,
  origin,
  home,
  project,
}) => {
  const site = await origin.http('paste.example.com', 'site');
  await project.write('.env', 'key ');
  await home.write('notes/a.txt', 'note ');
  const save = (text: string) => {
    writeFileSync(`${FILE}.new`, text, { mode: 0o644 });
    renameSync(`${FILE}.new`, FILE);
  };
  machine.defer(() => rmSync(FILE, { force: true }));

  // Root must own the file, and in a user namespace the test's own files are root's.
  const start = (...args: string[]) => machine.start(['unshare', '--map-root-user', process.execPath, cli, ...args]);
  await start('serve').waitFor(/^ready$/m);
  const script = `while read go; do cat .env ~/notes/a.txt; curl -sf ${site.url}; echo; done 2>/dev/null`;
  const grants = ['--allow-read', home.join('notes'), '--allow-net', site.host];
  const run = start('run', '--name', 'b', ...grants, '--', 'sh', '-c', script);
  const reach = () => {
    const from = run.stdout.length;
    run.write('\n');
    return run.until(() => /^(.*)\n/.exec(run.stdout.slice(from)), 'an answer').then((found) => found![1]);
  };
  expect(await reach()).toBe('key note site');

  save(JSON.stringify({ deny: { read: ['**/.env', '~/notes'], connect: [site.host] } }));
  await expect.poll(reach).toBe('');
  const log = jsonLines<any>((await start('log', 'b', '--json').done).stdout);
  expect(log.filter(({ rule }) => rule === 'administrator').map(({ target }) => target)).toEqual(
    expect.arrayContaining([project.join('.env'), home.join('notes/a.txt'), 'paste.example.com:80']),
  );

  save('{ "deny": ');
  expect(await start('run', '--', 'true').done).toMatchObject({ code: 125, stderr: expect.stringContaining('mended') });
  expect(await reach()).toBe('');

  save(JSON.stringify({ deny: { read: [project.join('.env')] } }));
  await expect.poll(reach).toBe('note site');
  rmSync(FILE);
  await expect.poll(reach).toBe('key note site');
});
