import { ArchiveRestore, Columns3, Ellipsis, GitBranch, RefreshCw, Trash2, Undo2 } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import type { Box } from '../../electron/contract/boxes.ts';
import type { Change, ChangeList } from '../../electron/contract/changes.ts';
import { messageOf } from '../../electron/contract/errors.ts';
import { call } from '../broker.ts';
import { navigate } from '../navigation.ts';
import { attempt, Button, confirm, IconButton, Menu, toast, type MenuAction } from '../ui/index.ts';
import { BranchDialog } from './BranchDialog.tsx';
import type { Confirmation } from './ConfirmChanges.tsx';
import { describeOutcome } from './outcome.ts';
import { selectionOf } from './ticks.ts';
import { undoApply } from './undo-apply.tsx';
import { UndoneDialog } from './UndoneDialog.tsx';

interface ChangeActionsProps {
  box: Box;
  list: ChangeList;
  chosen: Change[];
  turn?: number;
  onConfirm: (confirmation: Confirmation) => void;
  /** All that was listed has been applied or undone. */
  onAllDone: () => void;
  /** A conflict names files, which the person needs in view while they choose again. Null clears it. */
  onFailure: (message: string | null) => void;
}

export function updating(box: Box, list: ChangeList): Confirmation {
  return {
    title: 'Bring this draft up to date?',
    action: 'Update',
    note: 'Its files are merged with the project as it is now, and its commits are moved on top of yours. The project itself is not changed.',
    list,
    chosen: list.changes,
    onlyConflicts: true,
    async run({ choices }) {
      const { notes } = await call('changes.update', { box: box.id, choices });
      toast(['The draft is up to date.', ...notes].join(' '));
    },
  };
}

async function discard(box: Box): Promise<void> {
  const body = 'What was not applied is lost, and what was can no longer be undone. Your project stays as it is.';
  const action = box.state === 'ended' ? 'Discard' : 'Stop and discard';
  if (!(await confirm({ title: 'Discard this draft?', body, action, danger: true }))) return;
  await call('boxes.stop', { box: box.id });
  await call('changes.discard', { box: box.id });
}

export function ChangeActions({
  box,
  list,
  chosen,
  turn,
  onConfirm,
  onAllDone,
  onFailure,
}: ChangeActionsProps): ReactElement {
  const [branching, setBranching] = useState<{ list: ChangeList; chosen: Change[] } | null>(null);
  const [showsUndone, showUndone] = useState(false);
  const { group } = box;
  const live = list.workspace === 'live';
  const everything = selectionOf(list, chosen).paths.includes('.');
  const isAll = chosen.length === list.changes.length;
  const pending = chosen.length > 0 || (everything && list.refs.length > 0);

  const takeBack = (paths: string[]): void => {
    onFailure(null);
    (live ? call('changes.restore', { box: box.id, paths }) : undoApply(box.id, paths)).then(
      (outcome) => outcome && toast(describeOutcome(live ? 'Restored' : 'Undid', outcome)),
      (error: unknown) => onFailure(messageOf(error)),
    );
  };
  const undo = (): void =>
    onConfirm({
      title: turn !== undefined ? `Undo turn ${turn}?` : isAll ? 'Undo all changes?' : 'Undo the chosen files?',
      action: 'Undo',
      note: `These go back to how they were when the ${turn === undefined ? 'box started' : 'turn began'}. An edit that you made to one while the box was working cannot be told from its own. Whatever is taken out can be restored.`,
      list,
      chosen,
      turn,
      async run(params) {
        const outcome = await call('changes.undo', { box: box.id, turn, ...params });
        // `.` would bring back what earlier undos took out, too.
        const isWider = list.canTakeBack && params.paths.includes('.');
        const redo = { label: 'Redo', run: () => takeBack(params.paths) };
        toast(describeOutcome('Undid', outcome), isWider ? {} : { action: redo });
        if (isAll) onAllDone();
      },
    });
  const apply = (): void =>
    onConfirm({
      title: everything ? 'Apply this draft?' : 'Apply the chosen files?',
      action: 'Apply',
      list,
      chosen,
      async run(params) {
        const outcome = await call('changes.apply', { box: box.id, ...params });
        toast(describeOutcome('Applied', outcome), { action: { label: 'Undo', run: () => takeBack(params.paths) } });
        if (isAll) onAllDone();
      },
    });

  const more: (MenuAction | false)[] = [
    list.canBranch && {
      label: 'Apply as a branch…',
      icon: GitBranch,
      disabled: !pending,
      run: () => setBranching({ list, chosen }),
    },
    !live && {
      label: 'Update this draft…',
      icon: RefreshCw,
      disabled: box.state !== 'ended',
      run: () => onConfirm(updating(box, list)),
    },
    !live && { label: 'Undo what was applied…', icon: Undo2, disabled: !list.canTakeBack, run: () => takeBack([]) },
    live && {
      label: 'Redo what was undone',
      icon: ArchiveRestore,
      disabled: !list.canTakeBack,
      run: () => takeBack([]),
    },
    group !== null && { label: 'Compare forks', icon: Columns3, run: () => navigate({ page: 'compare', group }) },
    !live && { label: 'Discard draft…', icon: Trash2, danger: true, run: () => attempt(discard(box)) },
  ];
  if (showsUndone && list.undoneCount === 0) showUndone(false);
  return (
    <>
      {list.undoneCount > 0 && (
        <Button variant="quiet" icon={ArchiveRestore} onPress={() => showUndone(true)}>
          {list.undoneCount.toLocaleString('en')} undone
        </Button>
      )}
      {live ? (
        <Button icon={Undo2} isDisabled={!pending} onPress={undo}>
          {!isAll ? 'Undo chosen' : turn === undefined ? 'Undo all' : 'Undo turn'}
        </Button>
      ) : (
        <Button variant="primary" isDisabled={!pending} onPress={apply}>
          {everything ? 'Apply…' : 'Apply chosen…'}
        </Button>
      )}
      <Menu actions={more.filter((action) => action !== false)}>
        <IconButton icon={Ellipsis} label="More for these changes" />
      </Menu>
      {branching && <BranchDialog box={box} {...branching} onClose={() => setBranching(null)} />}
      {showsUndone && <UndoneDialog box={box} list={list} onClose={() => showUndone(false)} />}
    </>
  );
}
