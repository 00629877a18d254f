// Whose layer holds what a box installs, and what becomes of it.
import { renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { layWays, watchWays } from '../../electron/backends/oci/ways.ts';
import { cli } from '../support/checkout.ts';
import { busybox, imageArchive, layer } from '../support/images.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test } from '../support/sandbox.ts';

async function onImage(machine: Machine) {
  const extras = layer({ 'opt/old': 'a', 'usr/emptied/old': 'b' });
  const image = imageArchive(machine, { layers: [busybox(), extras] });
  await machine.ok(['project', 'image', image]);
  return image;
}

const draft = (name: string) => ['--workspace', 'draft', '--name', name];

const refusal = (why: string) => ({ code: 1, stderr: expect.stringContaining(why) });
const withSystem = (name: string) => ['apply', name, '--with-system'];

test('only when asked does the project get what a draft installed and removed', async ({ machine, box, vitrine }) => {
  await onImage(machine);
  await box.sh('mkdir /var /usr/live; echo live > /usr/live/kept; echo x > /usr/live/gone; echo 1 > /etc/list');
  await box.sh(
    `echo 2 >> /etc/list; rm -r /opt/old /usr/live/gone /usr/emptied; mkdir /usr/emptied /usr/sealed
    echo new > /usr/emptied/new; echo s > /usr/sealed/file; busybox chmod 555 /usr/sealed /usr/live; touch a b`,
    draft('one'),
  );
  const look = async (flags: string[] = []) =>
    (await box.sh('cat /etc/list; cd /usr; echo $(ls /opt emptied live sealed)', flags)).stdout;
  const before = await look();
  expect(before).toBe('1\n/opt: old emptied: old live: gone kept\n');
  expect((await vitrine.ok(['apply', 'one'])).stderr).toMatch(
    /left in the draft.*in \/etc, \/opt, \/usr\)\n.*--with-system/,
  );
  await vitrine.ok([...withSystem('one'), '--dry-run']);
  expect(await look()).toBe(before);

  const live = box.start('echo up; cat', ['--name', 'live']);
  await live.waitFor('up');
  expect(await vitrine(withSystem('one'))).toMatchObject(refusal('stays with it while a live box'));
  await vitrine.ok(['stop', 'live']);
  expect(await look()).toBe(before);

  const beside = box.start('echo up; read go; cat /etc/list /opt/old', draft('beside'));
  await beside.waitFor('up');
  expect((await vitrine.ok(withSystem('one'))).stderr).toContain('applied what the draft changed');
  beside.write('\n');
  expect((await beside.done).stdout).toBe('up\n1\na');
  const after = '1\n2\n/opt: emptied: new live: kept sealed: file\n';
  expect([await look(), await look(['--workspace', 'draft'])]).toEqual([after, after]);

  await box.sh('rm /etc/flavour; busybox ln -s list /etc/link', ['--resume', 'one', '--name', 'later']);
  await vitrine.ok(withSystem('later'));
  for (const backend of ['bubblewrap', 'runc', 'gvisor']) {
    const run = await box.sh('cat /etc/flavour; echo more >> /etc/link; busybox head -2 /etc/link', [
      '--backend',
      backend,
    ]);
    expect(run.stdout, run.stderr).toBe('1\n2\n');
  }
});

test('what a draft installed stays with it where the project has since changed the same file', async ({
  machine,
  box,
  vitrine,
}) => {
  await onImage(machine);
  for (const name of ['one', 'two'])
    await box.sh(`mkdir /db; echo ${name} > /db/list; touch /${name} ${name}`, draft(name));
  await vitrine.ok(withSystem('one'));
  expect(await vitrine(withSystem('two'))).toMatchObject(refusal('has changed /db/list'));
  const log = 'mkdir -p /var/log; echo ran >> /var/log/tool';
  await box.sh('echo three >> /db/list', draft('three'));
  await box.sh(`echo four > /db/other; ${log}`, draft('four'));
  await box.sh(`echo live >> /db/list; ${log}`);
  expect(await vitrine(withSystem('three'))).toMatchObject(refusal('has changed /db/list'));
  await vitrine.ok(withSystem('four'));
  expect((await box.sh('cat /db/list /db/other; ls /one /two two')).stdout).toBe('one\nlive\nfour\n/one\ntwo\n');
});

test("prune keeps the image of a stopped draft's installs, and reset clears those but not its files", async ({
  machine,
  box,
  vitrine,
  project,
  home,
}) => {
  const image = await onImage(machine);
  const other = home.folder('other');
  await box.sh('echo installed > /etc/tool; echo work > file', draft('one'));
  await box.sh('echo theirs > /etc/tool', [...draft('theirs'), '--image', image], { cwd: other.path });
  await vitrine.ok(['images', 'prune']);
  const [listed] = await vitrine.json(['images']);
  expect([listed.kept, listed.projects.sort()]).toEqual(['installed', [other.path, project.path]]);
  expect((await vitrine(['images', 'rm', image])).stderr).toContain('--force');

  expect((await vitrine.ok(['reset'])).stderr).toContain('its drafts had installed');
  expect((await box.sh('cat file /etc/tool', ['--resume', 'one'])).stdout).toBe('work\n');
  expect(await vitrine.json(['images'])).toMatchObject([{ projects: [other.path] }]);
});

test('a fork of a second live box has what that installed', async ({ machine, project }) => {
  await onImage(machine);
  const sdk = await machine.sdk();
  const first = await sdk.create({ project: project.path, workspace: 'live' });
  await first.exec(['sh', '-c', 'echo first > /etc/one']);
  const second = await sdk.create({ project: project.path, workspace: 'live' });
  await second.exec(['sh', '-c', 'echo second > /etc/two; rm /etc/flavour']);
  const look = ['sh', '-c', 'cat /etc/one /etc/two /etc/flavour'];
  expect((await (await second.fork()).exec(look)).stdout).toBe('first\nsecond\n');
  expect((await (await first.fork()).exec(look)).stdout).toBe('first\nbusybox\n');
});

test('a link that appears in a lower layer after the check is not on the way to a mount', async ({ machine, home }) => {
  const [upper, work, shared, own, at] = ['upper', 'work', 'shared', 'own', 'at'].map((name) => home.folder(name).path);
  const points = { at: '/', what: 'the image', targets: [{ target: '/srv/project', isFolder: true }] };
  layWays(points, { upper: upper!, work: work!, lower: [own!, shared!] }, own!);
  for (const name of ['srv', 'other']) symlinkSync('/opt', `${shared}/${name}`);
  const overlay = ['--overlay-src', shared!, '--overlay-src', own!, '--overlay', upper!, work!, at!];
  const seen = await machine.exec([
    'bwrap',
    '--dev-bind',
    '/',
    '/',
    ...overlay,
    'stat',
    '-c',
    '%F',
    `${at}/srv`,
    `${at}/other`,
  ]);
  expect(seen.stdout, seen.stderr).toBe('directory\nsymbolic link\n');
});

test('a folder on the way to the project that was swapped for a link, and back, is noticed', async ({ home }) => {
  const points = { at: '/home/me', what: 'the home', targets: [{ target: '/home/me/code/project', isFolder: true }] };
  const check = watchWays(points, home.path);
  await home.write('elsewhere/file', '');
  check();
  // A file system's clock may be coarse.
  await expect
    .poll(() => {
      renameSync(home.join('code'), home.join('aside'));
      symlinkSync('elsewhere', home.join('code'));
      rmSync(home.join('code'));
      renameSync(home.join('aside'), home.join('code'));
      return Promise.try(check).catch(String);
    })
    .toContain('cannot start safely');
});

test.for(['runc', 'gvisor'])(
  'on %s, a box starts beside a live one, unless that keeps changing the way to the project',
  async (backend, { machine, box, home }) => {
    const flags = ['--backend', backend, '--image', imageArchive(machine, { layers: [busybox()] })];
    const cwd = home.folder('code/project').path;
    const script = 'echo up; read go; echo busy; while :; do busybox ln -s /opt ~/code/link; rm ~/code/link; done';
    const first = box.start(script, flags, { cwd });
    await first.waitFor('up');
    expect((await box.sh('echo ran', flags, { cwd })).stdout).toBe('ran\n');
    first.write('\n');
    await first.waitFor('busy');
    const refused = await box.sh('echo ran', flags, { cwd });
    expect(refused).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining('cannot start safely') });
    expect((await box.sh('echo ran', [...flags, '--workspace', 'draft'], { cwd })).stdout).toBe('ran\n');
  },
);

test('on runc, the way to a granted folder that has a denied file in it is watched too', async ({ box, home }) => {
  await home.write('work/lib/.env', 'private');
  await home.write('work/lib/readme', 'open\n');
  const flags = ['--backend', 'runc', '--allow-read', home.join('work/lib'), '--deny-read', home.join('work/lib/.env')];
  const read = () => box.sh('cat ~/work/lib/readme ~/work/lib/.env', flags);
  expect((await read()).stdout).toBe('open\n');
  const script = 'echo busy; while :; do ln -s /opt ~/work/link; rm ~/work/link; done';
  await box.start(script, ['--backend', 'runc']).waitFor('busy');
  expect(await read()).toMatchObject({ ...refusal('cannot start safely'), code: 125, stdout: '' });
});

test("the administrator's weakest back end counts runc as bubblewrap's equal, and below gVisor", async ({
  machine,
}) => {
  const file = '/etc/vitrine/policy.json';
  machine.defer(() => rmSync(file, { force: true }));
  // Root must own the file, and in a user namespace the test's own files are root's.
  const start = (...args: string[]) => machine.start(['unshare', '--map-root-user', process.execPath, cli, ...args]);
  const under = async (weakestBackend: string, backend: string) => {
    writeFileSync(file, JSON.stringify({ weakestBackend }), { mode: 0o644 });
    const { stdout, stderr } = await start('run', '--backend', backend, 'echo', 'ran').done;
    return stdout || stderr;
  };
  expect(await under('gvisor', 'runc')).toMatch(/runc is weaker than .* --backend gvisor/);
  expect([await under('runc', 'bubblewrap'), await under('bubblewrap', 'runc')]).toEqual(['ran\n', 'ran\n']);
});
