import { statSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { textOf } from '../../contract/decode.ts';
import { errnoOf, messageOf } from '../../contract/errors.ts';
import { isWithin, realPathSoFar } from '../../system/paths.ts';
import { Findings, shortPath } from '../findings.ts';
import type { Contribution, Launch } from '../contribution.ts';
import { reach, readReal } from '../exposure.ts';
import type { HomeFile } from '../home-files.ts';

/** Throws where a byte that is no text would alter a setting. One in a comment alters none. */
function settingsText(bytes: Uint8Array): string {
  const text = textOf(bytes);
  return /^(?![ \t]*[#;]).*\uFFFD/m.test(text) ? textOf(bytes, { fatal: true }) : text;
}

/** Reads one tool's files from the person's machine, and keeps account of what became of each. */
export class ToolFiles {
  readonly findings: Findings;
  readonly #launch: Launch;
  readonly #copies = new Map<string, HomeFile>();

  constructor(launch: Launch, group: string) {
    this.#launch = launch;
    this.findings = new Findings(group, launch.allowed);
  }

  /** A path beneath home as `.ssh/config`, or null for any other. */
  inHome(path: string): string | null {
    return isWithin(path, this.#launch.home) ? relative(this.#launch.home, path).replaceAll(sep, '/') : null;
  }

  /** As the person would write it. */
  spelled(path: string): string {
    return shortPath(path, this.#launch.home);
  }

  /** The real path, unless it is missing or a box could have chosen it. `namedIn` is the file that names it. */
  locate(path: string, namedIn?: string): string | null {
    return reach(path, namedIn && realPathSoFar(namedIn), this.#launch, this.findings);
  }

  read(path: string, namedIn?: string): string | null {
    try {
      const real = statSync(path, { throwIfNoEntry: false })?.isFile() ? this.locate(path, namedIn) : null;
      return real === null ? null : settingsText(readReal(real, 4));
    } catch (error) {
      const isNoText = errnoOf(error) === 'ERR_ENCODING_INVALID_ENCODED_DATA';
      this.unreadable(path, isNoText ? 'it is not UTF-8 or UTF-16; save it as UTF-8' : messageOf(error));
      return null;
    }
  }

  /** The tool will behave differently for want of this file, so that is said as the box starts. */
  unreadable(path: string, why: string): void {
    this.leftOut(this.spelled(path), `It cannot be read: ${why}.`, 'Mend the file, and start a new box.');
    this.say(`${this.spelled(path)} did not come along, because it cannot be read: ${why}.`);
  }

  /** Puts `content` at `path` in the box's home. `from` are the person's files that it was made of. */
  copy(path: string, content: string, ...from: string[]): void {
    this.#copies.set(path, { path, content, from });
  }

  /** Puts a script of Vitrine's own in the box's home, and returns its path there. */
  addProgram(path: string, content: string): string {
    this.#copies.set(path, { path, content, from: [], executable: true });
    return join(this.#launch.home, path);
  }

  brought(name: string, detail: string): void {
    this.findings.list('brought', name, detail);
  }

  leftOut(name: string, detail: string, advice: string): void {
    this.findings.list('left-out', name, detail, { advice });
  }

  secretLeftOut(name: string): void {
    const advice = 'When a server asks for a login that you have saved, a card offers it. Others belong in Secrets.';
    this.leftOut(name, 'It holds a secret, or looks as if it does.', advice);
  }

  say(notice: string): void {
    this.findings.contribution.notices.push(notice);
  }

  get contribution(): Contribution {
    return { ...this.findings.contribution, homeFiles: [...this.#copies.values()] };
  }
}
