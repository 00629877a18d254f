// An agent's command line, as it starts a conversation and as it goes on with one.
import type { ConversationProfile } from '../../profiles/conversation-schema.ts';

interface Parsed {
  /** Each option with its values, but for those that choose a conversation or give a prompt. */
  options: string[][];
  prompt: string | null;
  /** Whether the command names a conversation itself. */
  chooses: boolean;
}

const nameOf = (option: string): string => option.split('=', 1)[0] ?? option;

export function parseArguments({ options: known }: ConversationProfile, words: string[]): Parsed {
  const parsed: Parsed = { options: [], prompt: null, chooses: false };
  const rest = [...words];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === '--') return { ...parsed, prompt: rest.join(' ') || parsed.prompt };
    const name = nameOf(word);
    const values: string[] = [];
    const takesValue = word.startsWith('-') && word === name && !known.switches.includes(name);
    const most = takesValue ? (known.lists.includes(name) ? Infinity : 1) : 0;
    while (values.length < most && rest[0]?.startsWith('-') === false) values.push(...rest.splice(0, 1));

    if (known.choosing.includes(name)) parsed.chooses = true;
    else if (known.prompting.includes(name))
      parsed.prompt = values[0] ?? (word.slice(name.length + 1) || parsed.prompt);
    else if (word.startsWith('-')) parsed.options.push([word, ...values]);
    else parsed.prompt = word;
  }
  return parsed;
}

const filled = (words: string[], name: string, value: string): string[] =>
  words.map((word) => word.replaceAll(`{${name}}`, () => value));

/** Left out where the person gave the same option, since the later one would silently win. */
function reporting({ report }: ConversationProfile, file: string, words: string[]): string[] {
  const [option = '', value = ''] = report;
  // An option that sets one key among many, as in `-c notify=…`, clashes only for that key.
  const contested = /^\w+(?==)/.exec(value)?.[0] ?? option;
  return words.some((word) => nameOf(word) === contested) ? [] : filled(report, 'file', file);
}

/** The arguments of a first run, made to use `id` and to report to `file`. */
export function startArguments(profile: ConversationProfile, words: string[], id: string, file: string): string[] {
  const assigned = parseArguments(profile, words).chooses ? [] : filled(profile.assign, 'id', id);
  return [...reporting(profile, file, words), ...assigned, ...words];
}

export interface Continuation {
  /** The conversation. With `isNew` it has yet to begin; null lets the person choose. */
  id: string | null;
  isNew: boolean;
  file: string;
  headless: boolean;
  task: string | undefined;
  /** The profile's words for giving a task on a terminal. */
  taskArguments: string[];
}

/** The arguments of a later run. They keep the options of the first, `words`, and never repeat its prompt. */
export function continueArguments(profile: ConversationProfile, words: string[], next: Continuation): string[] {
  const { id, isNew, file, headless, task } = next;
  const options = parseArguments(profile, words)
    .options.filter(([option = '']) => headless || !profile.options.headlessOnly.includes(nameOf(option)))
    .flat();
  let template = headless
    ? profile.resumeHeadless
    : [...(id === null ? profile.choose : profile.resume), ...next.taskArguments];
  if (isNew) {
    const others = template.filter((word) => word !== '{id}' && !profile.options.choosing.includes(word));
    template = [...profile.assign, ...others];
  }
  if (!task) template = template.filter((word) => word !== '--' && !word.includes('{task}'));
  const own = filled(filled(template, 'id', id ?? ''), 'task', task ?? '');
  const at = template.indexOf('{options}');
  return [...reporting(profile, file, words), ...own.toSpliced(at, 1, ...options)];
}
