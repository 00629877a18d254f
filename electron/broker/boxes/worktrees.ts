import { lstatSync, mkdirSync, rmdirSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { Mount } from '../../backends/plan.ts';
import type { StartOptions } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { plural, reveal } from '../../contract/text.ts';
import type { Worktree } from '../../store/boxes.ts';
import { removeTree } from '../../system/files/remove-tree.ts';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import { describeProject, type Project } from '../../system/project.ts';
import type { RunTool } from '../../workspace/prepared.ts';
import type { Intent } from '../launch/intent.ts';
import { branchOf } from './branch.ts';

const NO_PROGRAMS = ['-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false', '-c', 'gc.auto=0'];
const MOST_TRIES = 1000;

const bind = (path: string, access: Mount['access']): Mount => ({
  source: { kind: 'bind', path },
  target: path,
  access,
  isFolder: true,
});
const exists = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined;
const linesOf = (text: string): string[] => text.split('\n').filter(Boolean);

function removeIfEmpty(folder: string): void {
  try {
    rmdirSync(folder);
  } catch {
    // Another worktree is in it.
  }
}

/** Makes and removes worktrees. Git runs in a box, and starts none of the programs that a repository can name. */
export class Worktrees {
  readonly #runTool: RunTool;

  constructor(runTool: RunTool) {
    this.#runTool = runTool;
  }

  async #git(args: string[], folder: Mount, mounts: Mount[] = [], failure?: string): Promise<string> {
    const { exitCode, stdout, stderr } = await this.#runTool({
      box: '',
      command: ['git', ...NO_PROGRAMS, ...args],
      folder,
      mounts,
      env: () => ({ GIT_OPTIONAL_LOCKS: '0' }),
    });
    if (exitCode === 0) return stdout.toString();
    throw new VitrineError('failed', failure ?? `Git could not work on the worktree: ${reveal(stderr.trim())}`);
  }

  /** Options that turn off each filter of the repository, such as Git LFS: a filter is a program. */
  async #withoutFilters(commonDir: string): Promise<string[]> {
    const settings = await this.#git(['config', '--list', '--name-only'], bind(commonDir, 'read'));
    const filters = new Set(settings.match(/^filter\..+(?=\.\w+$)/gm));
    return [...filters].flatMap((filter) =>
      ['clean=', 'smudge=', 'process=', 'required=false'].flatMap((setting) => ['-c', `${filter}.${setting}`]),
    );
  }

  /** Makes `REPOSITORY.worktrees/NAME`, on a new branch at the project's commit. A name in use gets a number. */
  async create({ folder: from, repository, git }: Project, wanted: string): Promise<Worktree & { notices: string[] }> {
    if (git === null) throw new VitrineError('usage', `${from} is not a git repository, so it cannot have a worktree.`);
    const { commonDir, gitDir } = git;
    const [readable, writable] = [bind(commonDir, 'read'), bind(commonDir, 'write')];
    const noCommit = `${from} has no commit yet, so a worktree has nothing to start from.`;
    const base = (
      await this.#git([`--git-dir=${gitDir}`, 'rev-parse', '--verify', 'HEAD'], readable, [], noCommit)
    ).trim();
    const branches = linesOf(await this.#git(['for-each-ref', '--format=%(refname:lstrip=2)', 'refs/heads'], readable));

    const parent = join(dirname(repository), `${basename(repository)}.worktrees`);
    mkdirSync(parent, { recursive: true });
    if (realPathOrNull(parent) !== parent)
      throw new VitrineError('refused', `${parent} is a link. Move it and try again.`);
    const isFree = (name: string): boolean =>
      !exists(join(parent, name)) && !branches.some((branch) => `${branch}/`.startsWith(`${name}/`));
    const branch = Array.from({ length: MOST_TRIES }, (_, index) => (index ? `${wanted}-${index + 1}` : wanted)).find(
      isFree,
    );
    if (branch === undefined) throw new VitrineError('conflict', `There are too many worktrees named ${wanted}.`);
    const folder = join(parent, branch);
    mkdirSync(folder);

    const worktree = { folder, commonDir, branch, base };
    try {
      await this.#git(['worktree', 'add', '--no-checkout', '-b', branch, folder, base], writable, [
        bind(folder, 'write'),
      ]);
      const options = await this.#withoutFilters(commonDir);
      await this.#git([...options, 'reset', '--hard', '--quiet', '--no-recurse-submodules'], bind(folder, 'write'), [
        writable,
      ]);
      const notices = [
        `It works in ${folder}, on the new branch ${branch}. Files that were not committed did not come along.`,
        ...(options.length > 0
          ? ["Git's filters were not run, so Git LFS files are pointers until `git lfs pull`."]
          : []),
        ...(exists(join(folder, '.gitmodules'))
          ? ['Its submodules are empty until `git submodule update --init`.']
          : []),
      ];
      return { ...worktree, notices };
    } catch (error) {
      await this.remove(worktree).catch(() => undefined);
      throw error;
    }
  }

  /** The commits that only `branch`, or the checkout `head`, has. */
  async #unmerged({ commonDir, base }: Worktree, branch: string | null, head: string[]): Promise<number> {
    const others = [...(branch === null ? [] : [`--exclude=${branch}`]), '--branches', '--remotes', '--tags', base];
    const args = [
      ...head,
      'rev-list',
      '--count',
      head.length > 0 ? 'HEAD' : `refs/heads/${branch ?? ''}`,
      '--not',
      ...others,
      '--',
    ];
    return Number(await this.#git(args, bind(commonDir, 'read')));
  }

  /** What is only in the worktree or on its branch, in words. Null where removing it loses nothing. */
  async unmergedWork(worktree: Worktree): Promise<string | null> {
    const { folder, commonDir } = worktree;
    if (!exists(folder)) return null;
    const project = describeProject(folder);
    if (realPathOrNull(folder) !== folder || project.git?.commonDir !== commonDir)
      return 'files that git no longer knows';
    const status = [...(await this.#withoutFilters(commonDir)), 'status', '--porcelain', '--untracked-files=all'];
    const files = linesOf(await this.#git(status, bind(folder, 'read'), [bind(commonDir, 'read')])).length;
    const commits = await this.#unmerged(worktree, branchOf(project, null), [`--git-dir=${project.git.gitDir}`]);
    const parts = [
      ...(files > 0 ? [plural(files, 'uncommitted file')] : []),
      ...(commits > 0 ? [`${plural(commits, 'commit')} that no other branch has`] : []),
    ];
    return parts.join(' and ') || null;
  }

  /** Removes the folder. The branch goes too, unless it has commits of its own. */
  async remove(worktree: Worktree): Promise<void> {
    const { folder, commonDir, branch } = worktree;
    const isThere = realPathOrNull(folder) === folder;
    const git = isThere ? describeProject(folder).git : null;
    if (isThere) await removeTree(folder);
    removeIfEmpty(dirname(folder));
    // Not `git worktree prune`: the person's other worktrees look absent from inside a box.
    if (git?.commonDir !== commonDir || git.gitDir === commonDir) return;
    await removeTree(git.gitDir);
    const commits = await this.#unmerged(worktree, branch, []).catch(() => null);
    // Git refuses if the person has checked it out elsewhere, and then it should stay.
    if (commits === 0) await this.#git(['branch', '-D', branch], bind(commonDir, 'write')).catch(() => undefined);
  }
}

/** A name for a worktree's folder and branch, from a box's name or the first words of its title. */
export function worktreeName(words: string | null): string {
  const parts = (words ?? '').toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['work'];
  return Array.from(parts.slice(0, 5).join('-')).slice(0, 40).join('');
}

/** The options of a launch, moved to a new worktree. What was hidden in the project is hidden there too. */
export function inWorktree({ options, project }: Intent, folder: string): StartOptions {
  const cwd = realPathOrNull(options.cwd) ?? options.cwd;
  const inProject = options.denyRead.map((path) => resolve(cwd, path)).filter((path) => isWithin(path, project.folder));
  const denyRead = [...options.denyRead, ...inProject.map((path) => join(folder, relative(project.folder, path)))];
  return { ...options, project: folder, workspace: 'live', denyRead };
}
