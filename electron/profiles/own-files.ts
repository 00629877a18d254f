// The person's own profiles and packs. They lie in the state folder, which no box can reach, and never in a project.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { findNodeAtLocation, getNodeValue, type Node } from 'jsonc-parser';
import type * as z from 'zod';
import { messageOf } from '../contract/errors.ts';
import { decodeText, SettingsText } from '../policy/settings-text.ts';

const MOST_BYTES = 1024 * 1024;

type OwnKind = 'profiles' | 'packs';

let stateFolder: string | undefined;

/** A process is the broker of one state folder. Until this is called there are only the shipped profiles and packs. */
export function useOwnFilesOf(state: string): void {
  stateFolder = state;
}

/** A file that was refused. `problem` has its path, line and column. */
export interface Broken {
  name: string;
  problem: string;
}

function nodeOf(root: Node, path: PropertyKey[]): Node {
  const node = findNodeAtLocation(root, path as (string | number)[]);
  return node ?? nodeOf(root, path.slice(0, -1));
}

function parse<Value extends { name: string }>(file: string, name: string, schema: z.ZodType<Value>): Value {
  const stats = statSync(file);
  if (!stats.isFile() || stats.size > MOST_BYTES) throw new Error(`${file} must be a file of at most 1 MiB`);
  const content = decodeText(readFileSync(file), file);
  const text = new SettingsText(content, file);
  const root = content.trim() === '' ? undefined : text.root();
  if (!root) throw text.errorAt(0, 'the file is empty');
  const result = schema.safeParse(getNodeValue(root), { jitless: true });
  if (result.success) {
    if (result.data.name === name) return result.data;
    throw text.errorAt(nodeOf(root, ['name']).offset, `the name must be that of the file, "${name}"`);
  }
  const [issue] = result.error.issues;
  const path = issue?.path ?? [];
  if (issue?.code === 'unrecognized_keys') {
    const [key = ''] = issue.keys;
    throw text.errorAt(nodeOf(root, [...path, key]).parent?.offset ?? 0, `unknown key "${key}"`);
  }
  const isMissing = findNodeAtLocation(root, path as (string | number)[]) === undefined;
  const problem = isMissing ? `the key "${path.join('.')}" is missing` : `${path.join('.')}: ${issue?.message ?? ''}`;
  throw text.errorAt(nodeOf(root, path).offset, problem.replace(/^: /, ''));
}

/** Every `NAME.json` of a kind, read afresh so that an edit applies to the next box. */
export function readOwnFiles<Value extends { name: string }>(
  kind: OwnKind,
  schema: z.ZodType<Value>,
): { values: Value[]; broken: Broken[] } {
  const found = { values: [] as Value[], broken: [] as Broken[] };
  if (stateFolder === undefined) return found;
  const folder = join(stateFolder, kind);
  const files = existsSync(folder) ? readdirSync(folder).filter((file) => /^[^.].*\.json$/.test(file)) : [];
  for (const file of files.sort()) {
    const name = file.slice(0, -'.json'.length);
    try {
      found.values.push(parse(join(folder, file), name, schema));
    } catch (error) {
      found.broken.push({ name, problem: messageOf(error) });
    }
  }
  return found;
}
