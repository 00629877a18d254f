import { expect, test } from 'vitest';
import lock from '../../package-lock.json' with { type: 'json' };

// npm writes an empty entry for an optional package that its registry lacks, and `npm ci` then fails on a registry that has it.
test('the lock file pins every package, those for other platforms too', () => {
  const unpinned = Object.entries(lock.packages)
    .filter(([path, entry]) => path !== '' && !('version' in entry && ('integrity' in entry || 'inBundle' in entry)))
    .map(([path]) => path);
  expect(unpinned).toEqual([]);
});
