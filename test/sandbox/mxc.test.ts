// The MXC back ends against test/support/mxc.ts, which says what that does and does not show.
import * as fs from 'node:fs';
import { join, posix } from 'node:path';
import type { Backend, BoxHost } from '../../electron/backends/backend.ts';
import { closedHost } from '../../electron/backends/closed-host.ts';
import { translateProbes } from '../../electron/backends/mxc/probes.ts';
import { processIsolation } from '../../electron/backends/mxc/process.ts';
import { sessionIsolation } from '../../electron/backends/mxc/session.ts';
import type { Plan } from '../../electron/backends/plan.ts';
import { selfTest } from '../../electron/backends/self-test/self-test.ts';
import { outcomeOf } from '../../electron/backends/self-test/trial.ts';
import type { Decision } from '../../electron/policy/decision.ts';
import type { Places } from '../../electron/system/places.ts';
import { backendOn } from '../support/conformance/index.ts';
import type { Folder } from '../support/folder.ts';
import { bind, planAt } from '../support/in-place.ts';
import { NODE_FOLDER, standInSdk } from '../support/mxc.ts';
import { expect, test, until } from '../support/sandbox.ts';

const failures = async (backend: Backend, places: Places) =>
  (await selfTest(backend, places)).filter(({ claimed, holds }) => claimed && !holds).map(({ probe }) => probe);

function windowsAt(home: Folder) {
  for (const name of ['state/private', 'state/draft']) fs.mkdirSync(home.join(name), { recursive: true });
  const places = { home: home.path, state: home.join('state'), runtime: home.join('state/run/a'), hidden: [] };
  const draft = (script: string, changes?: Partial<Plan>) =>
    planAt(posix, home.path, {
      command: ['sh', '-c', script],
      project: bind(home.join('state/draft'), 'write', home.join('project')),
      ...changes,
    });
  return { ...standInSdk(home.join('windows')), places, draft };
}

test.for(['mxc-process', 'mxc-session', 'seatbelt'])('on Linux %s says why it cannot run', async (name, { box }) => {
  const run = await box.sh('echo ran', ['--backend', name, '--open-network']);
  expect(run).toMatchObject({ code: 125, stdout: '', stderr: expect.stringMatching(/this is not (a Mac|Windows)/) });
});

test("the self-test's Windows form passes a real box, and catches one with holes", async ({ machine }) => {
  const { backend, places } = await backendOn(machine, 'bubblewrap');
  const spoiled = (spoil: (plan: Plan) => Partial<Plan>): Backend => ({
    name: backend.name,
    declared: backend.declared,
    probe: () => backend.probe(),
    translateProbes,
    launch: (plan, host) =>
      backend.launch(
        { ...plan, holdFiles: false, mounts: [bind(NODE_FOLDER, 'read'), ...plan.mounts], ...spoil(plan) },
        host,
      ),
  });
  expect(
    await failures(
      spoiled(() => ({})),
      places,
    ),
  ).toEqual([]);
  const holed = spoiled((plan) => ({ home: bind(plan.home.target, 'write'), masks: [] }));
  expect((await failures(holed, places)).join()).toMatch(/home folder is closed.*link.*denied file/);
  const linkless = spoiled(({ project }) => {
    fs.rmSync(posix.join(project.target, 'out'));
    fs.mkdirSync(posix.join(project.target, 'out'));
    return {};
  });
  expect(await failures(linkless, places)).toEqual(['A link in the project does not open the home folder']);
});

test("process isolation's lists of paths keep the self-test's promises about files", async ({ home }) => {
  const { places, load } = windowsAt(home);
  // The stand-in has no network at all, so the gateway is out of reach too.
  expect(await failures(processIsolation(places, load), places)).toEqual([
    expect.stringContaining('The gateway is reached'),
  ]);
});

test('process isolation starts a terminal only after its probe has said yes', async ({ home }) => {
  const { places, load, draft, calls, answer } = windowsAt(home);
  const backend = processIsolation(places, load);
  const plan = draft('stty size; exit 3', { terminal: { cols: 91, rows: 31 } });
  const box = await backend.launch(plan, closedHost);
  let screen = '';
  box.io.output.on('data', (bytes) => (screen += bytes));
  expect(await box.exited).toEqual({ code: 3 });
  await until(() => screen.includes('31 91'));
  answer.tier = 'appcontainer-dacl';
  await expect(backend.launch(plan, closedHost)).rejects.toThrow(/only the appcontainer-dacl tier/);
  expect(calls).toEqual(['probe', 'spawn', 'probe']);
});

test('session isolation passes the self-test for what it claims', async ({ home }) => {
  const { places, load } = windowsAt(home);
  expect(await failures(sessionIsolation(places, load), places)).toEqual([]);
});

test("a session's work is copied out before it is deprovisioned, following no link", async ({ home }) => {
  const { places, load, draft, calls } = windowsAt(home);
  for (const name of ['edited', 'gone/file', 'same', 'swapped/file', 'keep/.env'])
    await home.write(`state/draft/${name}`, 'old');
  await home.write('diary/file', 'private');
  await home.write('state/sign-in', 'token');
  const before = fs.statSync(home.join('state/draft/same')).ino;
  const notices: string[] = [];
  const plan = draft(
    `cat keep/.env ~/.sign-in; echo new > edited; mkdir d; echo new > d/f; rm -r gone swapped keep; ln -s ${home.join('diary')} swapped`,
    {
      masks: [{ path: home.join('project/keep/.env'), isFolder: false, access: 'none' }],
      mounts: [bind(home.join('state/sign-in'), 'write', home.join('.sign-in'), false)],
    },
  );
  const box = await sessionIsolation(places, load).launch(plan, {
    ...closedHost,
    notice: (text) => notices.push(text),
  });
  expect(await outcomeOf(box)).toMatchObject({ code: 0, output: '' });
  expect(fs.readdirSync(home.join('state/draft'), { recursive: true }).sort()).toEqual([
    'd',
    'd/f',
    'edited',
    'keep',
    'keep/.env',
    'same',
    'swapped',
  ]);
  expect(await home.read('state/draft/edited')).toBe('new\n');
  expect(fs.statSync(home.join('state/draft/same')).ino).toBe(before);
  expect(notices).toEqual([expect.stringContaining('network is open'), expect.stringContaining('swapped')]);
  expect(calls).toEqual(['validate', 'provision', 'start', 'exec', 'stop', 'deprovision']);
  expect(fs.readdirSync(home.join('state/mxc-sessions'))).toEqual([]);
});

test("a session's home, which holds its conversation, is there for the next", async ({ home }) => {
  const { places, load, draft } = windowsAt(home);
  await outcomeOf(await sessionIsolation(places, load).launch(draft('echo said > ~/conversation'), closedHost));
  expect(await home.read('state/private/conversation')).toBe('said\n');
});

test("a sweep saves and removes a dead broker's session", async ({ home }) => {
  const { places, load, draft, sdk, shared } = windowsAt(home);
  // This broker never gets past stopping its container.
  const stuck = Promise.withResolvers<void>();
  const dying = { ...sdk, stopContainer: () => (stuck.resolve(), new Promise<never>(() => undefined)) };
  await sessionIsolation(places, () => Promise.resolve(dying)).launch(draft('echo saved > work'), closedHost);
  await stuck.promise;
  expect(home.exists('state/draft/work')).toBe(false);
  await sessionIsolation(places, load).sweep!('box');
  expect(await home.read('state/draft/work')).toBe('saved\n');
  expect([fs.existsSync(shared), fs.existsSync(join(places.state, 'mxc-sessions/box.json'))]).toEqual([false, false]);
});

test('a session whose work cannot be copied out is kept', async ({ home }) => {
  const { places, load, draft, calls, shared } = windowsAt(home);
  const box = await sessionIsolation(places, load).launch(
    draft('cd ..; mv project moved; ln -s / project'),
    closedHost,
  );
  expect((await outcomeOf(box)).cause?.detail).toContain(shared);
  expect(calls).not.toContain('deprovision');
});

test('a session is given an ordinary grant, and refuses a sensitive one', async ({ home }) => {
  const { places, load, draft } = windowsAt(home);
  await home.write('notes/a', 'hello');
  const granting = (sensitive: boolean): BoxHost => ({
    ...closedHost,
    authority: {
      ...closedHost.authority,
      fileGrants: () => [{ kind: 'read', path: home.join('notes') }],
      peek: () => ({ effect: 'allow', sensitive }) as Decision,
    },
  });
  const backend = sessionIsolation(places, load);
  const plan = draft('cat ~/notes/a', { granted: { mounts: [bind(home.join('notes'), 'read')], masks: [] } });
  expect((await outcomeOf(await backend.launch(plan, granting(false)))).output).toBe('hello');
  await expect(backend.launch(plan, granting(true))).rejects.toThrow(/sensitive/);
});

test.for([processIsolation, sessionIsolation])('a missing program is status 127 (%#)', async (create, { home }) => {
  const { load, places, draft } = windowsAt(home);
  const box = await create(places, load).launch(draft('', { command: ['no-such-program'] }), closedHost);
  expect(await outcomeOf(box)).toEqual({
    code: 127,
    output: '',
    errors: "no-such-program is not on the box's PATH.\n",
  });
});
