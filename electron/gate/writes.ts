// Answers the calls that change something, holding them where a person must be asked.
import type { Request } from '../contract/requests.ts';
import type { Grant } from '../policy/decision.ts';
import type { Consent } from './consent.ts';
import type { Effects } from './effects.ts';
import type { FastPath } from './fast-path.ts';
import type { Call } from './helper.ts';
import { locksNeedlessly, type Program } from './programs.ts';
import { DENIED, RETRY, type Answer, type Operation } from './protocol.ts';
import type { Retries } from './retries.ts';

/** These hold their folder's lock, and the kernel retries them. `bind`, which makes a socket by `mknod`, it does not. */
const RETRIED = new Set<Operation>(['create', 'mkdir', 'symlink', 'unlink', 'rmdir', 'rename', 'link']);
const MOST_REFUSALS = 1024;

export class Writes {
  readonly #effects: Effects;
  readonly #consent: Consent;
  readonly #retries: Retries;
  readonly #fastPath: FastPath;
  /** By thread: what was refused while its call was on its way back. A time-out leaves no rule to remember it by. */
  readonly #refused = new Map<number, string>();

  constructor(effects: Effects, consent: Consent, retries: Retries, fastPath: FastPath) {
    this.#effects = effects;
    this.#consent = consent;
    this.#retries = retries;
    this.#fastPath = fastPath;
  }

  /** A grant for each of `needs`, or null. */
  async #obtain(call: Call, needs: Request[]): Promise<Grant[] | null> {
    const grants = [];
    for (const request of needs) {
      const unless = (program: Program): boolean => locksNeedlessly(program, request.target);
      const unlogged = this.#effects.isEveryday(request) ? this.#consent.unlogged(request) : null;
      const grant = unlogged ?? (await this.#consent.obtain(call, request, { unless }));
      if (typeof grant === 'string') return null;
      grants.push(grant);
    }
    return grants;
  }

  #holdOnRetry(call: Call, needs: Request[]): void {
    let asked = false;
    this.#retries.expect(call, null, async (lookup) => {
      if (asked) return false;
      asked = true;
      if ((await this.#obtain(lookup, needs)) || lookup.signal().aborted) return false;
      if (this.#refused.size >= MOST_REFUSALS) this.#refused.clear();
      this.#refused.set(call.thread, JSON.stringify(needs));
      return false;
    });
  }

  async answer(call: Call): Promise<Answer> {
    const { operation, place, thread } = call;
    const { answer, needs } = this.#effects.of(call);
    if (operation === 'rename' && answer.inspect) return answer;
    const mayRetry = operation !== 'write' && this.#retries.arrive(call);
    const refused = this.#refused.get(thread);
    this.#refused.delete(thread);
    if (answer.error) return answer;
    if (refused !== undefined && refused === JSON.stringify(needs)) return DENIED;

    if (operation === 'unlink' || operation === 'rmdir') this.#fastPath.noteRemoval(call);
    if (needs.some((request) => this.#consent.peek(request).effect === 'ask')) {
      if (mayRetry && RETRIED.has(operation)) {
        this.#holdOnRetry(call, needs);
        return RETRY;
      }
    } else if (
      operation === 'create' ||
      operation === 'mkdir' ||
      (operation === 'open' && answer.layer === 'private')
    ) {
      if (await this.#fastPath.offer(call, mayRetry)) return RETRY;
    }

    const isFolder = place.real === 'd' || place.private === 'd';
    if (operation === 'rename' && isFolder && !(await this.#fastPath.release(place.path))) return { error: 'EBUSY' };
    const grants = await this.#obtain(call, needs);
    if (!grants) return DENIED;
    if (operation === 'mkdir') this.#fastPath.noteMade(place.path);
    const isFolderOfProject = operation === 'mkdir' && this.#effects.isInProject(place.path);
    return { ...answer, grants, ...(isFolderOfProject && this.#fastPath.project.describe(place.path)) };
  }
}
