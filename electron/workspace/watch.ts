import { setTimeout } from 'node:timers/promises';
import { reveal } from '../contract/text.ts';
import { readSmallFile } from '../system/files/content.ts';
import { Root } from '../system/files/root.ts';
import { scan } from '../system/files/scan.ts';
import { IgnoreRules } from './review/ignored.ts';

const PAUSE_MS = 2000;
/** Each look is followed by a rest this many times as long, which bounds its share of one core. */
const REST_FACTOR = 40;

type Newest = { path: string; ctime: number };

/** Forks of one project share a look. */
const looks = new Map<string, Promise<Newest>>();

async function findNewest(folder: string, signal: AbortSignal): Promise<Newest> {
  using root = new Root(folder);
  const rules = new IgnoreRules((path) => readSmallFile(root, path), '.git\nnode_modules');
  let newest = { path: '', ctime: 0 };
  await scan(root, '', {
    unreadable() {},
    visit(path, { type, ctime }) {
      signal.throwIfAborted();
      if (type === 'folder') return !rules.ignores(path, true);
      if (ctime > newest.ctime && !rules.ignores(path, false)) newest = { path, ctime };
      return false;
    },
  });
  return newest;
}

function newestIn(folder: string, signal: AbortSignal): Promise<Newest> {
  const look = looks.get(folder) ?? findNewest(folder, signal).finally(() => looks.delete(folder));
  looks.set(folder, look);
  return look;
}

export interface DraftWatch {
  project: string;
  since: number;
  /** An overlay shows later edits to the project partly or not at all. A copy is simply older. */
  isOverlay: boolean;
  /** The project is small, so the overlay lies on a copy of its files. */
  hasCopiedBase: boolean;
  /** Looks at the draft, which keeps the project's version of each file that the box has touched. */
  keepBases(): Promise<unknown>;
  notice(text: string): void;
  signal: AbortSignal;
}

/** Runs beside a draft's box until `signal`. Never rejects. */
export async function watchDraft(watch: DraftWatch): Promise<void> {
  const { project, since, signal } = watch;
  let told = !watch.isOverlay;
  while (!signal.aborted) {
    const began = performance.now();
    try {
      await watch.keepBases();
      const newest = told ? null : await newestIn(project, signal);
      if (newest && newest.ctime > since) {
        told = true;
        watch.notice(
          `${reveal(newest.path)} changed in the project while this draft is running. ${
            watch.hasCopiedBase
              ? 'The box keeps the files and commits that it began with, but can see files that you add.'
              : 'The box keeps the commits that it began with, but may see the old version of a file or the new.'
          } Applying merges both sides, or refuses and overwrites nothing.`,
        );
      }
    } catch {
      // The box may be moving what was being read. A lasting fault is reported by the next diff.
    }
    const rest = Math.max(PAUSE_MS, (performance.now() - began) * REST_FACTOR);
    await setTimeout(rest, undefined, { signal, ref: false }).catch(() => {});
  }
}
