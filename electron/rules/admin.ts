import { dirname } from 'node:path';
import { isRemoteKind, type AnyBackendName } from '../contract/backends.ts';
import { messageOf, VitrineError } from '../contract/errors.ts';
import type { AdminPolicy } from '../contract/rules.ts';
import { ceilingLine, isWeaker, type Ceiling } from '../policy/ceiling.ts';
import { ClauseIndex } from '../policy/clauses.ts';
import type { Platform } from '../policy/path-key.ts';
import { isForEveryProject } from '../policy/path-pattern.ts';
import { parsePolicyFile } from '../policy/policy-file.ts';
import { MOST_POLICY_BYTES, PLATFORM, readSettings, signatureOf } from './files.ts';
import { entryClauses } from './launch-clauses.ts';
import { assertOwned, managedPolicy, type ManagedPolicy } from './managed-policy.ts';
import { assertAdministrators } from './windows-owner.ts';
import { existsFrom } from './written-path.ts';

/** Fixed, so that no variable can point Vitrine away from it. */
export const ADMIN_FILES: Record<Platform, string> = {
  linux: '/etc/vitrine/policy.json',
  darwin: '/Library/Application Support/Vitrine/policy.json',
  win32: 'C:\\ProgramData\\Vitrine\\policy.json',
};

/** A policy that could not be read is tried again, since the program that checks it may only have been slow. */
const RETRY_MS = 60_000;

export interface AdminLocation {
  file: string;
  /** The user id that must own it. */
  owner: number;
  /** What device management has set. It takes the place of the file. */
  managed?: ManagedPolicy | null;
}

/** The administrator's policy, read again whenever it changes. */
export class Administrator {
  readonly file: string;
  /** A file that goes bad leaves the last good one in force for running boxes. */
  ceiling: Ceiling | null = null;
  readonly #owner: number;
  readonly #home: string;
  readonly #managed: ManagedPolicy | null;
  /** Where the policy was found, for messages. */
  #name: string;
  #signature = '';
  #text: string | null = null;
  #problem: string | null = null;

  constructor(
    home: string,
    { file, owner, managed = managedPolicy() }: AdminLocation = { file: ADMIN_FILES[PLATFORM], owner: 0 },
  ) {
    this.file = this.#name = file;
    this.#managed = managed;
    this.#owner = owner;
    this.#home = home;
    this.changed();
  }

  /** Until this settles, a policy that takes time to ask for counts as unreadable, and no box starts. */
  async ready(): Promise<void> {
    await this.#managed?.ready;
    this.changed();
  }

  changed(): boolean {
    const file = signatureOf(this.file, true);
    const signature = [
      file,
      file !== 'absent' && signatureOf(dirname(this.file), true),
      this.#managed?.signature(),
      this.#problem !== null && Math.floor(performance.now() / RETRY_MS),
    ].join();
    if (signature === this.#signature) return false;
    this.#signature = signature;
    const before = JSON.stringify(this.describe());
    this.#text = this.#problem = null;
    try {
      this.ceiling = this.#read();
    } catch (error) {
      this.#problem = messageOf(error);
    }
    return JSON.stringify(this.describe()) !== before;
  }

  #readText(): string | null {
    const managed = this.#managed?.read();
    this.#name = managed?.name ?? this.file;
    if (managed) return (this.#text = managed.text);
    this.#text = readSettings(this.file, { most: MOST_POLICY_BYTES, follow: true })?.text ?? null;
    if (this.#text === null) return null;
    if (PLATFORM === 'win32') assertAdministrators(this.file);
    else assertOwned(this.file, this.#owner);
    return this.#text;
  }

  #read(): Ceiling | null {
    const text = this.#readText();
    if (text === null) return null;
    const [file, folder] = [this.#name, dirname(this.file)];
    const { entries, limited, weakestBackend, noRemotes } = parsePolicyFile(
      text,
      file,
      'administrator',
      existsFrom(folder, this.#home),
    );
    const clauses = entries.flatMap(({ line, ...entry }) => {
      const source = { rule: 'administrator', why: ceilingLine(file, line) };
      if (isForEveryProject(entry.target)) return [{ ...entry, ...source }];
      return entryClauses(entry, folder, this.#home, source);
    });
    return { file, index: new ClauseIndex(clauses, PLATFORM), limited, weakestBackend, noRemotes };
  }

  assertLaunchable(backend: AnyBackendName, openNetwork: boolean): void {
    if (this.#problem !== null) {
      const cause = `The administrator's policy cannot be used, so no box can start until it is mended`;
      throw new VitrineError('refused', `${cause}. ${this.#problem}`);
    }
    const { weakestBackend: weakest, limited, index, noRemotes } = this.ceiling ?? {};
    if (noRemotes !== undefined && isRemoteKind(backend))
      throw new VitrineError('refused', `Remotes are forbidden by ${ceilingLine(this.#name, noRemotes)}.`);
    if (weakest && isWeaker(backend, weakest.name)) {
      const line = ceilingLine(this.#name, weakest.line);
      throw new VitrineError('refused', `${backend} is weaker than ${line} allows. Use --backend ${weakest.name}.`);
    }
    const limitsHosts =
      limited?.connect !== undefined || index?.clauses.some(({ kind }) => kind === 'connect' || kind === 'send');
    if (openNetwork && limitsHosts) {
      throw new VitrineError(
        'refused',
        `The administrator's policy (${this.#name}) limits hosts, so the network cannot be open.`,
      );
    }
  }

  describe(): AdminPolicy {
    const state = this.#problem !== null ? 'refused' : this.ceiling ? 'in-force' : 'absent';
    const weakestBackend = this.ceiling?.weakestBackend?.name ?? null;
    return { file: this.#name, state, problem: this.#problem, text: this.#text, weakestBackend };
  }
}
