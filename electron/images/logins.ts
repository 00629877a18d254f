// skopeo reads Docker's logins and `credHelpers`, but not `credsStore`, which is how Docker Desktop and a keyring keep them.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import * as z from 'zod';
import { shellWord } from '../contract/text.ts';
import type { Job } from './job.ts';

const HUB = 'docker.io';

const configSchema = z.object({
  credsStore: z.string().regex(/^[\w.-]+$/),
  auths: z.record(z.string(), z.object({ auth: z.string().optional() })),
  credHelpers: z.record(z.string(), z.string()).default({}),
});

/** Of a key in `auths`, which may be an address. */
function hostOf(key: string): string {
  const [host = ''] = key.replace(/^https?:\/\//, '').split('/');
  return host === `index.${HUB}` ? HUB : host;
}

const registryOf = (reference: string): string =>
  /^(localhost|[^/]*[.:][^/]*)\//.test(reference) ? hostOf(reference) : HUB;

/** The variables with which skopeo finds the person's login for `reference`. No secret is written anywhere. */
export function withLogins({ env, work }: Job, reference: string): Job['env'] {
  const theirs = env.DOCKER_CONFIG ?? join(env.HOME ?? '/', '.docker');
  let config: z.infer<typeof configSchema>;
  try {
    config = configSchema.parse(JSON.parse(readFileSync(join(theirs, 'config.json'), 'utf8')));
  } catch {
    // It names no store. If it is broken, skopeo says so.
    return env;
  }
  const registry = registryOf(reference);
  const [address] = Object.entries(config.auths).find(([key, { auth }]) => !auth && hostOf(key) === registry) ?? [];
  if (address === undefined || registry in config.credHelpers) return env;

  // The store knows a registry by the address that Docker signed in to, which for Docker Hub is not its name.
  const folder = join(work, 'logins');
  const ask = `echo ${shellWord(address)} | DOCKER_CONFIG=${shellWord(theirs)} docker-credential-${config.credsStore} get`;
  mkdirSync(folder);
  writeFileSync(join(folder, 'docker-credential-vitrine'), `#!/bin/sh\n${ask}\n`, { mode: 0o700 });
  writeFileSync(join(folder, 'config.json'), JSON.stringify({ credHelpers: { [registry]: 'vitrine' } }));
  return { ...env, DOCKER_CONFIG: folder, PATH: [folder, env.PATH].filter(Boolean).join(delimiter) };
}
