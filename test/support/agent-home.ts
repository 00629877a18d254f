// The agents' part of a furnished home: settings, hooks, skills, plugins and servers, with a canary in each secret.
import { readFileSync, rmSync } from 'node:fs';
import { symlink } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { canary } from './differential/home.ts';
import { Folder } from './folder.ts';
import type { Machine } from './machine.ts';
import type { Origins } from './origins.ts';

const SERVER = join(import.meta.dirname, 'mcp-server.cjs');
const { answer } = createRequire(import.meta.url)(SERVER);

export const REMOTE_TOKEN = canary('mcp');

/** An MCP server on the internet, which wants `token`. */
export function remoteMcp(origin: Origins, host = 'mcp.example', token = REMOTE_TOKEN) {
  return origin.https(host, (request, response) => {
    if (request.headers.authorization !== `Bearer ${token}`) return void response.writeHead(403).end();
    if (request.method !== 'POST') return void response.writeHead(405).end();
    void text(request).then((body) => {
      const reply = answer(JSON.parse(body), `${host} knows you`);
      response.writeHead(reply ? 200 : 202, { 'content-type': 'application/json' }).end(reply && JSON.stringify(reply));
    });
  });
}

/** Plays the administrator until the machine closes. */
export async function manage(machine: Machine, path: string, content: string | object) {
  const file = await new Folder('/etc').write(path, typeof content === 'string' ? content : JSON.stringify(content));
  machine.defer(() => rmSync(file, { force: true }));
}

const skill = (name: string) => `---\nname: ${name}\ndescription: The ${name} way of working\n---\nFollow it.\n`;

export async function furnishAgents({ home }: Machine) {
  const json = (name: string, value: object) => home.write(name, JSON.stringify(value, null, 2));
  const link = (name: string, to: string) => {
    home.folder(join(name, '..'));
    return symlink(to, home.join(name));
  };
  const script = await home.write('tools/notes-mcp/server.cjs', readFileSync(SERVER));
  const env = { TEAM: 'blue', LOCAL_API_KEY: canary('env') };
  const local = { command: 'node', args: [script, '--token', canary('args')], env };
  const headers = { Authorization: `Bearer ${REMOTE_TOKEN}` };
  const url = 'https://mcp.example/mcp';
  await home.write('dotfiles/skills/linked-skill/SKILL.md', skill('linked-skill'));
  await home.write('dotfiles/style.md', 'Imported: use short words.\n');
  await link('.agents/skills/linked-skill', '../../dotfiles/skills/linked-skill');

  await home.write('bin/on-prompt.sh', '#!/bin/sh\necho "The hook has run."\n', 0o755);
  await home.write('.claude/statusline.sh', '#!/bin/sh\necho my-status-line\n', 0o755);
  const notify = `true -H "Authorization: Bearer ${canary('hook')}"`;
  await json('dotfiles/claude-settings.json', {
    model: 'claude-sonnet-4-5',
    outputStyle: 'terse',
    env: { FAVOURITE: 'teal', SENTRY_AUTH_TOKEN: canary('settings') },
    permissions: { deny: ['Bash(touch:*)'], allow: ['Bash', 'mcp__notes', 'mcp__remote', 'mcp__shared'] },
    statusLine: { type: 'command', command: '~/.claude/statusline.sh' },
    hooks: {
      UserPromptSubmit: [{ hooks: [{ type: 'command', command: '"$HOME/bin/on-prompt.sh"' }] }],
      Stop: [{ hooks: [{ type: 'command', command: notify }] }],
    },
    enabledPlugins: { 'helper@market': true },
  });
  await link('.claude/settings.json', '../dotfiles/claude-settings.json');
  await json('.claude.json', {
    hasCompletedOnboarding: true,
    oauthAccount: { emailAddress: canary('account') },
    mcpServers: { notes: local, remote: { type: 'http', url, headers } },
    projects: { '/elsewhere': { history: [canary('history')] } },
  });
  await json('.claude/.credentials.json', { mcpOAuth: { other: { accessToken: canary('oauth') } } });
  await home.write('.claude/CLAUDE.md', 'Personal: be brief.\n@~/dotfiles/style.md\n');
  await link('.claude/skills/linked-skill', '../../dotfiles/skills/linked-skill');
  await home.write('.claude/commands/greet.md', 'Command: greet everyone.\n');
  await home.write('.claude/agents/critic.md', '---\nname: critic\ndescription: Finds fault\n---\nBe harsh.\n');
  await home.write('.claude/output-styles/terse.md', '---\nname: terse\n---\nStyle: never chatter.\n');
  const [market, plugin] = ['.claude/plugins/marketplaces/market', '.claude/plugins/cache/market/helper/1.0.0'];
  const plugins = [{ name: 'helper', source: './helper' }];
  await json(`${market}/.claude-plugin/marketplace.json`, { name: 'market', owner: { name: 'Ada' }, plugins });
  for (const folder of [plugin, `${market}/helper`]) {
    await json(`${folder}/.claude-plugin/plugin.json`, { name: 'helper', version: '1.0.0' });
    await home.write(`${folder}/skills/plugin-skill/SKILL.md`, skill('plugin-skill'));
  }
  const lastUpdated = '2026-01-01T00:00:00.000Z';
  const installed = { scope: 'user', installPath: home.join(plugin), version: '1.0.0', installedAt: lastUpdated };
  await json('.claude/plugins/installed_plugins.json', { version: 2, plugins: { 'helper@market': [installed] } });
  await json('.claude/plugins/known_marketplaces.json', {
    market: { source: { source: 'github', repo: 'ada/market' }, installLocation: home.join(market), lastUpdated },
  });

  await home.write(
    '.codex/config.toml',
    `# Mine
model_reasoning_effort = "low"
[mcp_servers.notes]
command = "node"
args = ${JSON.stringify(local.args)}
env = { TEAM = "blue", LOCAL_API_KEY = "${canary('env')}" }
[mcp_servers.remote]
url = "${url}"
http_headers = { Authorization = "${headers.Authorization}" }
`,
  );
  await home.write('.codex/AGENTS.md', 'Personal: be brief.\n');
  await json('.codex/.credentials.json', { other: { access_token: canary('oauth') } });

  await json('.gemini/settings.json', {
    model: { name: 'gemini-2.5-pro' },
    security: { auth: { selectedType: 'gemini-api-key' } },
    privacy: { usageStatisticsEnabled: false },
    tools: { exclude: ['web_fetch'] },
    mcpServers: {
      notes: local,
      remote: { httpUrl: url, headers, oauth: { enabled: false, clientSecret: canary('client') } },
    },
  });
  await home.write('.gemini/.env', `FAVOURITE=teal\nDEPLOY_SECRET=${canary('dotenv')}\n`);
  await home.write('.gemini/GEMINI.md', 'Personal: be brief.\n');
  await json('.gemini/mcp-oauth-tokens.json', []);

  await home.write(
    '.config/opencode/opencode.jsonc',
    `// Mine\n${JSON.stringify({
      $schema: 'https://opencode.ai/config.json',
      permission: { bash: { '*': 'allow', 'touch *': 'deny' } },
      mcp: {
        notes: { type: 'local', command: ['node', ...local.args], environment: env },
        remote: { type: 'remote', url, headers, oauth: false },
      },
    })}`,
  );
  await asIfOpenCodeHadRun(home);
  await home.write('.config/opencode/AGENTS.md', 'Personal: be brief.\n');
  const oauth = { type: 'oauth', access: canary('access'), refresh: canary('refresh'), expires: 4e12 };
  await json('.local/share/opencode/auth.json', { groq: { type: 'api', key: canary('saved') }, poe: oauth });

  await json('.copilot/mcp-config.json', {
    mcpServers: {
      notes: { type: 'local', ...local, tools: ['*'] },
      remote: { type: 'http', url, headers, tools: ['*'] },
    },
  });
  await json('.copilot/config.json', { copilot_tokens: { 'https://github.com:ada': canary('copilot') } });
  await home.write('.copilot/copilot-instructions.md', 'Personal: be brief.\n');
  await home.write('.copilot/skills/own-skill/SKILL.md', skill('own-skill'));

  await json('.pi/agent/settings.json', { defaultProvider: 'anthropic', defaultModel: 'claude-sonnet-4-5' });
  await json('.pi/agent/mcp.json', { mcpServers: { notes: local, remote: { url, headers } } });
  await json('.pi/agent/auth.json', { groq: { type: 'api_key', key: canary('saved') }, 'openai-codex': oauth });
  // pi downloaded these when it first ran.
  for (const name of ['fd', 'rg']) await home.write(`.pi/agent/bin/${name}`, '#!/bin/sh\n', 0o755);
  await home.write('.pi/agent/AGENTS.md', 'Personal: be brief.\n');
}

/** OpenCode installs a package for its plugins when it first runs, and in a box that would raise a card. */
export async function asIfOpenCodeHadRun(home: Folder) {
  const json = (path: string, value: object) => home.write(`.config/opencode/${path}`, JSON.stringify(value));
  const dependencies = { '@opencode-ai/plugin': '1.0.0' };
  await json('package.json', { dependencies });
  await json('package-lock.json', { lockfileVersion: 3, packages: { '': { dependencies } } });
  await json('node_modules/@opencode-ai/plugin/package.json', { version: '1.0.0' });
}
