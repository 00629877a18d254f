import { expect, test } from 'vitest';
import { directArguments, stagedArguments } from '../../electron/backends/bubblewrap/arguments.ts';
import { explain } from '../../electron/backends/bubblewrap/causes.ts';
import { HelperFailure } from '../../electron/backends/bubblewrap/helper.ts';
import { planSteps, type Surroundings } from '../../electron/backends/linux/layout.ts';
import { locateCgroup } from '../../electron/backends/linux/cgroups.ts';
import { scopeCall } from '../../electron/backends/linux/systemd.ts';
import type { Mount, Plan } from '../../electron/backends/plan.ts';

const bind = (target: string, access: Mount['access']): Mount => ({
  source: { kind: 'bind', path: target },
  target,
  access,
  isFolder: true,
});
const plan = {
  user: { name: 'ada', uid: 1000, gid: 1000 },
  home: { source: { kind: 'bind', path: '/state/home' }, target: '/home/ada' },
  project: bind('/home/ada/app', 'write'),
  git: null,
  mounts: [bind('/home/ada/app/tools', 'read'), bind('/var/tools', 'read')],
  links: [{ path: '/home/ada/app/link', target: '/var/tools' }],
  masks: [{ path: '/home/ada/app/a/b/.env', isFolder: false, access: 'none' }],
} as Plan;
const stepsWith = (files: Surroundings['files']) =>
  planSteps(plan, { hostname: 'desk', tmpBytes: 4096, systemMasks: [], files });
const summary = (files: Surroundings['files']) =>
  stepsWith(files)
    .filter(({ kind }) => kind !== 'file')
    .map(({ kind, target, writable, create }) =>
      [kind, target, writable && 'writable', create && 'create'].filter(Boolean).join(' '),
    );

test('parents are mounted first, nothing is made in the project, and the folders above a mask are pinned', () => {
  expect(summary({ mounts: [], masks: [] })).toEqual([
    'tmpfs /tmp create',
    'bind /home/ada writable create',
    'bind /var/tools create',
    'bind /home/ada/app writable create',
    'bind /home/ada/app/tools',
    'pin /home/ada/app/a writable',
    'pin /home/ada/app/a/b writable',
    'hide /home/ada/app/a/b/.env',
  ]);
});

test("what lies beneath the gate's roots is left to it", () => {
  expect(summary({ gate: '/stage/gate', roots: ['/home'] })).toEqual([
    'tmpfs /tmp create',
    'bind /home writable create',
    'bind /var/tools create',
  ]);
});

test('no source is named to bwrap by path, and both ways of building confine alike', () => {
  const direct = directArguments(stepsWith({ mounts: [], masks: [] }), '/run/box', 1000);
  expect(direct.sources).toContain('/state/home');
  expect(direct.arguments).not.toContain('/state/home');
  expect(direct.arguments).toContain('--unshare-net');
  for (const list of [direct.arguments, stagedArguments('/stage', 1000)]) {
    expect(list.join(' ')).toMatch(/--unshare-user --unshare-pid .*--die-with-parent .*--cap-drop ALL .*--seccomp/);
  }
});

test.for([
  'bwrap: setting up uid map: Permission denied',
  'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted',
])('under AppArmor, "%s" gets a profile for the helpers alone', (text) => {
  const failure = new HelperFailure({ event: 'collapsed', number: 0, text });
  const restricted = explain(failure, (name) => (name.includes('apparmor') ? '1' : ''));
  expect(restricted.code).toBe('unavailable');
  expect(restricted.message).toMatch(
    /profile vitrine-box "\/.*\/native\/vitrine-\*" flags=\(unconfined\) \{\s+userns,\s+\}/,
  );
  expect(restricted.message).not.toContain('sysctl');
  expect(explain(failure, () => '').message).not.toContain('userns,');
});

test('a cgroup is found in version 1, version 2 and a container', () => {
  const mounts = [
    '30 24 0:26 / /sys/fs/cgroup/unified rw shared:5 - cgroup2 cgroup2 rw',
    '31 24 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset',
    '32 24 0:28 /docker/a /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct',
  ].join('\n');
  const membership = '3:cpuset:/\n2:cpu,cpuacct:/docker/a/b\n0::/user.slice/app.scope\n';
  expect(locateCgroup('cpu', membership, mounts)).toEqual({ folder: '/sys/fs/cgroup/cpu,cpuacct/b', version: 1 });
  expect(locateCgroup('memory', membership, mounts)).toEqual({
    folder: '/sys/fs/cgroup/unified/user.slice/app.scope',
    version: 2,
  });
  expect(locateCgroup('cpu', '2:cpu,cpuacct:/docker/ab\n', mounts)).toBeNull();
});

test('a systemd scope is asked for only the limits that were given', () => {
  expect(scopeCall('box.scope', 42, { cpus: 1.5 }, false).slice(4).join(' ')).toBe(
    'StartTransientUnit ssa(sv)a(sa(sv)) box.scope fail 3 PIDs au 1 42 CollectMode s inactive-or-failed CPUQuotaPerSecUSec t 1500000 0',
  );
});
