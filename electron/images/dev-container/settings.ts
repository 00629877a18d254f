// What a dev container asks of the box that runs it. Its file can ask, and so can its features and its image. Pure.
import * as z from 'zod';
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
export function withVariables(
  value: unknown,
  valueOf: (name: string, argument: string, fallback: string) => string | undefined,
): unknown {
  const replace = (text: string): string =>
    text.replace(
      /\$\{(\w+)(?::([^:}]*)(?::([^}]*))?)?\}/g,
      (whole, name: string, argument?: string, fallback?: string) =>
        valueOf(name, argument ?? '', fallback ?? '') ?? whole,
    );
  return JSON.parse(JSON.stringify(value), (_, each: unknown) => (typeof each === 'string' ? replace(each) : each));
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
  try {
    return z.array(askedSchema).parse([JSON.parse(label ?? '[]')].flat());
  } catch {
    return null;
  }
}

function scriptOf(all: Asked[], stages: Extract<keyof typeof askedSchema.shape, `${string}Command`>[]): string {
  const lineOf = (given: string | string[]): string =>
    (typeof given === 'string' ? ['/bin/sh', '-c', given] : given).map(shellWord).join(' ');
  const linesOf = (given: Asked['onCreateCommand']): string[] =>
    !given ? [] : (typeof given === 'string' || Array.isArray(given) ? [given] : Object.values(given)).map(lineOf);
  return stages
    .map((stage) => [
      `echo "vitrine: running the dev container's ${stage}"`,
      ...all.flatMap((each) => linesOf(each[stage])),
    ])
    .filter((lines) => lines.length > 1)
    .flat()
    .join('\n');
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
  for (const given of (['containerEnv', 'remoteEnv'] as const).flatMap((key) => all.map((each) => each[key] ?? {}))) {
    const before = { ...imageEnv, ...env };
    const valueOf = (name: string, variable: string, fallback: string): string | undefined =>
      name === 'containerEnv' ? (before[variable] ?? fallback) : before[name];
    for (const [name, value] of Object.entries(given)) {
      if (value !== null && /^\w+$/.test(name)) env[name] = withVariables(String(value), valueOf) as string;
    }
  }
  return {
    env,
    user:
      all.findLast((each) => each.remoteUser)?.remoteUser ?? all.findLast((each) => each.containerUser)?.containerUser,
    once: scriptOf(all, ['onCreateCommand', 'updateContentCommand', 'postCreateCommand']),
    always: scriptOf(all, ['postStartCommand', 'postAttachCommand']),
  };
}
