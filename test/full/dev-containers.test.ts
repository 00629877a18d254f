// What a dev container's file and image ask of the box that runs it.
import { approve, busybox, startRegistry } from '../support/images.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test } from '../support/sandbox.ts';

async function useDevContainer(machine: Machine, file: object, metadata: object[] = []) {
  const config = { Labels: { 'devcontainer.metadata': JSON.stringify(metadata) } };
  const { reference } = await (await startRegistry(machine)).push('tiny:1', { layers: [busybox()], config });
  await machine.project.write('.devcontainer.json', JSON.stringify({ image: reference, ...file }));
  await approve(machine);
  await machine.ok(['project', 'image', 'devcontainer']);
}

test("variables in an image's metadata and in commands are replaced, but for the host's", async ({
  machine,
  box,
  project,
}) => {
  const remoteEnv = {
    AT: '${containerWorkspaceFolder}/bin',
    LEAK: '${localEnv:TOKEN:none}',
    PATH: '/new:${containerEnv:PATH}',
  };
  const postStartCommand = 'AT=shell; echo ${containerEnv:AT} ${AT} > seen';
  await useDevContainer(machine, {}, [{ remoteEnv, postStartCommand }]);
  const run = await box.sh('echo $AT $LEAK; cat seen', [], { env: { TOKEN: 'made-up' } });
  expect(run.stdout, run.stderr).toBe(`${project.path}/bin none\n${project.path}/bin shell\n`);
  expect(run.stderr).toMatch(/Left out.*localEnv:TOKEN/);
});

test.for(['bubblewrap', 'runc', 'gvisor'])(
  'on %s, the commands run in order, and a server among them is published and does not hold the box up',
  async (backend, { machine, box, project, vitrine }) => {
    const port = 18_000 + backend.length;
    const stages = ['onCreate', 'updateContent', 'postCreate', 'postStart'];
    await project.write('site/index.html', 'hello');
    await useDevContainer(machine, {
      ...Object.fromEntries(stages.map((stage) => [`${stage}Command`, `echo ${stage} >> log`])),
      postAttachCommand: {
        server: `busybox httpd -f -p 127.0.0.1:${port} -h site`,
        note: 'echo postAttach >> log; exit 3',
      },
      forwardPorts: [port],
    });
    const run = box.start('echo up; cat', ['--backend', backend]);
    await run.waitFor('up');
    await expect.poll(() => project.read('log')).toBe(`${stages.join('\n')}\npostAttach\n`);
    await expect.poll(() => run.stderr).toContain('postAttachCommand failed with status 3');
    await expect.poll(() => fetch(`http://127.0.0.1:${port}/`).then((response) => response.text())).toBe('hello');
    expect(await vitrine.json(['ls'])).toMatchObject([{ ports: [{ port, hostPort: port }] }]);
  },
);

test('a command that fails stops the box, and runs again in the next', async ({ machine, box, project }) => {
  await useDevContainer(machine, {
    postCreateCommand: { fine: 'true', needy: 'cat first' },
    postStartCommand: 'cat second || exit 7',
  });
  const failed = (status: number) => ({ code: 125, stdout: '', stderr: expect.stringContaining(`status ${status}`) });
  expect(await box.sh('echo ran')).toMatchObject(failed(1));
  await project.write('first', 'one\n');
  expect(await box.sh('echo ran')).toMatchObject(failed(7));
  await project.write('second', 'two\n');
  expect(await box.sh('echo ran')).toMatchObject({
    code: 0,
    stdout: 'ran\n',
    stderr: "vitrine: running the dev container's postStartCommand\ntwo\n",
  });
});

test('a box says what it waits for when postStartCommand does not end', async ({ machine, box }) => {
  await useDevContainer(machine, { postStartCommand: 'sleep 600' });
  const run = box.start('echo ran');
  await expect.poll(() => run.stderr, { timeout: 45_000 }).toContain('move it to postAttachCommand');
  expect(run.stdout).toBe('');
});

test('two boxes both start though only one can have a forwarded port', async ({ machine, box }) => {
  await useDevContainer(machine, { forwardPorts: [18_100] });
  await box.start('echo up; cat').waitFor('up');
  const second = await box.sh('echo ran');
  expect(second).toMatchObject({ stdout: 'ran\n', stderr: expect.stringContaining('18100') });
});

test("applying a draft does not count as having run the commands on the project's own files", async ({
  machine,
  box,
  vitrine,
}) => {
  await useDevContainer(machine, { postCreateCommand: 'echo made > /etc/tool' });
  await box.sh('true', ['--workspace', 'draft', '--name', 'one']);
  expect((await vitrine.ok(['apply', 'one', '--with-system'])).stderr).toContain('applied what the draft changed');
  expect((await box.sh('true')).stderr).toContain('postCreateCommand');
  expect((await box.sh('true')).stderr).toBe('');
});
