// Answers the calls that only look.
import { constants } from 'node:fs';
import type { Grant } from '../policy/decision.ts';
import type { Consent } from './consent.ts';
import type { FastPath } from './fast-path.ts';
import type { Call } from './helper.ts';
import { passesThrough } from './programs.ts';
import { DENIED, LAYERS, LOOKUP_KNOWN, MISSING, RETRY, targetOf, type Answer } from './protocol.ts';
import type { Retries } from './retries.ts';
import type { Entry, View } from './view.ts';

export class Reads {
  readonly #view: View;
  readonly #consent: Consent;
  readonly #retries: Retries;
  readonly #fastPath: FastPath;

  constructor(view: View, consent: Consent, retries: Retries, fastPath: FastPath) {
    this.#view = view;
    this.#consent = consent;
    this.#retries = retries;
    this.#fastPath = fastPath;
  }

  #standingGrant({ type, path }: Entry): Grant | null {
    const request = { kind: 'read', target: targetOf(path) } as const;
    // A folder's attributes and the project's own files are not worth a line in the log.
    const isEveryday = type === 'd' || this.#view.isEveryday(path);
    return isEveryday ? this.#consent.unlogged(request) : this.#consent.routine(request);
  }

  /** The answer that lets the helper serve reads of it on its own, where it may. */
  #readable(entry: Entry): Answer | null {
    const { layer } = entry;
    if (layer !== 'real') return layer === 'none' ? null : { layer, readable: true };
    const grant = this.#standingGrant(entry);
    const listable = entry.type === 'd' && this.#view.zone(entry.path) === 'git';
    return grant && { layer, readable: true, listable, grants: [grant] };
  }

  async #read(call: Call, entry: Entry): Promise<Answer> {
    const readable = this.#readable(entry);
    if (readable) return readable;
    const grant = await this.#consent.obtain(call, { kind: 'read', target: targetOf(entry.path) });
    return typeof grant === 'string' ? DENIED : (this.#readable(entry) ?? { layer: entry.layer, grants: [grant] });
  }

  /** Sends the call round again to a graft, where that is wanted. */
  #leavesForGraft(call: Call): Promise<boolean> | null {
    return this.#fastPath.offer(call, this.#retries.arrive(call));
  }

  /** Never held for its own sake, and never a card: it tells only a name's type. */
  lookup(call: Call): Answer | Promise<Answer> {
    const isKnown = (call.flags & LOOKUP_KNOWN) !== 0;
    const entry = this.#view.isPinned(call.place.path) ? null : this.#view.locate(call.place);
    if (entry?.type === null) return call.place.real === '!' && entry.layer === 'real' ? DENIED : MISSING;
    const isInProject = entry?.type === 'd' && this.#view.zone(entry.path) === 'project';
    const found = (): Answer => ({
      ...(entry && (this.#readable(entry) ?? { layer: entry.layer })),
      ...(isInProject && this.#fastPath.project.describe(entry.path)),
    });
    if (!isKnown) {
      const leaving = entry?.type === 'l' ? null : this.#leavesForGraft(call);
      return leaving?.then((leaves) => (leaves ? RETRY : found())) ?? found();
    }
    // An error for a known folder would detach the mounts beneath it, so this succeeds however the wait ends.
    const retrying = (): Promise<void> | null => (!entry || entry.type === 'd' ? this.#retries.passFolder(call) : null);
    const waiting = isInProject ? this.#fastPath.project.pass(call).then(retrying) : retrying();
    return waiting ? waiting.then(found, found) : found();
  }

  stat(call: Call): Answer | Promise<Answer> {
    const entry = this.#view.locate(call.place);
    if (entry.type === null) return RETRY;
    // Resolving any path looks at each folder and link on the way, and `ls -l` at a hidden file of the project.
    const isHidden = this.#view.zone(entry.path) === 'project' && this.#view.peek('read', entry.path).effect === 'deny';
    if (entry.type !== 'd' && entry.type !== 'l' && !isHidden) return this.#read(call, entry);
    return this.#readable(entry) ?? {};
  }

  /** The kernel follows the link inside the box, so the card is for where it leads. */
  readlink(call: Call): Answer | Promise<Answer> {
    const entry = this.#view.locate(call.place);
    if (entry.type !== 'l') return MISSING;
    const isDenied = entry.layer === 'real' && this.#view.peek('read', entry.path).effect === 'deny';
    return isDenied ? this.#read(call, entry) : { layer: entry.layer };
  }

  /** Also a change of directory. Asking whether a write would work raises no card: the write itself will. */
  async access(call: Call): Promise<Answer> {
    const view = this.#view;
    const entry = view.locate(call.place);
    const { path, layer, type } = entry;
    if (type === null) return MISSING;
    if (type === 'd' && (await this.#leavesForGraft(call))) return RETRY;
    if (layer !== 'real') return { layer };
    if (type === 'd' && view.isAmongDotfiles(path)) return {};
    if (call.flags & constants.W_OK && view.peek('write', path).effect === 'deny') return DENIED;
    if (type !== 'd') return this.#read(call, entry);
    const readable = this.#readable(entry);
    if (readable) return readable;
    if (call.flags === constants.F_OK || view.leadsOn(path)) return {};
    const request = { kind: 'read', target: targetOf(path), isFolder: true } as const;
    return (await this.#consent.obtain(call, request, { unless: passesThrough })) === 'denied' ? DENIED : {};
  }

  open(call: Call): Answer | Promise<Answer> {
    const entry = this.#view.locate(call.place);
    if (entry.type !== 'f') return MISSING;
    this.#retries.arrive(call);
    return this.#read(call, entry);
  }

  /** A file that was opened before the rules changed. */
  readAgain(call: Call): Promise<Answer> {
    return this.#read(call, { path: call.place.path, layer: LAYERS[call.flags] ?? 'real', type: 'f', merged: false });
  }
}
