// What a dev container asks of the box that runs it. Its file can ask, and so can its features and its image. Pure.
import * as z from 'zod';
import { VitrineError } from '../../contract/errors.ts';
import { shellWord } from '../../contract/text.ts';

const words = z.union([z.string(), z.array(z.string())]);
const command = z
  .union([words, z.record(z.string(), words)], 'expected a command, a list of words, or commands by name')
  .nullish();
const variables = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()])).optional();

export const askedSchema = z.looseObject({
  containerEnv: variables,
  remoteEnv: variables,
  containerUser: z.string().optional(),
  remoteUser: z.string().optional(),
  forwardPorts: z.array(z.union([z.int().min(1).max(65_535), z.string()])).optional(),
  onCreateCommand: command,
  updateContentCommand: command,
  postCreateCommand: command,
  postStartCommand: command,
  postAttachCommand: command,
});
type Asked = z.infer<typeof askedSchema>;

/** An image's label is hostile input, and is read at every start. */
const MOST_LABEL_CHARACTERS = 256 * 1024;
const MOST_LABEL_ENTRIES = 256;
const MOST_REPLACED_CHARACTERS = 1024 ** 2;
const ATTACH_LOG = '/tmp/dev-container.log';
const PATIENCE_SECONDS = 15;

const NO_POWERS = 'a box gets no added powers';
const NO_OPTIONS = "options for the engine could open the host's files or devices";
const LEFT_OUT = {
  initializeCommand: 'it would run on your machine, outside the box',
  mounts: 'a box gets your files only by your rules',
  workspaceMount: 'the project is at its own path',
  workspaceFolder: 'the project is at its own path',
  privileged: NO_POWERS,
  capAdd: NO_POWERS,
  securityOpt: NO_POWERS,
  runArgs: NO_OPTIONS,
  appPort: 'name ports in forwardPorts',
  entrypoint: "a box starts only its own command, and not a feature's",
  dockerComposeFile: 'a box is one container',
  secrets: 'save them in Secrets',
};

const isAsked = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));

/** Replaces each `${name:argument:fallback}` in every string. One that `valueOf` does not know stays. */
export function withVariables<Value>(
  value: Value,
  valueOf: (name: string, argument: string, fallback: string) => string | undefined,
): Value {
  const replace = (text: string): string =>
    text.replace(
      /\$\{(\w{1,256})(?::([^:}]{0,256})(?::([^}]{0,1024}))?)?\}/g,
      (whole, name: string, argument?: string, fallback?: string) =>
        valueOf(name, argument ?? '', fallback ?? '') ?? whole,
    );
  return JSON.parse(JSON.stringify(value), (_, each: unknown) =>
    typeof each === 'string' ? replace(each) : each,
  ) as Value;
}

const portOf = (written: number | string): number | null => {
  const port = Number(/^(?:(?:localhost|127\.0\.0\.1):)?(\d+)$/.exec(String(written))?.[1]);
  return port >= 1 && port <= 65_535 ? port : null;
};

export const portsOf = (all: Asked[]): number[] => [
  ...new Set(all.flatMap(({ forwardPorts = [] }) => forwardPorts.flatMap((each) => portOf(each) ?? []))),
];

export function leftOutOf(all: Asked[], hostVariables: string[]): string[] {
  const build = all.at(-1)?.build as { options?: unknown; cacheFrom?: unknown } | undefined;
  const otherHosts = all.flatMap(({ forwardPorts = [] }) => forwardPorts.filter((each) => portOf(each) === null));
  return [
    ...Object.entries(LEFT_OUT).flatMap(([key, why]) =>
      all.some((each) => isAsked(each[key])) ? `${key}: ${why}` : [],
    ),
    ...(['options', 'cacheFrom'] as const).flatMap((key) =>
      isAsked(build?.[key]) ? `build.${key}: ${NO_OPTIONS}` : [],
    ),
    ...otherHosts.map((port) => `the port ${port}: it is not the box's own`),
    ...hostVariables.map((name) => `\${localEnv:${name}}: pass a variable in with --env or \`vitrine project env\``),
  ];
}

/** The entries of an image's `devcontainer.metadata` label. Null where it is not what such a label holds. */
export function askedByImage(label: string | null): Asked[] | null {
  if (label !== null && label.length > MOST_LABEL_CHARACTERS) return null;
  try {
    return z
      .array(askedSchema)
      .max(MOST_LABEL_ENTRIES)
      .parse([JSON.parse(label ?? '[]')].flat());
  } catch {
    return null;
  }
}

type Stage = Extract<keyof typeof askedSchema.shape, `${string}Command`>;

/** One line of shell for each command. Only commands by name give several. */
function linesOf(given: Asked[Stage]): string[] {
  if (!given) return [];
  const commands = typeof given === 'string' || Array.isArray(given) ? [given] : Object.values(given);
  return commands.map((each) => (typeof each === 'string' ? ['/bin/sh', '-c', each] : each).map(shellWord).join(' '));
}

/** Waits for each entry's commands in turn. Commands by name run side by side. */
function awaited(all: Asked[], stage: Stage): string[] {
  const lines = all.flatMap((each) => {
    const own = linesOf(each[stage]);
    if (own.length < 2) return own;
    return ['jobs=', ...own.map((line) => `${line} & jobs="$jobs $!"`), 'for job in $jobs; do wait $job; done'];
  });
  if (lines.length === 0) return [];
  const announce = `echo "vitrine: running the dev container's ${stage}"`;
  if (stage !== 'postStartCommand') return [announce, ...lines];
  // An editor does not wait for this one, so some people start a server in it.
  const advice = `vitrine: the box waits for ${stage} to end. If it is a server, move it to postAttachCommand.`;
  return [
    announce,
    `(sleep ${PATIENCE_SECONDS} >/dev/null 2>&1 && echo "${advice}") & timer=$!`,
    `trap 'kill $timer 2>/dev/null || :' EXIT`,
    ...lines,
  ];
}

/** Where servers are started. They get a file in place of the terminal, which the box's own command is about to use. */
function beside(all: Asked[], stage: Stage): string[] {
  const failed = `echo "vitrine: the dev container's ${stage} failed with status $?. See ${ATTACH_LOG}." >&2`;
  const lines = all
    .flatMap((each) => linesOf(each[stage]))
    .map((line) => `(${line} >>${ATTACH_LOG} 2>&1 || ${failed}) >/dev/null &`);
  const announce = `echo "vitrine: the dev container's ${stage} runs in the background, and writes to ${ATTACH_LOG}"`;
  return lines.length === 0 ? [] : [announce, ...lines];
}

export interface DevSettings {
  /** To add to the image's own. */
  env: Record<string, string>;
  user: string | undefined;
  /** Shell scripts: one for a system that has not run it yet, and one for every box. */
  once: string;
  always: string;
}

/** Later entries win, and the commands of all run in turn. */
export function settingsOf(all: Asked[], imageEnv: Record<string, string>): DevSettings {
  const env: Record<string, string> = {};
  let left = MOST_REPLACED_CHARACTERS;
  // A variable that names itself twice would double with every entry.
  const counted = (value: string | undefined): string | undefined => {
    if ((left -= value?.length ?? 0) >= 0) return value;
    throw new VitrineError('limit', "The dev container's variables grow to more than 1 MB.");
  };
  for (const given of (['containerEnv', 'remoteEnv'] as const).flatMap((key) => all.map((each) => each[key] ?? {}))) {
    const before = { ...env };
    const valueOf = (name: string, variable: string, fallback: string): string | undefined =>
      counted(
        name === 'containerEnv'
          ? (before[variable] ?? imageEnv[variable] ?? fallback)
          : (before[name] ?? imageEnv[name]),
      );
    for (const [name, value] of Object.entries(given)) {
      if (value !== null && /^\w+$/.test(name)) env[name] = withVariables(String(value), valueOf);
    }
  }
  // The commands are shell text, so a plain `${NAME}` in one is the shell's to replace.
  const commands = withVariables(all, (name, variable, fallback) =>
    name === 'containerEnv' ? counted(env[variable] ?? imageEnv[variable] ?? fallback) : undefined,
  );
  return {
    env,
    user:
      all.findLast((each) => each.remoteUser)?.remoteUser ?? all.findLast((each) => each.containerUser)?.containerUser,
    once: (['onCreateCommand', 'updateContentCommand', 'postCreateCommand'] as const)
      .flatMap((stage) => awaited(commands, stage))
      .join('\n'),
    always: [...awaited(commands, 'postStartCommand'), ...beside(commands, 'postAttachCommand')].join('\n'),
  };
}
