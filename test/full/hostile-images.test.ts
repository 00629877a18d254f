// What an image, or a box that wrote on one, must not be able to choose.
import { copyFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { busybox, imageArchive, layer, type Entries } from '../support/images.ts';
import { expect, test } from '../support/sandbox.ts';

test("the system pack opens an image's mirror, but not this machine, nor for an archive in the project", async ({
  machine,
  box,
  origin,
  project,
  vitrine,
}) => {
  const mirror = await origin.http('example.com', 'mirror\n');
  const own = await origin.listen(
    createServer((_, response) => response.end('own\n')),
    '127.0.0.1',
  );
  const sources = `deb ${mirror.url} ./\ndeb http://${own.target}/ ./\n`;
  const image = imageArchive(machine, { layers: [busybox(), layer({ 'etc/apt/sources.list': sources })] });
  await vitrine.ok(['rules', 'add', 'allow', 'connect', 'pack:system']);
  const script = `wget -qO- ${mirror.url}; wget -qO- http://${own.target}/; echo ran`;
  expect((await box.sh(script, ['--image', image])).stdout).toBe('mirror\nran\n');
  copyFileSync(image, project.join('saved.tar'));
  const run = await box.sh(script, ['--image', './saved.tar', '--allow-net', own.target]);
  expect(run.stdout, run.stderr).toBe('own\nran\n');
});

test('runc refuses an image with a link on the way to a mount', async ({ machine, box, project }) => {
  const run = (entries: Entries) =>
    box.sh('echo ran', [
      '--backend',
      'runc',
      '--image',
      imageArchive(machine, { layers: [busybox(), layer(entries)] }),
    ]);
  expect(await run({ other: { link: '/opt' } })).toMatchObject({ stdout: 'ran\n' });
  expect(await run({ [project.path.split('/')[1]!]: { link: '/opt' } })).toMatchObject({
    code: 125,
    stderr: expect.stringMatching(/another image than before[^]*is a link in the image/),
  });
});

test('a fork has the folders that its box emptied on the image, and lacks nothing', async ({
  machine,
  project,
  vitrine,
}) => {
  const image = imageArchive(machine, { layers: [busybox(), layer({ 'opt/old': 'a' })] });
  const box = await (await machine.sdk()).create({ project: project.path, workspace: 'draft', image });
  await box.exec(['sh', '-c', 'rm -r /opt /etc/flavour; mkdir /opt; touch /opt/new']);
  const twin = await box.fork();
  expect((await twin.exec(['sh', '-c', 'ls /opt; cat /etc/flavour'])).stdout).toBe('new\n');
  expect(JSON.stringify(await vitrine.json(['ls']))).not.toContain('The fork lacks');
});

test('an approval shows the recipe however it is saved, and a failed build of the whole project uses it', async ({
  box,
  project,
  vitrine,
}) => {
  const config = '{ "build": { "dockerfile": "Dockerfile", "context": ".." } }';
  await project.write('.devcontainer/Dockerfile', '# \0\nNOT AN INSTRUCTION\n');
  writeFileSync(project.join('.devcontainer/devcontainer.json'), `\uFEFF${config}`, 'utf16le');
  const [review] = await vitrine.json(['images', 'approve']);
  expect(review.files).toMatchObject([{ text: config }, { text: expect.stringContaining('NOT AN INSTRUCTION') }]);
  await vitrine.ok(['images', 'approve', review.digest]);
  const run = () => box.sh('true', ['--image', 'devcontainer'], { env: { PATH: '/usr/bin:/bin' } });
  expect((await run()).stderr).toContain('cannot be used');
  expect((await run()).stderr).toContain('needs your approval');
});
