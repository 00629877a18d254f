import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { errnoOf } from '../../contract/errors.ts';
import { SMALL } from './content.ts';
import { entryAt, type Entry } from './entry.ts';
import { nameToBytes } from './names.ts';
import { pace } from './pace.ts';
import { isAbsent, Root } from './root.ts';
import { scan } from './scan.ts';
import { NeedsDeveloperMode } from './windows.ts';

export interface Copied {
  path: string;
  original: Entry;
  copy: Entry;
}

export interface CopyOptions {
  /** Absolute paths to leave out. */
  hidden: string[];
  signal: AbortSignal;
  onCopied(copied: Copied): void;
  onUnreadable(path: string): void;
  /** Called for each device, socket and pipe, which are not copied, while its folder in the copy can be written. */
  onSpecial?(copy: Root, path: string, stats: fs.Stats): Promise<void>;
}

const CLONE = fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL;

/** Node cannot clone on APFS. A process costs more than copying a small file, so only large ones come here. */
async function clonedByCp(from: string, target: Buffer): Promise<boolean> {
  try {
    await promisify(execFile)('/bin/cp', ['-cP', '--', from, target.toString()], { env: {} });
    return true;
  } catch {
    fs.rmSync(target, { force: true });
    return false;
  }
}

async function cloneFile(source: Root, path: string, size: number, target: Buffer): Promise<void> {
  const descriptor = source.openFile(path);
  try {
    // Only by its path can macOS and Windows clone a file.
    const from = process.platform === 'linux' ? `/proc/self/fd/${descriptor}` : join(source.path, path);
    if (size <= SMALL) fs.copyFileSync(from, target, CLONE);
    else if (process.platform !== 'darwin' || !(await clonedByCp(from, target))) await copyFile(from, target, CLONE);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Copies by reflink where the file system can, keeping modes, links and times. No box may have `to` yet. */
export async function copyTree(from: string, to: string, options: CopyOptions): Promise<void> {
  fs.mkdirSync(to, { mode: 0o700 });
  using source = new Root(from);
  using target = new Root(to);
  const folders: [string, Entry][] = [];
  const links: [string, Entry][] = [];
  const report = (path: string, original: Entry): void => {
    const copy = entryAt(target, path);
    if (copy) options.onCopied({ path, original, copy });
  };
  const copyOne = async (path: string, entry: Entry): Promise<void> => {
    try {
      if (entry.target !== undefined) target.makeLink(path, entry.target);
      else await cloneFile(source, path, entry.size, nameToBytes(join(to, path)));
    } catch (error) {
      if (errnoOf(error) === 'EACCES' || error instanceof NeedsDeveloperMode) options.onUnreadable(path);
      else if (!isAbsent(error)) throw error;
      return;
    }
    // Build tools compare times: with new ones they would rebuild everything.
    target.at(path, (pinned) => fs.lutimesSync(pinned, entry.mtime / 1000, entry.mtime / 1000));
    report(path, entry);
  };

  await scan(source, '', {
    unreadable: (folder) => options.onUnreadable(folder),
    async visit(path, entry, stats) {
      options.signal.throwIfAborted();
      if (entry.type === 'special') await options.onSpecial?.(target, path, stats);
      if (entry.type === 'special' || options.hidden.includes(join(from, path))) return false;
      if (entry.type === 'folder') {
        target.makeFolder(path, 0o700);
        folders.push([path, entry]);
        return true;
      }
      if (entry.type === 'link') links.push([path, entry]);
      else await copyOne(path, entry);
      return false;
    },
  });
  // Last, since Windows must know whether each leads to a file.
  for (const [path, entry] of links) {
    options.signal.throwIfAborted();
    await pace();
    await copyOne(path, entry);
  }
  for (const [path, entry] of folders.reverse()) {
    await pace();
    target.setMode(path, entry.mode);
    report(path, entry);
  }
  fs.chmodSync(to, fs.statSync(from).mode & 0o777);
}
