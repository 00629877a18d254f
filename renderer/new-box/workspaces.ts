import type { WorkspaceKind } from '../../electron/contract/boxes.ts';
import type { Option } from '../ui/index.ts';

export const WORKSPACES: Option<WorkspaceKind>[] = [
  {
    value: 'live',
    label: 'Live',
    description: 'It edits the project itself. Review afterwards, and undo what you dislike.',
  },
  {
    value: 'draft',
    label: 'Draft',
    description: 'It edits an instant layer. The project is untouched until you apply.',
  },
  { value: 'copy', label: 'Copy', description: 'It edits a full copy. The project is untouched until you apply.' },
];

/** It needs a git repository, so it is chosen for one box and is nobody's default. */
export const WORKTREE: Option<'worktree'> = {
  value: 'worktree',
  label: 'Worktree',
  description: 'It edits a new branch, in a folder of its own beside the project.',
};
