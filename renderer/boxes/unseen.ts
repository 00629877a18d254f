import { create } from 'zustand';
import type { Box } from '../../electron/contract/boxes.ts';
import { statusOf, waitingCount } from '../../electron/contract/status.ts';
import { useNavigation } from '../navigation.ts';
import { useStore } from '../store.ts';
import { inListOrder } from './order.ts';

/** The agents that have finished since the person last looked at them. */
export const useUnseen = create<{ ids: ReadonlySet<string> }>(() => ({ ids: new Set() }));

function shownBox(): string | null {
  const { view } = useNavigation.getState();
  return view.page === 'box' ? view.box : null;
}

function update(boxes: Box[], before: Box[]): void {
  const { ids } = useUnseen.getState();
  const wasDone = new Set(before.filter(({ activity }) => activity === 'done').map(({ id }) => id));
  const unseen = boxes.filter(
    ({ id, activity }) => activity === 'done' && id !== shownBox() && (ids.has(id) || !wasDone.has(id)),
  );
  if (unseen.length !== ids.size || unseen.some(({ id }) => !ids.has(id))) {
    useUnseen.setState({ ids: new Set(unseen.map(({ id }) => id)) });
  }
}

useStore.subscribe(({ boxes }, before: { boxes?: Box[] }) => update(boxes, before.boxes ?? []));
useNavigation.subscribe(() => update(useStore.getState().boxes, useStore.getState().boxes));

/** The next box in the list that asks for something; failing that, the next that has finished unseen. */
export function nextInNeed(): Box | undefined {
  const { boxes, prompts } = useStore.getState();
  const listed = inListOrder(boxes);
  const after = listed.findIndex(({ id }) => id === shownBox()) + 1;
  const fromHere = [...listed.slice(after), ...listed.slice(0, after)];
  const asks = (box: Box): boolean => statusOf(box, waitingCount(prompts, box.id)).kind === 'waiting';
  return (
    fromHere.find((box) => asks(box) && box.id !== shownBox()) ??
    fromHere.find(({ id }) => useUnseen.getState().ids.has(id)) ??
    fromHere.find(asks)
  );
}
