// Answers a listing. What would raise a card for being sensitive is left out, so that no sweep of a folder meets it.
import { basename, dirname, join } from 'node:path/posix';
import type { Request } from '../contract/requests.ts';
import type { Consent } from './consent.ts';
import type { FastPath } from './fast-path.ts';
import type { Call } from './helper.ts';
import { listsAncestors, type Program } from './programs.ts';
import { DENIED, MISSING, RETRY, targetOf, type Answer } from './protocol.ts';
import type { Retries } from './retries.ts';
import { isQuiet, type View } from './view.ts';

const requestFor = (path: string): Request => ({ kind: 'read', target: targetOf(path), isFolder: true });

function shows(view: View, path: string, mayList: boolean): boolean {
  const decision = view.peek('read', path);
  if (decision.effect === 'allow' || view.leadsOn(path)) return true;
  return mayList && !isQuiet(decision) && !(decision.effect === 'ask' && decision.sensitive);
}

export class Listings {
  readonly #view: View;
  readonly #consent: Consent;
  readonly #retries: Retries;
  readonly #fastPath: FastPath;
  readonly #agents: string[];

  constructor(view: View, consent: Consent, retries: Retries, fastPath: FastPath, agents: string[]) {
    this.#agents = agents;
    this.#view = view;
    this.#consent = consent;
    this.#retries = retries;
    this.#fastPath = fastPath;
  }

  #chooseEntries({ place: { path }, content }: Call): Answer {
    const view = this.#view;
    const mayList = this.#consent.peek(requestFor(path)).effect === 'allow';
    const divide = content.indexOf('');
    const real = content.slice(0, divide).filter((entry) => shows(view, join(path, entry.slice(1)), mayList));
    const pinned = [...view.layout.pins].flatMap(([pin, { type }]) =>
      dirname(pin) === path ? [type + basename(pin)] : [],
    );
    const entries = [...real, ...content.slice(divide + 1, -1), ...pinned];
    return { entries: [...new Map(entries.map((entry) => [entry.slice(1), entry])).values()] };
  }

  async list(call: Call): Promise<Answer> {
    const [view, consent] = [this.#view, this.#consent];
    const { path, layer, type, merged } = view.locate(call.place);
    if (type !== 'd') return type === null ? MISSING : { error: 'ENOTDIR' };
    if (call.content.length > 0) return this.#chooseEntries(call);

    if (await this.#fastPath.offer(call, this.#retries.arrive(call))) return RETRY;
    const isPinned = view.isPinned(path);
    const decision = view.peek('read', path);
    if (view.isEveryday(path) && decision.effect === 'allow') return { layer, grants: [decision.grant] };
    if (layer === 'private' && !merged && !isPinned) return { layer };
    if (call.place.real !== 'd' || isQuiet(decision)) return { inspect: true };
    // A program that has saved a file opens its folder as a plain file, to flush it.
    if (call.flags === 0 && (merged || isPinned) && decision.effect !== 'allow') return { inspect: true };

    const unless = (program: Program): boolean => isPinned && listsAncestors(program, path, this.#agents);
    const outcome = await consent.obtain(call, requestFor(path), { unless });
    // What a box put in its own home it can always list.
    if (outcome === 'denied' && !merged) return DENIED;
    const now = view.peek('read', path);
    if (typeof outcome !== 'string' && now.effect !== 'allow') consent.sawNames(targetOf(path));
    const isAsItIs = now.effect === 'allow' && !merged && !isPinned && !view.hasExceptions('read', path);
    return isAsItIs ? { layer, grants: [now.grant] } : { inspect: true };
  }
}
