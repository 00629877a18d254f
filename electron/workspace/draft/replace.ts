// A draft is brought up to date by building another in `next/` and moving that into its place. Once `next/` is marked
// as ready, the move is finished by whoever opens the draft next, so a crash leaves the old draft or the new one.
import { existsSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { removeTree } from '../../system/files/remove-tree.ts';
import { LISTING } from '../checkpoint/listing.ts';
import { BASE, BASE_GIT } from '../layers.ts';

export const NEXT = 'next';
export const READY = '.ready';
const CLEARED = '.cleared';
const REPLACED = [
  'tree',
  'tree-work',
  'git',
  'git-work',
  'objects',
  'done',
  'survey.jsonl',
  'manifest.jsonl',
  LISTING,
  BASE,
  BASE_GIT,
];

export async function finishReplacing(folder: string): Promise<void> {
  const next = join(folder, NEXT);
  if (!existsSync(next)) return;
  if (existsSync(join(next, READY))) {
    mkdirSync(join(next, '.old'), { recursive: true });
    for (const name of REPLACED)
      if (existsSync(join(folder, name))) renameSync(join(folder, name), join(next, '.old', name));
    renameSync(join(next, READY), join(next, CLEARED));
  }
  if (existsSync(join(next, CLEARED))) {
    for (const name of readdirSync(next)) if (!name.startsWith('.')) renameSync(join(next, name), join(folder, name));
  }
  await removeTree(next);
}
