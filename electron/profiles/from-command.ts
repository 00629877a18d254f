import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { split } from 'shlex';
import { errnoOf, VitrineError } from '../contract/errors.ts';
import { hostTarget, normaliseHost } from '../policy/host.ts';
import { looksSecret } from '../policy/secret-patterns.ts';
import { commandName, isBare } from '../system/search-path.ts';
import { allProfiles } from './catalog.ts';

export interface Wanted {
  /** The agent's program, and the arguments that it always gets, as typed in a shell. */
  command: string;
  /** Its model's server, as a host or an address. */
  modelHost?: string;
  /** The variable that holds its key. */
  keyVariable?: string;
}

/** A profile is chosen by its program's name alone, and brings a key, a host and arguments. */
const LAUNCHERS =
  /^(npx|npm|pnpm|pnpx|yarn|bunx?|node|deno|uvx?|pipx|python[\d.]*|ruby|java|go|cargo|docker|env|sudo|(ba|z|da)?sh)$/;

function wordsOf(command: string): string[] {
  try {
    return split(command);
  } catch {
    throw new VitrineError('usage', 'The command has a quote that is never closed.');
  }
}

function targetOf(written: string): string {
  const url = URL.parse(written.includes('://') ? written : `https://${written}`);
  const host = url && normaliseHost(url.hostname);
  if (!url || host === null) throw new VitrineError('usage', `${written} is not a host, such as api.example.com.`);
  return hostTarget(host, Number(url.port) || (url.protocol === 'http:' ? 80 : 443));
}

/** Writes a profile of the person's own for an agent that Vitrine does not know, and returns its name and file. */
export function makeProfile(
  state: string,
  { command, modelHost, keyVariable }: Wanted,
): { name: string; file: string } {
  const [program = '', ...rest] = wordsOf(command);
  if (/^\w+=/.test(program)) {
    throw new VitrineError('usage', 'Begin with the program. Set variables under "Remembered for this project".');
  }
  const title = commandName(program);
  if (LAUNCHERS.test(title)) {
    throw new VitrineError(
      'usage',
      `The profile would apply to everything that ${title} runs. Install the agent, or put its command in a script on your PATH, and name that.`,
    );
  }
  const name = title
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^[^a-z]+|-$/g, '');
  if (!isBare(program) || name === '') {
    throw new VitrineError('usage', 'A profile needs the name of a program on your PATH, with no folder before it.');
  }
  if (keyVariable !== undefined && (!/^[A-Za-z_]\w*$/.test(keyVariable) || looksSecret(keyVariable))) {
    throw new VitrineError('usage', 'Give only the name of the variable, such as EXAMPLE_API_KEY, and not the key.');
  }
  if (keyVariable !== undefined && modelHost === undefined) {
    throw new VitrineError(
      'usage',
      `Name the model's host too: it is the only place that ${keyVariable} will be sent.`,
    );
  }
  if (looksSecret(rest.join(' '))) {
    throw new VitrineError(
      'usage',
      'An argument looks like a secret, which the box could read. Give the key in a variable.',
    );
  }
  const file = join(state, 'profiles', `${name}.json`);
  const taken = new VitrineError('conflict', `There is already a profile for ${title}.`);
  if (allProfiles().some((each) => each.name === name || each.matches.includes(title))) throw taken;
  const folders = [`.${name}`, `.config/${name}`];
  const profile = {
    name,
    title,
    description: 'Your own profile',
    agent: true,
    command: program,
    matches: [title],
    flags: rest.length > 0 ? [{ add: rest }] : [],
    modelHosts: modelHost === undefined ? [] : [targetOf(modelHost.trim())],
    state: [`.local/share/${name}`, `.local/state/${name}`, ...folders],
    setup: {
      keyVariables: keyVariable === undefined ? [] : [keyVariable],
      settings: folders.flatMap((folder) =>
        ['settings.json', 'config.json', 'config.toml'].map((each) => ({
          path: `${folder}/${each}`,
          title: 'Settings',
        })),
      ),
    },
  };
  mkdirSync(join(state, 'profiles'), { recursive: true });
  try {
    writeFileSync(file, `${JSON.stringify(profile, null, 2)}\n`, { flag: 'wx' });
  } catch (error) {
    throw errnoOf(error) === 'EEXIST' ? taken : error;
  }
  return { name, file };
}
