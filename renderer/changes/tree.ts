import type { Change } from '../../electron/contract/changes.ts';

export interface Row {
  key: string;
  kind: 'group' | 'folder' | 'file';
  label: string;
  depth: number;
  /** Everything at or beneath it. */
  changes: Change[];
  /** Null for a file. */
  open: boolean | null;
}

/** In the order in which they are listed. */
const GROUPS = {
  host: 'Runs on the host',
  'only-copy': 'Ignored, so git has no copy',
  files: 'Files',
  outside: 'Outside the agent’s turns',
  'other-box': 'During another box’s work',
  both: 'By the box and another',
  unknown: 'Author unknown',
  ignored: 'Ignored by git',
} as const;

function groupOf({ runsOnHost, ignored, onlyCopy, by }: Change): keyof typeof GROUPS {
  if (by !== null && by !== 'box') return by;
  return runsOnHost ? 'host' : onlyCopy ? 'only-copy' : ignored ? 'ignored' : 'files';
}

export const fileKey = (path: string): string => `file:${path}`;

/** The visible rows. `flipped` holds the keys that are not in their first state: open, but for what git ignores. */
export function rowsOf(changes: Change[], flipped: ReadonlySet<string>): Row[] {
  const rows: Row[] = [];
  const addFile = (change: Change, prefix: string, depth: number): void => {
    const label = change.path.slice(prefix.length);
    rows.push({ key: fileKey(change.path), kind: 'file', label, depth, changes: [change], open: null });
  };
  const addLevel = (group: string, members: Change[], prefix: string, depth: number): void => {
    const folderOf = ({ path }: Change, from: string): string => path.slice(0, path.indexOf('/', from.length) + 1);
    const byFolder = Map.groupBy(members, (change) => folderOf(change, prefix));
    for (const [first, inside] of byFolder) {
      if (first === '') continue;
      // A chain of folders that hold only each other is one row.
      let folder = first;
      for (;;) {
        const deeper = new Set(inside.map((change) => folderOf(change, folder)));
        const [only = ''] = deeper;
        if (deeper.size > 1 || only === '') break;
        folder = only;
      }
      const key = `${group}:${folder}`;
      const open = (group !== 'ignored') !== flipped.has(key);
      rows.push({ key, kind: 'folder', label: folder.slice(prefix.length, -1), depth, changes: inside, open });
      if (open) addLevel(group, inside, folder, depth + 1);
    }
    for (const change of byFolder.get('') ?? []) addFile(change, prefix, depth);
  };

  const order = Object.keys(GROUPS);
  for (const [group, members] of [...Map.groupBy(changes, groupOf)].sort(
    ([a], [b]) => order.indexOf(a) - order.indexOf(b),
  )) {
    const open = (group !== 'ignored') !== flipped.has(group);
    rows.push({ key: group, kind: 'group', label: GROUPS[group], depth: 0, changes: members, open });
    if (open && group === 'host') for (const change of members) addFile(change, '', 1);
    else if (open) addLevel(group, members, '', 1);
  }
  return rows;
}
