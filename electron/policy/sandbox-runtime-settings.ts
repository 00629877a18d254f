import type { Node } from 'jsonc-parser';
import type { Effect, Kind } from '../contract/requests.ts';
import type { RuleFile } from './rule-file.ts';
import type { SettingsText } from './settings-text.ts';

const SANDBOX_RUNTIME_LISTS: Record<string, [Effect, Kind]> = {
  'network.allowedDomains': ['allow', 'connect'],
  'network.deniedDomains': ['deny', 'connect'],
  'filesystem.allowRead': ['allow', 'read'],
  'filesystem.denyRead': ['deny', 'read'],
  'filesystem.allowWrite': ['allow', 'write'],
  'filesystem.denyWrite': ['deny', 'write'],
};

const SANDBOX_RUNTIME_OTHERS: [RegExp, string][] = [
  [/UnixSockets$/, "The host's sockets are never opened to a box"],
  [/allowLocalBinding$/, 'Servers always work inside a box; --publish opens one to the host'],
  [/Proxy|tlsTerminate/, "Vitrine has its own gateway, which chains through the host's proxy variables"],
  [/^credentials/, 'Use: vitrine secret set'],
  [/^enabled$/, 'A box is always sandboxed'],
  [/^enableWeaker/, 'Vitrine has no weaker mode'],
];

/** `prefix` goes before the name of a setting that is not carried over. */
export function sandboxRuntimeRules(text: SettingsText, root: Node, prefix = ''): RuleFile {
  const file: RuleFile = { format: 'sandbox-runtime', rules: [], skipped: [] };
  const settings = text.members(root).flatMap(([key, value]): [string, Node][] => {
    const isGroup = key === 'network' || key === 'filesystem';
    return isGroup ? text.members(value).map(([name, each]) => [`${key}.${name}`, each]) : [[key, value]];
  });
  for (const [name, value] of settings) {
    const [effect, kind] = (Object.hasOwn(SANDBOX_RUNTIME_LISTS, name) && SANDBOX_RUNTIME_LISTS[name]) || [];
    if (!effect || !kind) {
      const why = SANDBOX_RUNTIME_OTHERS.find(([pattern]) => pattern.test(name))?.[1] ?? 'Vitrine has no such setting';
      if (value.value !== false && value.children?.length !== 0) file.skipped.push({ item: prefix + name, why });
      continue;
    }
    for (const node of text.items(value)) {
      const written = text.string(node);
      const line = text.lineAt(node.offset);
      if (kind === 'connect') {
        // There a host means every port. A denial keeps that; a grant narrows to the web's two.
        const everyPort = effect === 'deny' && !/:\d+$/.test(written);
        if (written === '*')
          file.skipped.push({ item: `${prefix}${name}: *`, why: 'A host that no rule covers always asks' });
        else file.rules.push({ effect, kind, target: everyPort ? `${written}:*` : written, line });
      } else {
        file.rules.push({ effect, kind, target: written.replace(/^\/+(\*\*\/)/, '$1'), line });
      }
    }
  }
  return file;
}
