// No profile that ships allows nested user namespaces, so no real box reaches these branches.
import { expect, test } from 'vitest';
import { Grafts } from '../../electron/gate/grafts.ts';
import type { Helper } from '../../electron/gate/helper.ts';
import { GraftPolicy } from '../../electron/gate/graft-policy.ts';
import type { View } from '../../electron/gate/view.ts';

const folder = (path: string) => ({ path, isReal: true, isPrivate: false });

/** Every path is granted for writing by a rule of its own, and `/library` is a repository. */
function policyOf(boxCopiesMounts: boolean) {
  const exceptions = (kind: string, path: string) =>
    kind === 'write' && path === '/library' ? ['/library/.git/hooks'] : [];
  const view = {
    zone: () => undefined,
    isPinned: () => false,
    isAmongDotfiles: () => false,
    peek: (_kind: string, root: string) => ({ effect: 'allow', sensitive: false, grant: { root } }),
    exceptions,
    hasPatterns: () => false,
    hasExceptions: (kind: string, path: string) => exceptions(kind, path).length > 0,
  };
  return new GraftPolicy(view as unknown as View, boxCopiesMounts);
}

test('a box that can detach mounts gets no graft around a git folder', () => {
  expect(policyOf(false).at(folder('/library'))).toMatchObject({ submount: '.git' });
  expect(policyOf(true).at(folder('/library'))).toBeNull();
});

test.for([
  { boxCopiesMounts: false, wayOut: null },
  { boxCopiesMounts: true, wayOut: '/out' },
])('a writable graft is a way out for good where it can be copied ($boxCopiesMounts)', async (each) => {
  const helper = { command: () => Promise.resolve({ error: null, fields: [] }) };
  const grafts = new Grafts(helper as unknown as Helper, policyOf(each.boxCopiesMounts), () => undefined);
  expect(await grafts.add(folder('/out'))).toBe(true);
  grafts.close();
  expect(await grafts.stillWritable()).toBe(each.wayOut);
});
