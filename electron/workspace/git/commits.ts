// The box's commits reach the real repository as a checked pack, and its refs as edits in the same transaction as the
// files. A branch only ever moves forward; anything else is kept on a branch of its own.
import { VitrineError } from '../../contract/errors.ts';
import { latestEdits, type History, type JournalHeader } from '../apply/history.ts';
import type { PlannedEdit } from '../apply/transaction.ts';
import { fileContent, hashOf, readSmallFile, writeContent } from '../../system/files/content.ts';
import { entryAt, plannedEntry } from '../../system/files/entry.ts';
import { ancestorsOf, childOf } from '../../system/files/names.ts';
import type { Workspace } from '../workspace.ts';
import {
  headCommit,
  readHead,
  readLooseRefs,
  readPackedRefs,
  readRepository,
  readStash,
  shortName,
  worktreeFolder,
} from './refs.ts';
import type { Refs, RepositoryState } from './refs.ts';
import type { ScratchRepository } from './scratch.ts';

export interface DraftRefs {
  /** The real repository, now. */
  real: RepositoryState;
  /** HEAD as the box left it, and its commit. */
  head: string | null;
  tip: string | null;
  /** What the box moved and the project does not have. A detached HEAD is under `HEAD`, a stash under `stash`. */
  moved: Refs;
}

export interface GitPlan {
  edits: PlannedEdit[];
  refs: string[];
  notes: string[];
  /** What the box's own commits add or change. */
  committed?: string[];
  headMove?: JournalHeader['headMove'];
}

const MAX_MOVED_REFS = 200;
const STASH = 'stash';

/** Null where the draft has no repository behind it. */
export async function draftRefs(workspace: Workspace, history: History): Promise<DraftRefs | null> {
  const { start, project } = workspace.record;
  if (!start || !project.git || !workspace.hasProject) return null;
  const real = await readRepository(workspace.repository, project.git);
  const { root, folder } = workspace.draftRepository;
  // Git rewrites the whole packed file to change one line, and its other lines may be long out of date.
  const stale = readPackedRefs(workspace.repository, '');
  const packed = Object.entries(readPackedRefs(root, folder)).filter(([name, id]) => stale[name] !== id);
  const own = { ...Object.fromEntries(packed), ...(await readLooseRefs(root, folder)) };
  const inner = worktreeFolder(project.git);
  const head = readHead(root, inner === '' ? folder : childOf(folder, inner)) ?? start.head;
  const tip = headCommit({ head, refs: { ...start.refs, ...own } });

  const carried = new Set([...history.standing.git.values()].flat().flatMap(({ edit }) => edit.carries ?? []));
  const candidates = Object.entries(own).filter(([name, id]) => id !== start.refs[name] && id !== real.refs[name]);
  const named = [headCommit(start), headCommit(real), ...Object.values(own), ...Object.values(real.refs)];
  if (tip !== null && tip === head && !named.includes(tip)) candidates.push(['HEAD', tip]);
  // A stash may hold the only copy of work, the person's uncommitted work included.
  const stash = readStash(root, folder, workspace.record.created);
  if (stash !== null && stash !== readStash(workspace.repository, '', 0)) candidates.push([STASH, stash]);
  return {
    real,
    head,
    tip,
    moved: Object.fromEntries(candidates.filter(([name, id]) => !carried.has(`${name} ${id}`))),
  };
}

/** Whether a new ref of this name would collide with one that exists: `a` and `a/b` cannot both. */
export function isTaken(name: string, refs: Refs): boolean {
  return Object.keys(refs).some(
    (other) => other === name || other.startsWith(`${name}/`) || name.startsWith(`${other}/`),
  );
}

/** Collects edits to the real repository's folder. */
export class RepositoryEdits {
  readonly edits: PlannedEdit[] = [];
  readonly #workspace: Workspace;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
    const settings = readSmallFile(workspace.repository, 'config')?.toString() ?? '';
    if (!/^\s*refstorage\s*=\s*reftable/im.test(settings)) return;
    throw new VitrineError('unavailable', 'This repository keeps its refs in a reftable, which Vitrine cannot write.');
  }

  write(path: string, text: string, carries?: string[]): void {
    const bytes = Buffer.from(`${text}\n`);
    const after = { ...plannedEntry('file', 0o644, bytes.length), hash: hashOf(bytes) };
    this.#add({ path, after, content: () => [bytes], carries });
  }

  copy(path: string, scratch: ScratchRepository, from: string, permanent?: true): void {
    const after = entryAt(scratch.root, from);
    if (after?.type !== 'file') throw new VitrineError('failed', `Git did not write ${from}.`);
    if (permanent && this.#workspace.repository.stat(path)) return;
    this.#add({ path, after, content: () => fileContent(scratch.root, from, after), permanent });
  }

  #add(edit: Omit<PlannedEdit, 'place' | 'before'>): void {
    const { repository } = this.#workspace;
    if (repository.stat(`${edit.path}.lock`)) {
      throw new VitrineError(
        'conflict',
        `Git is at work in the project (${edit.path}.lock exists). Try again when it is done.`,
      );
    }
    for (const path of ancestorsOf(edit.path).reverse()) {
      if (repository.stat(path) || this.edits.some((other) => other.path === path)) continue;
      this.edits.push({ place: 'git', path, before: null, after: plannedEntry('folder', 0o755), permanent: true });
    }
    this.edits.push({ ...edit, place: 'git', before: entryAt(repository, edit.path) });
  }

  /** Brings the person's index from one commit to another, and keeps what they have staged elsewhere. */
  async moveIndex(scratch: ScratchRepository, from: string | null, to: string | null): Promise<void> {
    const { repository, record } = this.#workspace;
    const path = childOf(record.project.git ? worktreeFolder(record.project.git) : '', 'index');
    const index = entryAt(repository, path);
    let moved = false;
    if (index?.type === 'file' && from !== null && to !== null) {
      await writeContent(scratch.root, 'index', 0o644, fileContent(repository, path, index));
      const raw = (await scratch.run(['diff-tree', '-r', '-z', '--no-renames', from, to])).toString('latin1');
      const input = raw.replace(/:\d+ (\d+) \w+ (\w+) \w+\0([^\0]*\0)/g, '$1 $2\t$3');
      moved =
        (await scratch.attempt(['update-index', '-z', '--index-info'], { input: Buffer.from(input, 'latin1') }))
          .exitCode === 0;
    }
    if (!moved) {
      scratch.root.remove('index');
      await scratch.run(['read-tree', to ?? '--empty']);
    }
    this.copy(path, scratch, 'index');
  }
}

/** The branches that other worktrees have checked out. Moving one would leave its files behind. */
function checkedOutElsewhere({ repository }: Workspace, own: string): (string | null)[] {
  const linked = repository.stat('worktrees')?.isDirectory() ? repository.names('worktrees') : [];
  const folders = ['', ...linked.map((name) => `worktrees/${name}`)];
  return folders.filter((folder) => folder !== own).map((folder) => readHead(repository, folder));
}

export async function planCommits(
  workspace: Workspace,
  scratch: ScratchRepository,
  draft: DraftRefs,
  label: string,
): Promise<GitPlan> {
  const { real, head, tip, moved } = draft;
  const { start, project } = workspace.record;
  if (Object.keys(moved).length > MAX_MOVED_REFS) {
    throw new VitrineError(
      'limit',
      `The box moved more than ${MAX_MOVED_REFS} branches and tags. Apply files by name, or as a branch.`,
    );
  }
  const own = project.git ? worktreeFolder(project.git) : '';
  const busy = checkedOutElsewhere(workspace, own);
  const out = new RepositoryEdits(workspace);
  const plan: GitPlan = { edits: out.edits, refs: [], notes: [] };
  const from = headCommit(real);
  const have = [...Object.values(real.refs), ...(from === null ? [] : [from])];
  for (const file of await scratch.pack(Object.values(moved), have, true)) out.copy(file, scratch, file, true);
  plan.committed = await scratch.pathsIn(Object.values(moved), have);

  const next: RepositoryState = { head: real.head, refs: { ...real.refs } };
  for (const [name, id] of Object.entries(moved)) {
    const current = name === 'HEAD' ? (real.head === from ? from : null) : (real.refs[name] ?? null);
    // The person's own branch moves only if the files being applied are that branch's.
    const movable = !name.startsWith('refs/tags/') && !busy.includes(name) && (name !== real.head || name === head);
    const fits =
      current === null
        ? name !== 'HEAD' && name !== STASH && !isTaken(name, next.refs)
        : movable && (await scratch.isAncestor(current, id));
    let target = name;
    if (!fits) {
      const stem = `refs/heads/vitrine/${label}-${shortName(name).replaceAll('/', '-')}`;
      target = stem;
      for (let count = 2; target in next.refs; count++) target = `${stem}-${count}`;
      if (isTaken(target, next.refs)) target = target.replace('vitrine/', 'vitrine-');
      plan.notes.push(
        name === STASH
          ? `The box left work in a stash. To have it: git stash apply ${shortName(target)}`
          : `${shortName(name)} could not simply move forward, so the box's commits are on the branch ${shortName(target)}.`,
      );
    }
    if (target === 'HEAD') next.head = id;
    else next.refs[target] = id;
    out.write(target === 'HEAD' ? childOf(own, 'HEAD') : target, id, [`${name} ${id}`]);
    plan.refs.push(shortName(target));
  }

  // Follow the box to its branch, unless the person has gone somewhere themselves.
  const stayed = start !== null && real.head === start.head && from === headCommit(start);
  if (stayed && head !== null && head !== real.head && next.refs[head] === tip && !busy.includes(head)) {
    next.head = head;
    out.write(childOf(own, 'HEAD'), `ref: ${head}`);
    plan.notes.push(`The project is now on the branch ${shortName(head)}.`);
  }
  const to = headCommit(next);
  if (to !== null && to !== from) {
    await out.moveIndex(scratch, from, to);
    plan.headMove = { from, to };
  }
  return plan;
}

/** Whether the box left HEAD on another branch than the project's, with nothing having moved it since. */
export function switchedBranch({ record }: Workspace, { real, head }: DraftRefs, history: History): boolean {
  const applied = latestEdits(history, 'git').some(({ edit }) => /(^|\/)HEAD$/.test(edit.path));
  return !applied && head !== real.head && real.head === record.start?.head && head?.startsWith('refs/') === true;
}
