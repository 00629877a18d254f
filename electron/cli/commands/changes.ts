import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Client } from '../../contract/api.ts';
import {
  CONFLICT_CHOICES,
  isFolded,
  needsNaming,
  reviewedIn,
  type Applied,
  type ConflictChoice,
  type Fork,
  type Outcome,
  type Reviewed,
} from '../../contract/changes.ts';
import { describeDestination } from '../../contract/describe-changes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { describeSystems } from '../../contract/images.ts';
import { isUndoneByDefault } from '../../contract/refs.ts';
import { formatBytes, plural, reveal, shellWord } from '../../contract/text.ts';
import { unheeded } from '../../control/follow.ts';
import { withBroker } from '../connection.ts';
import { printJson, printRows, say } from '../output.ts';
import { diff, MOST_ROWS, named, sayCommits, type DiffFlags } from './diff.ts';
import { describeSize } from './forks.ts';

interface Flags {
  json?: boolean;
  turn?: number;
  conflicts?: ConflictChoice;
  dryRun?: boolean;
  list?: boolean;
  all?: boolean;
  branch?: string;
  prune?: boolean;
  withSystem?: boolean;
}

const MOST_NAMED = 20;
const LAST_LINES = 5;

function turnNumber(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give the number of a turn, as `vitrine diff BOX --turns` lists them.');
}

function sayApplied({ files, fileCount, refs }: Applied): void {
  for (const [added, fate] of [
    [false, 'put back as before the apply'],
    [true, 'remove, as added by the apply'],
  ] as const) {
    const paths = files.filter((file) => file.added === added).map(({ path }) => path);
    if (paths.length > 0) say(`to ${fate}: ${named(paths)}`);
  }
  if (fileCount > files.length) say(`to take back as well: ${plural(fileCount - files.length, 'more file')}`);
  if (refs.length > 0) say(`to take back in git, unless moved since: ${named(refs)}`);
  if (fileCount + refs.length === 0) say('no applied file or branch would change');
}

/** Says what an apply or an undo is about to do, and returns what binds it to that and to the last `vitrine diff`. */
async function announce(
  client: Client,
  verb: 'apply' | 'undo',
  box: string,
  paths: string[],
  { turn, all, branch, dryRun }: Flags,
): Promise<Reviewed | undefined> {
  const list = await client.call('changes.list', { box, paths, turn, remember: dryRun });
  const everything = paths.length === 0 || paths.includes('.');
  const moves = (verb === 'undo' && turn === undefined ? await client.call('refs.list', { box }) : []).filter(
    (move) => !move.isUndone && (paths.includes(move.path) || (everything && (all || isUndoneByDefault(move)))),
  );
  if (moves.length > 0) say(`to put back in git: ${named(moves.map(({ label }) => label))}`);
  const { destination, changes, applied } = list;
  if (verb === 'undo' && applied && (list.canTakeBack || dryRun)) sayApplied(applied);
  if (list.unavailable !== null || (destination === null) !== (verb === 'undo')) return undefined;
  const chosen = changes.filter(
    (change) => !isFolded(change) && (all || !needsNaming(change) || paths.includes(change.path)),
  );
  const count = chosen.length + (list.next === null ? 0 : Math.max(0, list.totals.files - changes.length));
  const ignored = list.totals.ignored > 0 ? [`${plural(list.totals.ignored, 'path')} that git ignores`] : [];
  const what = [
    ...(count > 0
      ? [
          named(
            chosen.map(({ path }) => path),
            count,
          ),
        ]
      : []),
    ...ignored,
  ];
  if (what.length > 0) say(`to ${verb}: ${what.join(', and ')}`);
  if (everything || branch !== undefined) sayCommits(list);
  if (branch === undefined && destination?.refusal === null)
    say(reveal(describeDestination(destination, everything).join(' ')));
  if (dryRun && destination?.refusal) say(destination.refusal);
  return { ...reviewedIn(list, changes, true), remembered: true };
}

const bothSides = (box: string, turn?: number): string =>
  `To see both sides: vitrine diff ${shellWord(box)} --conflicts${turn === undefined ? '' : ` --turn ${turn}`}\n` +
  'Then repeat this with --conflicts mine, theirs or markers.';
const BY_NAME = ' Name paths to choose for each.';

/** `vitrine diff` lists neither what was applied nor what was undone, so it cannot show these conflicts. */
const TAKING_BACK =
  'Repeat this with --conflicts mine to leave them as they are, or with --conflicts markers to have both versions of a text. ' +
  'With --conflicts theirs, your edits to them are lost.';

/** A conflict is no dead end: its message gets the ways through. */
async function withWaysThrough(acting: Promise<Outcome>, ways: string): Promise<Outcome> {
  try {
    return await acting;
  } catch (error) {
    if (!(error instanceof VitrineError) || !error.message.startsWith('Nothing was changed: ')) throw error;
    throw new VitrineError(error.code, `${error.message}\n${ways}`);
  }
}

async function restore(client: Client, box: string, paths: string[], flags: Flags): Promise<void> {
  if (!flags.list) {
    const restoring = client.call('changes.restore', { box, paths, conflicts: flags.conflicts });
    return report('restored', box, await withWaysThrough(restoring, TAKING_BACK), flags);
  }
  const { undone, undoneCount, unavailable } = await client.call('changes.list', { box, limit: 0 });
  if (unavailable !== null) throw new VitrineError('not-found', unavailable);
  printRows(undone, {
    json: flags.json,
    columns: {
      PATH: ({ path }) => path,
      UNDO: ({ removed }) => (removed ? 'removed it' : 'replaced it'),
      SIZE: ({ size }) => formatBytes(size),
    },
    empty: 'Undo has taken nothing from the project.',
  });
  if (undoneCount > undone.length) say(`and ${plural(undoneCount - undone.length, 'more file')}`);
}

/** What a draft changed on an image is not among its files, and comes along only when asked for. */
async function settleSystem(client: Client, box: string, { withSystem, dryRun }: Flags): Promise<void> {
  const systems = await client.call(withSystem && !dryRun ? 'changes.applySystem' : 'changes.system', { box });
  const what = `what the draft changed on ${describeSystems(systems)}`;
  if (systems.length === 0) {
    if (withSystem) say('the draft has changed nothing on an image that the project could take over');
  } else if (!withSystem) {
    say(`left in the draft: ${what}`);
    say(`If you trust the box, give that to the project with: vitrine apply ${shellWord(box)} --with-system`);
  } else say(dryRun ? `to apply as well: ${what}` : `applied ${what}. Undo leaves that; \`vitrine reset\` clears it.`);
}

function describeCheck({ check }: Fork): string | null {
  if (check === null || check.exitCode === null) return check && 'running';
  if (check.cancelled) return 'cancelled';
  return `${check.exitCode === 0 ? 'passed' : `failed (${check.exitCode})`}${check.stale ? ', but has changed since' : ''}`;
}

function report(verb: string, box: string, outcome: Outcome, { json, branch }: Flags): void {
  const { files, merged, held, refs, notes } = outcome;
  if (json) printJson(outcome);
  say(`${verb} ${plural(files, 'file')}${branch === undefined ? '' : ` as the branch ${branch}`}`);
  if (merged.length > 0) say(`merged with your edits: ${merged.slice(0, MOST_NAMED).map(reveal).join(', ')}`);
  if (refs.length > 0 && branch === undefined) say(`kept the box's commits on ${refs.join(', ')}`);
  notes.forEach(say);
  if (held.length === 0) return;
  const words = held.slice(0, MOST_NAMED).map((path) => shellWord(reveal(path)));
  const rest = branch === undefined ? '' : ' --branch NAME .';
  say(
    `left out ${plural(held.length, 'file')} that the host may run. Read, then name them:\n` +
      `vitrine apply ${shellWord(box)}${rest} ${words.some((path) => path.startsWith('-')) ? '-- ' : ''}${words.join(' ')}`,
  );
}

async function compare(client: Client, box: string, command: string[], { json }: Flags): Promise<void> {
  // `--name try` names the forks try-1, try-2 and so on.
  const { group, name } = await client.call('boxes.get', { box }).catch(async (error: unknown) =>
    client.call('boxes.get', { box: `${box}-1` }).catch(() => {
      throw error;
    }),
  );
  if (group === null) throw new VitrineError('usage', `${name} is not a fork. Start some with: vitrine run --forks N`);
  const clientEnv = { ...process.env } as Record<string, string>;
  if (command.length > 0) process.once('SIGINT', () => unheeded(client.call('forks.cancelCheck', { group })));
  const forks = await (command.length > 0
    ? client.call('forks.check', { group, command, clientEnv })
    : client.call('forks.compare', { group }));
  const listing = ({ box: { id, name, state, exitCode }, totals, check }: Fork): object => ({
    id,
    name,
    state,
    exitCode,
    totals,
    check,
  });
  if (json) return forks.map(listing).forEach(printJson);
  printRows(forks, {
    columns: {
      FORK: (fork) => fork.box.name,
      EXIT: (fork) => fork.box.exitCode ?? fork.box.state,
      CHANGES: describeSize,
      CHECK: describeCheck,
    },
  });
  for (const { box: fork, check } of forks) {
    const lastLines = check?.exitCode ? check.output.trim().split(/\r?\n/).slice(-LAST_LINES).join('\n') : '';
    if (lastLines) say(`the check on ${fork.name} ended with:\n${lastLines}`);
  }
}

async function disk(client: Client, { json, prune }: Flags): Promise<void> {
  if (prune) {
    const { removed, bytes } = await client.call('disk.prune', {});
    say(`removed ${plural(removed, 'draft or checkpoint', 'drafts and checkpoints')}, ${formatBytes(bytes)}`);
  }
  printRows(await client.call('disk.list', {}), {
    json,
    columns: {
      BOX: ({ name, box }) => name ?? box,
      KIND: ({ kind }) => kind,
      SIZE: ({ bytes }) => formatBytes(bytes),
      KEPT: ({ kept }) => kept,
      PROJECT: ({ project }) => project,
    },
    empty: 'No drafts or checkpoints.',
  });
}

export function register(program: Command): void {
  const command = (usage: string, description: string): Command =>
    program.command(usage).description(description).option('--json', 'one object for each line');
  const BRANCH = ['--branch <name>', "make a new git branch, and leave the project's files alone"] as const;
  const TURN = ['--turn <number>', "only what one of a live agent's turns changed", turnNumber] as const;
  const DRY_RUN = ['--dry-run', 'say what would be done, and do nothing'] as const;
  const conflicts = (): Option =>
    new Option('--conflicts <choice>', 'for files in conflict: keep mine, take theirs, or leave markers').choices(
      CONFLICT_CHOICES,
    );
  const applying = (method: 'changes.apply' | 'forks.keep') => (box: string, paths: string[], flags: Flags) =>
    withBroker(async (client) => {
      if (method === 'forks.keep') (await client.call('forks.undoOthers', { box, paths })).notes.forEach(say);
      const reviewed = await announce(client, 'apply', box, paths, flags);
      if (flags.dryRun) return settleSystem(client, box, flags);
      const acting = client.call(method, {
        box,
        paths,
        branch: flags.branch,
        conflicts: flags.conflicts,
        reviewed,
      });
      report('applied', box, await withWaysThrough(acting, bothSides(box) + BY_NAME), flags);
      await settleSystem(client, box, flags);
    });

  command('diff <box> [path...]', 'list what a box changed; paths are relative to the project')
    .option('--patch', 'print a patch for git apply')
    .option('--all', `list ignored files too, and more than ${MOST_ROWS}`)
    .option('--conflicts', 'show both sides of each file in conflict')
    .option('--commits', "list a draft's commits, with their files")
    .option('--commit <id>', "show one of a draft's commits")
    .option('--turns', "list a live agent's turns")
    .option(...TURN)
    .action((box: string, paths: string[], flags: DiffFlags) => {
      if (flags.patch && flags.json) throw new VitrineError('usage', 'Choose one of --patch and --json.');
      return withBroker((client) => diff(client, box, paths, flags));
    });
  command('apply <box> [path...]', "bring a draft's changes into the project")
    .option(...BRANCH)
    .addOption(conflicts())
    .option('--with-system', 'also give the project what the draft installed on an image, which no review lists')
    .option(...DRY_RUN)
    .action(applying('changes.apply'));
  command('update <box>', 'bring a stopped draft up to date with the project')
    .addOption(conflicts())
    .action((box: string, flags: Flags) =>
      withBroker(async (client) => {
        const updating = client.call('changes.update', { box, conflicts: flags.conflicts });
        const outcome = await withWaysThrough(updating, bothSides(box));
        report('the draft is up to date, and differs from the project in', box, outcome, flags);
      }),
    );
  program
    .command('discard <box>')
    .description('throw away a draft, or what undoing a live box took out')
    .action((box: string) => withBroker(async (client) => void (await client.call('changes.discard', { box }))));
  command('undo <box> [path...]', "take a live box's changes out of the project, or take back an apply")
    .option(...TURN)
    .option('--all', "also undo what may not be the box's work")
    .addOption(conflicts())
    .option(...DRY_RUN)
    .action((box: string, paths: string[], flags: Flags) =>
      withBroker(async (client) => {
        const { turn, all } = flags;
        const reviewed = await announce(client, 'undo', box, paths, flags);
        if (flags.dryRun) return;
        const undoing = client.call('changes.undo', {
          box,
          paths,
          turn,
          all,
          conflicts: flags.conflicts,
          reviewed,
        });
        // Only the undo of a live box's files is bound to a list.
        report(
          'restored',
          box,
          await withWaysThrough(undoing, reviewed ? bothSides(box, turn) + BY_NAME : TAKING_BACK),
          flags,
        );
      }),
    );
  command('restore <box> [path...]', 'bring back what undoing a live box took out')
    .option('--list', 'list what can be restored')
    .addOption(conflicts())
    .action((box: string, paths: string[], flags: Flags) => withBroker((client) => restore(client, box, paths, flags)));
  command('compare <fork> [check...]', 'compare the forks of one launch, running a check command on each').action(
    (box: string, check: string[], flags: Flags) => withBroker((client) => compare(client, box, check, flags)),
  );
  command('keep <fork> [path...]', 'apply one fork and discard the others')
    .option(...BRANCH)
    .addOption(conflicts())
    .action(applying('forks.keep'));
  command('disk', 'show the disk space that drafts and checkpoints take')
    .option('--prune', 'first remove checkpoints and applied drafts of ended boxes; they can then not be undone')
    .action((flags: Flags) => withBroker((client) => disk(client, flags)));
}
