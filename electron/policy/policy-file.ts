import type { Node } from 'jsonc-parser';
import { BACKEND_NAMES } from '../contract/backends.ts';
import { messageOf } from '../contract/errors.ts';
import type { Effect } from '../contract/requests.ts';
import type { Ceiling, PermitKind } from './ceiling.ts';
import { isPattern } from './path-pattern.ts';
import { SettingsText } from './settings-text.ts';
import { hostPattern, isFileKind } from './targets.ts';
import { pathProblem, tidyPattern } from './written-path.ts';

export const POLICY_VERSION = 1;
export const POLICY_KINDS = ['connect', 'send', 'read', 'write'] as const;
/** Every file request is tried against each pattern, and a box can write its project's policy file. */
export const MOST_PATTERNS = 200;
const PERMIT_KINDS = ['connect', 'read', 'write'] as const;

export interface Entry {
  effect: Effect;
  kind: (typeof POLICY_KINDS)[number];
  /** A host in its one spelling, or a path as it was written. */
  target: string;
}

export interface PolicyFile extends Pick<Ceiling, 'limited' | 'weakestBackend' | 'noRemotes'> {
  /** In the administrator's file, the allowing ones are what it permits. */
  entries: (Entry & { line: number })[];
}

export const patternCount = (entries: readonly Entry[]): number =>
  entries.filter(({ kind, target }) => isFileKind(kind) && isPattern(target)).length;

/** Whether a path, as it is written, names something on the disk. */
export type Exists = (written: string) => boolean;

function targetOf(text: SettingsText, { effect, kind }: Omit<Entry, 'target'>, node: Node, exists: Exists): string {
  const written = text.string(node);
  if (written.trim() === '') throw text.errorAt(node.offset, 'this entry is empty');
  if (isFileKind(kind)) {
    if (written.includes('\0') || written.length > 4096) throw text.errorAt(node.offset, 'this is not a path');
    const problem = pathProblem(effect, written);
    if (problem === null) return tidyPattern(written);
    if (exists(written)) return written;
    throw text.errorAt(node.offset, `"${written}" ${problem}`);
  }
  try {
    return hostPattern(written);
  } catch (error) {
    throw text.errorAt(node.offset, messageOf(error));
  }
}

/** Any fault refuses the whole file: half a policy may be the half that allows. */
export function parsePolicyFile(
  content: string,
  file: string,
  author: 'person' | 'administrator',
  exists: Exists = () => false,
): PolicyFile {
  const text = new SettingsText(content, file);
  const policy: PolicyFile = { entries: [], limited: {}, weakestBackend: null };
  const root = text.root();
  if (!root) return policy;

  // Before the keys, which a newer format may have more of.
  const version = text.members(root).find(([key]) => key === 'version')?.[1];
  if (version && version.value !== POLICY_VERSION) {
    throw text.errorAt(version.offset, `this Vitrine reads version ${POLICY_VERSION.toString()} only; update it`);
  }
  const keys = author === 'person' ? ['allow', 'deny'] : ['permit', 'deny', 'weakestBackend', 'remotes'];
  for (const [key, value] of text.members(root, [...keys, 'version', '$schema'])) {
    if (key === 'weakestBackend') {
      const name = BACKEND_NAMES.find((each) => each === text.string(value));
      if (!name) throw text.errorAt(value.offset, `expected one of ${BACKEND_NAMES.join(', ')}`);
      policy.weakestBackend = { name, line: text.lineAt(value.offset) };
    } else if (key === 'remotes') {
      if (value.type !== 'boolean') throw text.errorAt(value.offset, 'expected true or false');
      if (value.value === false) policy.noRemotes = text.lineAt(value.offset);
    } else if (keys.includes(key)) {
      const effect = key === 'deny' ? 'deny' : 'allow';
      for (const [kind, list] of text.members(value, key === 'permit' ? PERMIT_KINDS : POLICY_KINDS)) {
        if (key === 'permit') policy.limited[kind as PermitKind] = text.lineAt(list.offset);
        for (const item of text.items(list)) {
          policy.entries.push({
            effect,
            kind,
            target: targetOf(text, { effect, kind }, item, exists),
            line: text.lineAt(item.offset),
          });
        }
      }
    }
  }
  if (patternCount(policy.entries) > MOST_PATTERNS) {
    throw text.errorAt(root.offset, `a policy file may have at most ${MOST_PATTERNS.toString()} patterns`);
  }
  return policy;
}
