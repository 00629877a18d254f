import { expect, test } from 'vitest';
import { seccompFilter } from '../../electron/backends/hosted/filter.ts';
import { ALLOW, CALLS, ERRNO, KILL, verdict } from '../support/seccomp.ts';

test.for([
  ['x64', 0xc000003e],
  ['arm64', 0xc00000b7],
] as const)('the %s filter closes vsock and what could stand in for it', ([name, arch]) => {
  const filter = seccompFilter(name, false);
  expect(verdict(filter, arch, CALLS.socket[name], 2)).toBe(ALLOW);
  expect(verdict(filter, arch, CALLS.socket[name], 40)).toBe(ERRNO | 97);
  expect(verdict(filter, arch, CALLS.socket[name] | 0x40000000, 40)).toBe(ERRNO | 38);
  expect(verdict(filter, arch, CALLS.io_uring_setup[name])).toBe(ERRNO | 38);
  expect(verdict(filter, 0x40000003, 102)).toBe(KILL);
  expect(verdict(filter, arch, CALLS.unshare[name], 0x10000000)).toBe(ERRNO | 1);
  expect(verdict(seccompFilter(name, true), arch, CALLS.unshare[name], 0x10000000)).toBe(ALLOW);
});
