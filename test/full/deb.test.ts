// scripts/test-installs.js has built the deb, and had apt install it into a new Debian with only its essential packages.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { removeTree } from '../support/folder.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test } from '../support/sandbox.ts';

const debian = mkdtempSync('/home/debian-');
beforeAll(() => {
  execFileSync('tar', [
    '-xf',
    join(process.env.VITRINE_TEST_INSTALLS!, 'debian.tar'),
    '--exclude=./dev/*',
    '-C',
    debian,
  ]);
});
afterAll(() => removeTree(debian));

/** The first process of a namespace, so that the broker that it starts ends with it. */
function inDebian(machine: Machine, script: string) {
  const { home, project } = machine;
  const tree = ['--bind', debian, '/', '--dev-bind', '/dev', '/dev', '--proc', '/proc', '--tmpfs', '/tmp'];
  const own = ['--bind', join(home.path, '..'), join(home.path, '..'), '--chdir', project.path];
  const env = { PATH: '/usr/bin:/bin', NODE_EXTRA_CA_CERTS: undefined };
  return machine.exec(['bwrap', '--unshare-pid', ...tree, ...own, 'sh', '-c', script], { env });
}

test('the installed command line runs a box, with no Node and no compiler on the system', async ({ machine, home }) => {
  expect(['node', 'cc'].filter((name) => existsSync(join(debian, 'usr/bin', name)))).toEqual([]);
  const diary = await home.write('diary.txt', 'private');
  const run = await inDebian(machine, `vitrine run -- sh -c 'echo inside; cat ${diary}; exit 7'`);
  expect(run, run.stderr).toMatchObject({ code: 7, stdout: 'inside\n' });
});

test("the package's dependencies supply every library of the app and the helpers", async ({ machine }) => {
  const programs =
    '/opt/Vitrine/vitrine-app /opt/Vitrine/cli/dist/native/vitrine-box /opt/Vitrine/cli/dist/native/vitrine-gate';
  const { stdout } = await inDebian(machine, `dpkg-query -Wf '\${Status}\\n' vitrine; ldd ${programs}`);
  expect(stdout).toMatch(/^install ok installed\n[^]*libgtk-3[^]*libseccomp[^]*libfuse3/);
  expect(stdout).not.toContain('not found');
});
