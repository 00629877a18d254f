import { join, relative, resolve } from 'node:path';
import { VitrineError } from '../contract/errors.ts';
import type { ProjectPolicy } from '../contract/rules.ts';
import { ClauseIndex, type Clause } from '../policy/clauses.ts';
import { MOST_PATTERNS, parsePolicyFile, patternCount, type Entry } from '../policy/policy-file.ts';
import { canonicalText, loosenings, tightened } from '../policy/project-policy.ts';
import { isFileKind } from '../policy/targets.ts';
import type { StoredProjectPolicy } from '../store/answers.ts';
import { isWithin, realPathSoFar } from '../system/paths.ts';
import { shareBehind } from '../system/shares.ts';
import { digestOf } from '../system/short-names.ts';
import { PLATFORM, readSettings, signatureOf } from './files.ts';
import { entryTargets } from './launch-clauses.ts';
import type { Records } from './records.ts';
import { existsFrom } from './written-path.ts';

export const PROJECT_FILE = '.vitrine.json';
const MOST_BYTES = 256_000;
/** Denials pile up until an approval drops them, and a box can write new ones for ever. */
const MOST_ENTRIES = 5000;

/** One worktree's `.vitrine.json`, and the stored copy that is obeyed in its place. */
export class ProjectFile {
  readonly file: string;
  index: ClauseIndex = new ClauseIndex([], PLATFORM);
  readonly #records: Records;
  readonly #home: string;
  readonly #folder: string;
  readonly #repository: string;
  #signature = '';
  /** The file as last read, with its links resolved then: a later link cannot widen what was approved. */
  #entries: Entry[] = [];

  constructor(records: Records, home: string, folder: string, repository: string) {
    this.file = join(folder, PROJECT_FILE);
    this.#records = records;
    this.#home = home;
    this.#folder = folder;
    this.#repository = repository;
  }

  #stored(): StoredProjectPolicy {
    return (
      this.#records.answers.projectPolicy(this.#repository) ?? { folder: this.#folder, entries: [], declined: null }
    );
  }

  #save(change: (stored: StoredProjectPolicy) => Partial<StoredProjectPolicy>): void {
    const { store, answers, rules } = this.#records;
    store.durably(() => {
      const stored = this.#stored();
      answers.setProjectPolicy(this.#repository, { ...stored, ...change(stored) });
      rules.revise();
    });
    this.follow();
  }

  #parse(): Entry[] {
    const text = readSettings(this.file, { most: MOST_BYTES, follow: false })?.text ?? '{}';
    const { entries } = parsePolicyFile(text, this.file, 'person', existsFrom(this.#folder, this.#home));
    if (entries.length > MOST_ENTRIES) throw this.#tooMany();
    // Paths inside the project are kept relative, so that they hold in each of its worktrees.
    const kept = (path: string): string => (isWithin(path, this.#folder) ? `./${relative(this.#folder, path)}` : path);
    const realOf = (path: string): string => shareBehind(path, [this.#folder, this.#home]) ?? realPathSoFar(path);
    return entries.flatMap(({ effect, kind, target }) =>
      entryTargets({ effect, kind, target }, this.#folder, this.#home, realOf).map((each) => ({
        effect,
        kind,
        target: isFileKind(kind) ? kept(each) : each,
      })),
    );
  }

  #tooMany(): VitrineError {
    const most = MOST_ENTRIES.toLocaleString('en');
    return new VitrineError(
      'limit',
      `${this.file} and its stored copy come to more than ${most} entries or ${String(MOST_PATTERNS)} patterns. Shorten it.`,
    );
  }

  hasChanged(): boolean {
    return signatureOf(this.file, false) !== this.#signature;
  }

  /** Reads the file and stores whatever it tightens. Throws where it is broken, leaving the stored copy in force. */
  read(): void {
    this.#signature = signatureOf(this.file, false);
    const entries = this.#parse();
    // Another worktree may be on a branch without the file. That must not undo an approval made in this one.
    const next = (stored: StoredProjectPolicy): Entry[] =>
      tightened(stored.entries, stored.folder === this.#folder ? entries : [...entries, ...stored.entries]);
    const stored = this.#stored();
    if (next(stored).length > 2 * MOST_ENTRIES || patternCount(next(stored)) > 2 * MOST_PATTERNS) throw this.#tooMany();
    this.#entries = entries;
    if (canonicalText(next(stored)) === canonicalText(stored.entries)) this.follow();
    else this.#save((latest) => ({ entries: next(latest) }));
  }

  /** Takes up the stored copy, which another worktree of the project may have changed. */
  follow(): void {
    const clauses = tightened(this.#stored().entries, this.#entries).map(({ effect, kind, target }): Clause => ({
      effect,
      kind,
      target: isFileKind(kind) ? resolve(this.#folder, target) : target,
      rule: 'project-policy',
      why: `the project's ${PROJECT_FILE}`,
      remedy: `Remove it from ${PROJECT_FILE}, then run: vitrine rules approve`,
    }));
    this.index = new ClauseIndex(clauses, PLATFORM);
  }

  describe(): ProjectPolicy & { declined: boolean } {
    const stored = this.#stored();
    const pending = loosenings(stored.entries, this.#entries);
    const content = JSON.stringify([canonicalText(this.#entries), pending]);
    const digest = digestOf(content, 32);
    const inForce = this.index.clauses.map(({ effect, kind, target }) => ({ effect, kind, target }));
    return { file: this.file, inForce, pending, digest, declined: stored.declined === digest };
  }

  /** Approves only what the person was shown, whatever a box has written since. */
  approve(digest: string): void {
    this.read();
    if (this.describe().digest !== digest) {
      throw new VitrineError(
        'conflict',
        `${this.file} is not the version that you were shown. See it with: vitrine rules approve`,
      );
    }
    this.#save(() => ({ folder: this.#folder, entries: this.#entries, declined: null }));
  }

  decline(digest: string): void {
    this.#save(() => ({ declined: digest }));
  }
}
