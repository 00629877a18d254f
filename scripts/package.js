// Makes the desktop packages that electron-builder.yml describes, and on Linux the deb.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { modules, root } from './checkout.js';
import { findProgram, say, status } from './commands.js';

const OUTPUT = '-c.directories.output=';

/** @param {string[]} args for electron-builder; with `--dir`, only the unpacked app is made */
export async function packageApp(args) {
  const standIn = process.env.ELECTRON_OVERRIDE_DIST_PATH;
  const electron = standIn
    ? [`-c.electronDist=${standIn}`, `-c.electronVersion=${readFileSync(join(standIn, 'version'), 'utf8').trim()}`]
    : [];
  const builder = [join(modules, 'electron-builder/cli.js'), '--publish=never', ...electron, ...args];
  const code = await status(process.execPath, builder);
  if (code !== 0 || process.platform !== 'linux' || args.includes('--dir')) return code;

  const folder = resolve(root, args.find((arg) => arg.startsWith(OUTPUT))?.slice(OUTPUT.length) ?? 'release');
  const app = join(folder, process.arch === 'x64' ? 'linux-unpacked' : `linux-${process.arch}-unpacked`);
  if (!findProgram('dpkg-deb')) return (say(`there is no dpkg-deb to make a package with; the app is in ${app}`), 0);
  const { makeDeb } = await import('./deb.js');
  say(`made ${await makeDeb(app, { isForTesting: Boolean(standIn) })}`);
  if (standIn) say(`it holds the Electron in ${standIn}, so it is for testing and must not be distributed`);
  return 0;
}
