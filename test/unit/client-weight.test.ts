import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { root } from '../support/checkout.ts';

async function librariesOf(entry: string) {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
    metafile: true,
    write: false,
  });
  const imports = Object.values(metafile.inputs).flatMap((input) => input.imports);
  return imports.filter(({ external, path }) => external && !/^(node:|\.|<)/.test(path)).map(({ path }) => path);
}

test('`vitrine run` loads no library, since each would add to every start', async () => {
  expect(await librariesOf('electron/cli/run-box.ts')).toEqual([]);
  expect(await librariesOf('electron/contract/boxes.ts')).toContain('zod');
});
