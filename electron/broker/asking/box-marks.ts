import type { Request } from '../../contract/requests.ts';
import { reveal } from '../../contract/text.ts';
import type { Grant } from '../../policy/decision.ts';
import { isWithin } from '../../system/paths.ts';
import type { Places } from '../../system/places.ts';
import type { BoxRecord } from '../boxes/box-record.ts';
import type { Intent } from '../launch/intent.ts';
import { sharedSignInFile } from '../launch/sign-in.ts';
import { markKey, overlap, pathOfKey, projectKeys, type Identities, type Mark, type Marks } from './marks.ts';
import { identityOf } from './moves.ts';

const sharedFileOf = (places: Places, { lastingHome, profile }: Intent): string | null =>
  lastingHome === null ? null : sharedSignInFile(places, profile);

const newest = (marks: Mark[]): Mark | undefined => marks.toSorted((a, b) => a.revision - b.revision).at(-1);

/** The marks that cover a box. It reads the project whatever its workspace, so the project's mark is always one. */
export function coveringMarks(marks: Marks, places: Places, intent: Intent): string[] {
  const { boxId, resume, lastingHome, project } = intent;
  const shared = sharedFileOf(places, intent);
  for (const folder of new Set([project.repository, project.folder])) marks.followMoves(folder);
  return [
    markKey.box(boxId),
    ...projectKeys(project.repository, project.folder),
    ...(lastingHome === null ? [] : [markKey.home(lastingHome)]),
    ...(shared === null ? [] : [markKey.written(shared)]),
    ...(resume === null ? [] : [markKey.box(resume)]),
  ];
}

/** Keeps the mark with the data, as it comes into one box and leaves it. */
export class BoxMarks {
  readonly #marks: Marks;
  readonly #intent: Intent;
  readonly #record: BoxRecord;
  readonly #shared: string | null;
  readonly #identities: Identities;
  /** Each grant that has been searched for moved folders, with what was missing then. */
  readonly #searched = new Set<string>();

  constructor(marks: Marks, places: Places, intent: Intent, record: BoxRecord) {
    this.#marks = marks;
    this.#intent = intent;
    this.#record = record;
    this.#shared = sharedFileOf(places, intent);
    const keys = projectKeys(intent.project.repository, intent.project.folder);
    this.#identities = new Map(keys.map((key) => [key, identityOf(pathOfKey(key))]));
  }

  get #covering(): string[] {
    return this.#record.trifecta.markKeys;
  }

  get markedAt(): number | null {
    return this.#marks.markedAt(this.#covering);
  }

  /** Marks the box and all that it writes to. Every way out of every box under the mark is cut before this returns. */
  mark(request: Pick<Request, 'kind' | 'target'>, source: string = this.#record.box.id): void {
    const { id, workspace, repository, project } = this.#record.box;
    const { lastingHome, profile } = this.#intent;
    const isLive = workspace !== 'draft' && workspace !== 'copy';
    // A draft writes to no lasting home, but for the sign-in file that it shares.
    const sharesHome = lastingHome !== null && (isLive || profile.signIn !== undefined);
    const keys = [
      markKey.box(id),
      ...(isLive ? projectKeys(repository, project) : []),
      ...(sharesHome ? [markKey.home(lastingHome)] : []),
    ];
    this.#marks.add(keys, source, request, this.#identities);
  }

  /** Called before a file request is let through. */
  delivering({ kind, target, root = target }: Grant): void {
    if (this.#marks.isEmpty || (kind !== 'read' && kind !== 'write')) return;
    const { project, repository } = this.#record.box;
    if ([project, repository].some((own) => isWithin(target, own))) return;
    const held = kind === 'write' ? newest(this.#marks.under(this.#covering)) : undefined;
    if (held) this.#marks.add([markKey.written(root)], held.box, held);
    this.#takeFrom(target, (marked) => isWithin(target, marked));
  }

  /** A granted folder is read with no further request, so a box that may read marked files counts as having read them. */
  refresh(): void {
    if (this.#marks.isEmpty) return;
    const { policy } = this.#intent;
    const mayRead = (target: string): boolean => policy.decide({ kind: 'read', target }, null).effect === 'allow';
    const missing = this.#marks.missing();
    for (const { path } of policy.fileGrants()) {
      const search = [path, ...missing].join();
      if (missing.size > 0 && !this.#searched.has(search)) {
        this.#searched.add(search);
        this.#marks.followMovesInto(path, missing);
      }
      this.#takeFrom(path, (marked) => isWithin(path, marked) || mayRead(marked));
    }
    if (this.#shared === null) return;
    const sharedKey = markKey.written(this.#shared);
    const held = newest(this.#marks.under(this.#covering.filter((key) => key !== sharedKey)));
    if (held) this.#marks.expose(this.#shared, held);
  }

  #takeFrom(path: string, reaches: (marked: string) => boolean): void {
    this.#marks.followMoves(path);
    const isForeign = ({ key }: Mark): boolean =>
      !this.#covering.some((own) => overlap(own, key)) && reaches(pathOfKey(key) ?? '');
    const found = newest(this.#marks.under([markKey.project(path)]).filter(isForeign));
    const isKnown = ({ box, target }: Mark): boolean => box === found?.box && target === found.target;
    if (!found || this.#marks.under(this.#covering).some(isKnown)) return;
    this.mark(found, found.box);
    this.#record.notice(
      `It can read ${reveal(pathOfKey(found.key) ?? path)}, which holds private data, so its ways out ask again.`,
    );
  }

  /** Another marked box that has the shared file exposes it again as soon as it hears of this. */
  close(): void {
    this.#marks.identify();
    if (this.#shared !== null) this.#marks.endExposure(this.#shared);
  }
}
