// The files in a git folder that decide what git runs. Everything that guards or reviews them reads this table.

export type GitRole = 'hooks' | 'settings' | 'pointer';

/** Names at the top of a repository's own folder, of a linked worktree's, or of a submodule's. */
export const GIT_CONTROL_FILES: readonly { name: string; role: GitRole }[] = [
  { name: 'config', role: 'settings' },
  { name: 'config.worktree', role: 'settings' },
  // These two send git to another folder, whose hooks and settings it then obeys.
  { name: 'commondir', role: 'pointer' },
  { name: 'gitdir', role: 'pointer' },
  { name: 'hooks', role: 'hooks' },
];

export const GIT_CONTROL_NAMES: readonly string[] = GIT_CONTROL_FILES.map(({ name }) => name);

/** These hold git folders of their own, each with the same control files. */
export const NESTED_GIT_FOLDERS: readonly string[] = ['modules', 'worktrees'];

/** These only choose among the programs and objects that are there already, so they are reviewed and not guarded. */
export const GIT_REVIEWED_FILES: readonly string[] = ['info/attributes', 'info/alternates', 'info/grafts'];

export function gitRoleOf(name: string): GitRole | undefined {
  return GIT_CONTROL_FILES.find((file) => file.name === name)?.role;
}
