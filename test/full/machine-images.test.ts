// Images as the system of a box that has its own kernel. system-images.test.ts has the other back ends.
import { globSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { agentsPath, root } from '../support/checkout.ts';
import { debian, REPOSITORY, serveRepository } from '../support/debian.ts';
import { installStandIn, WITHOUT_STAND_IN } from '../support/firecracker/index.ts';
import { lendImage } from '../support/guest-image.ts';
import { setUpStandIn } from '../support/hosted/index.ts';
import { busybox, imageArchive, layer, startRegistry } from '../support/images.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test } from '../support/sandbox.ts';

const disksOf = ({ stateDir }: Machine) => globSync(join(stateDir, '**/machine/disk'));

const tiny = (machine: Machine) =>
  imageArchive(machine, { layers: [busybox(), layer({ 'opt/gone': 'a', 'opt/emptied/old': 'b' })] });

test('a QEMU box sees what its project has installed, and its own installs stay in its draft until the project takes them', async ({
  machine,
  box,
  vitrine,
  origin,
  project,
  home,
}) => {
  lendImage(machine);
  const [site, other] = [await origin.http('example.com', 'hello\n'), await origin.http('example.org')];
  await home.write('diary.txt', 'private');
  await vitrine.ok(['project', 'image', tiny(machine)]);
  await box.sh(`echo project > /etc/tool; rm -r /opt/gone /opt/emptied; mkdir /opt/emptied; touch /opt/emptied/new
    echo closed > /etc/closed; busybox chmod 0 /etc/closed`);

  const script = `cat /etc/flavour /etc/tool; echo /opt/* /opt/emptied/*; id -u; sudo id -u; sudo cat ~/diary.txt
    wget -qO- ${site.url}; http_proxy= wget -qO- ${site.url}; wget -qO- ${other.url}
    echo made > file; sudo chown service /etc/tool && echo drafted > /etc/tool`;
  const seen = (tool: string) =>
    `busybox\n${tool}\n/opt/emptied /opt/emptied/new\n${process.getuid!()}\n0\nhello\nhello\n`;
  const first = await box.sh(script, ['--backend', 'qemu', '--name', 'vm', '--allow-net', site.target]);
  expect(first.stdout, first.stderr).toBe(seen('project'));
  expect(other.requests).toEqual([]);
  const again = await vitrine(['resume', 'vm']);
  expect(again.stdout, again.stderr).toBe(seen('drafted'));

  const QEMU = ['--backend', 'qemu'];
  await box.sh('echo rival > /etc/rival', [...QEMU, '--name', 'rival']);
  expect((await vitrine.ok(['apply', 'vm'])).stderr).toContain('--with-system');
  expect(await project.read('file')).toBe('made\n');
  await vitrine.ok(['apply', 'vm', '--with-system']);
  expect((await vitrine(['apply', 'rival', '--with-system'])).stderr).toContain('has changed in the meantime');
  expect((await box.sh('cat /etc/tool /etc/rival', QEMU)).stdout).toBe('drafted\n');
  // The project's and the rival's. That last box wrote nothing to its system, so it keeps none.
  expect(disksOf(machine)).toHaveLength(2);
  expect(await box.sh('cat /etc/tool')).toMatchObject({
    stdout: 'project\n',
    stderr: expect.stringContaining('in a virtual machine is not in this box'),
  });

  await vitrine.ok(['reset']);
  expect((await box.sh('cat /etc/tool /opt/gone', QEMU)).stdout).toBe('a');
  expect(disksOf(machine)).toEqual([]);
});

test("a QEMU box on Debian installs a package through the gateway, and runs the person's agent", async ({
  machine,
  vitrine,
  origin,
}) => {
  lendImage(machine);
  await serveRepository(origin);
  const flags = ['--backend', 'qemu', '--image', imageArchive(machine, { layers: debian() }), '--profile', 'claude'];
  const script = 'sudo apt-get -qq update && sudo apt-get -qq install redis-tools >&2; redis-cli --version';
  const run = vitrine.spawn(['run', ...flags, '--name', 'vm', '--allow-net', REPOSITORY, '--', 'claude', '--version'], {
    env: { PATH: agentsPath },
  });
  expect(await run.done).toMatchObject({ code: 0, stdout: expect.stringContaining('Claude Code') });
  const installed = await machine.box.sh(script, [...flags.slice(0, 4), '--allow-net', REPOSITORY]);
  expect(installed.stdout, installed.stderr).toMatch(/^redis-cli \d/);
});

test('a fork of a Firecracker box has what that box has installed, on a disk that is still sparse', async ({
  machine,
  project,
  skip,
}) => {
  if (WITHOUT_STAND_IN) skip(WITHOUT_STAND_IN);
  lendImage(machine);
  await installStandIn(machine);
  const sdk = await machine.sdk();
  const box = await sdk.create({ project: project.path, backend: 'firecracker', image: tiny(machine), user: 'root' });
  const first = await box.exec(['sh', '-c', 'id -un; chown 5 /etc/flavour && echo first > /etc/tool; rm /etc/flavour']);
  expect(first.stdout, first.stderr).toBe('root\n');
  const twin = await box.fork();
  expect((await twin.exec(['sh', '-c', 'cat /etc/tool /etc/flavour; echo second > /etc/tool'])).stdout).toBe('first\n');
  expect((await box.exec(['cat', '/etc/tool'])).stdout).toBe('first\n');
  expect(disksOf(machine).map((path) => statSync(path).blocks * 512 < 2 ** 28)).toEqual([true, true]);
});

/** Vitrine takes the host for a Mac, whose one helper is the guest's. `hdiutil` makes a folder and mounts nothing. */
async function pretendMac(machine: Machine) {
  const native = machine.home.folder('native');
  symlinkSync(join(root, 'dist/native/vitrine-guest'), native.join(`vitrine-guest-${process.arch}`));
  const hdiutil = `#!/bin/sh
    case "$*" in
      'create -size 1t -type SPARSEBUNDLE -fs Case-sensitive APFS -volname Vitrine '*) mkdir "\${10}" ;;
      'attach -nobrowse -mountpoint '*) [ -d "$4" ] && touch "$5/attached" ;;
      *) exit 1 ;;
    esac`;
  machine.env.VITRINE_HDIUTIL = await native.write('hdiutil', hdiutil, 0o755);
  machine.env.VITRINE_NATIVE = native.path;
  machine.env.VITRINE_NODE_OPTIONS = `--import=${pathToFileURL(join(root, 'test/support/mac/pretend.js')).href}`;
}

test("on Apple container's stand-in an image is the system, with root and layers for the project and each draft", async ({
  machine,
  box,
  vitrine,
  origin,
  project,
  home,
}) => {
  await pretendMac(machine);
  const { calls } = await setUpStandIn(machine, 'apple-container');
  const site = await origin.http('example.com', 'hello\n');
  await home.write('diary.txt', 'private');
  const { reference } = await (await startRegistry(machine)).push('tiny:1', { layers: [busybox()] });
  await vitrine.ok(['project', 'image', reference]);
  const APPLE = ['--backend', 'apple-container'];
  const sh = (script: string, ...flags: string[]) => box.sh(script, [...APPLE, ...flags]);

  const first = await sh(
    `cat /etc/flavour; id -u; sudo id -u; sudo cat ~/diary.txt; wget -qO- ${site.url}
    sudo chown service /etc/flavour && echo kept > /bin/tool; echo made > file`,
    ...['--allow-net', site.target],
  );
  expect(first.stdout, first.stderr).toBe(`busybox\n${process.getuid!()}\n0\nhello\n`);
  expect(await project.read('file')).toBe('made\n');
  expect(readdirSync(join(machine.stateDir, 'images.sparsebundle'))).toEqual(['attached']);
  const unpacking = (await calls()).find((words) => words.includes('tar'));
  expect(unpacking?.join(' ')).toContain('--network none');

  const flags = [...APPLE, '--name', 'draft', '--workspace', 'draft', '--user', 'root'];
  const draft = box.start('cat /bin/tool; echo drafted > /bin/tool; echo up; cat', flags);
  await draft.waitFor('up');
  expect(draft.stdout).toBe('kept\nup\n');
  const further = await vitrine.ok(['exec', 'draft', 'sh', '-c', 'id -un; chown 5 /bin/tool && cat /bin/tool']);
  expect(further.stdout).toBe('root\ndrafted\n');
  await vitrine.ok(['stop', 'draft']);

  expect((await sh('cat /bin/tool')).stdout).toBe('kept\n');
  expect(await vitrine.json(['images'])).toMatchObject([{ kept: 'installed' }]);
  await vitrine.ok(['reset']);
  expect((await sh('cat /bin/tool /etc/flavour')).stdout).toBe('busybox\n');
  expect(await vitrine.json(['images'])).toMatchObject([{ kept: null }]);
  expect((await sh('cat /opt/gone', '--image', tiny(machine))).stdout).toBe('a');

  const linked = imageArchive(machine, { layers: [busybox(), layer({ home: { link: 'etc' } })] });
  expect(await sh('echo ran', '--image', linked)).toMatchObject({
    code: 125,
    stderr: expect.stringContaining('/home is a link in the image'),
  });
  const agent = await vitrine(['run', ...APPLE, 'claude', '--version'], { env: { PATH: agentsPath } });
  expect(agent).toMatchObject({ code: 126, stderr: expect.stringContaining('Install claude in the image') });
});
