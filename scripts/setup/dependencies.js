import { createHash } from 'node:crypto';
import { existsSync, lstatSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { modules, root } from '../checkout.js';
import { run, say } from '../commands.js';

/** The only dependencies whose install scripts run. npm 12 reads the same list, and silently skips any other. */
const NEED_BUILDING = Object.keys(JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).allowScripts);

/**
 * @param {string[]} args
 * @param {string} [cwd]
 * @param {string} [script] another npm's `npm-cli.js`
 */
export function npm(args, cwd = root, script = undefined) {
  // Compile against the running Node's own headers: they match it, and need no download.
  const prefix = join(process.execPath, '../..');
  const headers = existsSync(join(prefix, 'include/node/node_api.h')) ? { npm_config_nodedir: prefix } : {};
  const env = { ...process.env, ...headers, JOBS: 'max' };
  return run(
    script ? process.execPath : 'npm',
    [...(script ? [script] : []), ...args, '--no-audit', '--no-fund', '--loglevel=error'],
    {
      cwd,
      env,
      shell: process.platform === 'win32',
    },
  );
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
