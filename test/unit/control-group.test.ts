import { expect, test } from 'vitest';
import { brokerScope, mayLeave } from '../../electron/control/control-group.ts';
import { displaces, ownIdentity, substitution } from '../../electron/control/handshake.ts';

const USER = '0::/user.slice/user-1000.slice';
const APPS = `${USER}/user@1000.service/app.slice`;
const GROUPS = {
  terminal: `${APPS}/vte-spawn-1.scope\n`,
  otherTerminal: `${APPS}/vte-spawn-2.scope\n`,
  own: `${APPS}/${brokerScope(7)}\n`,
  login: `${USER}/session-3.scope\n`,
  job: '0::/system.slice/cron.service\n',
};
type Group = keyof typeof GROUPS;

test("a broker leaves the group of a desktop's terminal, and not that of a login or a service", () => {
  const groups = [GROUPS.terminal, GROUPS.login, GROUPS.job, `${APPS}/nightly.service\n`, ''];
  expect(groups.map((group) => mayLeave(group, () => 'max\n'))).toEqual([true, false, false, false, false]);
});

test.for(['vte-spawn-1.scope/memory.max', 'cpu.max'])('a broker stays where app.slice/%s sets a limit', (file) => {
  const limited = `/sys/fs/cgroup${APPS.slice('0::'.length)}/${file}`;
  expect(mayLeave(GROUPS.terminal, (path) => (path === limited ? '50000\n' : 'max\n'))).toBe(false);
});

test.for<[Group, boolean]>([
  ['otherTerminal', true],
  ['job', true],
  ['terminal', false],
  ['own', false],
  ['login', false],
])("a broker in the control group '%s' gives way, or a terminal is told of it: %s", ([group, isTold]) => {
  const identity = ownIdentity();
  const within = (name: Group) => ({
    ...identity,
    surroundings: { ...identity.surroundings, controlGroup: GROUPS[name] },
  });
  const [client, broker] = [within('terminal'), { ...within(group), role: 'on-demand' as const, pid: 7 }];
  expect([displaces(client, broker), /control group/.test(substitution(client, broker) ?? '')]).toEqual([
    isTold,
    isTold,
  ]);
});
