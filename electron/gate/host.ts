// What the gate may ask of the broker for one box.
import type { Authority } from '../policy/decision.ts';

export interface StagedEntry {
  id: string;
  mode: number;
}

/** The project's repository, as the box has it. */
export interface StagedFiles {
  /** Where the box has the repository's own list of ignored files, and what is in it. */
  excludeFile: string;
  excludes(): string;
  /** The index's files at or beneath `paths`, which are relative to the project. */
  entries(paths: string[]): Promise<Map<string, StagedEntry>>;
  /** Null where it is missing, or larger than 1 MiB. */
  content(id: string): Promise<Buffer | null>;
}

export interface RepositoryHost {
  /** For showing git something in place of a hidden file. */
  staged?: StagedFiles;
  /** The box is about to change this path in a live project's repository. `text` is given for `HEAD` and settings. */
  writesRepository?: (path: string, text?: string) => void;
}

export interface GateHost extends RepositoryHost {
  authority: Authority;
  notice(text: string): void;
}
