// The project's own MCP servers. Its files are the box's to write, so they can ask for a variable but never take one.
import type { Launch } from '../contribution.ts';
import { BOX_OWN } from './cleaning.ts';
import type { Findings } from '../findings.ts';
import { readProjectSettings } from './formats.ts';
import { hostsOf, type Servers } from './servers.ts';
import { find, isTable, type Found } from './tree.ts';

const MOST_SERVERS = 32;
const MOST_VARIABLES = 8;
/** Any more are listed, but raise no card. */
const MOST_QUESTIONS = 4;

function serversOf({ project, profile }: Launch): Found[] {
  return profile.setup.projectServers.flatMap(({ path, mcpServers }) => {
    try {
      const settings = readProjectSettings(project.folder, path);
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
      if (questions.length < MOST_QUESTIONS) questions.push({ consent, label: `send ${variable} to ${hosts}`, reason });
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
