// On every back end, a box is given the system's folders and the person's tools when it starts, less what is denied in
// them then. Stopping it for a later denial would cost more than it saves, so the person is told instead.
import { reveal } from '../../contract/text.ts';
import type { Authority } from '../../policy/decision.ts';
import type { PathPattern } from '../../policy/path-pattern.ts';
import { systemFolders } from '../../policy/system-folders.ts';
import { isWithin } from '../../system/paths.ts';

type Rules = Pick<Authority, 'peek' | 'exceptionsBeneath' | 'patternsBeneath'>;

interface Unheeded {
  /** A sentence for the person. */
  text: string;
  covers(path: string): boolean;
}

const SYSTEM = ['/opt', '/nix', ...systemFolders('supplied')];
const MOST_TOLD = 5;

const nameOf = ({ root, names }: PathPattern): string => [root, ...names].join('/');
const isInAny = (path: string, folders: string[]): boolean => folders.some((folder) => isWithin(path, folder));

const untilRestart = (name: string, where: string): string =>
  `The box can read ${reveal(name)} until it starts again, because that is in ${where}.`;

export class UnheededDenials {
  readonly #rules: Rules;
  readonly #project: string;
  readonly #tools: string[];
  /** The paths and patterns that were denied at the start. */
  readonly #hidden: string[];
  readonly #hiddenPatterns: PathPattern[];

  /** `tools` are the person's toolchains and settings that the box has. */
  constructor(rules: Rules, project: string, tools: string[]) {
    this.#rules = rules;
    this.#project = project;
    this.#tools = tools.filter((path) => !isWithin(path, project) && !this.#isDenied(path));
    this.#hidden = [...SYSTEM, ...this.#tools].flatMap((folder) => rules.exceptionsBeneath('read', folder));
    this.#hiddenPatterns = this.#tools.flatMap((folder) => rules.patternsBeneath('read', folder));
  }

  #isDenied(target: string): boolean {
    return this.#rules.peek({ kind: 'read', target }).effect === 'deny';
  }

  #deniedIn(folder: string): string[] {
    return this.#isDenied(folder) ? [folder] : this.#rules.exceptionsBeneath('read', folder);
  }

  #isOpen(path: string): boolean {
    return !isInAny(path, [this.#project, ...this.#hidden]);
  }

  #inSystem(): Unheeded[] {
    const isOpen = (path: string): boolean => isInAny(path, SYSTEM) && this.#isOpen(path);
    const named = SYSTEM.flatMap((folder) => this.#deniedIn(folder)).filter(isOpen);
    const patterns = SYSTEM.flatMap((folder) => this.#rules.patternsBeneath('read', folder));
    return [
      ...named.map((path) => ({
        text: SYSTEM.includes(path)
          ? `The box can read the programs and settings in ${path}, which cannot be denied whole. Deny paths in it by name.`
          : untilRestart(path, "one of the system's folders"),
        covers: (other: string) => isWithin(other, path),
      })),
      ...patterns
        .filter(({ root }) => isOpen(root) && !isWithin(this.#project, root))
        .map((pattern) => ({
          text: `The pattern ${reveal(nameOf(pattern))} hides nothing in the system's folders. Deny each path by name.`,
          covers: (other: string) => pattern.covers(other),
        })),
    ];
  }

  #inTool(folder: string): Unheeded[] {
    const where = 'the tools and settings that it started with';
    const known = new Set(this.#hiddenPatterns.map(nameOf));
    return [
      ...this.#deniedIn(folder)
        .filter((path) => this.#isOpen(path))
        .map((path) => ({ text: untilRestart(path, where), covers: (other: string) => isWithin(other, path) })),
      ...this.#rules
        .patternsBeneath('read', folder)
        .filter((pattern) => !known.has(nameOf(pattern)))
        .map((pattern) => ({
          text: `Until the box starts again, the pattern ${reveal(nameOf(pattern))} hides nothing in ${where}.`,
          covers: (other: string) => isWithin(other, folder) && pattern.covers(other),
        })),
    ];
  }

  #all(): Unheeded[] {
    return [...this.#inSystem(), ...this.#tools.flatMap((folder) => this.#inTool(folder))];
  }

  /** The denials that the box does not obey, each as a sentence. */
  sentences(): string[] {
    return [...new Set(this.#all().map(({ text }) => text))].slice(0, MOST_TOLD);
  }

  /** Why the box can read this path although it is denied. Null where it cannot. */
  caveat(path: string): string | null {
    return (this.#isOpen(path) ? this.#all().find((denial) => denial.covers(path))?.text : null) ?? null;
  }
}
