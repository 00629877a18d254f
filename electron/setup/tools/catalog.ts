import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { profilesFolder } from '../../system/installation.ts';

const names = z.array(z.string());

/** Paths are beneath home, unless they start with `/` or with `$VARIABLE`. */
const toolchainsSchema = z.strictObject({
  /** Version managers: a program `under` this folder needs the `also` paths too. Their tokens lie elsewhere. */
  managers: z.array(z.strictObject({ under: z.string(), also: names })),
  /** What a `bin` folder's programs load from beside it. */
  besideBin: names,
  /** A folder that holds one of these is one installation, shown whole. */
  wholePrefixWith: names,
  /** The box must be able to write to these, so a toolchain around one is shown without it. */
  stores: names,
  /** Where tools keep what they download. Each entry is shown by itself, so that the box can add its own beside them. */
  downloads: names,
  variables: z.strictObject({
    /** These come along. `*` stands for the rest of a name. */
    settings: names,
    /** These too, with the installation that each names. */
    installations: names,
    /** Set in every box. `~` is its private home. */
    private: z.record(z.string(), z.string()),
  }),
  settings: z.array(
    z.strictObject({
      tool: z.string(),
      format: z.enum(['lines', 'toml', 'yaml', 'xml']),
      /** Where the box has the file. */
      path: z.string(),
      /** Where the person may have it instead. The first that exists is taken. */
      from: names.default([]),
      /** A pattern for further keys that hold secrets. */
      secrets: z.string().optional(),
      /** Lines that the box's copy ends with. `~` is its private home. */
      add: z.string().optional(),
    }),
  ),
});
export type Toolchains = z.infer<typeof toolchainsSchema>;

let toolchains: Toolchains | undefined;

export function knownToolchains(): Toolchains {
  const read = (): unknown => JSON.parse(readFileSync(join(profilesFolder(), 'toolchains.json'), 'utf8'));
  return (toolchains ??= toolchainsSchema.parse(read(), { jitless: true }));
}

/** Where one of the data's paths is on this machine. Nowhere, if it starts with a variable that is not set. */
export function placesOf(written: string, home: string, env: Record<string, string>): string[] {
  const [, variable, rest = ''] = /^\$(\w+)(.*)$/.exec(written) ?? [];
  if (variable === undefined) return [written.startsWith('/') ? written : join(home, written)];
  return env[variable] ? [join(env[variable], rest)] : [];
}
