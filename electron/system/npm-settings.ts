// npm keeps its settings for the whole machine inside each installation of Node, and a box is shown those whole.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { textOf } from '../contract/decode.ts';
import { realPathOrNull } from './paths.ts';

/** Where asdf, mise, Volta, nodenv and fnm keep their versions, beneath their own folders. */
const VERSIONS = ['installs/nodejs', 'installs/node', 'tools/image/node', 'versions', 'node-versions'];
/** fnm has one more folder. */
const FILES = ['etc/npmrc', 'installation/etc/npmrc'];
const MOST_BYTES = 1 << 20;

function versionsIn(folder: string): string[] {
  try {
    return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
  } catch {
    return [];
  }
}

/** One that is too large to search may hold anything. One that the person cannot read, no box can. */
function holds(file: string, setting: RegExp): boolean {
  try {
    const stats = existsSync(file) ? statSync(file) : null;
    return stats?.isFile() === true && (stats.size > MOST_BYTES || setting.test(textOf(readFileSync(file))));
  } catch {
    return false;
  }
}

/** The real paths of those that hold `setting`, in this installation of Node or this version manager. */
export function npmSettingsIn(folder: string, setting: RegExp): string[] {
  return [folder, ...VERSIONS.flatMap((inner) => versionsIn(`${folder}/${inner}`))]
    .flatMap((installation) => FILES.map((name) => `${installation}/${name}`))
    .filter((file) => holds(file, setting))
    .flatMap((file) => realPathOrNull(file) ?? []);
}
