import { expect, test } from 'vitest';
import { askedByImage, settingsOf } from '../../electron/images/dev-container/settings.ts';

test("an image's label cannot make its variables grow without bound", () => {
  const doubling = (times: number) => Array.from({ length: times }, () => ({ containerEnv: { A: '${A}${A}' } }));
  expect(settingsOf(doubling(3), { A: 'x' }).env).toEqual({ A: 'xxxxxxxx' });
  expect(() => settingsOf(doubling(40), { A: 'x' })).toThrow('more than 1 MB');
});

test('a label that is too large is not read, and one full of unclosed variables stays as it is', () => {
  const labelOf = (times: number) => JSON.stringify({ containerEnv: { A: '${a:b:'.repeat(times) } });
  expect(askedByImage(labelOf(100_000))).toBeNull();
  expect(settingsOf(askedByImage(labelOf(40_000))!, {}).env.A).toHaveLength(240_000);
});
