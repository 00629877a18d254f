import { useEffect } from 'react';
import { create } from 'zustand';
import type { Box } from '../../electron/contract/boxes.ts';
import type { ChangeList } from '../../electron/contract/changes.ts';
import { call, onEvent } from '../broker.ts';
import { useNow } from '../ui/index.ts';

/** A row that is only scrolled past, or drawn as the app starts, is not measured at once. */
const SETTLE_MS = 1000;
const WHILE_BUSY_MS = 15_000;

interface Measured {
  /** The state of the box, and of the project, that was measured. */
  moment: string;
  totals: ChangeList['totals'] | null;
}

const useSizes = create<Record<string, Measured | undefined>>(() => ({}));
const useApplied = create(() => ({ count: 0 }));
// An event that names no box tells of an apply or an undo, which bears on every box of its project.
onEvent((event) => {
  if (event.type === 'changed' && event.topic === 'changes' && event.box === undefined) {
    useApplied.setState(({ count }) => ({ count: count + 1 }));
  }
});

/** Measuring walks a whole project, so the boxes take turns. */
let queue = Promise.resolve();

/** How much a box has changed, for its row. Null until that is known, and where nothing is recorded. */
export function useChangeSize({ id, state, activity, runs }: Box): ChangeList['totals'] | null {
  const now = useNow(WHILE_BUSY_MS);
  const isBusy = state === 'running' && (activity === 'working' || activity === null);
  const moment = [state, activity, runs, useApplied().count, isBusy && now].join();
  useEffect(() => {
    if (state === 'starting' || useSizes.getState()[id]?.moment === moment) return;
    let wanted = true;
    const measure = async (): Promise<void> => {
      if (!wanted) return;
      const list = await call('changes.list', { box: id, limit: 0, lines: true }).catch(() => null);
      useSizes.setState({ [id]: { moment, totals: list?.totals ?? null } });
    };
    const timer = setTimeout(() => void (queue = queue.then(measure)), SETTLE_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [id, state, moment]);
  return useSizes((sizes) => sizes[id]?.totals ?? null);
}
