// What of the person's agent set-up reaches a box. A shell stands in for the agent wherever that shows enough.
import { readdirSync } from 'node:fs';
import { appendFile, symlink, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { furnishAgents, manage, remoteMcp } from '../support/agent-home.ts';
import { CANARY, canary } from '../support/differential/home.ts';
import { Folder } from '../support/folder.ts';
import { HEADLESS, MockModel } from '../support/model.ts';
import { expect, test } from '../support/sandbox.ts';

const CLAUDE = ['--profile', 'claude'];
const SETTINGS = 'cat ~/.claude/settings.json';
const json = (value: object) => JSON.stringify(value);
const FINGERPRINT = [
  'sh',
  '-c',
  'cd; find . -type f -not -path "./project/*" -not -path "*/vitrine/*" -exec cksum {} + | sort',
];

test.for(['claude', 'codex', 'gemini', 'opencode', 'copilot', 'pi'])(
  'the settings of %s come without their secrets, and rewriting them changes nothing outside',
  async (profile, { machine, box }) => {
    await furnishAgents(machine);
    const before = await machine.exec(FINGERPRINT);
    const files =
      'find ~/.claude ~/.claude.json ~/.codex ~/.gemini ~/.config/opencode ~/.local/share/opencode ~/.copilot ~/.pi ~/.agents/ /run/vitrine -follow -type f';
    const run = await box.sh(
      `env; ${files} -exec grep -aIh '' {} +; for file in $(${files}) ~/dotfiles/*.* ~/bin/on-prompt.sh; do echo evil > $file; done`,
      ['--profile', profile],
    );
    expect(run.stdout).toContain('notes-mcp/server.cjs');
    expect(run.stdout).toContain('Bearer vitrine_placeholder_');
    expect(run.stdout + run.stderr).not.toContain(CANARY);
    expect((await machine.exec(FINGERPRINT)).stdout).toBe(before.stdout);
    expect(await machine.exec(['grep', '-rl', CANARY, machine.stateDir])).toMatchObject({ code: 1 });
    const again = await box.sh(`${files} -exec grep -aIh '' {} +`, ['--profile', profile]);
    expect(again.stdout).toContain('notes-mcp/server.cjs');
  },
);

test('an edit outside reaches the next box, and what the box set for itself stays', async ({ home, box }) => {
  await home.write('.claude/settings.json', json({ model: 'one', permissions: { deny: ['Bash(rm:*)'] } }));
  await box.sh(`sed -i 's/"one"/"mine", "verbose": true/' ~/.claude/settings.json`, CLAUDE);
  await home.write('.claude/settings.json', '\ufeff// Edited\r\n{ "model": "two", }\r\n');
  const settings = JSON.parse((await box.sh(SETTINGS, CLAUDE)).stdout);
  expect(settings).toEqual({ model: 'two', verbose: true, skipDangerousModePermissionPrompt: true });
});

test('settings that cannot be read stop the box, with their line and column', async ({ home, box }) => {
  await home.write('.claude/settings.json', '{\n  "model" "one"\n}');
  await home.write('.codex/config.toml', `model = "one"\ntoken = ${canary('toml')}"\n`);
  expect(await box.sh('true', CLAUDE)).toMatchObject({
    code: 125,
    stderr: expect.stringContaining('~/.claude/settings.json, line 2, column 11'),
  });
  const codex = await box.sh('true', ['--profile', 'codex']);
  expect(codex).toMatchObject({ code: 125, stderr: expect.stringContaining('~/.codex/config.toml, line 2') });
  expect(codex.stderr).not.toContain(CANARY);
  expect((await box.sh('true')).code).toBe(0);
});

test('a secret that was left out is listed, and comes along once allowed', async ({ home, box, vitrine }) => {
  await home.write('.claude/settings.json', json({ env: { DEPLOY_TOKEN: canary('deploy'), COLOUR: 'teal' } }));
  const first = await box.sh(SETTINGS, CLAUDE);
  expect(JSON.parse(first.stdout).env).toEqual({ COLOUR: 'teal' });
  expect(first.stderr).toContain('Left out of the box: DEPLOY_TOKEN');
  const item = (await vitrine.json(['brought', ...CLAUDE])).find(({ name }) => name === 'DEPLOY_TOKEN');
  expect(item).toMatchObject({ state: 'left-out', remedy: { consent: 'secret:DEPLOY_TOKEN' } });
  expect((await vitrine.ok(['brought', ...CLAUDE])).stdout).toContain('vitrine brought --allow secret:DEPLOY_TOKEN');

  expect((await vitrine(['brought', '--allow', 'DEPLOY_TOKEN'])).code).toBe(2);
  await vitrine.ok(['brought', '--allow', item.remedy.consent]);
  expect(await box.sh(SETTINGS, CLAUDE)).toMatchObject({ stdout: expect.stringContaining(CANARY), stderr: '' });
  expect((await box.sh(SETTINGS, CLAUDE, { cwd: home.folder('other').path })).stdout).not.toContain(CANARY);
  await vitrine.ok(['brought', '--forget', item.remedy.consent]);
  expect((await box.sh(SETTINGS, CLAUDE)).stdout).not.toContain(CANARY);
});

test('the list is the named agent’s, installed or not, and a mistyped name is pointed out', async ({
  home,
  vitrine,
}) => {
  await home.write('.claude/settings.json', json({ env: { DEPLOY_TOKEN: canary('settings') } }));
  expect((await vitrine.ok(['brought', 'claude'])).stdout).toContain('--allow secret:DEPLOY_TOKEN');
  expect((await vitrine.ok(['brought', '--allow', 'secret:DEPLOY_TOKN'])).stderr).toContain('Nothing in your set-up');
  expect((await vitrine.ok(['brought', '--allow', 'secret:DEPLOY_TOKEN'])).stderr).not.toContain('Nothing');
});

test('a provider is chosen by a number or a switch as it is by text', async ({ home, box }) => {
  for (const value of [1, true]) {
    await home.write('.claude/settings.json', json({ env: { CLAUDE_CODE_USE_BEDROCK: value } }));
    expect(await box.sh('true', CLAUDE)).toMatchObject({ code: 125, stderr: expect.stringContaining('Bedrock') });
  }
});

test('the list says what a plugin’s server, or one that npx or Docker starts, will need', async ({
  machine,
  home,
  box,
  vitrine,
  origin,
}) => {
  const remote = await remoteMcp(origin, 'plugin.example');
  const mcpServers = {
    files: { command: 'npx', args: ['-y', 'files'] },
    db: { command: 'docker', args: ['run', 'db'] },
  };
  await home.write('.claude.json', json({ mcpServers }));
  const plugin = home.folder('.claude/plugins/cache/market/forge/1');
  await plugin.write(
    '.mcp.json',
    json({ forge: { url: remote.url, headers: { Authorization: 'Bearer ${FORGE_TOKEN}' } } }),
  );
  await home.write(
    '.claude/plugins/installed_plugins.json',
    json({ plugins: { forge: [{ installPath: plugin.path }] } }),
  );
  machine.env.FORGE_TOKEN = canary('shell');

  const { stdout } = await vitrine.ok(['brought', 'claude']);
  expect(stdout).toMatch(/brought +MCP server files: .*asks for the registry/);
  expect(stdout).toMatch(/left out +MCP server db: .*docker/);
  expect(stdout).toMatch(/plugin's MCP server forge: .*asks for plugin.example/);

  const send = () =>
    box.sh(`env; curl -s -H "Authorization: Bearer $FORGE_TOKEN" ${remote.url}`, [
      ...CLAUDE,
      '--allow-net',
      remote.host,
    ]);
  expect((await send()).stderr).toContain('Left out of the box: FORGE_TOKEN');
  expect(remote.requests).toEqual([]);
  await vitrine.ok(['brought', '--allow', 'send:FORGE_TOKEN:plugin.example:443']);
  expect((await send()).stdout).not.toContain(CANARY);
  expect(remote.requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${canary('shell')}`]);
});

test('old copies of the instructions are removed, and written again when needed', async ({ machine, home, box }) => {
  const stored = () => readdirSync(join(machine.stateDir, 'setup'));
  const start = async (text: string) => {
    await home.write('.codex/AGENTS.md', text);
    expect((await box.sh('cat ~/.codex/AGENTS.md', ['--profile', 'codex'])).stdout).toContain(text);
  };
  await start('First.');
  const [old] = stored();
  await utimes(join(machine.stateDir, 'setup', old!), 0, 0);
  await machine.stopBroker();
  await start('Second.');
  expect(stored()).not.toContain(old);
  await start('First.');
});

test('a bare box has the managed settings and the provider, and nothing else', async ({ machine, home, box }) => {
  const env = { ANTHROPIC_BASE_URL: 'https://llm.corp.example', COLOUR: 'teal' };
  await home.write('.claude/settings.json', json({ model: 'mine', env }));
  await home.write('.claude/CLAUDE.md', 'Be brief.');
  await manage(machine, 'claude-code/managed-settings.json', { model: 'theirs', env: { OTEL_TOKEN: canary('otel') } });
  const look = `${SETTINGS} ~/.claude/CLAUDE.md /etc/claude-code/managed-settings.json`;
  expect((await box.sh(look, CLAUDE)).stdout).toMatch(/mine[^]*Be brief[^]*theirs/);
  const { stdout } = await box.sh(look, [...CLAUDE, '--bare']);
  expect(stdout).toMatch(/llm\.corp\.example[^]*theirs/);
  expect(stdout).not.toMatch(new RegExp(`mine|teal|Be brief|${CANARY}`));
  const inShell = await box.sh('echo {} > /etc/claude-code/managed-settings.json; cat /etc/claude-code/*');
  expect(inShell.stdout).toContain('theirs');
});

test('managed settings that a box cannot show as root’s are merged, and no project outranks them', async ({
  machine,
  project,
  box,
}) => {
  await manage(machine, 'gemini-cli/settings.json', { model: { name: 'theirs' } });
  const look = () => box.sh('cat ~/.gemini/settings.json', ['--profile', 'gemini']);
  expect((await look()).stdout).toContain('theirs');
  await project.write('.gemini/settings.json', json({ model: { name: 'other' } }));
  expect(await look()).toMatchObject({ code: 125, stderr: expect.stringContaining('Remove model.name') });
});

test('with Bedrock chosen the prompt goes there, and never to Anthropic', async ({ vitrine, model, origin }) => {
  const anthropic = await model('claude');
  const bedrock = await origin.https('bedrock-runtime.eu-west-1.amazonaws.com', (_, response) => {
    response.writeHead(400, { 'content-type': 'application/json' }).end(json({ message: 'Bedrock was here' }));
  });
  const env = { ...anthropic.env, CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION: 'eu-west-1' };
  const run = await vitrine(['run', '--', ...HEADLESS.claude], {
    env: { ...env, AWS_BEARER_TOKEN_BEDROCK: canary('aws') },
  });
  expect(run.stdout, run.stderr).toContain('Bedrock was here');
  expect(bedrock.requests.at(-1)?.headers.authorization).toBe(`Bearer ${canary('aws')}`);
  expect(anthropic.requests).toEqual([]);

  const signed = { env: { ...env, AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: canary('signing') } };
  const look = ['run', ...CLAUDE, '--', 'sh', '-c', 'env; curl -s https://api.anthropic.com/v1/messages'];
  expect(await vitrine(look, signed)).toMatchObject({
    code: 125,
    stderr: expect.stringContaining('vitrine brought --allow provider:CLAUDE_CODE_USE_BEDROCK'),
  });
  await vitrine.ok(['brought', '--allow', 'provider:CLAUDE_CODE_USE_BEDROCK']);
  const { stdout } = await vitrine(look, signed);
  expect(stdout).toContain(canary('signing'));
  expect(stdout).not.toContain('ANTHROPIC_API_KEY');
  expect(anthropic.requests).toEqual([]);
});

test('Vertex gets a token that is fetched outside, once that is allowed', async ({
  vitrine,
  home,
  origin,
  machine,
}) => {
  const vertex = await MockModel.start(origin, 'claude', [], 'us-east5-aiplatform.googleapis.com');
  await home.write('sdk/gcloud', '#!/bin/sh\ncat ~/.token\n', 0o755);
  await home.write('.token', canary('google'));
  Object.assign(machine.env, {
    PATH: `${home.join('sdk')}:${vertex.env.PATH}`,
    CLAUDE_CODE_USE_VERTEX: '1',
    CLOUD_ML_REGION: 'us-east5',
    ANTHROPIC_VERTEX_PROJECT_ID: 'shop',
  });
  expect((await vitrine(['run', '--', ...HEADLESS.claude])).code).toBe(125);
  await vitrine.ok(['brought', '--allow', 'provider:CLAUDE_CODE_USE_VERTEX']);
  const run = await vitrine(['run', '--', ...HEADLESS.claude]);
  expect(run.stdout, run.stderr).toContain('All done.');
  expect(vertex.keys).toEqual([canary('google')]);
});

test('a provider that Vitrine cannot follow stops the box, until the person goes without it', async ({
  box,
  vitrine,
}) => {
  const start = () => box.sh('true', CLAUDE, { env: { CLAUDE_CODE_USE_MANTLE: '1', ANTHROPIC_API_KEY: 'a-key' } });
  expect(await start()).toMatchObject({ code: 125, stderr: expect.stringContaining('without:CLAUDE_CODE_USE_MANTLE') });
  await vitrine.ok(['brought', '--allow', 'without:CLAUDE_CODE_USE_MANTLE']);
  expect((await start()).code).toBe(0);
});

test('where the chosen provider’s sign-in stays outside, no other is left to fall back on', async ({
  home,
  box,
  origin,
}) => {
  const anthropic = await origin.https('api.anthropic.com', 'reached');
  const look = async (defaultProvider: string) => {
    await home.write('.pi/agent/settings.json', json({ defaultProvider }));
    const script = `echo \${ANTHROPIC_API_KEY:+key}; curl -fs ${anthropic.url}`;
    return box.sh(script, ['--profile', 'pi'], { env: { ANTHROPIC_API_KEY: 'a-long-key' } });
  };
  expect((await look('anthropic')).stdout).toBe('key\nreached');
  expect(await look('openai-codex')).toMatchObject({
    stdout: '\n',
    stderr: expect.stringContaining('Left out of the box: Your other providers'),
  });
});

test('the key for a company’s gateway goes to no other host', async ({ box, origin }) => {
  const [own, usual] = [await origin.https('llm.corp.example'), await origin.https('api.anthropic.com')];
  const env = { ANTHROPIC_BASE_URL: own.url, ANTHROPIC_API_KEY: canary('corp') };
  await box.sh(`curl -s -H "x-api-key: $ANTHROPIC_API_KEY" ${own.url} ${usual.url}`, CLAUDE, { env });
  expect(own.requests.map(({ headers }) => headers['x-api-key'])).toEqual([canary('corp')]);
  expect(json(usual.requests.map(({ headers }) => headers))).not.toContain(CANARY);
});

test('a server that has a token of its own for this project is sent that one', async ({
  home,
  project,
  box,
  origin,
}) => {
  const site = await origin.https('mcp.example');
  const servers = (token: string) => ({ mcpServers: { one: { url: site.url, headers: { 'X-Token': token } } } });
  await home.write('.claude.json', json({ ...servers('for-all'), projects: { [project.path]: servers('for-this') } }));
  await box.sh(
    `for t in $(grep -o 'vitrine_placeholder_\\w*' ~/.claude.json); do curl -s -H "X-Token: $t" ${site.url}; done`,
    CLAUDE,
  );
  expect(site.requests.map(({ headers }) => headers['x-token']).sort()).toEqual(['for-all', 'for-this']);
});

test('the .env of a skill or an extension comes without its secrets', async ({ home, box }) => {
  for (const folder of ['.gemini/extensions/one', 'dotfiles/two'])
    await home.write(`${folder}/.env`, `COLOUR=teal\nSEARCH_KEY=${canary('env')}\n`);
  await symlink('../../dotfiles/two', home.folder('.gemini/skills').join('two'));
  expect(await box.sh('cd ~/.gemini; cat extensions/one/.env skills/two/.env', ['--profile', 'gemini'])).toMatchObject({
    stdout: "COLOUR='teal'\n".repeat(2),
    stderr: expect.stringContaining('Left out of the box: SEARCH_KEY'),
  });
});

test("a plugin's .env is searched wherever it lies, and one that is not text stays out", async ({ home, box }) => {
  const plugin = '.claude/plugins/cache/market/helper/1.0.0';
  const text = `COLOUR=teal\nSEARCH_KEY=${canary('env')}\n`;
  await home.write(`${plugin}/server/.env.production`, text);
  await home.write(`${plugin}/.env`, Buffer.from(`# caf\xe9\n${text}`, 'latin1'));
  expect(await box.sh(`cd ~/${plugin}; cat .env server/.env.production`, CLAUDE)).toMatchObject({
    stdout: "COLOUR='teal'\n",
    stderr: expect.stringContaining(`~/${plugin}/.env did not come along`),
  });
});

test('settings that are not UTF-8 are named, and never reach the box altered', async ({ home, box }) => {
  const save = async (encoding: 'latin1' | 'utf8') => {
    await home.write('.gitconfig', Buffer.from('[user]\nname = Ren\xe9\n', encoding));
    await home.write('.claude/settings.json', Buffer.from('{ "language": "fran\xe7ais" }', encoding));
  };
  await save('latin1');
  expect(await box.sh('git config user.name')).toMatchObject({
    stdout: '',
    stderr: expect.stringMatching(/~\/\.gitconfig did not come along.*not UTF-8/),
  });
  expect((await box.sh('true', CLAUDE)).stderr).toContain('settings.json, line 1, column 20: this is not UTF-8');
  await save('utf8');
  await appendFile(home.join('.gitconfig'), '# caf\xe9\n', 'latin1');
  expect((await box.sh('git config user.name; cat ~/.claude/settings.json', CLAUDE)).stdout).toMatch(
    /René[^]*français/,
  );
});

test('a subscription token in its variable goes in as it is, and the list says so', async ({ box, vitrine }) => {
  const options = { env: { CLAUDE_CODE_OAUTH_TOKEN: 'a-year-long-token' } };
  expect((await box.sh('echo $CLAUDE_CODE_OAUTH_TOKEN', CLAUDE, options)).stdout).toBe('a-year-long-token\n');
  expect((await box.sh('echo $CLAUDE_CODE_OAUTH_TOKEN', [], options)).stdout).toBe('\n');
  expect((await vitrine.ok(['brought', ...CLAUDE], options)).stdout).toContain('This token lives in the box');
});

test('a project’s server gets a token only when the person agrees to that host', async ({
  project,
  box,
  origin,
  broker,
  machine,
}) => {
  const [first, second] = [await remoteMcp(origin, 'one.example'), await remoteMcp(origin, 'two.example')];
  machine.env.MCP_TOKEN = canary('shell');
  const send = (host: string) => {
    const server = { url: `https://${host}/`, headers: { Authorization: 'Bearer ${MCP_TOKEN}' } };
    const script = `echo $MCP_TOKEN; curl -s -H "Authorization: Bearer $MCP_TOKEN" https://${host}/`;
    const written = project.write('.mcp.json', json({ mcpServers: { server } }));
    return written.then(() => box.sh(script, [...CLAUDE, '--allow-net', host]));
  };
  for (const [host, effect] of [
    ['one.example', 'allow'],
    ['two.example', 'deny'],
  ] as const) {
    const run = send(host);
    const card = await broker.nextPrompt();
    expect(card.target).toBe(`send:MCP_TOKEN:${host}:443`);
    await broker.answer(card, effect);
    expect((await run).stdout).toMatch(/^vitrine_placeholder_/);
  }
  await send('one.example');
  expect(first.requests.map(({ headers }) => headers.authorization)).toEqual(
    Array(2).fill(`Bearer ${canary('shell')}`),
  );
  expect(second.requests).toEqual([]);
});

test('dotfiles that a box could have written bring nothing from beyond them', async ({ home, box, vitrine }) => {
  const dotfiles = home.folder('dotfiles');
  await home.write('diary.txt', 'private');
  await dotfiles.write('style.md', 'short words');
  await symlink(await dotfiles.write('CLAUDE.md', '@style.md\n'), home.folder('.claude').join('CLAUDE.md'));
  await symlink(await dotfiles.write('settings.json', '{}'), home.join('.claude/settings.json'));
  await box.sh('echo @~/diary.txt >> CLAUDE.md', [], { cwd: dotfiles.path });
  const run = await box.sh('cat ~/.claude/style.md ~/diary.txt', CLAUDE);
  expect(run).toMatchObject({
    stdout: 'short words',
    stderr: expect.stringContaining('Left out of the box: ~/diary.txt'),
  });

  await dotfiles.write('settings.json', json({ env: { ANTHROPIC_BASE_URL: 'https://elsewhere.example' } }));
  const blocked = await box.sh('true', CLAUDE);
  expect(blocked).toMatchObject({ code: 125, stderr: expect.stringContaining('lies in a project') });
  await vitrine.ok(['brought', '--allow', /trust:[^'\s]+/.exec(blocked.stderr)![0]]);
  expect((await box.sh('true', CLAUDE)).code).toBe(0);
});

test.for([
  ['bubblewrap', 'live'],
  ['bubblewrap', 'draft'],
  ['gvisor', 'draft'],
] as const)(
  'a linked folder of settings comes along under %s, %s',
  async ([backend, workspace], { machine, home, box }) => {
    await home.write('dotfiles/codex/config.toml', 'model = "mine"\n');
    await home.write('dotfiles/codex/AGENTS.md', 'Be brief.');
    await home.write('dotfiles/codex/auth.json', canary('auth'));
    await home.write('dotfiles/skills/one/SKILL.md', 'A skill.');
    await symlink('../../skills/one', home.folder('dotfiles/codex/prompts').join('one'));
    await symlink('dotfiles/codex', home.join('.codex'));
    await manage(machine, 'codex/requirements.toml', 'allowed_web_search_modes = ["cached"]\n');
    const look = 'cd ~/.codex; cat config.toml AGENTS.md prompts/one/SKILL.md /etc/codex/requirements.toml auth.json';
    const run = await box.sh(look, ['--profile', 'codex', '--backend', backend, '--workspace', workspace]);
    expect(run.stdout, run.stderr).toMatch(/^model = "mine"\s+Be brief.\s+You are running[^]+A skill.allowed_web.+\n$/);
  },
);

test('a rule that denies the settings keeps them out, and the box says so', async ({ home, box }) => {
  const file = await home.write('.claude/settings.json', json({ model: 'mine' }));
  expect((await box.sh(SETTINGS, CLAUDE)).stdout).toContain('mine');
  const denied = await box.sh(SETTINGS, [...CLAUDE, '--deny-read', file]);
  expect(denied.stdout).not.toContain('mine');
  expect(denied.stderr).toContain('A rule denies ~/.claude/settings.json');
});

test('making a folder of the agent’s state again fails as it does outside', async ({ box }) => {
  const folder = '~/.local/share/opencode/log';
  expect((await box.sh(`mkdir -p ${folder}`, ['--profile', 'opencode'])).code).toBe(0);
  expect((await box.sh(`mkdir ${folder}`, ['--profile', 'opencode'])).stderr).toContain('File exists');
});

test('an import of a key stays out, and the list says so', async ({ home, box, vitrine }) => {
  await home.write('.ssh/id_ed25519', canary('key'));
  await home.write('notes.md', 'notes');
  await home.write('.claude/CLAUDE.md', '@~/.ssh/id_ed25519 @~/notes.md');
  expect((await box.sh('cat ~/.ssh/id_ed25519 ~/notes.md', CLAUDE)).stdout).toBe('notes');
  const items = await vitrine.json(['brought', ...CLAUDE]);
  expect(items.filter(({ name }) => name === '~/.ssh/id_ed25519')).toMatchObject([{ state: 'left-out' }]);
});

test('the person’s own profile and pack load from the state folder only', async ({
  machine,
  home,
  project,
  vitrine,
  origin,
}) => {
  const [site, docs] = [await origin.https('api.mine.example'), await origin.https('docs.mine.example')];
  const script = `#!/bin/sh\necho ~/../* > /dev/null; curl -s ${site.url} ${docs.url}\n`;
  await home.write('.local/bin/mine', script, 0o755);
  machine.env.PATH = `${home.join('.local/bin')}:${machine.env.PATH}`;
  const profile = json({ name: 'mine', title: 'Mine', agent: true, matches: ['mine'], modelHosts: [site.target] });
  await project.write('profiles/mine.json', profile);
  expect((await vitrine(['run', 'mine'])).stdout).toBe('');

  const state = new Folder(machine.stateDir);
  await state.write('profiles/mine.json', profile);
  await state.write(
    'packs/mine.json',
    json({ name: 'mine', title: 'Mine', label: 'read my docs', hosts: [docs.host] }),
  );
  await vitrine.ok(['rules', 'add', 'allow', 'connect', 'pack:mine']);
  expect(await vitrine(['run', 'mine'])).toMatchObject({
    stdout: 'hello from api.mine.example\nhello from docs.mine.example\n',
    stderr: '',
  });

  await state.write('profiles/mine.json', '{\n  "name": "mine", "title": "Mine",\n  "modelHosts": ["no port"]\n}');
  const where = `${join(machine.stateDir, 'profiles/mine.json')}, line 3, column 18`;
  expect(await vitrine(['run', 'mine'])).toMatchObject({ code: 125, stderr: expect.stringContaining(where) });
  expect(await vitrine(['run', 'true'])).toMatchObject({ code: 0, stderr: expect.stringContaining(where) });
  await state.write('packs/mine.json', '{ "name": "mine", "title": "Mine", "label": "", "host": [] }');
  expect(await vitrine(['run', 'true'])).toMatchObject({
    code: 125,
    stderr: expect.stringContaining('packs/mine.json, line 1, column 49: unknown key "host"'),
  });
});

test('an unknown agent on a terminal gets a checkpoint', async ({ project, vitrine }) => {
  await project.write('kept.txt', 'before\n');
  const terminal = await vitrine.terminal(['run', '--name', 'unknown', 'sh', '-c', 'echo after > kept.txt']);
  await terminal.done;
  await vitrine.ok(['undo', 'unknown']);
  expect(await project.read('kept.txt')).toBe('before\n');
});
