// What a call that changes something would do, and what it needs leave for.
import type { Request } from '../contract/requests.ts';
import type { Consent } from './consent.ts';
import type { GitGuard } from './git-guard.ts';
import type { Call } from './helper.ts';
import { CHANGES_MODE, CHANGES_SIZE, LAYERS, targetOf, type Answer, type Errno } from './protocol.ts';
import type { Entry, View } from './view.ts';

interface Effect {
  answer: Answer;
  needs: Request[];
}

const failure = (error: Errno): Effect => ({ answer: { error }, needs: [] });

/** `detail` says what the host would run. The box's own files need no leave. */
function needsOf({ layer, path, type }: Entry, detail: string | null = null, isFolder = type === 'd'): Request[] {
  if (layer !== 'real') return [];
  const request: Request = { kind: 'write', target: targetOf(path), isFolder };
  return [detail === null ? request : { ...request, concern: 'runs-on-host', detail }];
}

export class Effects {
  readonly #view: View;
  readonly #git: GitGuard | null;
  readonly #consent: Consent;

  constructor(view: View, git: GitGuard | null, consent: Consent) {
    this.#view = view;
    this.#git = git;
    this.#consent = consent;
  }

  isInProject(path: string): boolean {
    return this.#view.zone(path) === 'project';
  }

  isEveryday({ target }: Request): boolean {
    return this.#view.isEveryday(target);
  }

  #move(call: Call, from: Entry, to: Entry): Effect {
    const [view, git] = [this.#view, this.#git];
    const isRename = call.operation === 'rename';
    if (to.layer === 'none' || view.isPinned(from.path) || view.isPinned(to.path)) return failure('EBUSY');
    const answer: Answer = { layer: from.layer, destinationLayer: to.layer };
    // A file of the box's own can be saved over a real one. For the rest, the caller copies as between any two disks.
    const isCopied = isRename && from.type === 'f' && from.layer !== 'real' && to.layer === 'real';
    if (from.merged || to.merged || to.layer === 'staged' || (from.layer !== to.layer && !isCopied))
      return failure('EXDEV');

    const shielded = [from, to].find(
      ({ layer, path }) =>
        layer === 'real' &&
        (from.type !== 'f' || view.exceptions('write', path).length > 0) &&
        (view.hasExceptions('write', path) || view.hasExceptions('read', path)),
    );
    if (shielded) {
      const request: Request = { kind: 'write', target: targetOf(shielded.path) };
      this.#consent.refuse(request, 'A sensitive or denied path lies beneath it, so it cannot be moved or replaced');
      return failure('EACCES');
    }

    const isJudged = isRename && from.type === 'f' && git?.isJudged(to.path) === true;
    const [after, before] = call.content.map((hex) => Buffer.from(hex, 'hex'));
    if ((isCopied || isJudged) && !after) return { answer: { ...answer, inspect: true }, needs: [] };
    if (isJudged && git.changedSinceLocked(from)) return failure('EBUSY');
    const arrival =
      isJudged && after && before ? git.contentConcern(to.path, before, after) : git?.arrivalConcern(from, to);
    // A new name for a file is a way to write to it, so a link needs the same leave as a move.
    const needs = [...needsOf(from, git?.departureConcern(from)), ...needsOf(to, arrival, from.type === 'd')];
    return { answer, needs };
  }

  of(call: Call): Effect {
    const [view, git] = [this.#view, this.#git];
    const { operation, place, destination } = call;
    if (operation === 'write') {
      const entry: Entry = { path: place.path, layer: LAYERS[call.flags] ?? 'real', type: 'f', merged: false };
      const [hex, isWhole] = call.content;
      const text = isWhole === '1' ? Buffer.from(hex ?? '', 'hex').toString() : null;
      return { answer: {}, needs: needsOf(entry, hex === undefined ? null : git?.pointerConcern(place.path, text)) };
    }

    const entry = view.locate(place);
    const { path, layer, type } = entry;
    const creates = operation === 'create' || operation === 'mkdir' || operation === 'mknod' || operation === 'symlink';
    if (layer === 'none') return operation === 'setattr' && type ? { answer: {}, needs: [] } : failure('EACCES');
    if (creates && type !== null && operation !== 'create') return failure('EEXIST');
    // An open file whose name has gone can still be resized.
    if (!creates && type === null && operation !== 'setattr') return failure('ENOENT');
    // A link in place of a folder would let the box fill a denied path beneath it, under another name.
    if (operation === 'symlink' && this.isInProject(path) && view.exceptions('write', path).length > 0) {
      this.#consent.refuse(
        { kind: 'write', target: targetOf(path) },
        'A denied path lies beneath it, so it cannot be a link',
      );
      return failure('EACCES');
    }
    if (destination) return this.#move(call, entry, view.locate(destination));
    if (operation === 'rmdir' && view.isPinned(path)) return failure('EBUSY');
    // Programs tighten the mode of folders such as ~/.config that they take for their own.
    if (operation === 'setattr' && type === 'd' && layer === 'real' && view.isAmongDotfiles(path)) {
      if (view.peek('write', path).effect !== 'allow') return { answer: {}, needs: [] };
    }

    if (git && view.zone(path) === 'git') {
      if (operation === 'create' && type === null && git.takeLock(path))
        return { answer: { layer: 'staged' }, needs: [] };
      if (operation === 'setattr' && !(call.flags & CHANGES_SIZE)) {
        const mode = call.flags & CHANGES_MODE ? Number(call.content[0]) : null;
        return { answer: { layer }, needs: needsOf(entry, git.attributesConcern(entry, mode)) };
      }
      const inspect = (operation === 'create' || operation === 'open') && git.isPointer(path);
      // Leave to write is leave to read.
      return {
        answer: { layer, inspect, readable: !inspect },
        needs: needsOf(entry, inspect ? null : git.concern(operation, path)),
      };
    }
    const needs = needsOf(entry, null, type === 'd' || operation === 'mkdir');
    return { answer: { layer, readable: layer === 'private' }, needs };
  }
}
