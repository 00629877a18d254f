import { statSync, type Stats } from 'node:fs';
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
import { assertAdministrators } from './windows-owner.ts';
import { existsFrom } from './written-path.ts';

/** Fixed, so that no variable can point Vitrine away from it. */
export const ADMIN_FILES: Record<Platform, string> = {
  linux: '/etc/vitrine/policy.json',
  darwin: '/Library/Application Support/Vitrine/policy.json',
  win32: 'C:\\ProgramData\\Vitrine\\policy.json',
};

export interface AdminLocation {
  file: string;
  /** The user id that must own it. */
  owner: number;
}

/** The administrator's policy, read again whenever its file changes. */
export class Administrator {
  readonly file: string;
  /** A file that goes bad leaves the last good one in force for running boxes. */
  ceiling: Ceiling | null = null;
  readonly #owner: number;
  readonly #home: string;
  #signature = 'absent';
  #text: string | null = null;
  #problem: string | null = null;

  constructor(home: string, { file, owner }: AdminLocation = { file: ADMIN_FILES[PLATFORM], owner: 0 }) {
    this.file = file;
    this.#owner = owner;
    this.#home = home;
    this.changed();
  }

  changed(): boolean {
    const file = signatureOf(this.file, true);
    const signature = file === 'absent' ? file : `${file} ${signatureOf(dirname(this.file), true)}`;
    if (signature === this.#signature) return false;
    this.#signature = signature;
    this.#text = this.#problem = null;
    try {
      this.ceiling = this.#read();
    } catch (error) {
      this.#problem = messageOf(error);
    }
    return true;
  }

  #read(): Ceiling | null {
    const { file } = this;
    const read = readSettings(file, { most: MOST_POLICY_BYTES, follow: true });
    if (read === null) return null;
    this.#text = read.text;
    this.#assertTrusted(read.stats);
    const { entries, limited, weakestBackend, noRemotes } = parsePolicyFile(
      read.text,
      file,
      'administrator',
      existsFrom(dirname(file), this.#home),
    );
    const clauses = entries.flatMap(({ line, ...entry }) => {
      const source = { rule: 'administrator', why: ceilingLine(file, line) };
      if (isForEveryProject(entry.target)) return [{ ...entry, ...source }];
      return entryClauses(entry, dirname(file), this.#home, source);
    });
    return { file, index: new ClauseIndex(clauses, PLATFORM), limited, weakestBackend, noRemotes };
  }

  #assertTrusted(stats: Stats): void {
    if (PLATFORM === 'win32') return assertAdministrators(this.file);
    const folder = dirname(this.file);
    for (const [path, { uid, mode }] of [[this.file, stats] as const, [folder, statSync(folder)] as const]) {
      if (uid === this.#owner && (mode & 0o022) === 0) continue;
      throw new Error(`${path} must be owned by root and writable by nobody else.`);
    }
  }

  assertLaunchable(backend: AnyBackendName, openNetwork: boolean): void {
    if (this.#problem !== null) {
      const cause = `The administrator's policy cannot be used, so no box can start until it is mended`;
      throw new VitrineError('refused', `${cause}. ${this.#problem}`);
    }
    const { weakestBackend: weakest, limited, index, noRemotes } = this.ceiling ?? {};
    if (noRemotes !== undefined && isRemoteKind(backend))
      throw new VitrineError('refused', `Remotes are forbidden by ${ceilingLine(this.file, noRemotes)}.`);
    if (weakest && isWeaker(backend, weakest.name)) {
      const line = ceilingLine(this.file, weakest.line);
      throw new VitrineError('refused', `${backend} is weaker than ${line} allows. Use --backend ${weakest.name}.`);
    }
    const limitsHosts =
      limited?.connect !== undefined || index?.clauses.some(({ kind }) => kind === 'connect' || kind === 'send');
    if (openNetwork && limitsHosts) {
      throw new VitrineError(
        'refused',
        `The administrator's policy (${this.file}) limits hosts, so the network cannot be open.`,
      );
    }
  }

  describe(): AdminPolicy {
    const state = this.#problem !== null ? 'refused' : this.ceiling ? 'in-force' : 'absent';
    const weakestBackend = this.ceiling?.weakestBackend?.name ?? null;
    return { file: this.file, state, problem: this.#problem, text: this.#text, weakestBackend };
  }
}
