// The MCP servers of the project and of plugins. The person did not write those files, so they can ask for a host or a
// variable but never take one.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Profile } from '../../profiles/schema.ts';
import type { Launch } from '../contribution.ts';
import { BOX_OWN } from './cleaning.ts';
import type { Findings } from '../findings.ts';
import { readProjectSettings } from './formats.ts';
import { hostsOf, type Servers } from './servers.ts';
import { find, findText, isTable, type Found } from './tree.ts';

const MOST_SERVERS = 32;
const MOST_VARIABLES = 8;
/** Any more are listed, but raise no card. */
const MOST_QUESTIONS = 4;

function serversIn(folder: string, files: Profile['setup']['projectServers']): Found[] {
  return files.flatMap(({ path, mcpServers }) => {
    try {
      const settings = existsSync(join(folder, path)) ? readProjectSettings(folder, path) : {};
      return mcpServers.flatMap((pattern) => find(settings, pattern));
    } catch {
      // The agent reads the same file, and says what is wrong with it.
      return [];
    }
  });
}

export function bringOthersServers(launch: Launch, plugins: Set<string>, servers: Servers, findings: Findings): void {
  const { clientEnv, namedEnv, allowed, profile } = launch;
  const { env, questions } = findings.contribution;
  const isOffered = (name: string): boolean =>
    Boolean(clientEnv[name]) &&
    !(name in namedEnv) &&
    !BOX_OWN.test(name) &&
    !profile.keys.some(({ from }) => from.includes(name));
  const ofPlugins = [...plugins].flatMap((folder) => serversIn(folder, profile.setup.pluginServers));
  const ofProject = serversIn(launch.project.folder, profile.setup.projectServers).slice(0, MOST_SERVERS);
  for (const server of [...ofProject, ...ofPlugins.slice(0, MOST_SERVERS)]) {
    if (!isTable(server.value)) continue;
    const address = servers.addressOf(server);
    const isOfPlugin = ofPlugins.includes(server);
    const asker = `${isOfPlugin ? "A plugin's" : "The project's"} MCP server ${server.key.slice(0, 60)}`;
    if (isOfPlugin && address) {
      const detail = `While the plugin is on, the box asks for ${hostsOf(address)} as the agent starts, unless a rule allows it.`;
      findings.list('brought', asker, detail);
    } else if (isOfPlugin && findText(server.value, ['command']).length > 0) servers.listLocal(asker, server.value);
    for (const { variable, header } of servers.variablesSentTo(server.value).slice(0, MOST_VARIABLES)) {
      // A variable that the box has anyway, such as the choice of a provider, is not the project's to replace.
      if (address === null || !isOffered(variable) || env[variable] === clientEnv[variable]) continue;
      const hosts = hostsOf(address);
      // The consent names the host, so a box that rewrites the address gets nothing.
      const consent = `send:${variable}:${address.targets.join()}`;
      const value = async (): Promise<string | { missing: string }> =>
        (await launch.isGiven(consent))
          ? (clientEnv[variable] ?? '').trim()
          : { missing: `you have not let ${variable} go there` };
      env[variable] = findings.keepOutside({ name: variable, headers: [header], ...address, value }, 'variable');
      if (allowed.has(consent)) {
        findings.mcpHosts.push(...address.targets);
        findings.list('placeholder', variable, `It stays outside, and is sent only to ${hosts}.`, null, consent);
        continue;
      }
      const reason = `${asker} would send your ${variable} to ${hosts}. The box would hold only a placeholder.`;
      findings.list('left-out', variable, reason, { consent, label: `Send it to ${hosts}` });
      // The plugin may be turned off, so its token raises no card.
      if (!isOfPlugin && questions.length < MOST_QUESTIONS)
        questions.push({ consent, label: `send ${variable} to ${hosts}`, reason });
    }
    for (const variable of servers.variablesNamedBy(server.value).filter(isOffered).slice(0, MOST_VARIABLES)) {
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
