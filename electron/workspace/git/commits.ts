// The box's commits reach the real repository as a checked pack, and its refs as edits in the same transaction as the
// files. A branch only ever moves forward; anything else is kept on a branch of its own.
import { VitrineError } from '../../contract/errors.ts';
import { latestEdits, type History, type JournalHeader } from '../apply/history.ts';
import type { PlannedEdit } from '../apply/transaction.ts';
import { fileContent, hashOf, readSmallFile, writeContent } from '../../system/files/content.ts';
import { entryAt, plannedEntry } from '../../system/files/entry.ts';
import { ancestorsOf, childOf } from '../../system/files/names.ts';
import { Root } from '../../system/files/root.ts';
import { baseGitFolder } from '../layers.ts';
import type { Workspace } from '../workspace.ts';
import {
  headCommit,
  readHead,
  readLooseRefs,
  readPackedRefs,
  readRepository,
  readStashes,
  shortName,
  worktreeFolder,
} from '../../system/git/refs.ts';
import type { Refs, RepositoryState } from '../../system/git/refs.ts';
import type { ScratchRepository } from './scratch.ts';

export interface DraftRefs {
  /** The real repository, now. */
  real: RepositoryState;
  /** HEAD as the box left it, and its commit. */
  head: string | null;
  tip: string | null;
  /** What the box moved and the project does not have. A detached HEAD is under `HEAD`, stashes under `stash`, `stash-2` and so on. */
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

/** Where one of the draft's refs goes in the project. */
export interface Placement {
  name: string;
  id: string;
  target: string;
}

const MAX_MOVED_REFS = 200;

export const isStash = (name: string): boolean => name.startsWith('stash');

/** The commits that the project's own refs hold. */
export function tipsOf(real: RepositoryState): string[] {
  return [...Object.values(real.refs), headCommit(real)].filter((id) => id !== null);
}

/** The packed refs that the box began with. */
function packedAtStart({ folder, record, repository }: Workspace): Refs {
  if (record.base === undefined) return readPackedRefs(repository, '');
  using base = new Root(baseGitFolder(folder, record.project));
  return readPackedRefs(base, '');
}

/** Null where the draft has no repository behind it. */
export async function draftRefs(workspace: Workspace, history: History): Promise<DraftRefs | null> {
  const { start, project } = workspace.record;
  if (!start || !project.git || !workspace.hasProject) return null;
  const real = await readRepository(workspace.repository, project.git);
  const { root, folder } = workspace.draftRepository;
  // Git rewrites the whole packed file to change one line, and its other lines may be long out of date.
  const stale = packedAtStart(workspace);
  const packed = Object.entries(readPackedRefs(root, folder)).filter(([name, id]) => stale[name] !== id);
  const own = { ...Object.fromEntries(packed), ...(await readLooseRefs(root, folder)) };
  const inner = worktreeFolder(project.git);
  const head = readHead(root, inner === '' ? folder : childOf(folder, inner)) ?? start.head;
  const tip = headCommit({ head, refs: { ...start.refs, ...own } });

  const carried = new Set([...history.standing.git.values()].flat().flatMap(({ edit }) => edit.carries ?? []));
  const carriedIds = new Set(carried.values().map((each) => each.split(' ')[1]));
  const candidates = Object.entries(own).filter(([name, id]) => id !== start.refs[name] && id !== real.refs[name]);
  const named = [headCommit(start), headCommit(real), ...Object.values(own), ...Object.values(real.refs)];
  if (tip !== null && tip === head && !named.includes(tip)) candidates.push(['HEAD', tip]);
  // A stash may hold the only copy of work, the person's uncommitted work included.
  const others = new Set([...(start.stashes ?? []), ...(real.stashes ?? [])]);
  const stashes = readStashes(root, folder).filter((id) => !others.has(id) && !carriedIds.has(id));
  for (const [at, id] of stashes.entries()) candidates.push([at === 0 ? 'stash' : `stash-${at + 1}`, id]);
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
    if (permanent && (this.#workspace.repository.stat(path) || this.edits.some((edit) => edit.path === path))) return;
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

  async moveIndex(scratch: ScratchRepository, from: string | null, to: string | null): Promise<void> {
    this.copy(await moveIndex(this.#workspace, scratch, from, to), scratch, 'index');
  }
}

/**
 * Brings a copy of the person's index from one commit to another, and keeps what they have staged elsewhere. It is left
 * in `scratch`; the result is the path of the real one.
 */
export async function moveIndex(
  { repository, record }: Workspace,
  scratch: ScratchRepository,
  from: string | null,
  to: string | null,
): Promise<string> {
  const folder = record.project.git ? worktreeFolder(record.project.git) : '';
  scratch.root.remove('index');
  // A split index keeps most of its entries in a second file.
  for (const name of repository.names(folder).filter((each) => /^(index|sharedindex\.\w+)$/.test(each))) {
    const entry = entryAt(repository, childOf(folder, name));
    if (entry?.type === 'file')
      await writeContent(scratch.root, name, 0o644, fileContent(repository, childOf(folder, name), entry));
  }
  const empty = from === null || to === null ? await scratch.line(['mktree']) : '';
  if (scratch.root.stat('index') === null) await scratch.run(['read-tree', from ?? empty]);
  const raw = (await scratch.run(['diff-tree', '-r', '-z', '--no-renames', from ?? empty, to ?? empty])).toString(
    'latin1',
  );
  const input = Buffer.from(raw.replace(/:\d+ (\d+) \w+ (\w+) \w+\0([^\0]*\0)/g, '$1 $2\t$3'), 'latin1');
  await scratch.run(['update-index', '--no-split-index', '-z', '--index-info'], { input });
  return childOf(folder, 'index');
}

/** The branches that other worktrees have checked out. Moving one would leave its files behind. */
export function checkedOutElsewhere({ repository }: Workspace, own: string): (string | null)[] {
  const linked = repository.stat('worktrees')?.isDirectory() ? repository.names('worktrees') : [];
  const folders = ['', ...linked.map((name) => `worktrees/${name}`)];
  return folders.filter((folder) => folder !== own).map((folder) => readHead(repository, folder));
}

/** A free name for a branch of Vitrine's making. */
export function spareBranch(name: string, refs: Refs): string {
  const stem = `refs/heads/${'refs/heads/vitrine' in refs ? 'vitrine-' : 'vitrine/'}${name}`;
  let target = stem;
  for (let count = 2; isTaken(target, refs); count++) target = `${stem}-${count}`;
  return target;
}

/** Decides where each moved ref goes, once it is packed. One that its branch in the project holds already goes nowhere. */
export async function placeRefs(
  workspace: Workspace,
  scratch: ScratchRepository,
  { real, head, moved }: DraftRefs,
  label: string,
): Promise<Placement[]> {
  if (Object.keys(moved).length > MAX_MOVED_REFS) {
    throw new VitrineError(
      'limit',
      `The box moved more than ${MAX_MOVED_REFS} branches and tags. Apply files by name, or as a branch.`,
    );
  }
  const { git } = workspace.record.project;
  const busy = checkedOutElsewhere(workspace, git ? worktreeFolder(git) : '');
  const from = headCommit(real);
  const refs = { ...real.refs };
  const placements: Placement[] = [];
  for (const [name, id] of Object.entries(moved)) {
    const current = name === 'HEAD' ? (real.head === from ? from : null) : (real.refs[name] ?? null);
    const isBranch = !name.startsWith('refs/tags/');
    // The person's own branch moves only if the files being applied are that branch's.
    const movable = isBranch && !busy.includes(name) && (name !== real.head || name === head);
    const fits =
      current === null
        ? name !== 'HEAD' && !isStash(name) && !isTaken(name, refs)
        : movable && (await scratch.isAncestor(current, id));
    if (!fits && isBranch && current !== null && (await scratch.isAncestor(id, current))) continue;
    const target = fits ? name : spareBranch(`${label}-${shortName(name).replaceAll('/', '-')}`, refs);
    refs[target] = id;
    placements.push({ name, id, target });
  }
  return placements;
}

/** The branch that the project follows the box to. It does not if the person has gone somewhere themselves. */
export function followedBranch(
  workspace: Workspace,
  { real, head, tip }: DraftRefs,
  placements: Placement[],
): string | null {
  const { start, project } = workspace.record;
  if (!start || !project.git || head === null || head === real.head) return null;
  const stayed = real.head === start.head && headCommit(real) === headCommit(start);
  const arrives = (placements.find(({ target }) => target === head)?.id ?? real.refs[head]) === tip;
  return stayed && arrives && !checkedOutElsewhere(workspace, worktreeFolder(project.git)).includes(head) ? head : null;
}

export async function planCommits(
  workspace: Workspace,
  scratch: ScratchRepository,
  draft: DraftRefs,
  label: string,
  out = new RepositoryEdits(workspace),
): Promise<GitPlan> {
  const { real, moved } = draft;
  const { git } = workspace.record.project;
  const own = git ? worktreeFolder(git) : '';
  const plan: GitPlan = { edits: out.edits, refs: [], notes: [] };
  const from = headCommit(real);
  for (const file of await scratch.pack(Object.values(moved), tipsOf(real), true)) out.copy(file, scratch, file, true);
  const placements = await placeRefs(workspace, scratch, draft, label);
  plan.committed = await scratch.pathsIn(Object.values(moved), tipsOf(real));

  const next: RepositoryState = { head: real.head, refs: { ...real.refs } };
  for (const { name, id, target } of placements) {
    if (target !== name) {
      plan.notes.push(
        isStash(name)
          ? `The box left work in a stash. To have it: git stash apply ${shortName(target)}`
          : `${shortName(name)} could not simply move forward, so the box's commits are on the branch ${shortName(target)}.`,
      );
    }
    if (target === 'HEAD') next.head = id;
    else next.refs[target] = id;
    out.write(target === 'HEAD' ? childOf(own, 'HEAD') : target, id, [`${name} ${id}`]);
    plan.refs.push(shortName(target));
  }

  const head = followedBranch(workspace, draft, placements);
  if (head !== null) {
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
