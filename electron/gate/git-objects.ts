// Keeps the objects of a live project's repository: commits, files, and large-file storage. Git never changes an object,
// and removes one only to tidy up, so the rule is short. A box cannot write, move or remove one. That goes for its
// own too, since the person's git keeps no second copy of what it finds there.
import { constants, lstatSync } from 'node:fs';
import { join, relative } from 'node:path/posix';
import { isWithin } from '../system/paths.ts';
import type { Consent } from './consent.ts';
import type { Call } from './helper.ts';
import { CHANGES_MODE, CHANGES_SIZE, targetOf, typeOf, type Answer, type Place } from './protocol.ts';

/** The start of a path inside the repository itself, or inside one of its submodules. */
const REPOSITORY = String.raw`^((worktrees/[^/]+/)?modules/.+?/)?`;
const OBJECT = new RegExp(
  REPOSITORY +
    String.raw`(objects/([0-9a-f]{2}/[0-9a-f]{38,}|pack/[^/]+\.(pack|idx|rev|mtimes|promisor)|info/alternates)|lfs/objects/.+)$`,
  's',
);
/** `git repack` writes a pack under such a name, and then takes the prefix off. Other gits read it meanwhile. */
const PASSING_PREFIX = /(?<=\/objects\/pack\/)\.tmp-\d+-(?=pack-[^/]+$)/;
/** Git asks only whether this exists, and a fetch into a partial clone writes it twice. */
const PROMISOR = /\/pack\/[^/]+\.promisor$/;
/** Whoever made one of these folders, the person's git stores its objects there. */
const STORE = new RegExp(String.raw`${REPOSITORY}(objects(/[0-9a-f]{2}|/pack)?|lfs(/objects(/.+)?)?|modules)$`, 's');
/** Git can make these again, so they may be replaced or removed, but it fails on one that is cut short. */
const CACHE = new RegExp(String.raw`${REPOSITORY}objects/(pack/[^/]+|info/commit-graph.*)$`, 's');
/** Folders that hold objects, or lie on the way to them. */
const OBJECT_FOLDER = /^(objects|lfs|modules|worktrees)(\/|$)/;
/** Past this, what the box makes is kept like the rest. */
const MOST_MADE = 200_000;
const NOTICEABLE_BYTES = 16 << 20;

const REFUSED: Answer = { error: 'EPERM' };
const REASON = "It holds part of the repository's history, which no box may change or remove";
const NOT_FREED =
  'Git in this box tidied the repository, but the old copies of its objects are kept. Run `git gc` outside the box to free their space.';

const isLastStepOfRepack = ({ operation, place, destination }: Call): boolean =>
  operation === 'rename' &&
  place.real === 'f' &&
  PASSING_PREFIX.test(place.path) &&
  destination?.path === place.path.replace(PASSING_PREFIX, '');

export class GitObjects {
  readonly #folder: string;
  readonly #consent: Consent;
  readonly #notice: (text: string) => void;
  readonly #made = new Set<string>();
  #unfreedBytes = 0;

  constructor(commonDir: string, consent: Consent, notice: (text: string) => void) {
    this.#folder = commonDir;
    this.#consent = consent;
    this.#notice = notice;
  }

  /** In lower case, since the disk may ignore case. Empty outside the repository. */
  #inner(path: string): string {
    return isWithin(path, this.#folder) ? relative(this.#folder, path).normalize('NFKC').toLowerCase() : '';
  }

  /** Whether it is an object or a store of them, other than in a submodule that the box has cloned itself. */
  #isShared(path: string): boolean {
    const inner = this.#inner(path);
    const [found, submodule] = OBJECT.exec(inner) ?? STORE.exec(inner) ?? [];
    if (found === undefined || submodule === undefined) return found !== undefined;
    const names = relative(this.#folder, path).split('/');
    return !this.#made.has(join(this.#folder, ...names.slice(0, submodule.split('/').length - 1)));
  }

  #isKept({ path, real }: Place, kind: RegExp): boolean {
    return typeOf(real) !== null && kind.test(this.#inner(path)) && (!this.#made.has(path) || this.#isShared(path));
  }

  /** The place that the call would harm, if any. */
  #harmed(call: Call): Place | null {
    const { operation, flags, content, place, destination } = call;
    // With objects lent by a folder of the box's, the person's own `git gc` would drop the repository's copies.
    const named = destination ?? place;
    if (typeOf(named.real) === null && this.#inner(named.path) === 'objects/info/alternates') return named;
    if (isLastStepOfRepack(call) && typeOf(named.real) === null && this.#made.has(place.path)) return null;
    if (place.real === 'f' && PROMISOR.test(place.path) && ['open', 'create', 'setattr'].includes(operation))
      return null;
    const isFolder = place.real === 'd';
    const isGuarded = isFolder
      ? this.#isKept(place, OBJECT_FOLDER)
      : this.#isKept(place, OBJECT) || (operation !== 'unlink' && this.#isKept(place, CACHE));
    // Only an empty folder can be removed, and making a name that exists fails by itself.
    if (isGuarded && ['open', 'create', 'unlink', 'rename', 'link'].includes(operation)) return place;
    if (isGuarded && operation === 'setattr') {
      const needed = constants.S_IRUSR | (isFolder ? constants.S_IXUSR : 0);
      const shuts = flags & CHANGES_MODE && (Number(content[0]) & needed) !== needed;
      return shuts || flags & CHANGES_SIZE ? place : null;
    }
    if (operation !== 'rename' || !destination) return null;
    // Objects that came a folder at a time would miss the check that each gets when the box ends.
    return (isFolder ? this.#isShared(destination.path) : this.#isKept(destination, OBJECT)) ? destination : null;
  }

  /** The answer to a call that would harm an object, or null for any other call. */
  defend(call: Call): Promise<Answer> | null {
    const harmed = this.#harmed(call);
    return harmed && this.#answer(call, harmed);
  }

  async #answer(call: Call, harmed: Place): Promise<Answer> {
    const { operation, place } = call;
    const { name } = await this.#consent.programOf(call);
    // `git gc` must go on working. It is told that it succeeded, and the repository has the object twice.
    const isThereAlready = isLastStepOfRepack(call) && call.destination?.real === 'f';
    if (name === 'git' && (operation === 'unlink' || isThereAlready)) {
      this.#noteUnfreed(place.path);
      return { layer: 'none', destinationLayer: 'none' };
    }
    // An object is named after its content, so an honest program is bringing what is there already.
    if (/^git(-lfs)?$/.test(name) && harmed !== place && place.real === 'f' && this.#made.has(place.path)) {
      const grant = this.#consent.unlogged({ kind: 'write', target: targetOf(place.path) });
      if (grant) return { layer: 'real', destinationLayer: 'none', grants: [grant] };
    }
    this.#consent.refuse({ kind: 'write', target: targetOf(harmed.path), ...(name && { via: name }) }, REASON);
    return REFUSED;
  }

  #noteUnfreed(path: string): void {
    if (this.#unfreedBytes > NOTICEABLE_BYTES) return;
    this.#unfreedBytes += lstatSync(path, { throwIfNoEntry: false })?.size ?? 0;
    if (this.#unfreedBytes > NOTICEABLE_BYTES) this.#notice(NOT_FREED);
  }

  /** The call is about to be carried out. */
  noteAllowed({ operation, place, destination }: Call): void {
    if (operation === 'unlink' || operation === 'rmdir') this.#made.delete(place.path);
    const { path, real } = destination ?? place;
    const makes = destination !== null || operation === 'create' || operation === 'mkdir';
    if (makes && typeOf(real) === null && this.#made.size < MOST_MADE && OBJECT_FOLDER.test(this.#inner(path)))
      this.#made.add(path);
  }
}
