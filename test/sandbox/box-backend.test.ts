// What the back end tells the broker, where no command shows it.
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import type { BoxHost } from '../../electron/backends/backend.ts';
import { createBackend } from '../../electron/backends/bubblewrap/backend.ts';
import type { Plan } from '../../electron/backends/plan.ts';
import { closedHost } from '../../electron/backends/closed-host.ts';
import { createPlaces, findPlaces } from '../../electron/system/places.ts';
import { allGone, descendants, NO_PROXY_VARIABLES, python } from '../support/linux.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test, until } from '../support/sandbox.ts';

function backendOn(machine: Machine) {
  machine.adoptEnv();
  const places = findPlaces();
  createPlaces(places);
  const backend = createBackend(places);
  machine.defer(() => backend.close!());
  const { home, project } = machine;
  const launch = (script: string, plan: Partial<Plan> = {}, host: Partial<BoxHost> = {}) =>
    backend.launch(
      {
        boxId: 'test',
        command: ['sh', '-c', script],
        cwd: project.path,
        env: { PATH: '/usr/bin:/bin' },
        terminal: null,
        user: { name: 'tester', uid: process.getuid!(), gid: process.getgid!() },
        home: { source: { kind: 'bind', path: home.folder('private').path }, target: home.path },
        project: {
          source: { kind: 'bind', path: project.path },
          target: project.path,
          access: 'write',
          isFolder: true,
        },
        git: null,
        mounts: [],
        links: [],
        masks: [],
        holdFiles: false,
        signing: false,
        nestedUserNamespaces: false,
        limits: {},
        runtimeDir: home.join('runtime'),
        scratchDir: home.join('scratch'),
        ...plan,
      },
      { ...closedHost, ...host },
    );
  const output = async (...given: Parameters<typeof launch>) => {
    const { io, exited } = await launch(...given);
    if (io.kind === 'pipes') io.errors.resume();
    return (await Promise.all([text(io.output), exited]))[0];
  };
  return { backend, launch, output };
}

test('each request names the program that made it', async ({ machine }) => {
  const asked: unknown[] = [];
  const script = `curl -s example.com; ${NO_PROXY_VARIABLES} sleep 600 &
    ${python('import socket; socket.create_connection(("example.org", 22)).recv(1)')}; $BROWSER https://example.net/é; echo $?`;
  const said = await backendOn(machine).output(
    script,
    {},
    {
      proxied: (stream, via) => (asked.push(via), stream.destroy()),
      captured: (stream, destination, via) => (asked.push([destination, via]), stream.destroy()),
      openUrl: async (url, via) => (asked.push([url, via]), null),
    },
  );
  expect(asked).toEqual([
    'curl\ncurl -s example.com ',
    [{ host: 'example.org', port: 22 }, expect.stringMatching(/^python3\npython3 -c import socket/)],
    ['https://example.net/é', expect.stringMatching(/^xdg-open\n/)],
  ]);
  expect(said).toBe('0\n');
});

test.for(['', 'namespaces'])(
  "the box's servers and its memory are seen (without '%s')",
  async (without, { machine }) => {
    machine.env.VITRINE_WITHOUT = without;
    const box = await backendOn(machine).launch(
      python(`
import socket, sys
servers = [socket.create_server(("127.0.0.1", 3000)), socket.create_server(("::", 5173), family=socket.AF_INET6)]
ballast = b"x" * (64 << 20)
print("up", flush=True); sys.stdin.read()`),
    );
    await once(box.io.output, 'data');
    expect(await box.listeningPorts()).toEqual([3000, 5173]);
    await expect(box.dial(3001)).rejects.toThrow('Nothing in the box listens');
    expect((await box.usage())!.memoryBytes / 2 ** 20).toSatisfy(
      (mebibytes: number) => mebibytes > 64 && mebibytes < 128,
    );
    box.kill();
    expect(await box.exited).toEqual({ code: 137 });
    expect([await box.usage(), await box.listeningPorts()]).toEqual([null, []]);
  },
);

test('a plan may allow nested namespaces, in which its masks and read-only mounts still hold', async ({
  machine,
  project,
}) => {
  const masks = [{ path: await project.write('.env', 'secret'), isFolder: false, access: 'none' as const }];
  const script = `unshare -rm sh -c 'echo nested; umount .env; cat .env; mount -o remount,rw,bind /usr && echo remounted'
    bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev echo bwrap`;
  const { output } = backendOn(machine);
  expect(await output(script, { masks, nestedUserNamespaces: true })).toBe('nested\nbwrap\n');
  expect(await output(script, { masks })).toBe('');
});

test('a source that has become a link is refused, and the command does not run', async ({ machine, home, project }) => {
  await machine.exec(['ln', '-s', home.path, home.join('tools')]);
  const mounts = [
    { source: { kind: 'bind', path: home.join('tools') }, target: '/tools', access: 'read', isFolder: true } as const,
  ];
  await expect(backendOn(machine).launch('touch ran', { mounts })).rejects.toThrow(/\/tools .* through a link/);
  expect(await project.list()).toEqual([]);
});

test.for(['gate', 'namespaces'])(
  'without %s, a repository whose hooks folder is a link still starts',
  async (without, { box, machine, project }) => {
    await project.gitInit({ 'hooks/pre-commit': '' });
    await machine.exec(['sh', '-c', 'rm -rf .git/hooks; ln -s ../hooks .git/hooks']);
    expect(await box.sh('echo ran', [], { env: { VITRINE_WITHOUT: without } })).toMatchObject({
      code: 0,
      stdout: 'ran\n',
    });
  },
);

test('a rule on all of / needs the gate, and says so', async ({ box }) => {
  const run = (without: string) => box.sh('true', ['--allow-read', '/'], { env: { VITRINE_WITHOUT: without } });
  expect(await run('gate')).toMatchObject({ code: 125, stderr: expect.stringContaining('Name the folders') });
  expect((await run('')).code).toBe(0);
});

test('boxes leave no descriptor behind, and closing leaves no process', async ({ machine }) => {
  const descriptors = () => readdirSync('/proc/self/fd').length;
  const before = descriptors();
  const { backend, output } = backendOn(machine);
  for (const terminal of [null, { cols: 80, rows: 24 }, null])
    expect(await output('printf ok', { terminal })).toBe('ok');
  const family = descendants(process.pid);
  await backend.close!();
  expect(allGone(family)).toBe(true);
  await until(() => descriptors() <= before);
});
