import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Mount } from '../backends/plan.ts';
import { digestOf } from '../system/short-names.ts';
import { SETUP_FOLDER, type GeneratedFile } from './contribution.ts';

const isShared = ({ target }: GeneratedFile): boolean => target.startsWith(`${SETUP_FOLDER}/`);

const storedName = (file: GeneratedFile): string =>
  isShared(file) ? join('shared', file.target.slice(SETUP_FOLDER.length)) : digestOf(file.target, 16);

/** The folder is named by its content, so boxes share it and none sees it change. */
function storeOnce(state: string, files: GeneratedFile[]): string {
  const folder = join(state, 'setup', digestOf(JSON.stringify(files), 16));
  if (existsSync(folder)) return folder;
  const staging = `${folder}.${randomUUID()}`;
  try {
    for (const file of files) {
      const path = join(staging, storedName(file));
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, file.content, { mode: file.executable ? 0o755 : 0o644 });
    }
    renameSync(staging, folder);
  } catch (error) {
    rmSync(staging, { recursive: true, force: true });
    if (!existsSync(folder)) throw error;
  }
  return folder;
}

/** Removes the folders written before `time`. No box may be running. One that is needed again is written again. */
export function pruneGenerated(state: string, time: number): void {
  const parent = join(state, 'setup');
  const folders = existsSync(parent) ? readdirSync(parent).map((name) => join(parent, name)) : [];
  for (const folder of folders.filter((each) => statSync(each).mtimeMs < time)) {
    // A folder that was half removed must not pass for a whole one.
    const going = join(parent, randomUUID());
    renameSync(folder, going);
    rmSync(going, { recursive: true });
  }
}

/** Writes the files to the state folder, and returns the mounts that show them. */
export function mountGenerated(state: string, files: GeneratedFile[]): Mount[] {
  if (files.length === 0) return [];
  const folder = storeOnce(state, files);
  const mount = (name: string, target: string, isFolder: boolean): Mount => ({
    source: { kind: 'bind', path: join(folder, name) },
    target,
    access: 'read',
    isFolder,
  });
  return [
    ...(files.some(isShared) ? [mount('shared', SETUP_FOLDER, true)] : []),
    ...files.filter((file) => !isShared(file)).map((file) => mount(storedName(file), file.target, false)),
  ];
}
