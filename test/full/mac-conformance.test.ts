// Apple container's stand-in again, with Vitrine and the suite both taking the host for macOS: the box is then foreign.
import '../support/mac/pretend.js';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { root } from '../support/checkout.ts';
import { conformance } from '../support/conformance/index.ts';
import { setUpStandIn } from '../support/hosted/index.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test } from '../support/sandbox.ts';

async function prepare(machine: Machine) {
  const native = machine.home.folder('native');
  symlinkSync(join(root, 'dist/native/vitrine-guest'), native.join(`vitrine-guest-${process.arch}`));
  machine.env.VITRINE_NATIVE = native.path;
  machine.env.VITRINE_NODE_OPTIONS = `--import=${pathToFileURL(join(root, 'test/support/mac/pretend.js')).href}`;
  // `vitrine serve` is the broker itself, and starts no other process to give those options to.
  const serve = machine.serve.bind(machine);
  machine.serve = () => serve({ env: { NODE_OPTIONS: machine.env.VITRINE_NODE_OPTIONS } });
  await setUpStandIn(machine, 'apple-container');
}

conformance('apple-container', { prepare });

test('a denial in another case or Unicode form keeps its folder out of the machine', async ({ machine, home, box }) => {
  await prepare(machine);
  const [onDisk, written] = ['Café', 'CAFÉ'.normalize('NFD')];
  // The rule comes before the file, and then a link plays a disk that answers to both names.
  await machine.ok(['rules', 'add', 'deny', 'read', home.join('notes', written)]);
  await Promise.all([home.write(`notes/${onDisk}`, 'private'), home.write('other/a', 'open')]);
  symlinkSync(onDisk, home.join('notes', written));
  const grants = ['notes', 'other'].flatMap((name) => ['--allow-read', home.join(name)]);
  const run = await box.sh('cat ~/notes/* ~/other/a', ['--backend', 'apple-container', ...grants]);
  expect(run).toMatchObject({ stdout: 'open', stderr: expect.stringContaining(`${onDisk} is denied`) });
});
