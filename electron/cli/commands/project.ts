import type { Command } from 'commander';
import type { Params } from '../../contract/api.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { ProjectView } from '../../contract/project.ts';
import { reveal, shellWord } from '../../contract/text.ts';
import { clientEnvironment } from '../../control/connect.ts';
import { currentFolder } from '../../control/run-options.ts';
import { withBroker } from '../connection.ts';
import { say } from '../output.ts';

type Change = Omit<Params<'projects.configure'>, 'cwd'>;
interface Flags {
  project?: string;
  json?: boolean;
  forget?: boolean;
}

const whereOf = ({ project }: Flags): Params<'projects.settings'> => ({
  cwd: currentFolder(),
  project,
  clientEnv: clientEnvironment(),
});

const configure = (flags: Flags, change: Change): Promise<ProjectView> =>
  withBroker((client) => client.call('projects.configure', { ...whereOf(flags), ...change }));

async function show(flags: Flags): Promise<void> {
  const view = await withBroker((client) => client.call('projects.settings', whereOf(flags)));
  if (flags.json) return void process.stdout.write(`${JSON.stringify(view)}\n`);
  const sections = {
    Variables: Object.entries(view.variables).map(([name, value]) =>
      value === null ? `${name}, from your shell` : `${name}=${shellWord(value)}`,
    ),
    Arguments: Object.entries(view.arguments).map(([agent, words]) => `${agent} ${words.map(shellWord).join(' ')}`),
    Image: view.image === null ? [] : [view.image],
    'Set-up command': view.setupCommand?.split('\n') ?? [],
    'In your shell, and not in boxes': view.shell.map(
      ({ name, looksSecret }) => name + (looksSecret ? ' (looks secret)' : ''),
    ),
  };
  const lines = Object.entries(sections).flatMap(([title, rows]) => [
    `${title}:`,
    ...(rows.length > 0 ? rows : ['none']).map((row) => `  ${row}`),
  ]);
  process.stdout.write([view.project, ...lines].map((line) => `${reveal(line)}\n`).join(''));
}

async function setVariables(words: string[], flags: Flags): Promise<void> {
  const entries = words.map((word) => {
    const [, name = '', value = null] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
    return [name, flags.forget ? false : value] as const;
  });
  const before = await withBroker((client) => client.call('projects.settings', whereOf(flags)));
  const unknown = flags.forget && entries.find(([name]) => !Object.hasOwn(before.variables, name));
  if (unknown) throw new VitrineError('not-found', `This project does not remember ${reveal(unknown[0])}.`);
  const { project } = await configure(flags, { variables: Object.fromEntries(entries) });
  say(`New boxes of ${project} ${flags.forget ? 'no longer get' : 'get'} ${entries.map(([name]) => name).join(', ')}.`);
  for (const [name, value] of entries) {
    if (value !== null || !before.shell.some((each) => each.name === name && each.looksSecret)) continue;
    say(
      `${name} looks secret, and those boxes can read it. To give them a placeholder instead: vitrine secret set ${name} --host HOST`,
    );
  }
}

async function setArguments(agent: string, words: string[], flags: Flags): Promise<void> {
  if (words.length === 0 && !flags.forget)
    throw new VitrineError('usage', 'Give the arguments after --, or add --forget.');
  const { project } = await configure(flags, { arguments: { [agent]: flags.forget ? [] : words } });
  say(
    `In ${project}, ${agent} now starts with ${flags.forget ? 'no remembered arguments' : words.map(shellWord).join(' ')}.`,
  );
}

async function setCommand(line: string | undefined, flags: Flags): Promise<void> {
  if (!line?.trim() && !flags.forget)
    throw new VitrineError('usage', 'Give a line of shell, in quotes, or add --forget.');
  const { project, setupCommand } = await configure(flags, { setupCommand: flags.forget ? null : line });
  say(setupCommand === null ? `${project} has no set-up command now.` : `The next box of ${project} runs that first.`);
}

async function setImage(given: string, flags: Flags): Promise<void> {
  const { project, image } = await configure(flags, { image: given });
  say(`New boxes of ${project} run on ${image ?? "this machine's own system"}.`);
}

export function register(program: Command): void {
  const project = program
    .command('project')
    .description("remember variables, an agent's arguments, an image and a set-up command");
  const subcommand = (usage: string, description: string, isDefault = false): Command =>
    project.command(usage, { isDefault }).description(description).option('--project <dir>', 'default: this project');
  subcommand('show', "list what is remembered, and the shell's variables that boxes lack", true)
    .option('--json', 'as one JSON object')
    .action(show);
  subcommand('env <name[=value]...>', 'give every box a variable; with no value, the one that your shell has then')
    .option('--forget', 'stop giving it')
    .action(setVariables);
  subcommand('args <agent> [arguments...]', 'start an agent with these arguments, which go after --')
    .option('--forget', 'stop doing so')
    .action(setArguments);
  subcommand('image <image>', 'run every box on an image, as --image does; none stops that').action(setImage);
  subcommand('setup [command]', 'run a line of shell in the first box of each folder and worktree')
    .option('--forget', 'stop running it')
    .action(setCommand);
}
