// A checkpoint of a large repository names git's blobs in place of copying what they hold. A blob is copied out as soon
// as its file is seen to have changed, so that an ended box needs nothing of the repository.
import { createHash } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { hashOf, readSmallFile } from '../../system/files/content.ts';
import type { Entry } from '../../system/files/entry.ts';
import type { Root } from '../../system/files/root.ts';
import { DEFAULT_PATH } from '../../system/search-path.ts';
import type { Workspace } from '../workspace.ts';
import type { GitIndex } from '../../system/git/index-file.ts';
import { ScratchRepository } from './scratch.ts';

const BATCH_BYTES = 16_000_000;

export function canReadBlobs(repository: Root): boolean {
  const hasGit = DEFAULT_PATH.split(delimiter).some((folder) => existsSync(join(folder, 'git')));
  return hasGit && repository.stat('objects/info/alternates') === null;
}

/** Whether git may store a file otherwise than it is on disk, as for line endings and Git LFS. */
export function mayConvert(repository: Root, index: GitIndex, home: string): boolean {
  const files = ['/etc/gitconfig', join(home, '.gitconfig'), join(home, '.config/git/config')].filter(existsSync);
  const settings = [readSmallFile(repository, 'config'), ...files.map((file) => readFileSync(file))].join('\n');
  return (
    index.hasAttributes ||
    /autocrlf|attributesfile|\[include/i.test(settings) ||
    repository.stat('info/attributes') !== null ||
    existsSync(join(home, '.config/git/attributes'))
  );
}

/** Second names for the repository's packs, so that the person's own `git gc` takes nothing that is counted on. */
export function linkPacks(repository: Root, objects: string): void {
  mkdirSync(join(objects, 'pack'), { recursive: true });
  if (process.platform !== 'linux' || !repository.stat('objects/pack')?.isDirectory()) return;
  for (const name of repository.names('objects/pack').filter((each) => /^pack-\w+\.(pack|idx)$/.test(each))) {
    const path = `objects/pack/${name}`;
    try {
      if (repository.stat(path)?.isFile()) repository.at(path, (file) => linkSync(file, join(objects, 'pack', name)));
    } catch {
      // The state folder is on another file system.
    }
  }
}

/** The size of each blob, or -1 for one that is missing. */
export async function blobSizes(workspace: Workspace, blobs: string[]): Promise<number[]> {
  await using scratch = await ScratchRepository.create(workspace, blobs[0] ?? '');
  const input = `${blobs.join('\n')}\n`;
  const answers = await scratch.line(['cat-file', '--buffer', '--batch-check=%(objectsize)'], { input });
  return answers.split('\n').map((answer) => (/^\d+$/.test(answer) ? Number(answer) : -1));
}

/** Keeps the content of each entry that only names a blob. One that git no longer has is left without content. */
export async function keepBlobs(workspace: Workspace, entries: (Entry | null)[]): Promise<void> {
  const wanted = entries.filter((entry) => entry !== null).filter(({ blob, kept }) => blob !== undefined && !kept);
  if (wanted.length === 0 || !workspace.hasProject) return;
  await using scratch = await ScratchRepository.create(workspace, wanted[0]?.blob ?? '');
  for (let from = 0, to = 0; from < wanted.length; from = to) {
    for (let bytes = 0; to < wanted.length && bytes < BATCH_BYTES; to++) bytes += (wanted[to]?.size ?? 0) + 100;
    const batch = wanted.slice(from, to);
    const input = batch.map(({ blob }) => `${blob ?? ''}\n`).join('');
    const { stdout } = await scratch.attempt(['cat-file', '--buffer', '--batch'], { input, withDraft: true });
    let position = 0;
    for (const entry of batch) {
      const start = stdout.indexOf('\n', position) + 1;
      if (start === 0) break;
      const size = Number(/ blob (\d+)\n$/.exec(stdout.toString('latin1', position, start))?.[1] ?? -1);
      position = start + size + 1;
      const bytes = stdout.subarray(start, start + size);
      // A box can store anything under any name.
      const hash = createHash(entry.blob?.length === 64 ? 'sha256' : 'sha1').update(`blob ${size}\0`);
      if (size === entry.size && hash.update(bytes).digest('hex') === entry.blob) {
        Object.assign(entry, { hash: hashOf(bytes), kept: await workspace.packs.keep([bytes]) });
      }
      delete entry.blob;
    }
  }
}
