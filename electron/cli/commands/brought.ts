import type { Command } from 'commander';
import type { StartInput } from '../../contract/boxes.ts';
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

const isAbout = ({ remedy, allowedBy }: SetupItem, consent: string): boolean =>
  allowedBy === consent || (remedy !== null && 'consent' in remedy && remedy.consent === consent);

async function list(command: string[], { allow, forget, json, ...flags }: Flags): Promise<void> {
  const start = toStartInput(command, flags);
  await withBroker(async (client) => {
    const agents = (await client.call('profiles.list', { clientEnv: start.clientEnv })).filter(({ agent }) => agent);
    // Any command will do for a profile's list, which then does not depend on its agent being installed.
    const under = (profile: string | undefined): StartInput => ({ ...start, command: ['true'], profile });
    const consent = allow ?? forget;
    if (consent !== undefined) {
      const all = [...agents.map(({ name }) => name), flags.profile].map((name) =>
        client.call('boxes.preview', under(name)),
      );
      const listed = (await Promise.allSettled(all)).flatMap((each) =>
        each.status === 'fulfilled' ? each.value.setup : [],
      );
      await client.call('setup.allow', { cwd: start.cwd, project: flags.project, consent, allow: allow !== undefined });
      say(`${allow === undefined ? 'No longer allowed' : 'Allowed'} for this project's next boxes: ${consent}`);
      // A box that is started with other variables may still need it, so the answer stands.
      if (!listed.some((item) => isAbout(item, consent)))
        say('Nothing in your set-up has that name at present. Check it against `vitrine brought`.');
      return;
    }
    const named = flags.profile ?? agents.find(({ name }) => name === command[0])?.name;
    const installed = agents.filter((each) => each.installed).map(({ name }) => name);
    const starts =
      named !== undefined ? [under(named)] : command.length > 0 ? [start] : [...installed, undefined].map(under);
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
