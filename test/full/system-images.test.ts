// Images from a real registry, bad ones, and what a box can do on a good one.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { agentsPath, cli } from '../support/checkout.ts';
import { debian, REPOSITORY, serveRepository } from '../support/debian.ts';
import { approve, busybox, imageArchive, imageFolder, layer, LOGIN, skopeo, startRegistry } from '../support/images.ts';
import type { Machine } from '../support/machine.ts';
import { HEADLESS } from '../support/model.ts';
import { expect, test, until } from '../support/sandbox.ts';

function keptIn({ stateDir }: Machine) {
  const folder = join(stateDir, 'images');
  return existsSync(folder) ? readdirSync(folder) : [];
}

async function expectRefused(machine: Machine, image: string, cause: RegExp) {
  const run = await machine.box.sh('echo ran', ['--image', image]);
  expect.soft(run, image).toMatchObject({ code: 125, stdout: '', stderr: expect.stringMatching(cause) });
  expect.soft(keptIn(machine), image).toEqual([]);
}

test("an image is pulled once, with the person's login, and kept by its digest", async ({
  machine,
  box,
  home,
  vitrine,
}) => {
  const registry = await startRegistry(machine, { needsLogin: true });
  const { reference, digest } = await registry.push('tiny:1', { layers: [busybox()] });
  await expectRefused(machine, reference, /refused you.*docker login/);

  await home.write('.docker/config.json', JSON.stringify({ auths: { [registry.host]: { auth: btoa(LOGIN) } } }));
  const together = await Promise.all(
    [1, 2].map(() => box.sh('cat /etc/flavour ~/.docker/config.json', ['--image', reference])),
  );
  expect(together.map(({ stdout }) => stdout)).toEqual(['busybox\n', 'busybox\n']);
  const byDigest = `${registry.host}/tiny@${digest}`;
  await vitrine.ok(['images', 'pull', byDigest]);
  expect(await vitrine.json(['images'])).toMatchObject([{ digest, names: [reference, byDigest], kept: null }]);

  await registry.push('tiny:1', { layers: [busybox(), layer({ 'etc/flavour': 'newer\n' })] });
  expect((await box.sh('cat /etc/flavour; echo x > /etc/tool', ['--image', reference])).stdout).toBe('busybox\n');
  expect((await vitrine.ok(['images', 'pull', reference])).stderr).toContain('is not on the new one');
  expect((await box.sh('cat /etc/flavour', ['--image', reference])).stdout).toBe('newer\n');
  expect(await vitrine(['images', 'rm', byDigest])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--force'),
  });
  await vitrine.ok(['images', 'rm', '--force', byDigest]);
  expect(keptIn(machine)).toHaveLength(1);
});

test('a bad image gets one message with its cause, and nothing of it is kept', async ({
  machine,
  box,
  home,
  project,
}) => {
  machine.env.VITRINE_MOST_IMAGE_MB = '16';
  const registry = await startRegistry(machine);
  const good = await registry.push('tiny:1', { layers: [busybox()] });
  const refused = (image: string, cause: RegExp) => expectRefused(machine, image, cause);
  const withLayer = (entries: Parameters<typeof layer>[0]) =>
    imageArchive(machine, { layers: [busybox(), layer(entries)] });

  await refused(`${registry.host}/tiny:2`, /no such image, tag or digest/);
  await refused(`${registry.host}/tiny@sha256:${'0'.repeat(64)}`, /no such image, tag or digest/);
  await refused('Not An Image', /is not an image/);
  await refused('./missing.tar', /no image archive at/);
  await refused(await project.write('text.tar', 'only text\n'.repeat(200)), /not an archive that/);
  await refused(imageArchive(machine, { layers: [busybox()], architecture: 's390x' }), /built for linux\/s390x/);
  const altered = await registry.push('altered:1', { layers: [busybox(), layer({ a: 'a' })] });
  writeFileSync(registry.fileOf(altered.lastLayer), readFileSync(registry.fileOf(altered.lastLayer)).fill(7, 20, 30));
  await refused(altered.reference, /does not match its digest/);
  await refused(withLayer({ [`../../../../../../..${home.path}/escaped`]: 'x' }), /layer 2.*'\.\.'/);
  await refused(withLayer({ out: { link: home.path }, 'out/escaped': 'x' }), /layer 2.*out\/escaped/);
  await refused(withLayer({ bomb: { zeros: 40 * 1024 ** 2 } }), /larger than 16/);

  // A link that a lower layer left is replaced, and neither it nor a whiteout is followed.
  await home.write('precious', 'mine');
  const layers = [
    busybox(),
    layer({ out: { link: home.path } }),
    layer({ 'out/escaped': 'x', 'out/.wh.precious': '', '.wh...': '' }),
  ];
  expect((await box.sh('ls -A /out', ['--image', imageArchive(machine, { layers })])).stdout).toBe('escaped\n');
  expect([home.exists('escaped'), await home.read('precious')]).toEqual([false, 'mine']);
  expect((await box.sh('echo ran', ['--image', good.reference])).stdout).toBe('ran\n');
});

test('a full disk is named, and the space comes back', async ({ machine, box }) => {
  const folder = join(machine.stateDir, 'images');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const smallDisk = [
    'bwrap',
    '--dev-bind',
    '/',
    '/',
    '--die-with-parent',
    '--size',
    String(12 * 1024 ** 2),
    '--tmpfs',
    folder,
  ];
  await machine.start([...smallDisk, process.execPath, cli, 'serve']).waitFor('ready');
  const large = imageArchive(machine, { layers: [busybox(), layer({ large: { zeros: 14 * 1024 ** 2 } })] });
  await expectRefused(machine, large, /the disk is full/);
  expect((await box.sh('echo ran', ['--image', imageArchive(machine, { layers: [busybox()] })])).stdout).toBe('ran\n');
});

test('a pull that is cut off or cancelled keeps nothing', async ({ machine, origin, vitrine }) => {
  const folder = imageFolder(machine, { layers: [busybox()] });
  const blob = (digest: string) => readFileSync(join(folder, 'blobs/sha256', digest.slice(7)));
  const [manifest] = JSON.parse(readFileSync(join(folder, 'index.json'), 'utf8')).manifests;
  let stalled = 0;
  const server = createServer(({ url = '' }, response) => {
    if (url.includes('/manifests/'))
      return response.setHeader('content-type', manifest.mediaType).end(blob(manifest.digest));
    const bytes = url.includes('/blobs/') ? blob(url.slice(url.indexOf('sha256:'))) : Buffer.from('{}');
    if (bytes.length < 10_000) return response.end(bytes);
    return response.setHeader('content-length', bytes.length).write(bytes.subarray(0, 10_000), () => {
      if (url.includes('/cut/')) response.destroy();
      else stalled++;
    });
  });
  const { target } = await origin.listen(server, '127.0.0.1');
  await expectRefused(machine, `${target}/cut:1`, /cut off before its end/);

  const run = vitrine.spawn(['run', '--image', `${target}/stalls:1`, 'true']);
  await run.waitFor('Pulling the image', 'stderr');
  await until(() => stalled > 0);
  expect(keptIn(machine)).toHaveLength(1);
  await run.close();
  await until(() => keptIn(machine).length === 0);
});

test.for(['bubblewrap', 'runc', 'gvisor'])(
  'on %s, a Docker archive is the system, with root, the gateway and a layer that lasts',
  async (backend, { machine, box, home, origin, vitrine }) => {
    const site = await origin.http('example.com', 'hello\n');
    const other = await origin.http('example.org');
    await skopeo(
      machine,
      'copy',
      `oci:${imageFolder(machine, { layers: [busybox()] })}`,
      `docker-archive:${home.join('saved.tar')}`,
    );
    const flags = ['--backend', backend, '--image', '~/saved.tar'];
    // The links are where the next box's own mounts and files go.
    const first = await box.sh(
      `sudo id -u; sudo chown service /etc/flavour && echo kept > /bin/tool; wget -qO- ${site.url}; wget -qO- ${other.url}
      rm /etc/hosts; busybox ln -s ${home.path}/planted /etc/hosts`,
      [...flags, '--allow-net', site.target],
    );
    expect(first.stdout, first.stderr).toBe('0\nhello\n');
    expect(other.requests).toEqual([]);

    const second = box.start('cat /bin/tool; echo up; cat', [...flags, '--name', 'second', '--user', 'root']);
    await second.waitFor('up');
    expect(second.stdout).toBe('kept\nup\n');
    expect((await vitrine.ok(['exec', 'second', 'sh', '-c', 'id -u; chown 5 /bin/tool && echo owned'])).stdout).toBe(
      '0\nowned\n',
    );
    const beside = await box.sh('cat /bin/tool; echo lost > /bin/tool', flags);
    expect(beside).toMatchObject({ stdout: 'kept\n', stderr: expect.stringContaining('goes when it ends') });
    await vitrine.ok(['stop', 'second']);
    expect((await box.sh('cat /bin/tool', flags)).stdout).toBe('kept\n');
    expect(home.exists('planted')).toBe(false);
  },
);

test('a fork starts with what its box has installed and removed, and goes its own way', async ({
  machine,
  project,
}) => {
  const image = imageArchive(machine, { layers: [busybox()] });
  const box = await (await machine.sdk()).create({ project: project.path, workspace: 'draft', image });
  await box.exec(['sh', '-c', 'echo first > /etc/tool; rm /etc/flavour']);
  const twin = await box.fork();
  expect((await twin.exec(['sh', '-c', 'cat /etc/tool /etc/flavour; echo second > /etc/tool'])).stdout).toBe('first\n');
  expect((await box.exec(['cat', '/etc/tool'])).stdout).toBe('first\n');
});

test('an agent that cannot run in an image says why', async ({ machine, vitrine }) => {
  const image = imageArchive(machine, { layers: [busybox()] });
  const run = await vitrine(['run', '--image', image, 'claude', '--version'], { env: { PATH: agentsPath } });
  expect(run).toMatchObject({ code: 126, stderr: expect.stringContaining('built for glibc, which the image lacks') });
});

test('a dev container needs approval, and lists what it is not given', async ({
  machine,
  box,
  project,
  home,
  vitrine,
}) => {
  const { reference } = await (await startRegistry(machine)).push('tiny:1', { layers: [busybox()] });
  const file = '.devcontainer/devcontainer.json';
  const run = (script: string) => box.sh(script, ['--image', 'devcontainer'], { env: { TOKEN: 'made-up' } });
  await expectRefused(machine, 'devcontainer', /has no \.devcontainer/);
  await project.write(file, '{\n  "image": "x"\n  "name": 1 }');
  await expectRefused(machine, 'devcontainer', /line 3, column 3: expected a comma/);
  await project.write(file, '{\n  "image": 12 }');
  await expectRefused(machine, 'devcontainer', /line 2, column 12: image: .*expected string/);
  await project.write(file, '{ "build": { "dockerfile": "../../outside" } }');
  await expectRefused(machine, 'devcontainer', /outside the project/);

  const text = `\uFEFF// As an editor on Windows saves it.
    { "image": "${reference}", "remoteUser": "vscode", "privileged": true, "mounts": ["source=/,target=/host,type=bind"],
      "initializeCommand": "touch ${home.path}/ran-outside",
      "containerEnv": { "LEAK": "[\${localEnv:TOKEN}]", "HERE": "\${containerWorkspaceFolderBasename}" },
      "remoteEnv": { "BOTH": "\${containerEnv:HERE}!" },
      "postCreateCommand": { "a": "echo once >> log", "b": ["touch", "two words"] }, "postStartCommand": "echo always >> log", }`;
  await project.write(file, text.replaceAll('\n', '\r\n'));
  await expectRefused(machine, 'devcontainer', /needs your approval/);
  const { digest, leftOut } = await approve(machine);
  expect(leftOut.map((line: string) => line.split(': ')[0])).toEqual([
    'initializeCommand',
    'mounts',
    'privileged',
    '${localEnv:TOKEN}',
  ]);

  const first = await run('id -un; echo $LEAK $BOTH; ls /host');
  expect(first).toMatchObject({
    stdout: 'vscode\n[] project!\n',
    stderr: expect.stringMatching(/Left out.*initializeCommand/),
  });
  await run(`echo >> ${file}`);
  expect(await project.read('log')).toBe('once\nalways\nalways\n');
  expect([project.exists('two words'), home.exists('ran-outside')]).toEqual([true, false]);
  expect(await run('true')).toMatchObject({ code: 125, stderr: expect.stringContaining('needs your approval') });
  expect(await vitrine(['images', 'approve', digest])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has changed'),
  });
});

test('a dev container with a Dockerfile and a feature is built by the real podman', async ({
  machine,
  box,
  project,
  home,
}) => {
  const registry = await startRegistry(machine);
  const everything = layer(
    Object.fromEntries('chmod cp grep cut sed'.split(' ').map((name) => [`bin/${name}`, { link: 'busybox' }])),
  );
  const { reference } = await registry.push('tiny:1', { layers: [busybox(), everything, layer({ 'tmp/': '' })] });
  await home.write(
    '.config/containers/registries.conf',
    `[[registry]]\nlocation = "${registry.host}"\ninsecure = true\n`,
  );
  await home.write(
    '.config/containers/storage.conf',
    '[storage]\ndriver = "vfs"\n[storage.options.vfs]\nignore_chown_errors = "true"\n',
  );
  const engine =
    '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n[containers]\nnetns = "host"\n';
  await home.write('.config/containers/containers.conf', engine);
  machine.env.PATH = agentsPath;
  await project.write('.devcontainer/Dockerfile', `FROM ${reference}\nARG WORD\nRUN echo $WORD > /etc/built\n`);
  await project.write('.devcontainer/hello/install.sh', '#!/bin/sh\necho "$GREETING" > /etc/feature\n', 0o755);
  const feature = {
    id: 'hello',
    version: '1.0.0',
    options: { greeting: { type: 'string' } },
    privileged: true,
    postStartCommand: 'touch /tmp/started-in-${containerWorkspaceFolderBasename}',
  };
  await project.write('.devcontainer/hello/devcontainer-feature.json', JSON.stringify(feature));
  const config = {
    build: { dockerfile: 'Dockerfile', args: { WORD: 'built' } },
    features: { './hello': { greeting: 'hi' } },
  };
  await project.write('.devcontainer/devcontainer.json', JSON.stringify(config));

  expect((await approve(machine)).does.join()).toContain("engine's network");
  const run = await box.sh('cat /etc/built /etc/feature; id -u; ls /tmp/started*', ['--image', 'devcontainer']);
  expect(run.stdout, run.stderr).toBe('built\nhi\n0\n/tmp/started-in-project\n');
  expect(run.stderr).toMatch(/Left out.*privileged/);
  await project.write('.devcontainer/hello/install.sh', '#!/bin/sh\necho changed\n', 0o755);
  expect((await box.sh('true', ['--image', 'devcontainer'])).stderr).toContain('needs your approval');
});

test(
  'the real Claude Code installs Redis in a dev container and tests against it, its change is applied, and the next box still has Redis',
  { timeout: 300_000 },
  async ({ machine, broker, project, model, origin, vitrine, box }) => {
    const { reference } = await (await startRegistry(machine)).push('debian:12', { layers: debian() });
    await serveRepository(origin);
    const onHost = () => [existsSync('/usr/bin/redis-server'), readFileSync('/var/lib/dpkg/status', 'utf8').length];
    const before = onHost();
    await project.gitInit({
      '.devcontainer/devcontainer.json': JSON.stringify({ image: reference, remoteUser: 'dev' }),
      'test.sh':
        'redis-server --daemonize yes --save "" && until redis-cli set n 41; do sleep 0.1; done && redis-cli incr n\n',
    });
    await approve(machine);
    await vitrine.ok(['project', 'image', 'devcontainer']);
    const mock = await model('claude', [
      { shell: 'sudo apt-get update && sudo apt-get install -y redis-server && echo installed-$(id -un)' },
      { shell: 'sh test.sh | tail -1 > result.txt; cat result.txt' },
    ]);

    const agent = vitrine.spawn(['run', '--workspace', 'draft', '--name', 'agent', '--', ...HEADLESS.claude], {
      env: mock.env,
      stdin: '',
    });
    const prompt = await Promise.race([broker.nextPrompt(), agent.done]);
    expect(prompt, mock.toolResults.join()).toMatchObject({
      target: `${REPOSITORY}:80`,
      suggestion: { target: 'pack:system' },
    });
    await broker.answer(prompt as { id: string }, 'allow');
    expect(await agent.done).toMatchObject({ code: 0, stdout: expect.stringContaining('All done.') });
    expect(mock.toolResults).toEqual([expect.stringContaining('installed-dev'), expect.stringContaining('42')]);
    expect(project.exists('result.txt')).toBe(false);
    expect((await box.sh('command -v redis-server || echo none')).stdout).toBe('none\n');

    expect((await vitrine.ok(['apply', 'agent', '--with-system'])).stderr).toMatch(/applied what .*debian:12/);
    expect(await project.read('result.txt')).toBe('42\n');
    await vitrine.ok(['rm', 'agent']);
    const next = await box.sh('id -un redis; dpkg --verify redis-server >&2; dpkg --audit; sh test.sh | tail -1');
    expect(next.stdout, next.stderr).toBe('redis\n42\n');
    expect(onHost()).toEqual(before);
  },
);

test.for(['runc', 'gvisor'])(
  'on %s, apt installs Redis through the gateway',
  { timeout: 300_000 },
  async (backend, { machine, box, origin, vitrine }) => {
    await serveRepository(origin);
    const flags = ['--backend', backend, '--image', imageArchive(machine, { layers: debian() })];
    const install = 'sudo apt-get update >&2 && sudo apt-get install -y redis-server >&2';
    expect((await box.sh(install, flags)).code).toBe(100);
    await vitrine.ok(['rules', 'add', 'allow', 'connect', 'pack:system']);
    const run = await box.sh(install, flags);
    expect(run.code, run.stderr).toBe(0);
    const next = await box.sh(
      'redis-server --save "" >&2 & until redis-cli set n 41 >&2; do kill -0 $! || exit; sleep 0.1; done; redis-cli incr n; dpkg --audit',
      flags,
    );
    expect(next.stdout, next.stderr).toBe('42\n');
  },
);

test("an index gives this machine's variant, and one without it is refused", async ({ machine, box }) => {
  const registry = await startRegistry(machine);
  const foreign = { layers: [busybox(), layer({ 'etc/flavour': 'foreign\n' })], architecture: 's390x' };
  await expectRefused(machine, await registry.pushIndex('other', [foreign]), /no variant for this machine/);
  const both = await registry.pushIndex('both', [foreign, { layers: [busybox()] }]);
  expect((await box.sh('cat /etc/flavour', ['--image', both])).stdout).toBe('busybox\n');
});

test("a credential helper signs in, unless it is the project's", async ({ machine, box, home, project }) => {
  const registry = await startRegistry(machine, { needsLogin: true });
  const { reference } = await registry.push('tiny:1', { layers: [busybox()] });
  const [Username, Secret] = LOGIN.split(':');
  const helperFor = (address: string) =>
    `#!/bin/sh\n[ "$(cat)" = ${address} ] && echo '${JSON.stringify({ Username, Secret })}'\n`;
  const helper = helperFor(registry.host);
  await home.write('.docker/config.json', JSON.stringify({ credHelpers: { [registry.host]: 'made-up' } }));
  await project.write('bin/docker-credential-made-up', helper, 0o755);
  machine.env.PATH = `${project.join('bin')}:${home.join('bin')}:${machine.env.PATH}`;
  await expectRefused(machine, reference, /docker-credential-made-up/);
  await home.write('bin/docker-credential-made-up', helper, 0o755);
  const run = await box.sh('echo ran', ['--image', reference]);
  expect(run.stdout, run.stderr).toBe('ran\n');

  // As Docker Desktop and `docker login` with a keyring leave it.
  await machine.ok(['images', 'prune']);
  const address = `http://${registry.host}/v1/`;
  await home.write('bin/docker-credential-made-up', helperFor(address), 0o755);
  await home.write('.docker/config.json', JSON.stringify({ auths: { [address]: {} }, credsStore: 'made-up' }));
  const again = await box.sh('echo ran', ['--image', reference]);
  expect(again.stdout, again.stderr).toBe('ran\n');
});

test(
  'an agent that is a Node script runs in an image without Node',
  { timeout: 120_000 },
  async ({ machine, model, vitrine, project }) => {
    const image = imageArchive(machine, { layers: debian() });
    const mock = await model('gemini', [{ shell: 'cat /etc/apt/sources.list > seen.txt' }]);
    const run = await vitrine(['run', '--image', image, '--', ...HEADLESS.gemini], { env: mock.env });
    expect(run.code, run.stderr).toBe(0);
    expect(await project.read('seen.txt')).toContain(REPOSITORY);
  },
);
