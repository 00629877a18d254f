import { create } from 'zustand';
import {
  isFolded,
  needsNaming,
  reviewedIn,
  type Change,
  type ChangeList,
  type Reviewed,
} from '../../electron/contract/changes.ts';

interface Ticks {
  /** The version of each file that was ticked, or null for one that was unticked. */
  versions: ReadonlyMap<string, string | null>;
  /** Something was unticked. From then on, what arrives or changes is not ticked by itself. */
  isNarrowed: boolean;
}

export interface Choice {
  isChosen: (change: Change) => boolean;
  choose: (some: Change[], value: boolean) => void;
  /** Came or changed after the person had chosen. */
  arrivals: Change[];
}

const NONE: Ticks = { versions: new Map(), isNarrowed: false };

/** By box and turn, so that they outlast a visit to another tab. */
const useAllTicks = create<Record<string, Ticks>>(() => ({}));

export function forgetTicks(key: string): void {
  useAllTicks.setState({ [key]: NONE });
}

export function useTicks(key: string, changes: Change[]): Choice {
  const { versions, isNarrowed } = useAllTicks((all) => all[key] ?? NONE);
  const isChosen = (change: Change): boolean => {
    const ticked = versions.get(change.path);
    if (ticked === change.version || (ticked && isFolded(change))) return true;
    return !isNarrowed && !needsNaming(change);
  };
  return {
    isChosen,
    choose(some, value) {
      const next = new Map(versions);
      for (const change of changes) next.set(change.path, isChosen(change) ? change.version : null);
      for (const { path, version } of some) next.set(path, value ? version : null);
      const narrows = changes.some((change) => !needsNaming(change) && next.get(change.path) === null);
      useAllTicks.setState({ [key]: { versions: next, isNarrowed: narrows } });
    },
    arrivals: changes.filter(
      (change) => !isChosen(change) && !needsNaming(change) && versions.get(change.path) !== null,
    ),
  };
}

/** The chosen changes as the broker takes them, bound to the versions in `list`. `.` is all that needs no naming. */
export function selectionOf(list: ChangeList, chosen: Change[]): { paths: string[]; reviewed: Reviewed } {
  const ticked = new Set(chosen);
  const everything = list.changes.every((change) => needsNaming(change) || ticked.has(change));
  return {
    paths: [
      ...(everything ? ['.'] : []),
      ...(everything ? chosen.filter(needsNaming) : chosen).map(({ path }) => path),
    ],
    reviewed: reviewedIn(list, chosen, everything),
  };
}

/** The version of each file that the person last had before their eyes, by box and path. */
const read = new Map<string, string>();

export function noteRead(box: string, { path, version }: Change): void {
  read.set(`${box}/${path}`, version);
}

export function changedSinceRead(box: string, { path, version }: Change): boolean {
  return (read.get(`${box}/${path}`) ?? version) !== version;
}
