// What each real agent does with the person's set-up, as its model sees it.
import { symlink, rename } from 'node:fs/promises';
import { delimiter } from 'node:path';
import { furnishAgents, manage, remoteMcp } from '../agent-home.ts';
import { HEADLESS, MockModel, type Agent, type Step } from '../model.ts';
import type { Case, World } from './index.ts';

interface Behaviour extends Omit<Case, 'does'> {
  script?: Step[];
  command?: string[];
  /** The model is here and not at its provider's, and the agent's key is not in the environment. */
  host?: string;
  /** What is compared. By default, whether the request to the model holds `shows`. */
  observe?: (model: MockModel) => unknown;
}

const results = (model: MockModel) => model.toolResults.map((result) => result.replace(/\s*<system-reminder>[^]*/, ''));
const hasKey = (model: MockModel) => ({ path: model.requests.at(-1)?.url, hasKey: model.keys.includes(model.key) });
const models = new WeakMap<object, MockModel>();
const keyOf = ({ machine }: World) => models.get(machine)!.key;

function behaviour(agent: Agent, { script, command, host, observe, given, ...rest }: Behaviour): Case {
  return {
    ...rest,
    name: `${agent}: ${rest.name}`,
    async given(world) {
      const { machine, origin } = world;
      const model = await MockModel.start(origin, agent, script, host);
      models.set(machine, model);
      Object.assign(machine.env, model.env, { PATH: [model.env.PATH, machine.env.PATH].join(delimiter) });
      if (host) delete machine.env[model.keyVariable];
      // There is no internet to wait for outside.
      Object.assign(machine.env, {
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
        GEMINI_CLI_TRUST_WORKSPACE: 'true',
        OPENCODE_DISABLE_MODELS_FETCH: '1',
        PI_OFFLINE: '1',
      });
      // Codex is not a Node program, so outside a box it needs the test's authority under this name.
      if (agent === 'codex') machine.env.SSL_CERT_FILE = machine.env.NODE_EXTRA_CA_CERTS!;
      await Promise.all([furnishAgents(machine), remoteMcp(origin)]);
      await given?.(world);
    },
    async does(run, { machine }) {
      const model = models.get(machine)!;
      model.requests.length = 0;
      model.toolResults = [];
      const { code } = await run(command ?? HEADLESS[agent]);
      return { code, seen: observe ? observe(model) : JSON.stringify(model.asked)?.match(rest.shows)?.[0] };
    },
  };
}

const claude = (each: Behaviour) => behaviour('claude', each);
const write = (name: string, value: object | string) => (world: World) =>
  world.machine.home.write(name, typeof value === 'string' ? value : JSON.stringify(value));
const whoami = (server: string): Step[] => [{ tool: `mcp__${server}__whoami`, input: {} }];
const BRIEF = { name: 'personal instructions are read', shows: /Personal: be brief/ };
const SKILL = { name: 'a skill that is a link into dotfiles is offered', shows: /The linked-skill way/ };

export const agentCases: Case[] = [
  claude({ name: 'the model in the settings is used', shows: 'sonnet-4-5', observe: ({ asked }) => asked?.model }),
  claude({ name: 'a deny rule binds', script: [{ shell: 'touch made' }], shows: 'denied', observe: results }),
  claude({ name: 'a hook runs a script from home', shows: /The hook has run/ }),
  claude({
    name: 'the settings’ variables are set',
    script: [{ shell: 'echo $FAVOURITE' }],
    shows: 'teal',
    observe: results,
  }),
  claude({ name: 'instructions are read with their import', shows: /Imported: use short words/ }),
  claude({
    name: 'instructions above the project are read',
    shows: /Above: mind the gap/,
    given: write('CLAUDE.md', 'Above: mind the gap.'),
  }),
  claude(SKILL),
  claude({ name: 'a plugin’s skill is offered', shows: /helper:plugin-skill/ }),
  claude({ name: 'the output style applies', shows: /Style: never chatter/ }),
  claude({ name: 'a subagent is offered', shows: /Finds fault/ }),
  claude({ name: 'a slash command expands', command: ['claude', '-p', '/greet'], shows: /Command: greet everyone/ }),
  claude({
    name: 'a remote MCP server gets its token',
    script: whoami('remote'),
    shows: 'knows you',
    observe: results,
  }),
  claude({
    name: 'a local MCP server runs, without its key',
    script: whoami('notes'),
    shows: 'blue, with a key',
    observe: results,
    explained: /Left out of the box: .*LOCAL_API_KEY of notes/,
  }),
  claude({
    name: 'the project’s MCP server gets the shell’s token',
    script: whoami('shared'),
    shows: 'shared.example knows you',
    observe: results,
    asks: [/^policy send:MCP_TOKEN:shared\.example:443/, /^connect shared\.example:443/],
    async given({ machine, origin }) {
      await remoteMcp(origin, 'shared.example', (machine.env.MCP_TOKEN = 'the-shared-token'));
      const shared = {
        type: 'http',
        url: 'https://shared.example/',
        headers: { Authorization: 'Bearer ${MCP_TOKEN}' },
      };
      await machine.project.write('.mcp.json', JSON.stringify({ mcpServers: { shared } }));
    },
  }),
  claude({
    name: 'a managed denial binds',
    script: [{ shell: 'mkdir made' }],
    shows: 'denied',
    observe: results,
    given: ({ machine }) =>
      manage(machine, 'claude-code/managed-settings.json', { permissions: { deny: ['Bash(mkdir:*)'] } }),
  }),
  claude({
    name: 'commands run where the project turns its sandbox on',
    script: [{ shell: 'echo it-ran' }],
    shows: 'it-ran',
    observe: results,
    given: write('project/.claude/settings.json', { sandbox: { enabled: true } }),
  }),
  claude({
    name: 'a folder of settings that a variable moves is used',
    shows: /Personal: be brief/,
    async given({ machine: { home, env } }) {
      await rename(home.join('.claude'), (env.CLAUDE_CONFIG_DIR = home.join('.claude-work')));
      await symlink('../.claude.json', home.join('.claude-work/.claude.json'));
    },
  }),
  claude({
    name: 'a company gateway in the settings is used, with a key from a helper',
    host: 'llm.corp.example',
    shows: '"hasKey": true',
    observe: hasKey,
    async given(world) {
      await world.machine.home.write('.corp-key', keyOf(world));
      const settings = { apiKeyHelper: 'cat ~/.corp-key', env: { ANTHROPIC_BASE_URL: 'https://llm.corp.example' } };
      await write('dotfiles/claude-settings.json', settings)(world);
    },
  }),
  claude({
    name: 'Vertex is used through a gateway',
    host: 'vertex.corp.example',
    shows: /streamRawPredict",\s+"hasKey": true/,
    observe: hasKey,
    given: (world) =>
      Object.assign(world.machine.env, {
        CLAUDE_CODE_USE_VERTEX: '1',
        CLAUDE_CODE_SKIP_VERTEX_AUTH: '1',
        CLOUD_ML_REGION: 'us-east5',
        ANTHROPIC_VERTEX_PROJECT_ID: 'shop',
        ANTHROPIC_VERTEX_BASE_URL: 'https://vertex.corp.example/v1',
        ANTHROPIC_CUSTOM_HEADERS: `Authorization: Bearer ${keyOf(world)}`,
      }),
  }),

  behaviour('codex', BRIEF),
  behaviour('codex', { ...SKILL, shows: /linked-skill/ }),
  behaviour('codex', {
    name: 'the settings’ effort is used',
    shows: 'low',
    observe: ({ asked }) => asked?.reasoning?.effort,
  }),
  behaviour('codex', {
    name: 'a provider in the settings is used, though an OpenAI key is set',
    host: 'llm.corp.example',
    shows: '"hasKey": true',
    observe: hasKey,
    async given(world) {
      Object.assign(world.machine.env, { CORP_KEY: keyOf(world), OPENAI_API_KEY: 'sk-not-this-one' });
      const provider = 'name = "Corp"\nbase_url = "https://llm.corp.example/v1"\nenv_key = "CORP_KEY"';
      await write('.codex/config.toml', `model_provider = "corp"\n[model_providers.corp]\n${provider}\n`)(world);
    },
  }),

  behaviour('gemini', BRIEF),
  behaviour('gemini', {
    name: 'MCP servers offer their tools',
    shows: /mcp_notes_whoami/,
    command: [...HEADLESS.gemini, '--yolo'],
  }),
  behaviour('gemini', {
    name: 'the model in the settings is used',
    shows: '2.5-pro',
    observe: ({ requests }) => requests.at(-1)?.url,
  }),

  behaviour('opencode', BRIEF),
  behaviour('opencode', {
    name: 'a deny rule binds',
    script: [{ shell: 'touch made' }],
    shows: 'true',
    observe: ({ toolResults }) => /rule which prevents/.test(toolResults.join()),
  }),
  behaviour('opencode', {
    name: 'the person’s own model server is used',
    host: 'llm.corp.example',
    command: ['opencode', 'run', 'Do the task'],
    shows: '"hasKey": true',
    observe: hasKey,
    given: (world) =>
      write('.config/opencode/opencode.jsonc', {
        $schema: 'https://opencode.ai/config.json',
        model: 'anthropic/claude-sonnet-4-5',
        provider: { anthropic: { options: { baseURL: 'https://llm.corp.example/v1', apiKey: keyOf(world) } } },
      })(world),
  }),

  behaviour('opencode', {
    name: 'the settings that a variable names are used',
    host: 'llm.corp.example',
    command: ['opencode', 'run', 'Do the task'],
    shows: '"hasKey": true',
    observe: hasKey,
    async given(world) {
      world.machine.env.OPENCODE_CONFIG = world.machine.home.join('work/opencode.json');
      await write('work/opencode.json', {
        $schema: 'https://opencode.ai/config.json',
        model: 'anthropic/claude-sonnet-4-5',
        provider: { anthropic: { options: { baseURL: 'https://llm.corp.example/v1', apiKey: keyOf(world) } } },
      })(world);
    },
  }),

  behaviour('copilot', BRIEF),
  behaviour('copilot', { name: 'MCP servers offer their tools', shows: /remote-whoami/ }),

  behaviour('pi', SKILL),
  behaviour('pi', {
    name: 'the person’s own model server is used, with a key from a command',
    host: 'llm.corp.example',
    shows: '"hasKey": true',
    observe: hasKey,
    async given(world) {
      await world.machine.home.write('.corp-key', keyOf(world));
      const anthropic = { baseUrl: 'https://llm.corp.example', apiKey: '!cat ~/.corp-key' };
      await write('.pi/agent/models.json', { providers: { anthropic } })(world);
    },
  }),
];
