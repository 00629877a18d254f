import { reveal } from '../../contract/text.ts';
import type { Authority } from '../../policy/decision.ts';
import { systemFolders } from '../../policy/system-folders.ts';
import { isWithin } from '../../system/paths.ts';

type Rules = Pick<Authority, 'exceptionsBeneath' | 'patternsBeneath'>;

const FOLDERS = ['/opt', '/nix', ...systemFolders('supplied')];

/** The system's own folders are given to a box whole at its start, less the paths that are denied by name at that time. */
export class SystemDenials {
  readonly #rules: Rules;
  readonly #project: string;
  readonly #atStart: Set<string>;

  constructor(rules: Rules, project: string) {
    this.#rules = rules;
    this.#project = project;
    this.#atStart = new Set(this.#named());
  }

  #named(): string[] {
    return FOLDERS.flatMap((folder) => this.#rules.exceptionsBeneath('read', folder));
  }

  /** The denials that the box does not obey, each as a sentence for the person. */
  unheeded(): string[] {
    const isOutside = (path: string): boolean => !isWithin(path, this.#project);
    const late = this.#named().filter((path) => !this.#atStart.has(path) && isOutside(path));
    const patterns = FOLDERS.flatMap((folder) => this.#rules.patternsBeneath('read', folder)).filter(
      ({ root }) => isOutside(root) && !isWithin(this.#project, root),
    );
    return [
      ...late.map(
        (path) =>
          `The box can read ${reveal(path)} until it starts again, because that is in one of the system's folders.`,
      ),
      ...patterns.map(
        ({ root, names }) =>
          `The pattern ${reveal([root, ...names].join('/'))} hides nothing in the system's folders. Deny each path by name.`,
      ),
    ].slice(0, 5);
  }
}
