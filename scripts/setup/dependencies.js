import { createHash } from 'node:crypto';
import { existsSync, lstatSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { modules, root } from '../checkout.js';
import { run, say } from '../commands.js';

/** The only dependencies whose install scripts run. */
const NEED_BUILDING = ['node-pty', 'esbuild', 'koffi', '@anthropic-ai/claude-code', 'opencode-ai'];

/**
 * @param {string[]} args
 * @param {string} [cwd]
 */
export function npm(args, cwd = root) {
  // Compile against the running Node's own headers: they match it, and need no download.
  const prefix = join(process.execPath, '../..');
  const headers = existsSync(join(prefix, 'include/node/node_api.h')) ? { npm_config_nodedir: prefix } : {};
  const env = { ...process.env, ...headers, JOBS: 'max' };
  return run('npm', [...args, '--no-audit', '--no-fund', '--loglevel=error'], {
    cwd,
    env,
    shell: process.platform === 'win32',
  });
}

export async function ensureDependencies() {
  // A link is another checkout's node_modules, and is that checkout's to change.
  if (lstatSync(modules, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  const stamp = join(modules, '.installed-from');
  const lock = createHash('sha256')
    .update(readFileSync(join(root, 'package-lock.json')))
    .digest('hex');
  const wanted = `${lock} ${process.platform} ${process.arch}`;
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return;

  say('installing npm dependencies');
  await npm(['ci', '--ignore-scripts', '--include=dev', '--include=optional']);
  say('compiling native modules');
  await npm(['rebuild', '--ignore-scripts=false', ...NEED_BUILDING]);
  writeFileSync(stamp, wanted);
}
