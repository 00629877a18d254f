import type { Client } from '../../contract/api.ts';
import { isFolded, type Change, type ChangeList, type PatchPage } from '../../contract/changes.ts';
import { AUTHORS, describeDestination } from '../../contract/describe-changes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { formatBytes, plural, reveal, shellWord } from '../../contract/text.ts';
import { changeListing } from '../../control/listings.ts';
import { printJson, printRows, say } from '../output.ts';
import { printMovedRefs } from './moved-refs.ts';

export interface DiffFlags {
  json?: boolean;
  patch?: boolean;
  all?: boolean;
  turn?: number;
  turns?: boolean;
  commit?: string;
  commits?: boolean;
  conflicts?: boolean;
}

export const MOST_ROWS = 500;
const MOST_NAMED = 20;

export function named(paths: string[], count = paths.length): string {
  const more = count > MOST_NAMED ? ` and ${plural(count - MOST_NAMED, 'other')}` : '';
  return paths.slice(0, MOST_NAMED).map(reveal).join(', ') + more;
}

/** On a terminal, the box's escape sequences could redraw the very lines that are being reviewed. */
const asText = (text: string): string => text.replace(/[^\n\t]+/g, reveal);
const print = (data: string | Uint8Array): Promise<unknown> =>
  new Promise((resolve) => process.stdout.write(data, resolve));

function remarks({ runsOnHost, ignored, onlyCopy, by, before, after }: Change): string {
  const entry = after ?? before;
  const found = [
    by !== null && by !== 'box' && AUTHORS[by].replace(/^C/, 'c'),
    runsOnHost && 'runs on the host',
    ignored && (onlyCopy ? 'ignored, so git has no copy' : 'ignored'),
    entry?.type === 'link' && `link to ${entry.target}`,
    (entry?.type === 'folder' || entry?.type === 'special') && entry.type,
    before &&
      after &&
      before.type === after.type &&
      before.mode !== after.mode &&
      `mode ${before.mode} to ${after.mode}`,
  ];
  return found.filter(Boolean).join(', ');
}

export function sayCommits({ commits, moreCommits }: ChangeList): void {
  for (const { id, subject, files, fileCount } of commits) {
    say(`commit ${id.slice(0, 10)} ${reveal(subject)}: ${fileCount === 0 ? 'no files' : named(files, fileCount)}`);
  }
  if (moreCommits > 0) say(`and ${plural(moreCommits, 'earlier commit')}`);
}

function summarise(box: string, list: ChangeList, unlisted: number): void {
  const { totals, refs, alsoChanged, conflicts, destination, checkpoint, undoneCount, turns } = list;
  const word = shellWord(box);
  if (unlisted > 0)
    say(`${plural(unlisted, 'more path')} (${totals.ignored.toLocaleString('en')} ignored by git): --all lists them`);
  if (refs.length > 0) say(`the box has commits on ${refs.map(reveal).join(', ')}`);
  sayCommits(list);
  if (alsoChanged.length > 0) say(`also changed in the project since: ${named(alsoChanged)}`);
  if (conflicts.length > 0)
    say(
      `in conflict: ${named(conflicts.map(({ path }) => path))}\nto see both sides: vitrine diff ${word} --conflicts`,
    );
  if (list.isBehind)
    say(`the project has moved on since this draft began. To bring it up to date: vitrine update ${word}`);
  if (destination && refs.length + totals.files > 0)
    say(reveal(destination.refusal ?? `if applied: ${describeDestination(destination, true).join(' ')}`));
  if (turns.length > 0) say(`${plural(turns.length, 'turn')} changed files: vitrine diff ${word} --turns`);
  for (const [turn, wiped] of Map.groupBy(list.wiped, (each) => each.turn)) {
    const paths = named(wiped.map(({ path }) => path));
    say(
      `turn ${turn} wiped out changes that were not the box's own: ${paths}\nto have one back: vitrine undo ${word} --turn ${turn} PATH`,
    );
  }
  if (undoneCount > 0)
    say(`${plural(undoneCount, 'file')} can be restored after the undo: vitrine restore ${word} --list`);
  if (checkpoint === null) return;
  if (turns.length === 0 && list.changes.some(({ by }) => by === 'box'))
    say("any edit that you made while the box was working cannot be told from the box's own");
  const { files, milliseconds, storedBytes, leftOut, leftOutCount } = checkpoint;
  const first = leftOut.slice(0, 5).map(({ path, why }) => `${reveal(path)} (${why.replace('-', ' ')})`);
  const more = leftOutCount > first.length ? [`${leftOutCount - first.length} more`] : [];
  const cost = `${plural(files, 'file')}, ${milliseconds} ms, ${formatBytes(storedBytes)} new`;
  const rest = leftOutCount > 0 ? `, which leaves out ${[...first, ...more].join(', ')}` : '';
  say(`compared with a checkpoint (${cost})${rest}`);
}

async function printPatch(client: Client, box: string, paths: string[], turn?: number): Promise<void> {
  let omitted: string[] = [];
  for (let offset: number | null = 0; offset !== null;) {
    const page: PatchPage = await client.call('changes.patch', { box, paths, offset, turn });
    await print(process.stdout.isTTY ? asText(Buffer.from(page.patch).toString()) : page.patch);
    omitted = omitted.concat(page.omitted);
    offset = page.next;
  }
  if (omitted.length > 0)
    say(`the patch lacks ${plural(omitted.length, 'path')} (binary, over 2 MB, or inside .git): ${named(omitted)}`);
}

async function printConflicts(
  client: Client,
  box: string,
  { conflicts }: ChangeList,
  { json, turn }: DiffFlags,
): Promise<void> {
  if (conflicts.length === 0 && !json) say('Nothing conflicts.');
  const other = turn === undefined ? 'your change' : 'changed after that turn';
  for (const conflict of conflicts) {
    const { path, why } = conflict;
    const { hunks, yours } = await client.call('changes.file', { box, path, turn });
    const side = (text: string | null): string => asText(text || 'No text to show.\n');
    if (json) printJson({ ...conflict, box: hunks, yours });
    else await print(`${reveal(path)}: ${why}\n--- the box's change\n${side(hunks)}--- ${other}\n${side(yours)}\n`);
  }
}

export async function diff(client: Client, box: string, paths: string[], flags: DiffFlags): Promise<void> {
  const { json, all, turn, commit } = flags;
  if (commit !== undefined) return void (await print(asText(await client.call('changes.commit', { box, commit }))));
  const remember = !flags.turns && !flags.commits && !flags.conflicts;
  const first = await client.call('changes.list', {
    box,
    paths,
    turn,
    remember,
    limit: json || all ? undefined : MOST_ROWS,
  });
  const isWhole = remember && !flags.patch && turn === undefined && paths.length === 0;
  const moves = isWhole ? (await client.call('refs.list', { box })).filter(({ isUndone }) => !isUndone) : [];
  if (first.unavailable !== null && moves.length > 0) {
    printMovedRefs(moves, json);
    return say(first.unavailable);
  }
  if (first.unavailable !== null) throw new VitrineError('not-found', first.unavailable);
  if (turn !== undefined && !first.turns.some(({ number }) => number === turn)) {
    throw new VitrineError('not-found', `No turn ${turn} of this box has changed files.`);
  }
  if (flags.patch) return printPatch(client, box, paths, turn);
  if (flags.conflicts) return printConflicts(client, box, first, flags);
  if (flags.turns) {
    return printRows(first.turns, {
      json,
      columns: { TURN: ({ number }) => number, FILES: ({ files }) => files, ENDED: ({ ended }) => ended },
      empty: 'No turn has changed files.',
    });
  }
  if (flags.commits) {
    return printRows(first.commits, {
      json,
      columns: {
        COMMIT: ({ id }) => id.slice(0, 10),
        SUBJECT: ({ subject }) => subject,
        FILES: ({ files, fileCount }) => named(files, fileCount),
      },
      empty: 'The draft has no commits that the project lacks.',
    });
  }
  let changes = first.changes;
  for (let page = first; (json || all) && page.next !== null; changes = changes.concat(page.changes)) {
    page = await client.call('changes.list', { box, paths, turn, offset: page.next });
  }
  if (json) {
    for (const change of changes) printJson(changeListing(change));
    return printMovedRefs(moves, json);
  }
  const rows = changes.filter((change) => all || paths.length > 0 || !isFolded(change));
  const total = first.totals.files + first.totals.ignored;
  printRows(rows, {
    columns: {
      CHANGE: ({ change }) => change,
      PATH: ({ path, from }) => (from === null ? path : `${from} -> ${path}`),
      NOTE: remarks,
    },
    empty: total > 0 ? undefined : first.refs.length + moves.length > 0 ? 'No files differ.' : 'No changes.',
  });
  printMovedRefs(moves);
  summarise(box, first, total - rows.length);
}
