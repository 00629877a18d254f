import type { Box } from '../../electron/contract/boxes.ts';

export interface BoxGroup {
  /** The project that its boxes share, or null for the ended ones. */
  repository: string | null;
  boxes: Box[];
}

/**
 * Running boxes by project, in the order they started, so that none moves when another begins. Then the ended, latest
 * first, with the forks of one launch together and in order.
 */
export function inGroups(boxes: Box[]): BoxGroup[] {
  const running = boxes.filter(({ state }) => state !== 'ended');
  const latestFirst = boxes
    .filter(({ state }) => state === 'ended')
    .sort((a, b) => Date.parse(b.ended ?? '') - Date.parse(a.ended ?? ''));
  const ended = [...Map.groupBy(latestFirst, ({ group, id }) => group ?? id).values()].flatMap((forks) =>
    forks.sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true })),
  );
  return [
    ...[...Map.groupBy(running, (box) => box.repository)].map(([repository, own]) => ({ repository, boxes: own })),
    ...(ended.length > 0 ? [{ repository: null, boxes: ended }] : []),
  ];
}

export const inListOrder = (boxes: Box[]): Box[] => inGroups(boxes).flatMap((group) => group.boxes);
