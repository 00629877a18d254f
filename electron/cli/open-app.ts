import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { messageOf, VitrineError } from '../contract/errors.ts';
import { ensureHelpers } from '../system/first-build.ts';
import { packageRoot } from '../system/installation.ts';

/** Runs the app until it quits, and returns its exit status. */
export async function openApp(): Promise<number> {
  if (process.platform === 'linux' && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY) {
    throw new VitrineError(
      'unavailable',
      'There is no display for the app. Use `vitrine serve`, or see `vitrine --help`.',
    );
  }
  await ensureHelpers();
  let electron: string;
  try {
    // Outside Electron, its package exports the path of its program.
    electron = createRequire(import.meta.url)('electron') as string;
  } catch (error) {
    throw new VitrineError('unavailable', `Electron is not installed (${messageOf(error).split('\n')[0] ?? ''}).`);
  }
  const { ELECTRON_RUN_AS_NODE: _, ...env } = process.env;
  // Chromium will not start as root with its own sandbox on.
  const flags = process.getuid?.() === 0 ? ['--no-sandbox'] : [];
  const app = spawn(electron, [packageRoot, ...flags], {
    stdio: 'inherit',
    env: { ...env, npm_node_execpath: process.execPath },
  });
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => app.kill(signal));
  const [code] = (await once(app, 'exit')) as [number | null];
  return code ?? 1;
}
