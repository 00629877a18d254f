import type { StateEvent } from '../contract/events.ts';
import { rowId } from '../store/rules.ts';
import type { Store } from '../store/store.ts';
import type { Places } from '../system/places.ts';
import type { BoxRules, PolicySubject } from './box-rules.ts';
import { Administrator, type AdminLocation } from './admin.ts';
import { PolicyForBox, type Shared } from './for-box.ts';
import { KnownPaths } from './known-paths.ts';
import { ProjectFile } from './project-file.ts';
import { Records } from './records.ts';

const SWEEP_MS = 60_000;

export interface PoliciesOptions {
  places: Places;
  store: Store;
  emit: (event: StateEvent) => void;
  /** Default: the platform's file, owned by root. */
  admin?: AdminLocation;
}

/** For upkeep that a full disk or a broken file may stop. What was stored stays in force, and the next round retries. */
function attempt(work: () => void): void {
  try {
    work();
  } catch {
    return;
  }
}

/** Every source of policy for one broker, kept up to date, and the policy of each of its boxes. */
export class Rulebook {
  readonly records: Records;
  readonly administrator: Administrator;
  readonly #options: PoliciesOptions;
  readonly #listeners = new Set<() => void>();
  readonly #boxes = new Map<string, { policy: PolicyForBox; since: number }>();
  readonly #uses = new Map<string, number>();
  #shared: Shared | undefined;
  #swept = 0;

  constructor(options: PoliciesOptions) {
    this.#options = options;
    this.administrator = new Administrator(options.places.home, options.admin);
    this.records = new Records(options.store, () => {
      if (this.records.rules.changed()) this.#announce();
    });
    this.refresh();
  }

  /** Throws where the file is broken. */
  projectFile(folder: string, repository: string): ProjectFile {
    const file = new ProjectFile(this.records, this.#options.places.home, folder, repository);
    file.read();
    return file;
  }

  /** The policy that a box would have, for explaining. It is not checked for launch, and nothing follows its project. */
  hypothetical(subject: PolicySubject): PolicyForBox {
    const { places } = this.#options;
    this.#shared ??= {
      home: places.home,
      records: this.records,
      administrator: this.administrator,
      knownPaths: new KnownPaths(places, this.administrator.file),
      used: (rule) => {
        if (rowId(rule) !== -1) this.#uses.set(rule, Date.now());
      },
      closed: (boxId) => {
        this.#boxes.delete(boxId);
        attempt(() => {
          this.records.rules.removeOfBox(boxId);
          this.records.announce();
        });
      },
    };
    return new PolicyForBox(subject, this.projectFile(subject.project, subject.repository), this.#shared);
  }

  /** Stores nothing but what the project's policy file tightens, which holds from the first time it is seen. */
  forBox(subject: PolicySubject): BoxRules {
    this.administrator.assertLaunchable(subject.backend, subject.options.openNetwork);
    // A run that died with its broker has left its grants behind, and the next run has the same id.
    this.records.rules.removeOfBox(subject.boxId);
    const policy = this.hypothetical(subject);
    policy.assertLaunchable();
    this.#boxes.set(subject.boxId, { policy, since: Date.now() });
    return policy;
  }

  /** Gives a box that is about to start the denials that were written for another. */
  copyDenials(from: string, to: string): void {
    const denials = this.records.rules
      .ofBox(from)
      .filter(({ effect, origin }) => effect === 'deny' && origin !== 'answer');
    if (denials.length > 0) this.records.addAll(denials.map((rule) => ({ ...rule, box: to })));
  }

  /** The policy of a running box. */
  ofRunning(boxId: string): PolicyForBox | undefined {
    return this.#boxes.get(boxId)?.policy;
  }

  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #announce(): void {
    for (const { policy } of this.#boxes.values()) policy.projectFile.follow();
    for (const listener of [...this.#listeners]) listener();
    this.#options.emit({ type: 'changed', topic: 'rules' });
  }

  /** Takes up what the administrator and the projects' policy files have changed. */
  refresh(): void {
    this.saveUses();
    const now = Date.now();
    if (Math.abs(now - this.#swept) > SWEEP_MS) attempt(() => this.#sweep(now));
    const edited = [...this.#boxes.values()]
      .map(({ policy }) => policy.projectFile)
      .filter((file) => file.hasChanged());
    for (const file of edited) attempt(() => file.read());
    const changes = [this.records.rules.changed(), this.administrator.changed(), edited.length > 0];
    if (changes.includes(true)) this.#announce();
  }

  #sweep(now: number): void {
    this.#swept = now;
    this.records.rules.sweep(now);
    // A preview is never closed.
    for (const [boxId, { since }] of this.#boxes) {
      if (now - since > SWEEP_MS && this.#options.store.boxes.find(boxId) === null) this.#boxes.delete(boxId);
    }
  }

  /** Uses are gathered in memory, which keeps the disk out of a decision. */
  saveUses(): void {
    if (this.#uses.size === 0) return;
    attempt(() => {
      this.records.rules.noteUses(this.#uses);
      this.#uses.clear();
    });
  }

  close(): void {
    this.saveUses();
    this.#listeners.clear();
  }
}
