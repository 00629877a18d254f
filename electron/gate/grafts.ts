// The real mounts on top of the gate, through which a granted folder is used at native speed.
import { statSync } from 'node:fs';
import { join } from 'node:path/posix';
import { setTimeout as delay } from 'node:timers/promises';
import { isWithin } from '../system/paths.ts';
import type { Helper } from './helper.ts';
import { LAYERS } from './protocol.ts';
import type { Folder, GraftOptions, GraftPolicy } from './graft-policy.ts';

/** How often a graft that is not for good is taken off, if nothing has it open. */
const LEASE_MS = 1000;
const MOST_GRAFTS = 512;
/** A call that is passing through a graft holds it for an instant. */
const PASSING_MS = 50;
/** The helper's word for a graft that is gone, but which a program may have kept open. */
const KEPT = 'ETXTBSY';

/** Tells a folder, and its submount, from another that the host has put in its place. */
function identityOf(path: string, { submount }: GraftOptions): string {
  try {
    const folders = submount === undefined ? [path] : [path, join(path, submount)];
    return folders
      .map((each) => statSync(each, { bigint: true }))
      .map(({ dev, ino }) => [dev, ino])
      .join();
  } catch {
    return '';
  }
}

const isWayOut = ({ layer, writable, isProject }: GraftOptions): boolean => layer === 'real' && writable && !isProject;

interface Graft {
  folder: Folder;
  options: GraftOptions;
  lasting: boolean;
  madeAt: number;
  /** Of a granted folder that is grafted for good. */
  identity: string | null;
  /** The last command for it. True if it is mounted afterwards. */
  mounted: Promise<boolean>;
  isMaking: boolean;
  isLeaving?: boolean;
}

export class Grafts {
  readonly policy: GraftPolicy;
  readonly #helper: Helper;
  readonly #notice: (text: string) => void;
  readonly #grafts = new Map<string, Graft>();
  readonly #revoking = new Set<Promise<boolean>>();
  readonly #buriedRoots: string[] = [];
  #leftWritable: string | null = null;
  #timer: NodeJS.Timeout | undefined;

  constructor(helper: Helper, policy: GraftPolicy, notice: (text: string) => void) {
    this.#helper = helper;
    this.policy = policy;
    this.#notice = notice;
  }

  /** Resolves to whether `folder` is now grafted. */
  async add(folder: Folder): Promise<boolean> {
    const { path } = folder;
    const earlier = this.#grafts.get(path);
    if (earlier) {
      // The box reached the gate here all the same. If the host removed the folder, the mount went with it.
      const isOld = !earlier.isMaking && performance.now() - earlier.madeAt > LEASE_MS;
      if (await (isOld ? this.#remove(earlier, false) : earlier.mounted)) return true;
      return this.#grafts.get(path)?.mounted ?? this.add(folder);
    }
    const options = this.policy.at(folder);
    if (!options || this.#grafts.size >= MOST_GRAFTS) return false;
    const lasting = options.lasting && options.area === path;
    const identity = lasting && options.layer === 'real' && !options.isProject ? identityOf(path, options) : null;
    const mounted = this.#helper
      .command('graft', [path, Number(options.writable), LAYERS.indexOf(options.layer), options.submount ?? ''])
      .then(({ error }) => {
        graft.isMaking = false;
        if (error) this.#grafts.delete(path);
        else if (this.policy.boxCopiesMounts && isWayOut(options)) this.#leftWritable = path;
        return error === null;
      });
    const graft: Graft = { folder, options, lasting, identity, madeAt: performance.now(), mounted, isMaking: true };
    this.#grafts.set(path, graft);
    if (!lasting || identity !== null) this.#timer ??= setInterval(() => this.#expire(), LEASE_MS).unref();
    return mounted;
  }

  #remove(graft: Graft, force: boolean): Promise<boolean> {
    graft.mounted = graft.mounted.then(async (mounted) => {
      if (!mounted) return false;
      graft.isLeaving = true;
      if (!(await this.#tryUngraft(graft))) {
        graft.isLeaving = force;
        if (!force) return true;
        await this.#force(graft);
      }
      this.#grafts.delete(graft.folder.path);
      return false;
    });
    return graft.mounted;
  }

  async #ungraft({ folder }: Graft, force: boolean): Promise<string | null> {
    return (await this.#helper.command('ungraft', [folder.path, Number(force)])).error;
  }

  /** False if it is in use. */
  async #tryUngraft(graft: Graft): Promise<boolean> {
    const error = await this.#ungraft(graft, false);
    if (error === KEPT) this.#noteRemains(graft, true);
    return error === null || error === KEPT;
  }

  async #force(graft: Graft): Promise<void> {
    if (graft.options.submount === undefined) {
      await delay(PASSING_MS);
      if (await this.#tryUngraft(graft)) return;
    }
    const error = await this.#ungraft(graft, true);
    // A grant that cannot be taken back ends the box.
    if (error !== null && error !== KEPT) return this.#helper.close();
    this.#noteRemains(graft, error === KEPT || this.#buriedRoots.some((root) => isWithin(graft.folder.path, root)));
  }

  #noteRemains({ folder, options }: Graft, isKept: boolean): void {
    if (options.layer === 'private' || options.isProject) return;
    if (isKept && isWayOut(options)) this.#leftWritable = folder.path;
    const now = this.policy.at(folder);
    if (isKept && !now?.writable) {
      this.#notice(
        `A program in this box still has ${folder.path} open, and can use it until it lets go. Stop the box to end that now.`,
      );
    } else if (options.submount !== undefined && !isKept) {
      this.#notice(
        `Any program in this box that is already in ${folder.path} can still read there, but must enter it again to write.`,
      );
    }
  }

  /** A wider root now covers these. Their copies of a graft can still be in use, and cannot be reached to be sealed. */
  noteBuried(roots: string[]): void {
    this.#buriedRoots.push(...roots);
  }

  #expire(): void {
    const watched = [...this.#grafts.values()].filter(({ lasting, identity }) => !lasting || identity !== null);
    for (const graft of watched) {
      if (graft.isMaking || performance.now() - graft.madeAt < LEASE_MS / 2) continue;
      if (!graft.lasting) void this.#remove(graft, false);
      else if (identityOf(graft.folder.path, graft.options) !== graft.identity) this.#revoke(graft);
    }
    if (watched.length === 0) this.close();
  }

  /** Takes off every graft that the rules no longer bear out. */
  review(): void {
    for (const graft of this.#grafts.values()) {
      const { layer, writable, submount } = graft.options;
      if (graft.options.isProject) {
        // A program that kept a graft which was taken off by force would be out of reach of the covers.
        if (!this.policy.at(graft.folder)) this.#track(this.#remove(graft, false));
        continue;
      }
      // Sealing it under a wider grant would shut out the programs that are working there.
      if (submount !== undefined && this.policy.isWritableAroundGit(graft.folder.path)) continue;
      const now = this.policy.at(graft.folder);
      if (now?.layer !== layer || now.writable !== writable || now.submount !== submount) this.#revoke(graft);
    }
  }

  #revoke(graft: Graft): void {
    this.#track(this.#remove(graft, true));
  }

  #track(revoking: Promise<boolean>): void {
    this.#revoking.add(revoking);
    void revoking.then(() => this.#revoking.delete(revoking));
  }

  /**
   * Waits until what the rules took away is unmounted. Gives a folder that a program had open at the time, and so may
   * still write to: nothing can close another process's descriptors.
   */
  async stillWritable(): Promise<string | null> {
    while (this.#revoking.size > 0) await Promise.all(this.#revoking);
    return this.#leftWritable;
  }

  /** Frees `folder` to be moved: a graft would move with it, to a path that was never judged. False if one is in use. */
  async release(folder: string): Promise<boolean> {
    const beneath = [...this.#grafts.values()].filter((graft) => isWithin(graft.folder.path, folder));
    if (beneath.some(({ isMaking }) => isMaking)) return false;
    return !(await Promise.all(beneath.map((graft) => this.#remove(graft, false)))).includes(true);
  }

  /** The helper looks a folder up to mount or unmount it, so a lookup must never wait for a graft that is `changing`. */
  stateOf(folder: string): 'none' | 'changing' | 'mounted' {
    const graft = this.#grafts.get(folder);
    return !graft ? 'none' : graft.isMaking || graft.isLeaving ? 'changing' : 'mounted';
  }

  /** Takes off the graft of a folder that the host has replaced. */
  async drop(folder: string): Promise<void> {
    const graft = this.#grafts.get(folder);
    if (graft) await this.#remove(graft, true);
  }

  /** Resolves once the grafts that are now being made or taken off are. */
  async settled(): Promise<void> {
    await Promise.all([...this.#grafts.values()].map(({ mounted }) => mounted));
  }

  close(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
