import type { RunningBox } from '../../backends/backend.ts';
import type { FixedAccess } from '../../backends/plan.ts';
import type { Request } from '../../contract/requests.ts';
import { reveal } from '../../contract/text.ts';
import type { Authority, FileGrant } from '../../policy/decision.ts';
import { statOrNull } from '../../rules/files.ts';
import { isWithin } from '../../system/paths.ts';

type Rules = Pick<Authority, 'peek' | 'exceptionsBeneath' | 'patternsBeneath'>;

const FIXED_CAVEAT =
  'The box may be able to use it all the same, because its sandbox hides only the files that were there when it started.';

interface Denial extends FileGrant {
  /** False for a path that is not there, so that there is nothing to hide or to lose. True for a pattern. */
  exists: boolean;
  isPattern?: boolean;
  covers(target: string): boolean;
}

/** The folders that a back end gave a box at its start and cannot take back, and how the rules have left them behind. */
export class FixedGrants {
  readonly #rules: Rules;
  readonly #project: string;
  readonly #given: FileGrant[];
  readonly #known: Map<string, Denial>;
  readonly #started = Date.now();

  constructor(rules: Rules, project: string, { mounts }: FixedAccess) {
    this.#rules = rules;
    this.#project = project;
    const folders = [{ access: 'write', target: project } as const, ...mounts];
    this.#given = folders
      .flatMap(({ access, target: path }): FileGrant[] =>
        [...new Set([access, 'read'] as const)].map((kind) => ({ kind, path })),
      )
      .filter((grant) => this.#effect(grant) === 'allow');
    this.#known = this.#denials();
  }

  #effect({ kind, path }: FileGrant): string {
    return this.#rules.peek({ kind, target: path }).effect;
  }

  #denials(): Map<string, Denial> {
    const denials = this.#given.flatMap(({ kind, path: folder }): Denial[] => [
      ...this.#rules
        .exceptionsBeneath(kind, folder)
        .filter((path) => this.#effect({ kind, path }) === 'deny')
        .map((path) => ({
          kind,
          path,
          exists: statOrNull(path) !== null,
          covers: (target: string) => isWithin(target, path),
        })),
      ...this.#rules.patternsBeneath(kind, folder).map((pattern) => ({
        kind,
        path: [pattern.root, ...pattern.names].join('/'),
        exists: true,
        isPattern: true,
        covers: pattern.covers.bind(pattern),
      })),
    ]);
    return new Map(denials.map((denial) => [`${denial.kind} ${denial.path}`, denial]));
  }

  /** `lost`: what the box has and may no longer have, as a sentence. `unguarded`: new denials of paths that are not there. */
  compare(): { lost: string | null; unguarded: string[] } {
    const fresh = [...this.#denials()].filter(([key]) => !this.#known.has(key)).map(([, denial]) => denial);
    const lost = this.#given.find((grant) => this.#effect(grant) !== 'allow') ?? fresh.findLast(({ exists }) => exists);
    return {
      lost: lost ? `The box may no longer ${lost.kind} ${reveal(lost.path)}.` : null,
      unguarded: [...new Set(fresh.filter(({ exists }) => !exists).map(({ path }) => path))],
    };
  }

  /** The sensitive paths among them. */
  sensitive(): Request[] {
    return this.#given
      .filter(({ kind, path }) => kind === 'read' && path !== this.#project)
      .map(({ kind, path }): Request => ({ kind, target: path }))
      .filter((request) => {
        const decision = this.#rules.peek(request);
        return decision.effect === 'allow' && decision.sensitive;
      });
  }

  /** Whether the box really has what the rules allow. A grant or a lifted denial since its start has not reached it. */
  opens({ kind, target }: Request): boolean {
    const isGiven = this.#given.some((grant) => grant.kind === kind && isWithin(target, grant.path));
    return isGiven && !this.#known.values().some((shut) => shut.exists && shut.kind === kind && shut.covers(target));
  }

  /** Why a denial may not hold for this path: only what was there at the start could be hidden. Null where it holds. */
  caveat({ kind, target }: Request): string | null {
    const isGiven = this.#given.some((grant) => grant.kind === kind && isWithin(target, grant.path));
    const shut = [...this.#known.values()].filter((each) => each.exists && each.kind === kind && each.covers(target));
    const wasThere = (statOrNull(target)?.birthtimeMs ?? Infinity) <= this.#started;
    const holds = shut.some(({ path, isPattern }) => wasThere || (!isPattern && path !== target));
    return isGiven && !holds ? FIXED_CAVEAT : null;
  }
}

/** A running box that can start its agent again under the present rules, with its conversation. */
interface Restartable {
  /** False where this box cannot be restarted. */
  restartFor?(why: string): boolean;
}

export const restartsFor = (box: RunningBox & Restartable, why: string): boolean => box.restartFor?.(why) ?? false;
