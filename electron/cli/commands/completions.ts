import { Argument, type Command, type Option } from 'commander';
import type { Client } from '../../contract/api.ts';
import { BACKEND_NAMES } from '../../contract/backends.ts';
import { reveal } from '../../contract/text.ts';
import { withBroker } from '../connection.ts';

/** Each script only passes on the words so far, and takes each line that comes back as one word. */
const SCRIPTS = {
  bash: `_vitrine() {
  # Bash also splits words at : and =, and replaces only what follows the last of them.
  local word kept line=$COMP_LINE last=-1
  local -a words=()
  for word in "\${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    if [[ $last == -1 || $line == [[:space:]]* ]]; then last=$((last + 1)); fi
    kept=\${words[last]-}
    words[last]=$kept$word
    line=\${line#*"$word"}
  done
  if [[ $word != *[!:=]* ]]; then kept+=$word; fi
  COMPREPLY=()
  while IFS= read -r word; do
    printf -v word %q "\${word#"$kept"}"
    COMPREPLY+=("$word")
  done < <(vitrine complete -- "\${words[@]:1}" 2>/dev/null)
}
complete -o default -F _vitrine vitrine
`,
  zsh: `_vitrine() {
  local -a found=(\${(f)"$(vitrine complete -- "\${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _vitrine vitrine
`,
  fish: `function __vitrine_words
  set -l typed (commandline -ct)
  vitrine complete -- (commandline -opc)[2..] "$typed" 2>/dev/null
end
complete -c vitrine -f -n 'count (__vitrine_words) >/dev/null' -a '(__vitrine_words)'
`,
};

type Lookup = () => Promise<readonly string[]>;

const names =
  (list: (client: Client) => Promise<{ name: string }[]>): Lookup =>
  async () =>
    (await withBroker(list)).map(({ name }) => name);
const boxes = names((client) => client.call('boxes.list', {}));
const secrets = names((client) => client.call('secrets.list', {}));

/** What may fill a place that has no fixed choices: by option, by command and argument, or by argument alone. */
const LOOKUPS: Record<string, Lookup> = {
  box: boxes,
  fork: boxes,
  '--box': boxes,
  '--resume': boxes,
  '--backend': async () => BACKEND_NAMES,
  '--remote': async () => Object.keys((await withBroker((client) => client.call('settings.get', {}))).remotes),
  '--profile': names((client) => client.call('profiles.list', {})),
  '--secret': secrets,
  'run command': names(async (client) =>
    (await client.call('profiles.list', {})).filter(({ agent, installed }) => agent && installed),
  ),
  'answer id': () => withBroker(async (client) => (await client.call('prompts.list', {})).map(({ id }) => id)),
  'remove id': () => withBroker(async (client) => (await client.call('rules.list', {})).map(({ id }) => id)),
  'remove name': secrets,
  'grant name': secrets,
  'revoke name': secrets,
};

/** What may follow `before`. With nothing to offer, the shell falls back on file names. */
async function candidates(program: Command, before: string[], isFlag: boolean): Promise<readonly string[]> {
  let command = program;
  let position = 0;
  let unfilled: Option | undefined;
  for (const word of before[0] === 'help' ? before.slice(1) : before) {
    const sub = command.commands.find((each) => each.name() === word);
    if (unfilled) unfilled = undefined;
    else if (word.startsWith('-')) unfilled = command.options.find(({ long, required }) => required && long === word);
    else if (sub) command = sub;
    // What follows a program's name is the program's own.
    else if (command.name() === 'run') return [];
    else position++;
  }
  if (unfilled) return unfilled.argChoices ?? (await LOOKUPS[unfilled.long ?? '']?.()) ?? [];
  const help = command.createHelp();
  if (isFlag) return before.includes('--') ? [] : help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  if (command.commands.length > 0) return help.visibleCommands(command).map((sub) => sub.name());
  const places = command.registeredArguments;
  const place = places[position] ?? places.find(({ variadic }) => variadic);
  if (!place) return [];
  return place.argChoices ?? (await (LOOKUPS[`${command.name()} ${place.name()}`] ?? LOOKUPS[place.name()])?.()) ?? [];
}

export function register(program: Command): void {
  program
    .command('completions')
    .description("print a script that completes commands, options and boxes' names")
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .action((shell: keyof typeof SCRIPTS) => void process.stdout.write(SCRIPTS[shell]));
  program.command('complete [words...]', { hidden: true }).action(async (words: string[]) => {
    const typed = words.at(-1) ?? '';
    const before = words.slice(0, -1);
    const option = /^--[^=]+(?==)/.exec(typed)?.[0];
    const found =
      option === undefined
        ? await candidates(program, before, typed.startsWith('-'))
        : (await candidates(program, [...before, option], false)).map((value) => `${option}=${value}`);
    const offered = found.filter((word) => word.startsWith(typed) && reveal(word) === word);
    process.stdout.write(offered.map((word) => `${word}\n`).join(''));
  });
}
