// Decides when a call should leave the gate for a graft, and takes it there.
import { statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path/posix';
import { isWithin } from '../system/paths.ts';
import type { Consent } from './consent.ts';
import type { Grafts } from './grafts.ts';
import type { Call, Helper } from './helper.ts';
import { mayLeaveForGraft, searchesTrees, waitingProgramOf, type Program } from './programs.ts';
import { ProjectGrafts } from './project-grafts.ts';
import { targetOf } from './protocol.ts';
import type { Retries } from './retries.ts';
import { storesOf, type Folder, type GraftOptions } from './graft-policy.ts';

/** This many calls in an area, with no pause longer than the second figure, make it busy. */
const BUSY_CALLS = 96;
const PAUSE_MS = 500;
/** A tree that is being removed must not gain mount points. */
const REMOVAL_WEIGHT = -4;
/** About what git's index takes for each file. */
const INDEX_BYTES_PER_FILE = 80;
const MOST_AREAS = 1024;
/** Locks and shared memory reach other boxes only through a graft. */
const DATABASE = /\.(db|sqlite)3?$/;

function folderAt({ place }: Call): Folder {
  return { path: place.path, isReal: place.real === 'd', isPrivate: place.private === 'd' };
}

const isOnFolder = ({ operation }: Call): boolean => operation === 'list' || operation === 'access';

function folderOf(call: Call): Folder {
  const { path, real, private: own } = call.place;
  return isOnFolder(call) ? folderAt(call) : { path: dirname(path), isReal: real !== 'x', isPrivate: own !== 'x' };
}

/** Whether `folder` is the top of a repository so large that any search of it will make it busy. Only a hint. */
function isLargeRepository(folder: string): boolean {
  try {
    const index = statSync(join(folder, '.git', 'index'), { throwIfNoEntry: false });
    return index !== undefined && index.size > BUSY_CALLS * INDEX_BYTES_PER_FILE;
  } catch {
    return false;
  }
}

export class FastPath {
  readonly project: ProjectGrafts;
  readonly #helper: Helper;
  readonly #grafts: Grafts;
  readonly #consent: Consent;
  readonly #retries: Retries;
  /** Roots of the gate that are grants. A walk starts in them, so it never looks them up again. */
  readonly #grantedRoots = new Set<string>();
  readonly #activity = new Map<string, { calls: number; lastAt: number }>();

  constructor(helper: Helper, grafts: Grafts, consent: Consent, retries: Retries) {
    this.project = new ProjectGrafts(helper, grafts);
    this.#helper = helper;
    this.#grafts = grafts;
    this.#consent = consent;
    this.#retries = retries;
  }

  addRoot(path: string): void {
    this.#grantedRoots.add(path);
  }

  /** Counts a call, and says whether the area is busy. */
  #count({ area }: GraftOptions, weight: number): boolean {
    const now = performance.now();
    const before = this.#activity.get(area);
    const calls = (before && now - before.lastAt < PAUSE_MS ? before.calls : 0) + weight;
    if (this.#activity.size >= MOST_AREAS) this.#activity.clear();
    this.#activity.set(area, { calls: Math.max(-BUSY_CALLS, Math.min(calls, 2 * BUSY_CALLS)), lastAt: now });
    return calls >= BUSY_CALLS;
  }

  noteRemoval(call: Call): void {
    const options = this.#grafts.policy.at(folderOf(call));
    if (options) this.#count(options, REMOVAL_WEIGHT);
  }

  /** A folder was made through the gate. */
  noteMade(folder: string): void {
    this.#grafts.policy.noteMade(folder);
  }

  /** Frees a folder to be moved. False if a graft in it is in use. */
  release(folder: string): Promise<boolean> {
    return this.#grafts.release(folder);
  }

  /** Resolves to true once the graft is arranged: the caller then answers ESTALE. Null where none is wanted. */
  offer(call: Call, mayRetry: boolean): Promise<boolean> | null {
    const folder = folderOf(call);
    const options = this.#grafts.policy.at(folder);
    const name = basename(call.place.path);
    // The helper looks the submount up in order to make the graft, and must not be left waiting for it.
    if (!options || (call.operation === 'lookup' && name === options.submount)) return null;
    const isDatabase = options.layer === 'private' && DATABASE.test(name);
    let isUrgent = this.#count(options, call.operation === 'list' ? 4 : 1) || isDatabase;
    const isWanted = isUrgent || options.lasting;
    if (!isWanted && !(options.layer === 'real' && isOnFolder(call) && isLargeRepository(folder.path))) return null;
    if (!mayRetry || this.#retries.isFruitless(call, folder.path)) return null;
    return waitingProgramOf(this.#helper, call.thread).then((program) => {
      if (!isWanted) isUrgent = searchesTrees(program) && this.#count(options, 2 * BUSY_CALLS);
      if (!(isUrgent || options.lasting) || !mayLeaveForGraft(call.operation, program)) return false;
      if (this.#grantedRoots.has(options.area))
        void this.#graft(call, { ...folder, path: options.area }, program, isUrgent);
      this.#retries.expect(call, folder.path, async (lookup) => {
        const passed = folderAt(lookup);
        if (!isDatabase && this.#grafts.policy.mayBeRenamed(passed)) return false;
        const submount = this.#grafts.policy.at(passed)?.submount;
        // A call on its way to a submount would come back to the gate.
        if (submount !== undefined && isWithin(folder.path, join(passed.path, submount))) return false;
        return isWithin(folder.path, passed.path) && this.#graft(lookup, passed, program, isUrgent);
      });
      return true;
    });
  }

  async #graft(call: Call, folder: Folder, program: Program, isUrgent: boolean): Promise<boolean> {
    const options = this.#grafts.policy.at(folder);
    if (options?.isProject && options.area !== folder.path) return false;
    if (!options || !(isUrgent || (options.lasting && options.area === folder.path))) return false;
    if (options.layer === 'real' && !options.isProject) {
      // Nothing that passes through a graft is logged, so the graft is.
      const request = { kind: options.writable ? 'write' : 'read', target: targetOf(folder.path) } as const;
      if (typeof (await this.#consent.obtain(call, request, { unless: () => true, program })) === 'string')
        return false;
    }
    const isGrafted = await this.#grafts.add(folder);
    if (isGrafted && options.submount !== undefined) void this.#graftStores(join(folder.path, options.submount));
    return isGrafted;
  }

  /** Ahead of their first use, which would otherwise wait for them. */
  async #graftStores(gitFolder: string): Promise<void> {
    await Promise.all(storesOf(gitFolder).map((store) => this.#grafts.add(store)));
  }
}
