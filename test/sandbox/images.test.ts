// The quick tests of images. test/full/system-images.test.ts has registries, bad input and the other back ends.
import { existsSync } from 'node:fs';
import { busybox, imageArchive, layer } from '../support/images.ts';
import { expect, test } from '../support/sandbox.ts';

test('a box on an image has that system, keeps what it installs for the project, and is as closed as any', async ({
  machine,
  box,
  vitrine,
  project,
  home,
}) => {
  await home.write('diary.txt', 'private');
  const lower = layer({ 'opt/gone': 'a', 'opt/emptied/old': 'b', 'opt/kept': 'c' });
  const upper = layer({ 'opt/.wh.gone': '', 'opt/emptied/.wh..wh..opq': '', 'opt/emptied/new': 'd' });
  const archive = imageArchive(machine, { layers: [busybox(), lower, upper], config: { Env: ['FROM_IMAGE=yes'] } });
  await vitrine.ok(['project', 'image', archive]);

  const first = await box.sh(
    `cat /etc/flavour; echo $FROM_IMAGE /opt/* /opt/emptied/*; ls -A /opt/emptied; id -u; sudo id -u
    sudo sh -c 'echo installed > /etc/tool && chown service /etc/tool && echo owned'
    echo unseen > /dev/null && echo made > file; sudo cat ~/diary.txt; sudo unshare -U true || echo confined`,
  );
  expect(first.stdout, first.stderr).toBe(
    `busybox\nyes /opt/emptied /opt/kept /opt/emptied/new\nnew\n${process.getuid!()}\n0\nowned\nconfined\n`,
  );
  expect(await project.read('file')).toBe('made\n');
  expect(existsSync('/etc/tool')).toBe(false);

  const draft = await box.sh('cat /etc/tool; echo drafted > /etc/tool; id -un', [
    '--workspace',
    'draft',
    '--user',
    'root',
  ]);
  expect(draft.stdout, draft.stderr).toBe('installed\nroot\n');
  expect((await box.sh('cat /etc/tool')).stdout).toBe('installed\n');
  expect(await vitrine.json(['images'])).toMatchObject([{ names: [archive], kept: 'installed' }]);

  await vitrine.ok(['reset']);
  expect((await box.sh('cat /etc/tool /etc/flavour')).stdout).toBe('busybox\n');
  await vitrine.ok(['images', 'prune']);
  expect(await vitrine.json(['images'])).toEqual([]);
});

test("a box on the machine's own system is told about images when it tries to install a package", async ({
  box,
  vitrine,
}) => {
  const run = await box.sh(
    'sudo true; echo $?; apt-get install -y redis >&2; echo $?; apt-get --version >/dev/null; echo $?',
  );
  expect(run.stdout).toBe('1\n100\n0\n');
  expect(run.stderr.match(/vitrine run --image/g)).toHaveLength(2);
  expect(await box.sh('true', ['--user', 'root'])).toMatchObject({
    code: 125,
    stderr: expect.stringContaining('--image'),
  });
  const refused = await vitrine(['run', '--backend', 'wsl', '--image', 'debian:12', 'true']);
  expect(refused).toMatchObject({ code: 125, stderr: expect.stringContaining('wsl cannot run the image debian:12') });
});
