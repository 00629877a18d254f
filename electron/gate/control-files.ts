// Without the gate, nothing can refuse a box that writes one of git's control files where none was, or inside a
// submodule's or a worktree's folder. So those are looked at every second, and what would steer git is taken back.
import { closeSync, writeFileSync } from 'node:fs';
import { join } from 'node:path/posix';
import { errnoOf } from '../contract/errors.ts';
import { reveal } from '../contract/text.ts';
import { GIT_CONTROL_FILES, NESTED_GIT_FOLDERS } from '../policy/git-files.ts';
import { readSmallFile } from '../system/files/content.ts';
import { childOf, leafOf } from '../system/files/names.ts';
import { Root } from '../system/files/root.ts';
import type { GitGuard } from './git-guard.ts';

const LOOK_MS = 1000;
const MOST_DEPTH = 64;
/** These never hold a git folder, and can be large. */
const SKIPPED = new Set(['objects', 'refs', 'logs', 'lfs']);
/** The box cannot write these where they exist, so a change to them is the person's. */
const MOUNTED_READ_ONLY = new Set(['config', 'hooks']);

/** Null for a link, or anything else that cannot be judged by its bytes. */
type Files = Map<string, { bytes: Buffer; mode: number } | null>;

function controlFiles(root: Root): Files {
  const files: Files = new Map();
  const add = (path: string): void => {
    const [stats, bytes] = [root.stat(path), readSmallFile(root, path)];
    if (stats && !stats.isDirectory()) files.set(path, bytes && { bytes, mode: stats.mode });
  };
  const visit = (folder: string, depth: number): void => {
    const isRepository = folder !== '' && root.stat(childOf(folder, 'HEAD')) !== null;
    for (const name of root.names(folder)) {
      const path = childOf(folder, name);
      const role = GIT_CONTROL_FILES.find((file) => file.name === name)?.role;
      const stats = root.stat(path);
      const isNested = folder === '' ? NESTED_GIT_FOLDERS.includes(name) : !(isRepository && SKIPPED.has(name));
      if (folder === '' && MOUNTED_READ_ONLY.has(name)) continue;
      if (!stats?.isDirectory()) {
        if (role || (isNested && stats?.isSymbolicLink())) add(path);
      } else if (role === 'hooks' && isRepository) {
        for (const hook of root.names(path)) if (!hook.endsWith('.sample')) add(childOf(path, hook));
      } else if (isNested && depth < MOST_DEPTH) visit(path, depth + 1);
    }
  };
  visit('', 0);
  return files;
}

/** Watches until the returned function is called, which looks one last time. */
export function guardControlFiles(commonDir: string, guard: GitGuard, notice: (text: string) => void): () => void {
  const root = new Root(commonDir);
  const known = controlFiles(root);
  const concernOf = (path: string, before: Buffer | undefined, after: Buffer): string | null => {
    const whole = join(commonDir, path);
    if (guard.isSettings(whole)) return guard.contentConcern(whole, before ?? Buffer.alloc(0), after);
    // Git writes a worktree's pointers in place, and `gitdir` only tells where its files are.
    if (guard.isPointer(whole) && (after.length === 0 || leafOf(path) === 'gitdir')) return null;
    return guard.isPointer(whole) ? guard.pointerConcern(whole, after.toString()) : guard.concern('create', whole);
  };
  const look = (): void => {
    for (const [path, now] of controlFiles(root)) {
      const before = known.get(path);
      if (now ? before?.bytes.equals(now.bytes) : before === null) continue;
      const concern = now ? concernOf(path, before?.bytes, now.bytes) : 'is a link, or too large to judge';
      if (concern === null) {
        known.set(path, now);
        continue;
      }
      const aside = `refused-${path.replaceAll('/', '-').slice(-200)}`;
      root.rename(path, aside);
      if (before) {
        const descriptor = root.createFile(path, before.mode);
        writeFileSync(descriptor, before.bytes);
        closeSync(descriptor);
      }
      notice(
        `A change to ${reveal(join(commonDir, path))} was taken back, because it ${reveal(concern)}. If it was yours, it is in ${reveal(join(commonDir, aside))}.`,
      );
    }
  };
  const attempt = (): void => {
    try {
      look();
    } catch (error) {
      notice(
        `Git's hooks and settings in ${reveal(commonDir)} could not be checked (${errnoOf(error) ?? 'an error'}). Look at them before you run git there.`,
      );
    }
  };
  const timer = setInterval(attempt, LOOK_MS).unref();
  return () => {
    clearInterval(timer);
    attempt();
    root.close();
  };
}
