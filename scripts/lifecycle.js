// npm's own hooks, for installing Vitrine from a tarball or a git URL, and the steps that Vitrine itself asks for where
// npm skipped them. They never change the machine.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { modules } from './checkout.js';
import { Failure, main, say } from './commands.js';
import { buildGuestIfPossible, installHelpers } from './native.js';
import { installAdvice, missingRequirements } from './setup/requirements.js';

/** @param {'helpers' | 'build'} purpose */
async function requireCompilers(purpose = 'build') {
  const missing = missingRequirements([purpose]);
  if (missing.length > 0) throw new Failure(installAdvice(missing));
}

/** `npm pack` installs nothing first. Any other command is itself filling `node_modules`, so it must be left to. */
async function requireBuildTools() {
  if (existsSync(join(modules, 'esbuild'))) return;
  // npm 11 hands `--global` on to the install that should have fetched a git URL's build tools.
  if (process.env.npm_command !== 'pack' && process.env.npm_config_global === 'true') {
    throw new Failure(
      'this npm cannot build while it installs globally; give "npm pack" the URL, and install its file',
    );
  }
  if (process.env.npm_command !== 'pack') {
    throw new Failure('building needs the development dependencies; run "npm run setup" first');
  }
  await requireCompilers();
  // npm hands its own options on, and this one would leave the install undone.
  delete process.env.npm_config_dry_run;
  await (await import('./setup/dependencies.js')).ensureDependencies();
}

/** @type {Record<string, () => Promise<void>>} */
const HOOKS = {
  // Before node-pty is compiled, which would fail at much greater length.
  preinstall: requireCompilers,
  install: installHelpers,
  async helpers() {
    await requireCompilers('helpers');
    say('compiling the native helpers, which is needed once');
    await installHelpers();
  },
  guest: buildGuestIfPossible,
  // Runs only where the sources are; the package holds its results.
  async prepare() {
    await requireBuildTools();
    const [{ bundleAll }, { ensureSdkTypes }] = await Promise.all([import('./build.js'), import('./sdk-types.js')]);
    await Promise.all([bundleAll(), ensureSdkTypes()]);
  },
};

await main(async () => HOOKS[process.argv[2] ?? '']?.());
