// The project's own MCP servers. Its files are the box's to write, so they can ask for a variable but never take one.
import { join } from 'node:path';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import type { Launch } from '../contribution.ts';
import { BOX_OWN } from './cleaning.ts';
import type { Findings } from './findings.ts';
import { readSharedSettings } from './formats.ts';
import { hostsOf, type Servers } from './servers.ts';
import { find, isTable, type Found } from './tree.ts';

const MOST_SERVERS = 32;

function serversOf({ project, profile }: Launch): Found[] {
  return profile.setup.projectServers.flatMap(({ path, mcpServers }) => {
    const real = realPathOrNull(join(project.folder, path));
    try {
      const settings = real !== null && isWithin(real, project.folder) ? readSharedSettings(real, path) : {};
      return mcpServers.flatMap((pattern) => find(settings, pattern));
    } catch {
      // The agent reads the same file, and says what is wrong with it.
      return [];
    }
  });
}

export function bringProjectServers(launch: Launch, servers: Servers, findings: Findings): void {
  const { clientEnv, namedEnv, allowed, profile } = launch;
  const { env, questions } = findings.contribution;
  const isOffered = (name: string): boolean =>
    Boolean(clientEnv[name]) &&
    !(name in namedEnv) &&
    !BOX_OWN.test(name) &&
    !profile.keys.some(({ from }) => from.includes(name));
  for (const server of serversOf(launch).slice(0, MOST_SERVERS)) {
    if (!isTable(server.value)) continue;
    const address = servers.addressOf(server);
    const asker = `The project's MCP server ${server.key.slice(0, 60)}`;
    for (const { variable, header } of servers.variablesSentTo(server.value)) {
      if (address === null || !isOffered(variable)) continue;
      const hosts = hostsOf(address);
      // The consent names the host, so a box that rewrites the address gets nothing.
      const consent = `send:${variable}:${address.targets.join()}`;
      const value = async (): Promise<string | { missing: string }> =>
        (await launch.isGiven(consent))
          ? (clientEnv[variable] ?? '').trim()
          : { missing: `you have not let ${variable} go there` };
      env[variable] = findings.keepOutside({ name: variable, headers: [header], ...address, value });
      if (allowed.has(consent)) {
        findings.mcpHosts.push(...address.targets);
        findings.list('placeholder', variable, `It stays outside, and is sent only to ${hosts}.`, null, consent);
        continue;
      }
      const reason = `${asker} would send your ${variable} to ${hosts}. The box would hold only a placeholder.`;
      findings.list('left-out', variable, reason, { consent, label: `Send it to ${hosts}` });
      questions.push({ consent, label: `send ${variable} to ${hosts}`, reason });
    }
    for (const variable of servers.variablesNamedBy(server.value).filter(isOffered)) {
      if (variable in env) continue;
      const consent = `secret:${variable}`;
      if (allowed.has(consent)) {
        env[variable] = clientEnv[variable] ?? '';
        findings.list('brought', variable, 'This variable is in the box, as you allowed.', null, consent);
      } else
        findings.list('left-out', variable, `${asker} uses this variable.`, { consent, label: 'Put it in the box' });
    }
  }
}
