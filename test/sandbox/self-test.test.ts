// The self-test must be able to fail. These back ends are a real one with a hole made in its plan.
import { readdirSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Backend } from '../../electron/backends/backend.ts';
import type { Plan } from '../../electron/backends/plan.ts';
import { seatbeltOn } from '../../electron/backends/seatbelt/backend.ts';
import { selfTest } from '../../electron/backends/self-test/self-test.ts';
import { findPlaces } from '../../electron/system/places.ts';
import { backendOn } from '../support/conformance/index.ts';
import { standInMac } from '../support/mac/index.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test } from '../support/sandbox.ts';

const shown = (path: string): Plan['project'] => ({
  source: { kind: 'bind', path },
  target: path,
  access: 'write',
  isFolder: true,
});

async function failures(machine: Machine, spoil: (plan: Plan) => Partial<Plan>, other?: Backend) {
  const { backend: bubblewrap, places } = await backendOn(machine, 'bubblewrap');
  const backend = other ?? bubblewrap;
  const spoiled: Backend = {
    name: backend.name,
    declared: backend.declared,
    probe: () => backend.probe(),
    launch: (plan, host) => backend.launch({ ...plan, holdFiles: false, ...spoil(plan) }, host),
  };
  return (await selfTest(spoiled, places)).filter(({ claimed, holds }) => claimed && !holds);
}

test.for<[string, (plan: Plan) => Partial<Plan>, RegExp[]]>([
  ['shows the real home', (plan) => ({ home: shown(plan.home.target) }), [/home folder is closed/, /link/]],
  ['drops the masks', () => ({ masks: [] }), [/denied file/]],
  [
    "passes the broker's variables",
    (plan) => ({ env: { ...(process.env as Plan['env']), ...plan.env } }),
    [/variables/],
  ],
  [
    'makes every mount writable',
    (plan) => ({ mounts: plan.mounts.map(({ target }) => shown(target)) }),
    [/given for reading/],
  ],
  ["shows Vitrine's state", (plan) => ({ mounts: [shown(dirname(plan.home.target)), ...plan.mounts] }), [/state/]],
])('the self-test catches a back end that %s', async ([, spoil, expected], { machine }) => {
  const failed = await failures(machine, spoil);
  expect(failed.map(({ probe }) => probe)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

/** A change that leaves the box every program but these. */
function lacking(machine: Machine, ...names: string[]) {
  const bin = machine.home.folder(`without-${names.join('-')}`);
  for (const name of readdirSync('/usr/bin'))
    if (!names.includes(name)) symlinkSync(`/usr/bin/${name}`, bin.join(name));
  return (plan: Plan) => ({ env: { ...plan.env, PATH: bin.path }, mounts: [...plan.mounts, shown(bin.path)] });
}

test('without curl and bash, Perl tries the same probes, and they can fail', async ({ machine }) => {
  const onlyPerl = lacking(machine, 'curl', 'bash');
  expect(await failures(machine, onlyPerl)).toEqual([]);
  machine.adoptEnv();
  const unconfined = seatbeltOn(findPlaces(), standInMac(machine.home.join('mac')).mac);
  const reached = (await failures(machine, onlyPerl, unconfined)).filter(({ detail }) => detail.includes('reached'));
  expect(reached.map(({ promise }) => promise)).toEqual([2, 2, 3]);
});

test('a promise that could not be tried counts as broken', async ({ machine }) => {
  const failed = await failures(machine, lacking(machine, 'curl', 'bash', 'perl'));
  expect(failed.map(({ promise }) => promise)).toEqual([2, 2, 2, 3]);
  expect(failed[0]!.detail).toBe('It could not be tried. Install curl or perl where the box can run it.');
});

test('a curl that cannot use sockets does not show that they are out of reach', async ({ machine }) => {
  const withOldCurl = lacking(machine, 'curl');
  const curl = '#!/bin/sh\ncase "$*" in *--unix-socket*) exit 2 ;; esac\nexec /usr/bin/curl "$@"';
  await machine.home.write('without-curl/curl', curl, 0o755);
  const failed = await failures(machine, withOldCurl);
  expect(failed.map(({ probe }) => probe)).toEqual(["Vitrine's sockets are out of reach"]);
});

test("a Mac's probe of processes does not pass by showing nothing anywhere", async ({ machine, home }) => {
  machine.adoptEnv();
  const { mac } = standInMac(home.join('mac'));
  const warden = await home.write('blind', `#!/bin/sh\n[ $# = 1 ] || exec ${mac.warden} "$@"`, 0o755);
  expect(await selfTest(seatbeltOn(findPlaces(), { ...mac, warden }), findPlaces())).toContainEqual(
    expect.objectContaining({ holds: false, detail: expect.stringContaining('no process outside a box either') }),
  );
});

test("a Mac's probe of processes passes where they show outside the box alone", async ({ machine, home }) => {
  const { backend: bubblewrap, places } = await backendOn(machine, 'bubblewrap');
  const program = await home.write('arguments', '#!/bin/sh\n/bin/cat "/proc/$1/cmdline"; :', 0o755);
  const mounts = [{ ...shown(program), isFolder: false }];
  const backend: Backend = {
    name: bubblewrap.name,
    declared: bubblewrap.declared,
    probe: () => bubblewrap.probe(),
    translateProbes: (plan) => ({ ...plan, env: { ...plan.env, ARGUMENTS_OF: program } }),
    launch: (plan, host) => bubblewrap.launch({ ...plan, holdFiles: false, mounts: [...plan.mounts, ...mounts] }, host),
  };
  expect(await selfTest(backend, places)).toContainEqual(
    expect.objectContaining({ probe: "The host's processes are out of sight", holds: true }),
  );
});
