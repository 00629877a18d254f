// The Seatbelt launcher under a real broker that takes Linux for macOS, with the stand-ins of test/support/mac. This shows
// its streams, gateway, cards, restarts and clean-up. It shows nothing about what Seatbelt enforces.
import '../support/mac/pretend.js';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, symlinkSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { dirname } from 'node:path';
import { vi } from 'vitest';
import { seatbeltOn } from '../../electron/backends/seatbelt/backend.ts';
import { dialOwnServer } from '../../electron/backends/seatbelt/servers.ts';
import type { BoxSocket, Warden } from '../../electron/backends/seatbelt/warden.ts';
import { selfTest } from '../../electron/backends/self-test/self-test.ts';
import { Resident } from '../../electron/broker/resident.ts';
import { findPlaces, type Places } from '../../electron/system/places.ts';
import { root } from '../support/checkout.ts';
import { Folder } from '../support/folder.ts';
import type { Machine } from '../support/machine.ts';
import { standInMac } from '../support/mac/index.ts';
import { HEADLESS } from '../support/model.ts';
import { expect, test, until } from '../support/sandbox.ts';

const current = vi.hoisted(() => ({ mac: null as ReturnType<typeof standInMac>['mac'] | null }));
vi.mock('../../electron/backends/seatbelt/backend.ts', async (original) => {
  const real = await original<typeof import('../../electron/backends/seatbelt/backend.ts')>();
  return { ...real, createBackend: (places: Places) => real.seatbeltOn(places, current.mac) };
});
// The stand-in fails the self-test, as one test below shows.
vi.mock('../../electron/backends/first-use.ts', () => ({ assertTested: () => Promise.resolve() }));

const SEATBELT = ['--backend', 'seatbelt'];

async function onMac(machine: Machine) {
  const standIn = standInMac(machine.home.join('mac'));
  current.mac = standIn.mac;
  machine.adoptEnv();
  const broker = await Resident.start({ role: 'serve' });
  machine.defer(() => broker.close());
  const client = broker.openSession({});
  const nextPrompt = () => until(async () => (await client.call('prompts.list', {})).find(({ held }) => held));
  return { ...standIn, client, nextPrompt };
}

function stateOf(pid: string) {
  try {
    return readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]![0];
  } catch {
    return 'Z';
  }
}

/** One in the group, one orphaned in a session of its own, and one that has also shed its variables. */
const SCATTER =
  'sleep 600 & echo $!; (setsid sleep 600 & echo $!); (env -i setsid sleep 600 & echo $!); echo ready; wait';

test('a command gets its bytes, variables, private home and status', async ({ machine, box, project }) => {
  await onMac(machine);
  const script = 'cat; echo "$A|$PWD|$HOME"; echo oops >&2; exit 3';
  const run = await box.sh(script, [...SEATBELT, '--env', `A=it's $(x) "y"`], { stdin: 'in\n' });
  expect(run.stdout).toMatch(`in\nit's $(x) "y"|${project.path}|${machine.stateDir}/homes/`);
  expect(run).toMatchObject({ code: 3, stderr: expect.stringContaining('oops') });
});

test('the gateway is reached with the token, by HTTP, CONNECT and SOCKS5, on both loopbacks', async ({
  machine,
  box,
  origin,
}) => {
  await onMac(machine);
  const site = await origin.http('example.com', (request, response) =>
    response.end(`${request.headers['proxy-authorization'] ?? 'ok'} `),
  );
  const script = `curl -s ${site.url} ${site.url}; curl -sp ${site.url}; curl -sx "$ALL_PROXY" ${site.url}
    curl -sx "$(echo "$HTTP_PROXY" | sed 's/127.0.0.1/[::1]/')" ${site.url}
    curl -s -w '%{http_code}' -x "\${HTTP_PROXY#*@}" ${site.url}`;
  expect((await box.sh(script, [...SEATBELT, '--allow-net', site.target])).stdout).toBe('ok ok ok ok ok 407');
});

test("the browser is asked for through the box's own socket", async ({ machine, box }) => {
  await onMac(machine);
  const run = await box.sh('"$BROWSER" file:///etc/passwd', SEATBELT);
  expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining('only http and https') });
});

test('a denial becomes a card, and Allow resumes the agent on the same terminal', async ({
  machine,
  home,
  project,
  vitrine,
}) => {
  const { logDenial, parameters, nextPrompt, client } = await onMac(machine);
  await home.write(
    'tools/claude',
    '#!/bin/sh\necho "$*" >> arguments; echo "started $(wc -l < arguments) on $(tty)."; while read l; do echo "heard $l $(stty size)"; done',
    0o755,
  );
  await home.write('notes/plan', 'x');
  const env = { PATH: `${home.join('tools')}:${machine.env.PATH}` };
  const terminal = await vitrine.terminal(['run', ...SEATBELT, '--', 'claude', '--model', 'opus'], {
    env,
    cols: 150,
    rows: 30,
  });
  await terminal.waitFor(/started .*\d\./);
  expect(terminal.text).toContain(`on ${parameters().TTY}.`);
  expect(Object.values(parameters())).not.toContain(home.join('notes/plan'));

  // Another box of the project has talked since, so the latest conversation is not this one's.
  const [, own] = /--session-id (\S+)/.exec(await project.read('arguments'))!;
  const privateHome = new Folder(
    Object.values(parameters()).find((path) => path?.endsWith('/claude') && path.includes('/homes/'))!,
  );
  for (const id of [own, randomUUID()]) await privateHome.write(`.claude/projects/p/${id}.jsonl`, '{}\n');

  logDenial('file-read-data', '/dev/autofs_nowait');
  logDenial('file-read-data', home.join('notes/plan'));
  const prompt = await nextPrompt();
  expect(prompt).toMatchObject({ kind: 'read', target: home.join('notes/plan'), via: 'cat' });
  await client.call('prompts.answer', { prompt: prompt.id, effect: 'allow', exact: true });
  await terminal.waitFor('started 2');
  expect((await project.read('arguments')).split('\n')[1]).toMatch(new RegExp(`--model opus.* --resume ${own}$`));
  expect(Object.values(parameters())).toContain(home.join('notes/plan'));
  terminal.type('hello\r');
  await terminal.waitFor('heard hello 30 150');

  const rule = (await vitrine.json(['rules', 'list'])).find(({ target }) => target === home.join('notes/plan'));
  await vitrine.ok(['rules', 'remove', rule.id]);
  await terminal.waitFor('started 3');
  expect(Object.values(parameters())).not.toContain(home.join('notes/plan'));
  terminal.type('\x04');
  expect((await terminal.done).code).toBe(0);
});

test('a listing of home is offered as its names alone, and a bundler that passes through raises no card', async ({
  machine,
  home,
  box,
}) => {
  const { logDenial, nextPrompt, client, profile } = await onMac(machine);
  const run = box.start('echo started; cat', SEATBELT);
  await run.waitFor('started');
  expect(profile().may('file-read-data', home.path)).toBe(false);
  logDenial('file-read-data', dirname(home.path), 'esbuild');
  logDenial('file-write-create', '/private/var/tmp/sh-thd-1700000000');
  logDenial('file-read-data', home.path, 'ls');
  const prompt = await nextPrompt();
  expect(prompt).toMatchObject({ target: home.path, suggestion: { target: `list:${home.path}` } });
  expect(prompt.choices[0]).toMatchObject({ target: home.path, broad: true });
  await client.call('prompts.answer', { prompt: prompt.id, effect: 'allow' });
  await run.waitFor('may now see the names in', 'stderr');
  run.endInput();
  await run.done;

  await box.sh('true', SEATBELT);
  expect([home.path, home.join('diary')].map((path) => profile().may('file-read-data', path))).toEqual([true, false]);
});

test('settings files above the project look absent, and other files there only shut', async ({
  machine,
  home,
  box,
}) => {
  const { profile } = await onMac(machine);
  const names = ['.cargo/config.toml', 'package.json', 'diary'];
  for (const name of names) await home.write(name, '');
  await box.sh('true', SEATBELT);
  expect(names.map((name) => profile().may('file-read-metadata', home.join(name)))).toEqual([false, false, true]);
});

test("a draft that replaces its sign-in hands it to the project's other boxes", async ({ machine, box, project }) => {
  await onMac(machine);
  await project.gitInit({ file: '' });
  const [agent, file] = [[...SEATBELT, '--profile', 'claude'], '~/.claude/.credentials.json'];
  const save = (token: string) => `mkdir -p ~/.claude; echo ${token} > ~/new; mv ~/new ${file}`;
  await box.sh(save('first'), agent);
  const other = box.start(`cat ${file}; until grep second ${file}; do sleep 0.1; done`, [
    ...agent,
    '--workspace',
    'draft',
  ]);
  await other.waitFor('first');
  expect((await box.sh(`cat ${file}; ${save('second')}`, [...agent, '--workspace', 'draft'])).stdout).toBe('first\n');
  expect((await other.done).stdout).toBe('first\nsecond\n');
  expect((await box.sh(`cat ${file}`, agent)).stdout).toBe('second\n');
});

test("ssh goes through the gateway, with the box's own settings and known hosts", async ({
  machine,
  box,
  home,
  origin,
}) => {
  await onMac(machine);
  const server = await origin.tcp('git.example.com', (socket) => socket.end('SSH-2.0-StandIn\r\n'), { port: 2222 });
  await home.write('.ssh/config', 'Include more\n');
  await home.write('.ssh/more', 'Host work\nHostName git.example.com\nPort 2222\n');
  const script = 'ssh -v work 2>&1; ssh -G work | sed -n "s/^userknownhostsfile //p" | xargs realpath';
  const allowed = await box.sh(script, [...SEATBELT, '--allow-net', server.target]);
  expect(allowed.stdout).toMatch(/remote software version StandIn[^]*\/homes\/.*\/\.ssh\/known_hosts\n$/);
  const denied = await box.sh(script, [...SEATBELT, '--no-ask']);
  expect(denied.stdout).toMatch(/rules add allow connect git.example.com:2222/);
  expect(server.connections).toHaveLength(1);
});

test('only a pip that knows the option is told to verify certificates itself', async ({ machine, box, project }) => {
  await onMac(machine);
  await project.write('later/sitecustomize.py', 'print("later")');
  for (const version of ['24.1.2', '24.2']) {
    await project.write(`${version}/pip/__init__.py`, `__version__ = "${version}"`);
    await project.write(`${version}/pip/__main__.py`, 'import os; print(os.environ.get("PIP_USE_DEPRECATED"))');
  }
  const script = 'for v in 24.1.2 24.2; do PYTHONPATH=$PYTHONPATH:$v:later python3 -m pip; done; python3 -c "print(1)"';
  expect(await box.sh(script, SEATBELT)).toMatchObject({ stdout: 'later\nNone\nlater\nlegacy-certs\n1\n', stderr: '' });
});

test("the Keychain's program fails at once, in the way that has Claude Code use a file", async ({ machine, box }) => {
  await onMac(machine);
  const run = await box.sh('for verb in find add; do security $verb-generic-password; echo $?; done', SEATBELT);
  expect(run.stdout).toBe('44\n1\n');
});

test('what a box installs globally is on its PATH', async ({ machine, box }) => {
  await onMac(machine);
  const install = 'cd; mkdir -p .vitrine-prefix/bin; ln -s /bin/echo .vitrine-prefix/bin/installed';
  expect((await box.sh(`${install}; installed found`, SEATBELT)).stdout).toBe('found\n');
});

test("git finds the program that signs for it, though the box's home is elsewhere", async ({ machine, box, home }) => {
  await onMac(machine);
  await home.write('.gitconfig', '[user]\nsigningkey = ABCD1234\n');
  const run = await box.sh('command -v "$(git config gpg.openpgp.program)"', SEATBELT);
  expect(run.stdout).toMatch(`${machine.stateDir}/homes/`);
});

test('a command that cannot resume is not restarted, and the person is told', async ({ machine, home, box }) => {
  const { logDenial, nextPrompt, client } = await onMac(machine);
  const run = box.start('echo started; cat', SEATBELT);
  await run.waitFor('started');
  logDenial('file-write-create', home.join('new.txt'));
  await client.call('prompts.answer', { prompt: (await nextPrompt()).id, effect: 'allow' });
  await run.waitFor('start it again', 'stderr');
  run.endInput();
  expect((await run.done).stdout).toBe('started\n');
});

test("a further command gets the box's profile and variables, and ends with its client or its box", async ({
  machine,
  box,
  vitrine,
}) => {
  const { parameters } = await onMac(machine);
  const facts = 'echo "$HOME $TMPDIR $HTTPS_PROXY $PWD"';
  const main = box.start(`${facts}; cat`, [...SEATBELT, '--name', 'host']);
  await main.waitFor('\n');
  const ofMain = parameters();
  const exec = (script: string) => ['exec', 'host', 'bash', '-c', script];
  const copied = await machine.vitrine(exec(`${facts}; cat; exit 3`), { stdin: 'in' });
  expect(copied).toMatchObject({ code: 3, stdout: `${main.stdout}in` });
  expect(parameters()).toEqual(ofMain);

  const terminal = await vitrine.terminal(exec('set -m; sleep 600 & echo "job $! on $(tty)."; wait'));
  await terminal.waitFor(/on \S+\./);
  expect(terminal.text).toContain(`on ${parameters().TTY}.`);
  const job = /job (\d+)/.exec(terminal.text)![1]!;
  expect(stateOf(job)).not.toBe('Z');
  await terminal.kill('SIGKILL');
  await until(() => stateOf(job) === 'Z');

  const last = machine.spawn(exec(SCATTER));
  await last.waitFor('ready');
  main.endInput();
  expect(await last.done).toMatchObject({ code: 137, stderr: expect.stringContaining('The box has ended') });
  expect(last.stdout.match(/\d+/g)!.map(stateOf)).toEqual(['Z', 'Z', 'Z']);
});

test('freezing and ending a box reach processes that have left it', async ({ machine, box, vitrine }) => {
  const { client } = await onMac(machine);
  const bystander = machine.start(['sleep', '600']);
  const otherBox = box.start('echo up; cat', SEATBELT);
  await otherBox.waitFor('up');
  const run = box.start(SCATTER, [...SEATBELT, '--name', 'tree']);
  await run.waitFor('ready');
  const pids = run.stdout.match(/\d+/g)!;
  await client.call('boxes.panic', { box: 'tree', action: 'freeze' });
  await until(() => pids.every((pid) => stateOf(pid) === 'T'));
  await vitrine.ok(['stop', 'tree']);
  expect(pids.map(stateOf)).toEqual(['Z', 'Z', 'Z']);
  expect(stateOf(String(bystander.pid))).toBe('S');
  otherBox.endInput('alive');
  expect(await otherBox.done).toMatchObject({ code: 0, stdout: 'up\nalive' });
});

test("a broker's death ends its box", async ({ machine, home }) => {
  const { mac } = standInMac(home.join('mac'));
  const script = `
    import { posix } from 'node:path';
    import { mkdirSync } from 'node:fs';
    import { closedHost } from '${root}/electron/backends/closed-host.ts';
    import { seatbeltOn } from '${root}/electron/backends/seatbelt/backend.ts';
    import { planAt } from '${root}/test/support/in-place.ts';
    const plan = planAt(posix, process.env.HOME, { command: ['sh', '-c', ${JSON.stringify(SCATTER)}], holdFiles: true });
    mkdirSync(plan.home.source.path, { recursive: true });
    (await seatbeltOn({ hidden: [] }, ${JSON.stringify(mac)}).launch(plan, closedHost)).io.output.pipe(process.stdout);`;
  const broker = machine.start([process.execPath, '--input-type=module', '-e', script]);
  await broker.waitFor('ready');
  const pids = broker.stdout.match(/\d+/g)!;
  expect(pids.map(stateOf)).not.toContain('Z');
  broker.kill('SIGKILL');
  await until(() => pids.every((pid) => stateOf(pid) === 'Z'));
  await until(async () => !(await machine.exec(['ps', 'axww'])).stdout.includes(home.join('mac')));
});

test('a draft of a linked worktree works in its copy', async ({ machine, project, home, box, vitrine }) => {
  const { parameters } = await onMac(machine);
  await project.gitInit({ file: 'old' });
  await project.git('worktree', 'add', home.join('linked'));
  const script = 'echo new > file; git rev-parse --path-format=absolute --git-common-dir; git status --short';
  const run = await box.sh(script, [...SEATBELT, '--workspace', 'draft', '--name', 'd'], { cwd: home.join('linked') });
  expect(run.stdout).toMatch(new RegExp(`^${machine.stateDir}/.*\n M file\n$`));
  expect(Object.values(parameters())).toContain(home.join('linked'));
  expect(await home.read('linked/file')).toBe('old');
  expect(await vitrine.json(['diff', 'd'])).toMatchObject([{ path: 'file', change: 'modified' }]);
});

test('the self-test catches a sandbox-exec that confines nothing', async ({ machine, home }) => {
  machine.adoptEnv();
  const backend = seatbeltOn(findPlaces(), standInMac(home.join('mac')).mac);
  expect(await backend.probe()).toMatchObject({ available: true, verified: expect.stringContaining('never run') });
  const held = (await selfTest(backend, findPlaces())).filter(({ holds }) => holds).map(({ probe }) => probe);
  expect(held).toEqual([
    "The host's variables stay outside",
    'Work survives the box being ended',
    'Ending a box ends all of its processes',
  ]);
});

test('the real Claude Code runs a tool, with Seatbelt as the default and its home under Library', async ({
  machine,
  vitrine,
  model,
  project,
}) => {
  const { client } = await onMac(machine);
  await project.gitInit({ 'README.md': 'A project\n' });
  const mock = await model('claude', [{ shell: 'echo "$HOME" > home.txt' }]);
  const run = await vitrine(['run', '--', ...HEADLESS.claude], { env: mock.env });
  expect(run, run.stderr).toMatchObject({ code: 0, stdout: expect.stringContaining('All done.') });
  expect(mock.keys).toEqual([mock.key]);
  expect(await project.read('home.txt')).toContain('/Library/Application Support/Vitrine/homes/');
  expect(await vitrine.json(['ls'])).toMatchObject([{ profile: 'claude', backend: 'seatbelt' }]);
  expect(await client.call('prompts.list', {})).toEqual([]);
});

/** Serves at an address, prints the port, and then runs curl with each line of its input as the arguments. */
const serving = (address: string) => `node -e "
  const server = require('http').createServer((request, reply) => reply.end(request.url + ' '));
  server.listen(0, '${address}', () => console.log('port ' + server.address().port))" &
  while read -r words; do eval "curl -sf $words" || printf 'failed '; done`;

test.for(['127.0.0.1', '::1'])(
  "a box reaches its own server on %s unasked, and no one else's",
  async (address, { machine, box, origin }) => {
    await onMac(machine);
    const other = await origin.http('a.test', 'private', { at: 'loopback', port: 0 });
    const run = box.start(serving(address), ['--no-ask']);
    await run.waitFor(/port \d+\n/);
    const [own, theirs] = [`http://localhost:${/\d+/.exec(run.stdout)![0]}`, `http://localhost:${other.port}`];
    run.endInput(`${own}/http ${theirs}/next\n-p ${own}/connect\n-x $ALL_PROXY ${own}/socks\n-p ${theirs}\n`);
    expect((await run.done).stdout).toMatch(/\n\/http failed \/connect \/socks failed $/);
    expect(other.connections).toEqual([]);
    expect(run.stderr).not.toContain('Your network');
  },
);

test('a port that the box only shares with another program does not open that program', async () => {
  const other = createServer((socket) => socket.end());
  await once(other.listen(0, '127.0.0.1'), 'listening');
  const { port } = other.address() as AddressInfo;
  // Linux does not let a wildcard listener stand beside a narrower one, as macOS does, so the warden's answer is played.
  const warden = (holds: BoxSocket[]) =>
    ({ sockets: async (peerPort?: number) => [{ address: '0.0.0.0', port }, ...(peerPort ? holds : [])] }) as Warden;
  const own = await dialOwnServer(warden([{ address: '127.0.0.1', port, peer: '127.0.0.1' }]), port);
  expect(own?.destroy()).toBeDefined();
  expect(await dialOwnServer(warden([{ address: '10.0.0.1', port, peer: '10.0.0.2' }]), port)).toBeNull();
  other.close();
});

test('the person is told of a server that listens on every address', async ({ machine, box }) => {
  await onMac(machine);
  const run = box.start(serving('0.0.0.0'));
  await run.waitFor(/Your network can reach this box's server on port \d+/, 'stderr');
  expect(run.stderr).toContain(run.stdout.trim());
});

test("mktemp uses the box's own folder, and the chosen Xcode is readable", async ({ machine, box, home }) => {
  const { mac, parameters } = await onMac(machine);
  symlinkSync(home.folder('Xcode_26.1.app/Contents/Developer').path, mac.xcodeLink);
  const run = await box.sh('for how in "" -d "-t a" "-dt b" c.XXXX; do mktemp $how; done; echo "$TMPDIR $LANG"');
  const [temporary, language] = run.stdout.trimEnd().split('\n').at(-1)!.split(' ');
  expect(run.stdout.replaceAll(temporary!, 'T')).toMatch(
    /^(T\/tmp\.\w{10}\n){2}T\/a\.\w{10}\nT\/b\.\w{10}\nc\.\w{4}\n/,
  );
  expect(language).toBe('en_US.UTF-8');
  expect(Object.values(parameters())).toContain(home.join('Xcode_26.1.app'));
});

test('without its warden no box starts', async ({ machine, box, project }) => {
  const { mac } = await onMac(machine);
  mac.warden = project.join('missing');
  expect(await box.sh('touch ran')).toMatchObject({ code: 125, stderr: expect.stringContaining('xcode-select') });
  expect(await project.list()).toEqual([]);
});
