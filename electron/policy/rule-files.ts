import type { Node } from 'jsonc-parser';
import { KINDS } from '../contract/requests.ts';
import type { Rule } from '../contract/rules.ts';
import { CLAUDE_KEYS, claudeRules } from './claude-settings.ts';
import { parsePolicyFile } from './policy-file.ts';
import type { RuleFile, WrittenRule } from './rule-file.ts';
import { sandboxRuntimeRules } from './sandbox-runtime-settings.ts';
import { SettingsText } from './settings-text.ts';

const FORMAT = 'vitrine-rules';
const VERSION = 1;

/** Paths under home start with `~`, so that the file serves on another machine. */
export function exportRules(rules: readonly Rule[], home: string): string {
  const portable = (text: string): string => {
    const [, prefix = '', path = ''] = /^(list:)?(.*)$/s.exec(text) ?? [];
    const rest = path.slice(home.length);
    return path.startsWith(home) && /^([\\/]|$)/.test(rest) ? `${prefix}~${rest}` : text;
  };
  const kept = rules
    .filter(({ scope }) => scope !== 'box')
    .map(({ effect, kind, target, scope, project, readOnly, origin }) => ({
      effect,
      kind,
      target: portable(target),
      scope,
      ...(project !== null && { project: portable(project) }),
      ...(readOnly && { readOnly }),
      ...((origin === 'answer' || origin === 'denied-twice') && { origin }),
    }));
  return `${JSON.stringify({ format: FORMAT, version: VERSION, rules: kept }, null, 2)}\n`;
}

function writtenRule(text: SettingsText, node: Node): WrittenRule {
  const fields = new Map(text.members(node, ['effect', 'kind', 'target', 'scope', 'project', 'readOnly', 'origin']));
  const field = (key: 'effect' | 'kind' | 'target' | 'scope'): Node => {
    const value = fields.get(key);
    if (!value) throw text.errorAt(node.offset, `this rule has no "${key}"`);
    return value;
  };
  const oneOf = <Value>(value: Node, values: readonly Value[]): Value => {
    if (values.includes(value.value as Value)) return value.value as Value;
    throw text.errorAt(value.offset, `expected one of ${values.join(', ')}`);
  };
  const [project, readOnly, origin] = [fields.get('project'), fields.get('readOnly'), fields.get('origin')];
  return {
    effect: oneOf(field('effect'), ['allow', 'deny'] as const),
    kind: oneOf(field('kind'), KINDS),
    target: text.string(field('target')),
    scope: oneOf(field('scope'), ['project', 'everywhere'] as const),
    project: project && text.string(project),
    readOnly: readOnly && oneOf(readOnly, [true, false]),
    origin: origin && oneOf(origin, ['answer', 'denied-twice'] as const),
    line: text.lineAt(node.offset),
  };
}

function exportedRules(text: SettingsText, root: Node): RuleFile {
  const version = text.members(root).find(([key]) => key === 'version')?.[1];
  if (version?.value !== VERSION) {
    throw text.errorAt((version ?? root).offset, `this Vitrine reads version ${VERSION.toString()} only; update it`);
  }
  const list = new Map(text.members(root, ['format', 'version', 'rules'])).get('rules');
  return { format: 'rules', rules: (list ? text.items(list) : []).map((node) => writtenRule(text, node)), skipped: [] };
}

/** Reads exported rules, a policy file, or the settings of sandbox-runtime or Claude Code, whichever it is. */
export function parseRuleFile(content: string, file: string): RuleFile {
  const text = new SettingsText(content, file);
  const root = text.root();
  const keys = new Map(root ? text.members(root) : []);
  if (root && keys.get('format')?.value === FORMAT) return exportedRules(text, root);
  if (root && (keys.has('network') || keys.has('filesystem'))) return sandboxRuntimeRules(text, root);
  if (root && CLAUDE_KEYS.some((key) => keys.has(key))) return claudeRules(text, root);
  return { format: 'policy', rules: parsePolicyFile(content, file, 'person').entries, skipped: [] };
}
