import { expect, test } from 'vitest';
import { endOf, obstacleOf, type Pod } from '../../electron/backends/remote/pod.ts';
import { remoteMethods } from '../../electron/contract/remotes.ts';

const pod = (status: Pod['status']): Pod => ({ metadata: {}, status });
const waiting = (reason: string) => pod({ phase: 'Pending', containerStatuses: [{ state: { waiting: { reason } } }] });

test("a pod's end is the platform's, unless it used up its own memory", () => {
  const killed = { containerStatuses: [{ state: { terminated: { reason: 'OOMKilled' } } }] };
  expect(endOf(pod({ phase: 'Running' }))).toBeUndefined();
  expect(endOf(pod({ phase: 'Failed', ...killed }))?.reason).toBe('limit');
  expect(endOf(pod({ phase: 'Failed', reason: 'Evicted', message: 'Low on disk' }))).toEqual({
    reason: 'platform',
    detail: 'Its pod failed (Evicted: Low on disk).',
  });
  expect(endOf(null)?.reason).toBe('platform');
});

test('a pod is waited for while it is being made, and not for an image that cannot be had', () => {
  expect(obstacleOf(waiting('ContainerCreating'))).toBeNull();
  expect(obstacleOf(waiting('ErrImagePull'))).toMatchObject({ isHopeless: false });
  for (const reason of ['ImagePullBackOff', 'InvalidImageName', 'CreateContainerConfigError'])
    expect(obstacleOf(waiting(reason))).toEqual({ why: reason, isHopeless: true });
});

test('a remote takes nothing that a program would read as an option, and only an address to probe', () => {
  const takes = (remote: object) => remoteMethods['remotes.add'].params.safeParse({ name: 'lab', remote }).success;
  expect(takes({ kind: 'ssh', host: 'ada@lab.example' })).toBe(true);
  expect(takes({ kind: 'ssh', host: '-oProxyCommand=true' })).toBe(false);
  expect(takes({ kind: 'ssh', host: 'lab', tools: ['bin'] })).toBe(false);
  const probes = ['203.0.113.9:443', '203.0.113.9', '203.0.113.9:70000', 'lab.example:443'];
  expect(probes.map((probe) => takes({ kind: 'kubernetes', image: 'a', probe }))).toEqual([true, false, false, false]);
});
