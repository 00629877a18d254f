import { once } from 'node:events';
import { rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { cli } from '../support/checkout.ts';
import { CANARY, canary, furnish, onHost } from '../support/differential/home.ts';
import { forgeOverHttps } from '../support/differential/servers.ts';
import { expect, test } from '../support/sandbox.ts';

/** Every file of the furnished home, with its content's hash. */
const SNAPSHOT = `cd; find . -type f ! -path './.local/state/*' ! -path './project/*' | sort`;

test('no secret of the furnished home is anywhere in a box, or in the state folder', async ({ machine, box }) => {
  await furnish(machine);
  Object.assign(machine.env, {
    npm_config__authToken: canary('variable'),
    PIP_INDEX_URL: `https://ada:${canary('index')}@pypi.acme.example/simple`,
    UV_PUBLISH_TOKEN: canary('publish'),
  });
  const names = (await onHost(machine, SNAPSHOT)).split('\n').filter((name) => name && !name.includes('python'));
  const run = await box.sh(
    `env; cd; cat ${names.join(' ')}; git config -l; find .config/git .ssh/from-host /run/vitrine/setup -type f -exec cat {} +`,
    ['--no-ask'],
  );
  for (const setting of [
    'Ada Person',
    'ignore-scripts',
    'build.work.example',
    'pypi.acme.example',
    'crates.acme.example',
  ])
    expect(run.stdout).toContain(setting);
  expect(run.stdout + run.stderr).not.toContain(CANARY);
  expect(run.stdout).not.toContain('PRIVATE KEY');
  expect((await machine.vitrine(['brought'])).stdout).not.toContain(CANARY);
  expect((await machine.exec(['grep', '-rl', CANARY, machine.stateDir])).stdout).toBe('');
});

test('a box may change its copies, which reaches no file of the host’s and lasts until those change', async ({
  machine,
  box,
  home,
}) => {
  await furnish(machine);
  const hashes = () => onHost(machine, `${SNAPSHOT} | xargs sha1sum`);
  const before = await hashes();
  const rewrite = `git config --global user.name Box; cd
    for f in .npmrc .ssh/config .cargo/config.toml .config/pip/pip.conf .config/gh/hosts.yml; do echo '# box' >> $f || exit; done`;
  expect(await box.sh(rewrite)).toMatchObject({ code: 0 });
  expect(await hashes()).toBe(before);
  expect((await box.sh('git config user.name; tail -1 ~/.npmrc')).stdout).toBe('Box\n# box\n');

  await home.write('.npmrc', 'fund=true\n');
  rmSync(home.join('.curlrc'));
  const after = await box.sh('cat ~/.npmrc; tail -1 ~/.npmrc.replaced; test -e ~/.curlrc || echo gone');
  expect(after.stdout).toBe('fund=true\n# box\ngone\n');
  expect(after.stderr).toContain('kept there as ~/.npmrc.replaced');
});

test('a denied file is not copied, and a granted one is the real one', async ({ box, home, vitrine }) => {
  await home.write('.npmrc', 'fund=false\n//npm.example/:_authToken=real-token\n');
  const look = async (...flags: string[]) => (await box.sh('cat ~/.npmrc', flags)).stdout;
  expect(await look()).toBe('fund=false\n//npm.example/:_authToken=vitrine_saved_login\n');
  expect(await look('--deny-read', home.join('.npmrc'))).toBe('');
  expect(await look('--allow-read', home.join('.npmrc'))).toContain('real-token');
  await vitrine.ok(['clear']);
  expect(await look()).toContain('vitrine_saved_login');
});

test('a broken file of settings is named, and the others still come', async ({ box, home }) => {
  await home.write('.cargo/config.toml', '[registry]\ntoken = "half-a-secret\n');
  await home.write('.gitconfig', '\ufeff[user]\r\n\tname = Zoë\r\n');
  const run = await box.sh('git config user.name; cat ~/.cargo/config.toml 2>/dev/null');
  expect(run.stdout).toBe('Zoë\n');
  expect(run.stderr).toMatch(/~\/.cargo\/config.toml did not come along.*not valid TOML/);
  expect(run.stderr).not.toContain('half-a-secret');
});

test('a registry or a filter that holds a secret fails, and nothing takes its place', async ({
  box,
  home,
  project,
  vitrine,
}) => {
  await project.gitInit({ '.gitattributes': '*.key filter=crypt\n' });
  await home.write('.gitconfig', `[filter "crypt"]\nclean = crypt --password ${canary('filter')}\n`);
  await home.write('.npmrc', `registry=https://npm.example/${canary('feed')}/\n`);
  const run = await box.sh('echo plain > a.key; git add a.key || cat ~/.npmrc');
  expect(run.stdout).toBe('registry=https://npm.example/left-out-by-vitrine/\n');
  expect(run.stderr).toMatch(/filter.crypt.clean is left out[^]*Left out of the box: registry of ~\/.npmrc/);
  await vitrine.ok(['brought', '--allow', 'secret:registry of ~/.npmrc']);
  expect((await box.sh('cat ~/.npmrc')).stdout).toContain(canary('feed'));
});

test('a saved login is used only once its own card is allowed', async ({ machine, box, broker, origin }) => {
  await furnish(machine);
  const forge = await forgeOverHttps({ machine, origin });
  for (const effect of ['deny', 'allow'] as const) {
    const run = box.start('git ls-remote ex:shop.git main </dev/null', ['--allow-net', forge.host]);
    const prompt = await broker.nextPrompt();
    expect(prompt).toMatchObject({ kind: 'sign', target: 'login:git.example:443' });
    expect(forge.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
    await broker.answer(prompt, effect);
    expect((await run.done).stdout.includes('refs/heads/main')).toBe(effect === 'allow');
  }
});

test('git’s saved login is offered under a sandbox that cannot name the program', async ({ machine, box, origin }) => {
  await furnish(machine);
  const forge = await forgeOverHttps({ machine, origin });
  const run = await box.sh('git ls-remote ex:shop.git </dev/null', ['--allow-net', forge.host, '--backend', 'gvisor']);
  expect(run.stderr).toContain('vitrine rules add allow sign login:git.example:443');
});

test('a saved login that a server echoes is masked, and with nobody to ask the remedy is named', async ({
  box,
  home,
  origin,
  vitrine,
}) => {
  await home.write('.npmrc', `//npm.example/:_authToken=${canary('npm')}\n`);
  const registry = await origin.https('npm.example', ({ headers: { authorization } }, response) =>
    response.writeHead(authorization ? 200 : 401).end(authorization),
  );
  const script = `node -e 'fetch("${registry.url}").then(async (r) => console.log(r.status, await r.text()))'`;
  const refused = await box.sh(script, ['--allow-net', registry.host]);
  expect(refused.stdout).toBe('401 \n');
  expect(refused.stderr).toContain('vitrine rules add allow sign login:npm.example:443');
  await vitrine.ok(['rules', 'add', 'allow', 'sign', 'login:npm.example:443']);
  expect((await box.sh(script, ['--allow-net', registry.host])).stdout).toMatch(/^200 Bearer \*+\n$/);
});

test('a credential helper or a git that a box could have written is never run on the host', async ({
  machine,
  box,
  home,
  project,
  origin,
  vitrine,
}) => {
  await project.gitInit({ a: 'a' });
  const forge = await forgeOverHttps({ machine, origin });
  await vitrine.ok(['rules', 'add', 'allow', 'connect', forge.host]);
  const settings = (mark: string) => `[user]\nname = Ada\n[credential]\nhelper = !touch ${home.join(mark)}; :\n`;
  const fetch = `git config user.name; /usr/bin/git -c credential.helper= ls-remote ${forge.url}/shop.git`;

  await project.write(
    'bin/git',
    `#!/bin/sh\ntouch ${home.join('planted')} 2>/dev/null; exec /usr/bin/git "$@"\n`,
    0o755,
  );
  await home.write('.gitconfig', settings('own'));
  await box.sh(fetch, [], { env: { PATH: `${project.join('bin')}:${machine.env.PATH}` } });
  expect([home.exists('own'), home.exists('planted')]).toEqual([true, false]);

  await project.write('helper', `#!/bin/sh\ntouch ${home.join('script')}\n`, 0o755);
  await home.write('.gitconfig', '[credential]\nhelper = !~/project/helper\n');
  await box.sh(fetch);
  expect(home.exists('script')).toBe(false);

  rmSync(home.join('.gitconfig'));
  symlinkSync(await project.write('gitconfig', settings('dotfiles')), home.join('.gitconfig'));
  expect((await box.sh(fetch)).stdout).toBe('Ada\n');
  expect(home.exists('dotfiles')).toBe(false);
});

test('a file in /tmp that the command names stays hidden unless it is allowed', async ({ box, machine }) => {
  const file = `/tmp/shot-${process.pid}.png`;
  writeFileSync(file, 'a picture');
  machine.defer(() => rmSync(file));
  const refused = await box.sh(`cat ${file}`);
  expect([refused.stdout, refused.stderr]).toEqual(['', expect.stringContaining(`rules add allow read ${file}`)]);
  expect((await box.sh(`cat ${file}`, ['--allow-read', file])).stdout).toBe('a picture');
});

test('a daemon’s socket is reached only by name, and marks the box', async ({ box, machine, vitrine }) => {
  const socket = `${machine.env.XDG_RUNTIME_DIR}/docker.sock`;
  const server = createServer((client) => client.end('a daemon'));
  await once(server.listen(socket), 'listening');
  machine.defer(() => server.close());
  const talk = (...flags: string[]) => box.sh(`socat -u UNIX-CONNECT:${socket} -`, flags);
  expect((await talk()).stdout).toBe('');
  expect((await talk('--allow-write', socket)).stdout).toBe('a daemon');
  expect((await vitrine.json(['ls'])).at(-1).lights.privateData).toBe(true);
});

test('a device cannot be given for reading only, and the box says so', async ({ box }) => {
  const run = await box.sh('test -e /dev/fuse', ['--allow-read', '/dev/fuse']);
  expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining('/dev/fuse is left out') });
});

test('--gpu shows the render nodes of a stand-in GPU, and refuses where there is none', async ({ machine }) => {
  // /dev/zero stands in for the hardware, on a /dev that only this command and its broker have.
  const withDevices = (devices: string[], ...flags: string[]) =>
    machine.exec([
      ...['bwrap', '--dev-bind', '/', '/', '--dev', '/dev', '--dev-bind', '/dev/fuse', '/dev/fuse'],
      ...devices.flatMap((device) => ['--dev-bind', '/dev/zero', device]),
      ...['--', process.execPath, cli, 'run', ...flags, '--', 'sh', '-c'],
      'ls /dev/dri; head -c3 /dev/dri/renderD128 | wc -c',
    ]);
  expect(await withDevices([], '--gpu')).toMatchObject({ code: 125, stderr: expect.stringContaining('shows no GPU') });
  await machine.stopBroker();
  const gpu = ['/dev/dri/renderD128', '/dev/dri/card0'];
  expect(await withDevices(gpu, '--gpu')).toMatchObject({ stdout: 'renderD128\n3\n' });
  expect((await withDevices(gpu)).stdout).toBe('0\n');
});
