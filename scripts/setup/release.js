// A build of the latest release, against which the tests check that programs keep working and stored data opens whole.
import { existsSync, mkdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { modules, RELEASE, releaseBuild, root } from '../checkout.js';
import { Failure, output, run, say } from '../commands.js';

export async function ensureRelease() {
  const finished = join(releaseBuild, 'built');
  if (process.platform !== 'linux' || existsSync(finished)) return;
  say(`building release ${RELEASE} to test against`);
  rmSync(releaseBuild, { recursive: true, force: true });
  mkdirSync(releaseBuild, { recursive: true });
  const archive = join(releaseBuild, 'source.tar');
  try {
    output('git', ['archive', `--output=${archive}`, RELEASE], { cwd: root });
  } catch {
    throw new Failure(`the tests need commit ${RELEASE}, which this clone lacks; run: git fetch --unshallow`);
  }
  output('tar', ['-xf', archive, '--exclude=test', '--exclude=docs'], { cwd: releaseBuild });
  rmSync(archive);
  symlinkSync(realpathSync(modules), join(releaseBuild, 'node_modules'));
  const build = "await (await import('./scripts/build.js')).build()";
  await run(process.execPath, ['--input-type=module', '--eval', build], { cwd: releaseBuild });
  writeFileSync(finished, '');
}
