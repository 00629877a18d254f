import { createServer } from 'node:http';
import { connect } from 'node:net';
import { gitOverHttp } from '../support/git-server.ts';
import { cli } from '../support/checkout.ts';
import { expect, test, until } from '../support/sandbox.ts';

const KEY = 'made-up-token-0123456789';

test('a secret is set, listed and removed, and its value shows nowhere', async ({ box, vitrine, machine, origin }) => {
  const site = await origin.https('api.example');
  const saved = await vitrine.ok(['secret', 'set', 'TOKEN', '--host', site.host], { stdin: KEY });
  expect(saved.stderr).toContain('no system keychain');
  expect(await vitrine.json(['secret', 'list'])).toMatchObject([
    { name: 'TOKEN', hosts: [site.target], storage: 'file' },
  ]);
  const doctor = await vitrine(['doctor']);
  expect(doctor.stdout + doctor.stderr).toContain('No system keychain');

  const look = `curl -s -H "Authorization: Bearer $TOKEN" ${site.url}; env; cat /proc/*/environ /proc/*/cmdline; grep -rh '' /run/vitrine/trust`;
  const run = await box.sh(look, ['--secret', 'TOKEN', '--allow-net', site.host]);
  expect(site.requests[0]!.headers.authorization).toBe(`Bearer ${KEY}`);
  expect(run.stdout).toMatch(/TOKEN=vitrine_placeholder_.*BEGIN CERTIFICATE/s);
  expect(run.stdout).not.toMatch(new RegExp(`${KEY}|PRIVATE KEY`));
  expect((await machine.exec(['grep', '-rl', KEY, machine.stateDir])).stdout).toBe(
    `${machine.stateDir}/secrets/TOKEN.json\n`,
  );
  expect((await box.sh('echo "[$TOKEN]"')).stdout).toBe('[]\n');

  await vitrine.ok(['secret', 'remove', 'TOKEN']);
  expect(await box.sh('echo ran', ['--secret', 'TOKEN'])).toMatchObject({
    code: 125,
    stdout: '',
    stderr: expect.stringContaining('no secret named TOKEN'),
  });
});

test('a value is refused on the command line, and hidden when typed', async ({ vitrine, machine }) => {
  const wrong = await vitrine(['secret', 'set', 'TOKEN', KEY, '--host', 'api.example']);
  expect(wrong).toMatchObject({ code: 2, stderr: expect.stringMatching(/^(?!.*made-up).*standard input/) });
  const terminal = await vitrine.terminal(['secret', 'set', 'TOKEN', '--host', 'api.example']);
  await terminal.waitFor('Value');
  terminal.type(`${KEY}\r`);
  await terminal.waitFor('Saved');
  expect(terminal.output).not.toContain(KEY);
  expect((await machine.exec(['grep', '-rq', KEY, machine.stateDir])).code).toBe(0);
});

test('with a keychain, the value is in it and in no file', async ({ machine, origin }) => {
  const site = await origin.https('api.example');
  const script = `set -e
    printf password | gnome-keyring-daemon --unlock --components=secrets >/dev/null
    vitrine() { node '${cli}' "$@"; }
    vitrine secret set TOKEN --host ${site.host}
    vitrine run --secret TOKEN --allow-net ${site.host} -- sh -c 'curl -s -H "Authorization: $TOKEN" ${site.url}'
    grep -rl ${KEY} "$HOME" || vitrine secret remove TOKEN`;
  const run = await machine.exec(['dbus-run-session', '--', 'sh', '-c', script], { stdin: KEY });
  expect(run.stderr).toMatch(/Saved TOKEN in the system keychain.*Removed TOKEN/s);
  expect(run.stdout).toBe('hello from api.example\n');
  expect(site.requests[0]!.headers.authorization).toBe(KEY);
});

test('curl, wget, Node and Python trust an inspected host in a box', async ({ box, vitrine, origin }) => {
  const site = await origin.https('docs.example', 'ok;');
  await vitrine.ok(['rules', 'add', 'allow', 'connect', site.host, '--read-only']);
  const run = await box.sh(
    `curl -sv ${site.url}; wget -qO- ${site.url}
     node -e 'fetch("${site.url}").then((r) => r.text()).then((text) => process.stdout.write(text))'
     python3 -c 'import urllib.request as u; print(u.urlopen("${site.url}").read().decode())'`,
  );
  expect(run.stderr).toContain('Vitrine box CA');
  expect(run.stdout).toBe('ok;ok;ok;ok;\n');
});

test('git over HTTPS fetches after a project grant, and a push asks', async ({
  box,
  broker,
  vitrine,
  home,
  project,
  origin,
}) => {
  await project.gitInit({ 'a.txt': 'a' });
  await home.git('clone', '--bare', project.path, 'served/repo.git');
  const site = await origin.https('git.example', gitOverHttp(home.join('served'), KEY));
  await vitrine.ok(['secret', 'set', 'GH_TOKEN', '--host', site.host], { stdin: KEY });
  const clone = `cd /tmp && GIT_TERMINAL_PROMPT=0 git clone -q ${site.url}/repo.git && cat repo/a.txt`;
  const flags = ['--allow-net', site.host];
  expect((await box.sh(clone, flags)).code).toBe(128);

  await vitrine.ok(['secret', 'grant', 'GH_TOKEN']);
  const run = box.start(`${clone} && git -C repo push -q origin HEAD:refs/heads/pushed`, flags);
  const prompt = await broker.nextPrompt();
  expect([prompt.kind, prompt.target]).toEqual(['send', site.target]);
  const branches = async () => JSON.stringify(await home.git('-C', 'served/repo.git', 'branch'));
  expect(await branches()).not.toContain('pushed');
  await broker.answer(prompt, 'allow');
  expect(await run.done).toMatchObject({ code: 0, stdout: 'a' });
  expect(await branches()).toContain('pushed');
});

test('a box lists keys and signs through the ssh agent after a prompt, and can do nothing else to it', async ({
  box,
  broker,
  machine,
  home,
}) => {
  const env = { SSH_AUTH_SOCK: `${machine.env.XDG_RUNTIME_DIR}/agent` };
  machine.start(['ssh-agent', '-D', '-a', env.SSH_AUTH_SOCK]);
  await machine.exec(['ssh-keygen', '-t', 'ed25519', '-N', '', '-f', home.join('key')]);
  await until(async () => (await machine.exec(['ssh-add', home.join('key')], { env })).code === 0);
  const keys = async () => (await machine.exec(['ssh-add', '-l'], { env })).stdout;
  const before = await keys();

  const script =
    'ssh-add -D || echo kept; ssh-add -L > /tmp/key.pub; echo text | ssh-keygen -Y sign -n git -f /tmp/key.pub';
  for (const effect of ['deny', 'allow'] as const) {
    const run = box.start(script, [], { env });
    const prompt = await broker.nextPrompt();
    expect([prompt.kind, prompt.target]).toEqual(['sign', before.split(' ')[1]]);
    await broker.answer(prompt, effect);
    expect((await run.done).stdout).toMatch(effect === 'allow' ? /^kept\n-----BEGIN SSH SIGNATURE/ : /^kept\n$/);
  }
  expect(await keys()).toBe(before);
});

test('a model key in the vault needs no grant, and reaches only its own agent’s boxes', async ({
  box,
  vitrine,
  origin,
}) => {
  const site = await origin.https('api.anthropic.com');
  await vitrine.ok(['secret', 'set', 'ANTHROPIC_API_KEY', '--host', site.host, '--header', 'x-api-key'], {
    stdin: KEY,
  });
  const script = `curl -s -d '{}' -H "x-api-key: $ANTHROPIC_API_KEY" ${site.url}`;
  await box.sh(script, ['--profile', 'claude']);
  await box.sh(script, ['--allow-net', site.host]);
  expect(site.requests.map(({ headers }) => headers['x-api-key'])).toEqual([KEY, undefined]);
});

test('relayed and inspected hosts both work behind a company proxy with its own CA', async ({
  box,
  vitrine,
  origin,
}) => {
  const [relayed, bound] = [await origin.https('site.example', 'ok;'), await origin.https('api.example', 'ok;')];
  const tunnels: string[] = [];
  const server = createServer().on('connect', ({ url }, client) => {
    tunnels.push(url!);
    const onward = connect(443, url!.split(':')[0]).on('error', () => client.destroy());
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(onward).pipe(client);
  });
  const proxy = await origin.listen(server, '127.0.0.1');
  await vitrine.ok(['secret', 'set', 'TOKEN', '--host', bound.host], { stdin: KEY });
  const run = (CURL_CA_BUNDLE: string) =>
    box.sh(
      `curl -sf ${relayed.url}; curl -sf -H "Authorization: $TOKEN" ${bound.url}; curl -sf https://denied.example`,
      ['--secret', 'TOKEN', '--allow-net', relayed.host, '--allow-net', bound.host],
      // Node does not read this variable by itself, just as the packaged app reads none.
      { env: { HTTPS_PROXY: `http://${proxy.target}`, NODE_EXTRA_CA_CERTS: '', CURL_CA_BUNDLE } },
    );
  expect((await run(origin.caFile)).stdout).toBe('ok;ok;');
  expect(tunnels).toEqual([relayed.target, bound.target]);
  expect((await run('')).stdout).toBe('');
  expect(bound.requests.map(({ headers }) => headers.authorization)).toEqual([KEY]);
});
