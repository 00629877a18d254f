// scripts/test-installs.js has installed Vitrine globally and into empty projects, outside the checkout, with npm 11
// and npm 12. VITRINE_TEST_SOURCES, a pattern, has it make only some of them.
import { chmodSync, cpSync, existsSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { modules } from '../support/checkout.ts';
import { expectAppToRunBoxes } from '../support/desktop.ts';
import { describe, expect, test } from '../support/sandbox.ts';

function within(source: string, inProject: string, globally: string) {
  const prefix = join(process.env.VITRINE_TEST_INSTALLS!, source);
  return join(prefix, existsSync(join(prefix, 'package.json')) ? inProject : globally);
}
const modulesOf = (source: string) => within(source, 'node_modules', 'lib/node_modules');
const commandOf = (source: string) => within(source, 'node_modules/.bin/vitrine', 'bin/vitrine');

test.for(['git-11-no-scripts', 'git-12-no-scripts'])(
  '%s, whose build was forbidden, says how to install it',
  async (source, { machine }) => {
    const oneLine = expect.stringMatching(/^vitrine: .*--ignore-scripts=false.*\n$/);
    expect(await machine.exec([commandOf(source), 'run', 'true'])).toMatchObject({ code: 125, stderr: oneLine });
  },
);

test("the tarball's helpers, where they cannot be built, get one line that says what to do", async ({
  machine,
  home,
}) => {
  const copy = home.join('vitrine');
  cpSync(join(modulesOf('tarball-12'), 'vitrine'), copy, { recursive: true });
  rmSync(join(copy, 'dist/native'), { recursive: true, force: true });
  const command = [process.execPath, join(copy, 'bin/vitrine.js'), 'run', 'true'];
  const noHeaders = [
    'bwrap',
    '--dev-bind',
    '/',
    '/',
    '--ro-bind',
    '/usr/bin/false',
    realpathSync('/usr/bin/pkg-config'),
  ];
  expect(await machine.exec([...noHeaders, ...command])).toMatchObject({
    code: 125,
    stderr: expect.stringMatching(/^vitrine: .*sudo apt-get install libfuse3-dev libseccomp-dev libmnl-dev\n$/),
  });
  chmodSync(join(copy, 'dist'), 0o555);
  expect(await machine.exec(command)).toMatchObject({
    code: 125,
    stderr: expect.stringMatching(/^vitrine: .*Build them once: sudo .*lifecycle.js helpers\n$/),
  });
});

describe.for([
  { source: 'tarball-11', isBuilt: true },
  { source: 'tarball-11-no-scripts', isBuilt: false },
  { source: 'tarball-12', isBuilt: false },
  { source: 'tarball-12-scripts', isBuilt: true },
  { source: 'git-11', isBuilt: true },
  { source: 'git-12', isBuilt: false },
])('installed as $source', ({ source, isBuilt }) => {
  const installed = () => modulesOf(source);
  const bin = () => commandOf(source);

  test('vitrine run makes a box', async ({ machine, home }) => {
    expect(existsSync(join(installed(), 'vitrine/dist/native/vitrine-box'))).toBe(isBuilt);
    const diary = await home.write('diary.txt', 'private');
    const run = await machine.exec([bin(), 'run', '--', 'sh', '-c', `echo inside; cat ${diary}; exit 7`]);
    expect(run, run.stderr).toMatchObject({ code: 7, stdout: 'inside\n' });
  });

  test('the SDK runs a box, and its types catch a mistake', async ({ machine, home, project }) => {
    const script = home.folder('script');
    symlinkSync(installed(), script.join('node_modules'));
    const program = (options: string) => `import { connect } from 'vitrine';
      const vitrine = await connect();
      const { exitCode, stdout } = await vitrine.run({ ${options}, project: ${JSON.stringify(project.path)} });
      const text: string = stdout;
      console.log(exitCode, text.trim());
      await vitrine.close();`;
    await script.write('good.mts', program(`command: ['echo', 'hello']`));
    await script.write('bad.mts', program('command: 7'));
    const run = await machine.exec(['node', 'good.mts'], { cwd: script.path });
    expect(run, run.stderr).toMatchObject({ code: 0, stdout: '0 hello\n' });

    const tsc = ['node', join(modules, 'typescript/bin/tsc'), '--noEmit', '--strict', '--module', 'nodenext'];
    const check = await machine.exec([...tsc, 'good.mts', 'bad.mts'], { cwd: script.path });
    expect(check.stdout.match(/^\S.*/gm)).toEqual([expect.stringMatching(/^bad\.mts\(3,/)]);
  });

  test('vitrine opens the app', async ({ machine, origin }) => {
    // The test host cannot download Electron, as a first start otherwise does.
    const electron = dirname(createRequire(import.meta.url)('electron'));
    const app = machine.start([bin()], {
      env: { DISPLAY: process.env.DISPLAY, ELECTRON_OVERRIDE_DIST_PATH: electron },
    });
    await expectAppToRunBoxes(machine, origin, app);
  });
});
