import type { Node } from 'jsonc-parser';
import type { Effect, Kind } from '../contract/requests.ts';
import type { RuleFile } from './rule-file.ts';
import { sandboxRuntimeRules } from './sandbox-runtime-settings.ts';
import type { SettingsText } from './settings-text.ts';

/** Any of these at the top of a file shows that it is Claude Code's. */
export const CLAUDE_KEYS = ['permissions', 'sandbox', 'hooks', 'model', 'env', 'enabledPlugins', 'statusLine'];

const FILE_TOOLS = new Map<string, Kind>([
  ['Read', 'read'],
  ['Edit', 'write'],
  ['Write', 'write'],
]);

/** Its paths follow gitignore's rules: `//` starts at the root, `/` at the project, and a bare name is at any depth. */
function pathOf(written: string, effect: Effect): string {
  if (written.startsWith('//**/')) return written.slice(2);
  if (written.startsWith('//')) return written.slice(1);
  if (written.startsWith('/')) return `.${written}`;
  const isBareName = !/^~|^\.$|\/./.test(written);
  return isBareName && effect === 'deny' ? `**/${written}` : written;
}

function addPermission(file: RuleFile, list: string, written: string, line: number): void {
  const skip = (why: string): void => void file.skipped.push({ item: `permissions.${list}: ${written}`, why });
  const [, tool = '', argument] = /^([^(]*)(?:\((.*)\))?$/s.exec(written.trim()) ?? [];
  const effect = list === 'deny' ? 'deny' : 'allow';
  const kind = FILE_TOOLS.get(tool);
  const host = tool === 'WebFetch' ? /^domain:(.*)$/.exec(argument ?? '')?.[1] : undefined;
  if (list === 'ask') skip('Whatever is outside the project and has no rule asks already');
  else if (host === '*') skip('A host that no rule covers always asks');
  else if (host !== undefined) {
    file.rules.push({ effect, kind: 'connect', target: host, readOnly: effect === 'allow', line });
  } else if (kind && argument) file.rules.push({ effect, kind, target: pathOf(argument, effect), line });
  else skip('Vitrine decides which files and hosts a box reaches, and not which tools or commands it uses');
}

function addPermissions(file: RuleFile, text: SettingsText, permissions: Node): void {
  for (const [list, value] of text.members(permissions)) {
    if (!['allow', 'deny', 'ask', 'additionalDirectories'].includes(list)) {
      file.skipped.push({ item: `permissions.${list}`, why: 'Vitrine has no such setting' });
      continue;
    }
    for (const node of text.items(value)) {
      const [target, line] = [text.string(node), text.lineAt(node.offset)];
      if (list === 'additionalDirectories') file.rules.push({ effect: 'allow', kind: 'write', target, line });
      else addPermission(file, list, target, line);
    }
  }
}

/** The rules in a `settings.json` of Claude Code, whose `sandbox` has the form of sandbox-runtime's settings. */
export function claudeRules(text: SettingsText, root: Node): RuleFile {
  const file: RuleFile = { format: 'claude-code', rules: [], skipped: [] };
  for (const [key, value] of text.members(root)) {
    if (key === 'permissions') addPermissions(file, text, value);
    else if (key === 'sandbox') {
      const { rules, skipped } = sandboxRuntimeRules(text, value, 'sandbox.');
      file.rules.push(...rules);
      file.skipped.push(...skipped);
    } else if (key !== '$schema') file.skipped.push({ item: key, why: 'It is not about what a box may reach' });
  }
  return file;
}
