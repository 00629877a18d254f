import { chmodSync, mkdirSync, Stats, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { childOf, nameToBytes } from '../../electron/system/files/names.ts';
import { Root } from '../../electron/system/files/root.ts';
import { scanFolders } from '../../electron/system/files/scan.ts';
import { signatureOf } from '../../electron/workspace/checkpoint/listing.ts';
import { expect, test } from '../support/sandbox.ts';

test('the helper reads a large tree exactly as Node does, and follows no link', async ({ home, project }) => {
  for (let number = 0; number < 1500; number++) writeFileSync(project.join(String(number)), '');
  const odd = ['\ufeffmarked', 'é', 'Z', 'a b', 'line\nbreak', 'byte\udcff'];
  for (const folder of [...odd, 'closed', 'empty']) mkdirSync(nameToBytes(project.join(folder)));
  for (const folder of [...odd, 'closed'])
    for (const name of [...odd, 'omitted']) writeFileSync(nameToBytes(project.join(folder, name)), name);
  utimesSync(project.join('Z/Z'), new Date(-1500), new Date(-1500));
  symlinkSync('..', project.join('Z/up'));
  chmodSync(project.join('closed'), 0);
  mkdirSync(project.join('swapped'));
  await home.write('outside/secret', '');

  using root = new Root(project.path);
  const byHelper: string[] = [];
  const visited: string[] = [];
  await scanFolders(root, {
    omits: (path) => path.endsWith('/omitted'),
    enters: () => true,
    visit(folder, names, stats) {
      visited.push(folder);
      if (stats.some((each) => !(each instanceof Stats))) byHelper.push(folder);
      const all = folder === 'swapped' ? [] : root.names(folder).filter((name) => name !== 'omitted');
      const own = all.map((name) => root.stat(childOf(folder, name))!);
      expect([names, signatureOf(names, stats)]).toEqual([all, signatureOf(all, own)]);
      if (folder !== '') return;
      root.remove('swapped');
      root.makeLink('swapped', home.join('outside'));
    },
  });
  expect(visited.sort()).toEqual(['', ...odd, 'closed', 'empty', 'swapped'].sort());
  expect(byHelper).toEqual(expect.arrayContaining(odd));
});
