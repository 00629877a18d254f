import type { Command } from 'commander';
import type { SetupItem } from '../../contract/setup.ts';
import { reveal, shellWord } from '../../contract/text.ts';
import { toStartInput } from '../../control/run-options.ts';
import { withBroker } from '../connection.ts';
import { printJson, say } from '../output.ts';

const STATES = { brought: 'brought', placeholder: 'placeholder', 'left-out': 'left out', blocked: 'BLOCKED' };

interface Flags {
  profile?: string;
  project?: string;
  bare?: boolean;
  allow?: string;
  forget?: string;
  json?: boolean;
}

function linesOf({ name, state, detail, remedy, allowedBy }: SetupItem): string[] {
  const below = [
    ...(remedy === null
      ? []
      : ['advice' in remedy ? remedy.advice : `${remedy.label}: vitrine brought --allow ${shellWord(remedy.consent)}`]),
    ...(allowedBy === undefined ? [] : [`To take that back: vitrine brought --forget ${shellWord(allowedBy)}`]),
  ];
  return [`  ${STATES[state].padEnd(12)}${name}: ${detail}`, ...below.map((line) => ' '.repeat(14) + line)];
}

async function list(command: string[], { allow, forget, json, ...flags }: Flags): Promise<void> {
  const start = toStartInput(command, flags);
  await withBroker(async (client) => {
    const consent = allow ?? forget;
    if (consent !== undefined) {
      await client.call('setup.allow', { cwd: start.cwd, project: flags.project, consent, allow: allow !== undefined });
      return say(`${allow === undefined ? 'No longer allowed' : 'Allowed'} for this project's next boxes: ${consent}`);
    }
    const { clientEnv } = start;
    const isNamed = command.length > 0 || flags.profile !== undefined;
    const agents = isNamed ? [] : await client.call('profiles.list', { clientEnv });
    const starts = [
      ...agents.filter(({ agent, installed }) => agent && installed).map(({ name }) => ({ ...start, profile: name })),
      // Any command will do for a profile's list, which then does not depend on its agent being installed.
      command.length > 0 ? start : { ...start, command: ['true'] },
    ];
    const previews = await Promise.all(starts.map((each) => client.call('boxes.preview', each)));
    const items = [
      ...new Map(previews.flatMap(({ setup }) => setup).map((item) => [JSON.stringify(item), item])).values(),
    ];
    if (json) return items.forEach(printJson);
    if (items.length === 0) return say('Nothing of your set-up comes along.');
    const groups = [...Map.groupBy(items, ({ group }) => group)];
    const lines = groups.flatMap(([group, members]) => [group, ...members.flatMap(linesOf)]);
    process.stdout.write(`${lines.map(reveal).join('\n')}\n`);
  });
}

export function register(program: Command): void {
  program
    .command('brought')
    .summary('list what of your set-up comes along to a box')
    .description('Lists what of your set-up comes along to a box in this project, what does not, and how to bring it.')
    .argument('[command...]', 'default: every agent that is installed')
    .option('--profile <name>', 'default: the one that matches the command')
    .option('--project <dir>', 'default: the enclosing git worktree, else the current folder')
    .option('--bare', 'for a box without your set-up')
    .option('--allow <name>', 'let something that was left out come along to this project')
    .option('--forget <name>', 'take that back')
    .option('--json', 'one JSON object for each line')
    .action(list);
}
