import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { realPathOrNull } from '../../system/paths.ts';
import { findProgram, isProgram } from '../../system/search-path.ts';
import { readSmallFile } from '../../system/files/content.ts';
import { Root } from '../../system/files/root.ts';
import type { InPlacePlan } from '../in-place/plan.ts';
import { behindShim } from './command-line.ts';
import { MissingProgram } from './missing-program.ts';

const APP_DATA = ['AppData', 'AppData/Roaming', 'AppData/Local', 'AppData/Local/Temp'];

/** The box is given real folders, and not the links that version managers put on `PATH`. */
const withoutLinks = (searchPath: string): string =>
  searchPath
    .split(delimiter)
    .map((folder) => (isAbsolute(folder) ? (realPathOrNull(folder) ?? folder) : folder))
    .join(delimiter);

/** What npm's `.cmd` file would start. Through cmd.exe a task could have no line break, and Ctrl-C would ask a question. */
function unwrapped(program: string, searchPath: string, cwd: string): string[] {
  const folder = /\.cmd$/i.test(program) ? realPathOrNull(dirname(program)) : null;
  if (folder === null) return [program];
  using root = new Root(folder);
  const shim = behindShim(readSmallFile(root, program.slice(dirname(program).length + 1), 4096)?.toString() ?? '');
  if (!shim) return [program];
  const target = join(folder, shim.target);
  const node = shim.needsNode ? findProgram('node.exe', folder + delimiter + searchPath, cwd) : null;
  if (!isProgram(target) || (shim.needsNode && node === null)) return [program];
  return node === null ? [target] : [node, target];
}

/** Finds the program on the box's `PATH`, which MXC would not use, and makes the folders that Windows programs expect. */
export function readied(plan: InPlacePlan): InPlacePlan {
  const [name = '', ...args] = plan.command;
  const PATH = withoutLinks(plan.env.PATH ?? '');
  const program = findProgram(name, PATH, plan.cwd);
  if (program === null) throw new MissingProgram(`${name} is not on the box's PATH.`);
  using home = new Root(plan.home);
  for (const folder of APP_DATA) if (!home.stat(folder)) home.makeFolder(folder);
  return { ...plan, env: { ...plan.env, PATH }, command: [...unwrapped(program, PATH, plan.cwd), ...args] };
}
