import type { Command } from 'commander';
import { VitrineError } from '../contract/errors.ts';

const GROUPS: Record<string, string[]> = {
  'Boxes:': [
    'run',
    'exec',
    'mcp',
    'ls',
    'resume',
    'conversations',
    'rename',
    'attach',
    'screen',
    'stop',
    'rm',
    'publish',
    'panic',
    'reset',
  ],
  'Asking:': ['serve', 'prompts', 'answer', 'away', 'digest', 'log'],
  'Access:': ['rules', 'secret', 'brought', 'project', 'clear'],
  'Changes:': ['diff', 'apply', 'update', 'discard', 'undo', 'restore', 'compare', 'keep', 'disk'],
};
const LAST_GROUP = 'This machine:';

/** For each command, by its path. `run` keeps its own, as it is started without this file. */
export const EXAMPLES: Record<string, string[]> = {
  '': ['vitrine run claude', 'vitrine rules add allow connect pypi.org', 'vitrine help run'],
  exec: ['vitrine exec api-server bash', 'vitrine exec --timeout 600 api-server -- npm test'],
  mcp: ['claude mcp add sandbox -- vitrine mcp', 'vitrine mcp --project ~/api-server --allow-net example.com'],
  ls: ['vitrine ls', 'vitrine ls --json'],
  resume: ['vitrine resume api-server', "vitrine resume try --task 'Now add tests' --detach"],
  conversations: ['vitrine conversations', 'vitrine conversations --json'],
  rename: ["vitrine rename api-server 'Fix the login page'"],
  attach: ['vitrine attach api-server    # Ctrl-] detaches'],
  screen: ['vitrine screen api-server | tail'],
  stop: ['vitrine stop try-1 try-2'],
  rm: ['vitrine rm try', 'vitrine rm --force try    # even with a draft that was not applied'],
  publish: ['vitrine publish api-server 5173', 'vitrine publish api-server 8000:3000'],
  panic: ['vitrine panic', 'vitrine panic thaw'],
  reset: ['vitrine reset', 'vitrine reset --sign-in'],
  serve: ['vitrine serve    # then, in another terminal: vitrine prompts --follow'],
  prompts: ['vitrine prompts --follow'],
  answer: ['vitrine answer ID allow', 'vitrine answer ID allow --exact --scope box', 'vitrine answer ID deny'],
  away: ['vitrine away on', 'vitrine away off api-server'],
  digest: ['vitrine digest', 'vitrine digest --dismiss'],
  log: ['vitrine log api-server', 'vitrine log --json'],
  brought: ['vitrine brought', 'vitrine brought claude', 'vitrine brought --allow secret:DATABASE_URL'],
  clear: ['vitrine clear api-server'],
  rules: ['vitrine rules list', 'vitrine rules add allow connect pypi.org', 'vitrine help rules add'],
  'rules list': ['vitrine rules list --json'],
  'rules add': [
    "vitrine rules add allow connect '*.example.com'",
    'vitrine rules add allow connect pack:node',
    'vitrine rules add deny read ~/clients --scope everywhere',
  ],
  'rules remove': ['vitrine rules remove r12'],
  'rules export': ['vitrine rules export > rules.json'],
  'rules import': ['vitrine rules import rules.json', 'vitrine rules import ~/.srt-settings.json --scope everywhere'],
  'rules explain': ['vitrine rules explain read ~/notes/plan.md', 'vitrine rules explain connect github.com'],
  'rules access': ['vitrine rules access api-server'],
  'rules packs': ['vitrine rules packs'],
  'rules admin': ['vitrine rules admin'],
  'rules approve': ['vitrine rules approve    # shows the changes, and the command that approves them'],
  project: ['vitrine project', "vitrine project setup 'npm ci'"],
  'project show': ['vitrine project show --json'],
  'project env': ['vitrine project env DATABASE_URL MODE=test', 'vitrine project env --forget MODE'],
  'project args': ['vitrine project args claude -- --model opus'],
  'project image': ['vitrine project image debian:12', 'vitrine project image none'],
  'project setup': ["vitrine project setup 'npm ci'", 'vitrine project setup --forget'],
  secret: ['vitrine secret set GH_TOKEN --host api.github.com', 'vitrine secret grant GH_TOKEN'],
  'secret set': [
    'gh auth token | vitrine secret set GH_TOKEN --host github.com --host api.github.com',
    'vitrine secret set ANTHROPIC_API_KEY --host api.anthropic.com --header x-api-key',
  ],
  'secret list': ['vitrine secret list'],
  'secret remove': ['vitrine secret remove GH_TOKEN'],
  'secret grant': ['vitrine secret grant GH_TOKEN'],
  'secret revoke': ['vitrine secret revoke GH_TOKEN'],
  diff: ['vitrine diff try', 'vitrine diff try src --patch'],
  apply: ['vitrine apply try', 'vitrine apply try src package.json', 'vitrine apply try --branch update'],
  update: ['vitrine update try', 'vitrine update try --conflicts markers'],
  restore: ['vitrine restore api-server --list', 'vitrine restore api-server src/new.ts'],
  discard: ['vitrine discard try'],
  undo: ['vitrine undo api-server', 'vitrine undo api-server README.md'],
  compare: ['vitrine compare try', 'vitrine compare try -- npm test'],
  keep: ['vitrine keep try-2'],
  disk: ['vitrine disk', 'vitrine disk --prune'],
  remote: ['vitrine remote add lab ssh --host lab.example.com', 'vitrine run --remote lab -- npm test'],
  'remote add': [
    'vitrine remote add lab ssh --host lab.example.com',
    'vitrine remote add farm kubernetes --context prod --namespace agents --image node:24',
    'vitrine remote add cloud modal --sdk ~/vitrine-sdks --image node:24',
  ],
  'remote list': ['vitrine remote list --json'],
  'remote check': ['vitrine remote check lab'],
  'remote remove': ['vitrine remote remove lab'],
  doctor: ['vitrine doctor', 'vitrine doctor --self-test', 'vitrine doctor --report'],
  advise: ['vitrine advise', 'vitrine advise --code stranger --reach personal --runs few --network yes'],
  images: ['vitrine images', 'vitrine images pull debian:12'],
  'images list': ['vitrine images list --json'],
  'images pull': ['vitrine images pull debian:12', 'vitrine images pull devcontainer'],
  'images rm': ['vitrine images rm debian:12'],
  'images prune': ['vitrine images prune'],
  'images approve': ['vitrine images approve    # shows the files, and the command that approves them'],
  image: ['vitrine image', 'vitrine image --from rootfs.tar'],
  setup: ['vitrine setup wsl'],
  completions: [
    'source <(vitrine completions bash)    # in ~/.bashrc',
    'source <(vitrine completions zsh)     # in ~/.zshrc, after compinit',
    'vitrine completions fish | source     # in ~/.config/fish/config.fish',
  ],
  help: ['vitrine help rules add'],
};

const withoutOptions = (usage: string): string => usage.replace(/\[options\] ?/, '').trim();

function describe(command: Command, path: string[]): void {
  const examples = EXAMPLES[path.join(' ')];
  if (examples) command.addHelpText('after', ['\nExamples:', ...examples].join('\n  '));
  command.configureHelp({ subcommandTerm: (sub) => withoutOptions(`${sub.name()} ${sub.usage()}`) });
  command.showHelpAfterError(`  Usage: vitrine ${path.join(' ')} ${command.usage()}`);
  for (const sub of command.commands) describe(sub, [...path, sub.name()]);
}

function subcommand(command: Command, name: string): Command {
  const found = command.commands.find((sub) => sub.name() === name);
  if (!found) throw new VitrineError('usage', `There is no command ${name}. \`vitrine help\` lists them.`);
  return found;
}

/** Groups the registered commands, and gives each its examples. */
export function addHelp(program: Command): void {
  program
    .helpCommand(false)
    .command('help [command...]')
    .description("show a command's options and examples")
    .action((path: string[]) => path.reduce(subcommand, program).outputHelp());
  describe(program, []);
  for (const command of program.commands) {
    command.helpGroup(Object.keys(GROUPS).find((group) => GROUPS[group]?.includes(command.name())) ?? LAST_GROUP);
  }
  program.showHelpAfterError('  `vitrine run PROGRAM` runs a program in a box. `vitrine help` lists the commands.');
}
