// npm 12 skips a package's install script unless it is told otherwise, and so does `--ignore-scripts`. The helpers that
// the script would have compiled are then compiled when they are first needed.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants, existsSync } from 'node:fs';
import { join, win32 } from 'node:path';
import { VitrineError } from '../contract/errors.ts';
import { shellWord } from '../contract/text.ts';
import { nativeHelper, packageRoot } from './installation.ts';
import { DEFAULT_PATH, POSIX_PATH } from './search-path.ts';

/** The helper that each platform's build puts in place last. Windows' default back end needs none. */
const LAST_BUILT: Partial<Record<NodeJS.Platform, string>> = { linux: 'vitrine-box', darwin: 'vitrine-warden' };

function canWrite(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

async function build(step: 'helpers' | 'guest', env: NodeJS.ProcessEnv): Promise<void> {
  const script = join(packageRoot, 'scripts', 'lifecycle.js');
  // A desktop package has no sources, and comes with its helpers.
  if (!existsSync(script) || process.env.VITRINE_NATIVE !== undefined) return;
  if (!canWrite(join(packageRoot, 'dist'))) {
    const command = [process.execPath, script, step].map(shellWord).join(' ');
    throw new VitrineError(
      'unavailable',
      `Vitrine was installed without its helpers, in a folder that you cannot write to. Build them once: sudo ${command}`,
    );
  }
  const child = spawn(process.execPath, [script, step], {
    cwd: packageRoot,
    env: { ...env, ...(process.versions.electron && { ELECTRON_RUN_AS_NODE: '1' }) },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let said = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    // Its first line says that it is at work, and a person should not wait without knowing why.
    if (said === '' && text.startsWith('vitrine: compiling') && process.stderr.isTTY) process.stderr.write(text);
    said = (said + text).slice(-2000);
  });
  const [status] = (await once(child, 'close')) as [number | null];
  if (status === 0) return;
  const why = said.replace(/^vitrine: (compiling.*\n)?/gm, '').trim();
  throw new VitrineError('unavailable', `Vitrine's native helpers are not built: ${why}`);
}

/** Never with the client's `PATH`, which may lead into a project, where a box could have left a `make`. */
export async function ensureHelpers(): Promise<void> {
  const name = LAST_BUILT[process.platform];
  if (name === undefined || existsSync(nativeHelper(name))) return;
  await build('helpers', { PATH: `${DEFAULT_PATH}:/run/current-system/sw/bin`, TMPDIR: process.env.TMPDIR });
}

/** Where Homebrew, MacPorts, winget or an installer puts Zig. The rest of a `PATH` may lead into a project. */
export function zigFolders(platform: NodeJS.Platform, env: NodeJS.ProcessEnv): string {
  if (platform !== 'win32') return `/opt/homebrew/bin:/opt/local/bin:${POSIX_PATH}`;
  const installed = [env.ProgramFiles, env.LOCALAPPDATA && win32.join(env.LOCALAPPDATA, 'Microsoft', 'WinGet')];
  const isInstalled = (folder: string): boolean =>
    installed.some((top) => top && win32.normalize(folder).toLowerCase().startsWith(`${top.toLowerCase()}\\`));
  return (env.PATH ?? '').split(';').filter(isInstalled).join(';');
}

/** The Linux helper for WSL and Apple container, which Zig compiles. */
export async function ensureGuestHelper(): Promise<void> {
  const isBuilt = ['x64', 'arm64'].some((processor) => existsSync(nativeHelper(`vitrine-guest-${processor}`)));
  if (process.platform === 'linux' || isBuilt) return;
  // Zig keeps its cache in the person's folders.
  const { HOME, LOCALAPPDATA } = process.env;
  await build('guest', { HOME, LOCALAPPDATA, PATH: zigFolders(process.platform, process.env) });
}
