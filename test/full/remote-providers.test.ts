import { randomBytes } from 'node:crypto';
import { apiOf } from '../support/api.ts';
import { addProviderRemote } from '../support/remote/providers.ts';
import { describe, expect, test, until } from '../support/sandbox.ts';

const CLOUD = ['--remote', 'cloud'];
const KEYS = { e2b: 'E2B_API_KEY', modal: 'MODAL_TOKEN_SECRET', daytona: 'DAYTONA_API_KEY' };

test('a box whose network may be open gets no key or secret, as its preview says', async ({
  machine,
  box,
  project,
}) => {
  const env = { ANTHROPIC_API_KEY: 'sk-ant-the-real-key', CLAUDE_CODE_OAUTH_TOKEN: 'the-real-token' };
  await addProviderRemote(machine, 'e2b');
  await machine.ok(['secret', 'set', 'GRANTED', '--host', 'notes.example'], { stdin: 'real-value' });
  await machine.ok(['secret', 'grant', 'GRANTED']);
  const api = await apiOf(machine);
  const launched = async (openNetwork: boolean) => {
    const flags = [...CLOUD, '--profile', 'claude', ...(openNetwork ? ['--open-network'] : [])];
    const launch = { cwd: project.path, command: ['sh'], profile: 'claude', remote: 'cloud', openNetwork };
    const { reach } = await api.call('boxes.preview', { ...launch, clientEnv: { ...machine.env, ...env } });
    const said = reach.flatMap(({ topic, text }) => (topic === 'sign-in' ? [text] : [])).join(' ');
    return { said, ...(await box.sh('echo $GRANTED $ANTHROPIC_API_KEY $CLAUDE_CODE_OAUTH_TOKEN', flags, { env })) };
  };
  expect(await launched(false)).toMatchObject({
    said: expect.stringMatching(/^Uses your ANTHROPIC_API_KEY.*secret GRANTED/),
    stdout: expect.stringMatching(/^\S*placeholder\S* \S*placeholder\S*\n$/),
  });
  expect(await launched(true)).toMatchObject({
    said: expect.stringMatching(/Gets no keys or secrets[^.]*\.[^.]*\.$/),
    stdout: '\n',
    stderr: expect.stringContaining('granted to this project will not work'),
  });
});

test("a provider's probe must be an address that an open box could reach", async ({ vitrine, home }) => {
  const add = (probe: string) =>
    vitrine(['remote', 'add', 'cloud', 'e2b', '--image', 'a', '--sdk', home.join('sdks'), '--probe', probe]);
  expect((await add('10.203.0.9:80')).stderr).toContain('Name a public address');
  expect((await add('203.0.113.129:80')).code).toBe(0);
});

describe.for(['e2b', 'modal', 'daytona'] as const)('%s, through its SDK', (name) => {
  test('runs a box with clean bytes, a card, a further command and a draft', async ({
    machine,
    box,
    vitrine,
    project,
    origin,
  }) => {
    const { service, broker } = await addProviderRemote(machine, name);
    const site = await origin.http('notes.example', 'from the site');
    const bytes = randomBytes(1_000_000);
    await project.write('sent', bytes);
    const script = `curl -s ${site.url} > note; env > variables; echo up >&2; cat sent -; exit 7`;
    const run = box.start(script, [...CLOUD, '--name', 'work']);
    await broker.answer(
      await Promise.race([broker.nextPrompt(), run.done.then(({ stderr }) => expect.fail(stderr))]),
      'allow',
    );
    await expect.poll(() => run.stderr).toMatch(/^up$/m);
    expect(await vitrine(['exec', 'work', '--', 'sh', '-c', 'cat note; id -u'])).toMatchObject({
      code: 0,
      stdout: `from the site${process.getuid!()}\n`,
    });
    run.endInput(bytes);
    const { code, stdoutBytes } = await run.done;
    expect([code, stdoutBytes.equals(Buffer.concat([bytes, bytes]))]).toEqual([7, true]);
    expect(service.made).toMatchObject([{ seconds: 3600, isBlocked: true }]);
    expect(service.sandboxes.size).toBe(0);
    await vitrine.ok(['apply', 'work']);
    expect(await project.read('note')).toBe('from the site');
    expect(await project.read('variables')).not.toContain(machine.env[KEYS[name]]);
  });

  test('tries again after a rate limit, but not after a refused key or once the command runs', async ({
    machine,
    box,
  }) => {
    const { service } = await addProviderRemote(machine, name);
    const refused = await box.sh('echo ran', CLOUD, { env: { [KEYS[name]]: `e2b_${'f'.repeat(40)}` } });
    expect(refused).toMatchObject({
      code: 125,
      stderr: expect.stringMatching(/cloud did not start the box.*turned away/),
    });
    expect(refused.stderr).not.toContain('again');
    service.refusals.push(429);
    const run = box.start('echo up; sleep 600', CLOUD);
    await run.waitFor('up');
    expect(service.refusals).toEqual([]);
    service.remove(service.made[0]!.id);
    expect(await run.done).toMatchObject({
      code: 125,
      stdout: 'up\n',
      stderr: expect.stringContaining('connection was lost'),
    });
    expect(service.made).toHaveLength(1);
  });

  test('is stopped while its sandbox is being made, and removes that when it comes', async ({
    machine,
    box,
    vitrine,
  }) => {
    const { service } = await addProviderRemote(machine, name);
    const slow = Promise.withResolvers<void>();
    service.ready = slow.promise;
    const run = box.start('echo ran', [...CLOUD, '--name', 'slow']);
    await until(() => service.made.length > 0);
    await vitrine.ok(['stop', 'slow']);
    expect(await run.done).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining('is still making') });
    expect(service.sandboxes.size).toBe(1);
    slow.resolve();
    await until(() => service.sandboxes.size === 0);
  });

  test("removes a dead broker's sandbox at the next start, and nobody else's", async ({ machine, box }) => {
    const { service, broker } = await addProviderRemote(machine, name);
    const other = service.create({
      labels: { 'vitrine-owner': 'another', 'vitrine-broker': 'b' },
      seconds: 1,
      isBlocked: true,
    });
    await box.start('echo up; sleep 600', CLOUD).waitFor('up');
    await broker.process.kill('SIGKILL');
    expect(service.sandboxes.size).toBe(2);
    await machine.serve();
    await until(() => service.sandboxes.size === 1);
    expect([...service.sandboxes.values()]).toEqual([other]);
  });
});
