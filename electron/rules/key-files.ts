import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { KeyFiles } from '../contract/rules.ts';
import { textOrEmpty } from './files.ts';
import { trackedIn } from './tracked.ts';

const MOST_FOLDERS = 5000;
const MOST_FILES = 100;
/** Other people's code, whose keys are test data. */
const SKIPPED = new Set(['.git', 'node_modules', 'vendor', '.venv', 'venv', 'target', 'site-packages', 'Pods']);
const SAMPLE = /[.-](example|sample|template|dist|defaults?|schema)(\.|$)/i;

/** By name, and where a name alone proves little, by what the file holds. */
const SIGNS: [name: RegExp, content?: RegExp][] = [
  [/^\.env(\..+)?$|\.env$|^\.dev\.vars$/],
  [/^(\.netrc|\.pgpass|\.git-credentials|master\.key)$|\.(p12|pfx|jks|tfstate)$/],
  [/^id_(rsa|dsa|ecdsa|ed25519)$|\.(pem|key|p8)$/, /PRIVATE KEY-----/],
  [/(credentials|service[-_]?account|secret|adminsdk).*\.json$/i, /"(private_key|client_secret)"/],
  [/^\.(npmrc|pypirc|envrc)$/, /(token|password|secret|key)\s*=\s*[^\s$]/i],
];

function holdsKeys(folder: string, name: string): boolean {
  const sign = SIGNS.find(([pattern]) => pattern.test(name));
  return sign !== undefined && !SAMPLE.test(name) && (sign[1]?.test(textOrEmpty(join(folder, name), false)) ?? true);
}

/** The files of a project that look as if they hold keys, nearest its top first. No link is followed. */
export async function findKeyFiles(project: string, isHidden: (path: string) => boolean): Promise<KeyFiles> {
  const folders = [project];
  const isTracked = trackedIn(project);
  const files: KeyFiles['files'] = [];
  for (const [count, folder] of folders.entries()) {
    if (count === MOST_FOLDERS) return { files, complete: false };
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      if (entry.isDirectory() && !SKIPPED.has(entry.name)) folders.push(path);
      if (!entry.isFile() || !holdsKeys(folder, entry.name)) continue;
      if (files.length === MOST_FILES) return { files, complete: false };
      files.push({ path, hidden: isHidden(path), tracked: isTracked(path) });
    }
  }
  return { files, complete: true };
}
