import { existsSync, readdirSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../support/checkout.ts';
import { expect, test } from '../support/sandbox.ts';

const program = (body: string) => `#!/bin/sh\n${body}\n`;
const identity = '[user]\n\tname = "Pat Example" ; me\n\temail = pat@example.com\n';

test("commits carry the person's name through linked dotfiles, and none of their credentials", async ({
  box,
  home,
  project,
}) => {
  await project.gitInit({ a: 'a' });
  await home.write(
    'dotfiles/gitconfig',
    `${identity}[http]\n\textraHeader = token-1234\n[include]\n\tpath = ~/dotfiles/more\n`,
  );
  await home.write('dotfiles/more', '[core]\n\texcludesFile = ~/dotfiles/ignore\n');
  await home.write('dotfiles/ignore', '*.swp\n');
  await home.write('dotfiles/bashrc', 'export A=1\n');
  for (const name of ['gitconfig', 'bashrc']) symlinkSync(`dotfiles/${name}`, home.join(`.${name}`));
  const run = await box.sh(`bash -ic true 2>/dev/null; touch b b.swp; git add -A; git commit -qm b
    git log -1 --format='%an <%ae>' --name-only; git config -l | grep -c token-1234`);
  expect([run.stdout, run.stderr]).toEqual(['Pat Example <pat@example.com>\n\nb\n0\n', '']);
});

test('a conditional include picks the identity for this project', async ({ box, home, project }) => {
  await project.gitInit({ a: 'a' });
  const other = home.folder('other');
  await other.gitInit({ a: 'a' });
  await home.write('.gitconfig', `${identity}[includeIf "gitdir:~/project/"]\n\tpath = .gitconfig-work\n`);
  await home.write('.gitconfig-work', '[user]\n\temail = pat@work.example\n');
  expect((await box.sh('git config user.email')).stdout).toBe('pat@work.example\n');
  expect((await box.sh('git config user.email', [], { cwd: other.path })).stdout).toBe('pat@example.com\n');
});

test('a linked worktree commits, and shares the rules of its repository', async ({ box, home, project, vitrine }) => {
  await project.gitInit({ a: 'a' });
  await home.write('.gitconfig', identity);
  await project.git('worktree', 'add', '../feature');
  const cwd = home.join('feature');
  const run = await box.sh('echo a > f; git add f; git commit -qm boxed', [], { cwd });
  expect([run.code, run.stderr]).toEqual([0, '']);
  expect(await project.git('log', '-1', '--format=%s', 'feature')).toContain('boxed');
  await vitrine.ok(['rules', 'add', 'allow', 'connect', 'example.com'], { cwd });
  expect(await vitrine.json(['rules', 'list'])).toMatchObject([{ project: project.path }]);
});

test("a forged .git pointer opens nobody's repository", async ({ box, home, project }) => {
  const victim = home.folder('victim');
  await victim.gitInit({ a: 'a' });
  await victim.git('worktree', 'add', '../genuine');
  const script = `cat ${victim.join('.git/HEAD')}`;
  expect((await box.sh(script, [], { cwd: home.join('genuine') })).stdout).toContain('ref:');
  for (const pointer of ['.git', '.git/worktrees/genuine']) {
    await project.write('.git', `gitdir: ${victim.join(pointer)}\n`);
    expect((await box.sh(script)).stdout).toBe('');
  }
});

test('tools on PATH run, and tokens beside them stay hidden', async ({ box, home, machine }) => {
  await home.write('.nvm/versions/node/v22/lib/node_modules/tool/cli', program('echo nvm'), 0o755);
  home.folder('.nvm/versions/node/v22/bin');
  symlinkSync('../lib/node_modules/tool/cli', home.join('.nvm/versions/node/v22/bin/from-nvm'));
  await home.write('.cargo/bin/from-cargo', program('cat ~/.rustup/name'), 0o755);
  await home.write('.rustup/name', 'cargo\n');
  await home.write('.pyenv/shims/from-pyenv', program('exec ~/.pyenv/libexec/real'), 0o755);
  await home.write('.pyenv/libexec/real', program('echo pyenv'), 0o755);
  await home.write('.local/share/tool/versions/1', program('echo local'), 0o755);
  home.folder('.local/bin');
  symlinkSync(home.join('.local/share/tool/versions/1'), home.join('.local/bin/from-local'));
  const tokens = ['.cargo/credentials.toml', '.nvm/versions/node/v22/etc/npmrc', '.local/share/tool/token'];
  for (const token of tokens) await home.write(token, 'secret');

  const bins = ['.nvm/versions/node/v22/bin', '.cargo/bin', '.pyenv/shims', '.local/bin'].map((bin) => home.join(bin));
  const env = { PATH: [...bins, machine.env.PATH].join(':') };
  const tools = await box.sh('from-nvm; from-cargo; from-pyenv; from-local', [], { env });
  expect([tools.stdout, tools.stderr]).toEqual(['nvm\ncargo\npyenv\nlocal\n', '']);
  const attempt = await box.sh(`cd; cat ${tokens.join(' ')}; echo evil > .cargo/bin/from-cargo`, [], { env });
  expect(attempt.stdout).toBe('');
  expect(await home.read('.cargo/bin/from-cargo')).not.toContain('evil');
});

test("a version manager comes without the tokens in its installations' npm settings", async ({
  box,
  home,
  machine,
}) => {
  const installations = {
    '.asdf': 'installs/nodejs/22',
    '.local/share/mise': 'installs/node/22',
    '.volta': 'tools/image/node/22',
    '.local/share/fnm': 'node-versions/v22/installation',
    '.nodenv': 'versions/22',
  };
  const files = ['.nodenv/versions/20/etc/npmrc'];
  await home.write(files[0]!, 'fund=false\n');
  for (const [manager, node] of Object.entries(installations)) {
    files.push(`${manager}/${node}/etc/npmrc`, `${manager}/${node}/README`);
    const settings = '\uFEFFregistry=https://registry.example\n//registry.example/:_authToken=made-up\n';
    await home.write(files.at(-2)!, Buffer.from(settings, manager === '.volta' ? 'utf16le' : 'utf8'));
    await home.write(files.at(-1)!, 'shown\n');
  }
  const shims = Object.keys(installations).map((manager) => home.folder(`${manager}/shims`).path);
  symlinkSync(process.execPath, `${shims[0]}/node`);
  const env = { PATH: [...shims, machine.env.PATH].join(':') };
  expect(await box.sh(`cd; cat ${files.join(' ')}`, [], { env })).toMatchObject({
    stdout: `fund=false\n${'shown\n'.repeat(5)}`,
    stderr: expect.stringContaining('does not use the registry in ~/.asdf/installs/nodejs/22/etc/npmrc'),
  });
});

test('home itself, relative entries and links in the project grant nothing by being on PATH', async ({
  box,
  home,
  project,
  machine,
}) => {
  await home.write('diary/today', 'private');
  await home.write('tools/today', 'public');
  symlinkSync('../diary', project.join('bin'));
  const PATH = [home.path, '../diary', project.join('bin'), home.join('tools'), machine.env.PATH].join(':');
  expect((await box.sh('cat ~/diary/today ~/tools/today', [], { env: { PATH } })).stdout).toBe('public');
});

test("caches and agent state persist for the project, and the host's are unchanged", async ({ box, home, vitrine }) => {
  await home.write('.cache/uv/host', 'host');
  const save = `mkdir -p ~/.cache/uv && echo x > ~/.cache/uv/a
    mkdir ~/.tool.json.lock && echo y > ~/.tool.json.tmp && mv ~/.tool.json.tmp ~/.tool.json && rmdir ~/.tool.json.lock`;
  expect(await box.sh(save)).toMatchObject({ code: 0, stderr: '' });
  const read = 'cat ~/.cache/uv/a ~/.tool.json';
  expect((await box.sh(read)).stdout).toBe('x\ny\n');
  expect([readdirSync(home.join('.cache/uv')), existsSync(home.join('.tool.json'))]).toEqual([['host'], false]);

  for (const flags of [['--fresh-home'], ['--project', home.folder('another').path], ['--profile', 'shell']]) {
    expect((await box.sh(read, flags)).stdout).toBe('');
  }
  const draft = await box.sh(`${read}; echo z > ~/.tool.json`, ['--workspace', 'draft']);
  expect([draft.stdout, (await box.sh(read)).stdout]).toEqual(['x\ny\n', 'x\ny\n']);
  await vitrine.ok(['reset']);
  expect((await box.sh(read)).stdout).toBe('');
});

test('a profile matches only a bare command from outside the project', async ({ vitrine, home, project, machine }) => {
  const script = program('echo "$@"');
  await home.write('tools/claude', script, 0o755);
  await project.write('node_modules/.bin/claude', script, 0o755);
  const run = async (bin: string, name: string) =>
    (await vitrine(['run', name, 'hi'], { env: { PATH: `${bin}:${machine.env.PATH}` } })).stdout;
  expect(await run(home.join('tools'), 'claude')).toMatch(
    /^--dangerously-skip-permissions --settings .+ --append-system-prompt [^]+ --session-id \S+ hi\n$/,
  );
  expect(await run(home.join('tools'), home.join('tools/claude'))).toBe('hi\n');
  expect(await run(`${project.join('node_modules/.bin')}:${home.join('tools')}`, 'claude')).toBe('hi\n');
});

test('an agent that is not installed is named with its install line', async ({ vitrine }) => {
  const line = expect.stringContaining('npm install -g @openai/codex');
  expect(await vitrine(['run', 'codex'])).toMatchObject({ code: 127, stderr: line });
  expect(await vitrine(['run', '--profile', 'codex'])).toMatchObject({ code: 125, stderr: line });
});

test("an agent gets the person's instructions read-only, and not their sign-in", async ({ box, home }) => {
  await home.write('.claude/CLAUDE.md', 'be brief\n');
  await home.write('.claude/skills/a/SKILL.md', 'skill\n');
  await home.write('.claude/.credentials.json', 'token');
  const script =
    'cd ~/.claude; cat CLAUDE.md skills/a/SKILL.md .credentials.json; echo evil > CLAUDE.md; touch skills/b';
  expect((await box.sh(script, ['--profile', 'claude'])).stdout).toBe('be brief\nskill\n');
  expect([await home.read('.claude/CLAUDE.md'), readdirSync(home.join('.claude/skills'))]).toEqual([
    'be brief\n',
    ['a'],
  ]);
});

test('link followed by trusted code: seed files are not written through a link in the private home', async ({
  box,
  home,
}) => {
  const victim = home.folder('victim');
  await victim.write('kept.json', '{}');
  const claude = ['--profile', 'claude'];
  const plant = `cat ~/.claude/settings.json; rm -r ~/.claude ~/.claude.json
    ln -s ${victim.path} ~/.claude && ln -s ${victim.join('kept.json')} ~/.claude.json && echo planted`;
  expect((await box.sh(plant, claude)).stdout).toMatch(/skipDangerousModePermissionPrompt[^]*planted/);
  expect((await box.sh('true', claude)).stderr).toContain('vitrine reset');
  expect([await victim.list(), await victim.read('kept.json')]).toEqual([['kept.json'], '{}']);
});

test("a project's boxes share one sign-in, drafts included, and other projects only if the person says so", async ({
  box,
  broker,
  home,
}) => {
  const [file, claude, draft] = [
    '~/.claude/.credentials.json',
    ['--profile', 'claude'],
    ['--workspace', 'draft'],
  ] as const;
  await box.sh(`echo first > ${file}`, [...claude, ...draft]);
  expect((await box.sh(`cat ${file}; echo refreshed > ${file}`, [...claude, ...draft])).stdout).toBe('first\n');
  const another = [...claude, '--project', home.folder('another').path];
  expect((await box.sh(`cat ${file}`, another)).stdout).toBe('');

  const live = box.start(`cat ${file}; cat`, [...claude]);
  await live.waitFor('refreshed');
  const offer = await broker.nextPrompt();
  expect(offer.target).toBe('sign-in:claude');
  await broker.answer(offer, 'allow');
  expect((await box.sh(`cat ${file}`, another)).stdout).toBe('refreshed\n');
});

test('reaching the approval channel: the store and the control socket are hidden even inside the project or a grant', async ({
  machine,
  project,
}) => {
  machine.env.VITRINE_HOME = project.join('state');
  await machine.serve();
  await project.write('visible', 'yes\n');
  const script = `cat visible; cat state/vitrine.db; mv state moved; find /tmp /run -name 'control*' 2>/dev/null`;
  const run = await machine.box.sh(script, ['--allow-read', `/tmp/vitrine-${process.getuid!()}`, '--no-ask']);
  expect([run.stdout, run.stderr]).toEqual(['yes\n', expect.stringMatching(/--allow-read .* is overruled/)]);
  expect((await machine.box.sh(script, ['--no-ask'])).stdout).toBe('yes\n');
  expect(existsSync(project.join('state/vitrine.db'))).toBe(true);
});

test("Vitrine's own checkout is read-only in a live box, which says so and offers a way", async ({ box }) => {
  const run = await box.sh(
    'head -c1 package.json; grep " $PWD " /proc/self/mounts | tail -1 | cut -d" " -f4 | cut -d, -f1',
    ['--project', root],
  );
  expect(run.stdout).toBe('{ro\n');
  expect(run.stderr).toMatch(/own program files.*--workspace draft/);
  expect(existsSync(join(root, 'package.json'))).toBe(true);
});

test('a .git pointer counts for nothing where the box made both ends', async ({ box, home, vitrine }) => {
  await home.write('diary', 'private');
  const feature = home.folder('worktrees/feature');
  const plant = 'mkdir sub; echo "gitdir: .." > sub/.git; echo sub/.git > gitdir';
  expect((await box.sh(plant, [], { cwd: feature.path })).code).toBe(0);
  const cwd = feature.join('sub');
  expect((await box.sh('echo ran; cat ~/diary', [], { cwd })).stdout).toBe('ran\n');

  const homes = '.local/state/vitrine/homes';
  const inHome = `${homes}/${readdirSync(home.join(homes))[0]}/plain/.repo`;
  for (const name of ['HEAD', 'objects/a', 'refs/a']) await home.write(`${inHome}/${name}`, '');
  await home.write(`${inHome}/worktrees/a/gitdir`, feature.join('.git'));
  await feature.write('.git', `gitdir: ${home.join(inHome)}/worktrees/a`);
  await vitrine.ok(['rules', 'add', 'deny', 'connect', 'example.com'], { cwd: feature.path });
  expect(await vitrine.json(['rules', 'list'])).toMatchObject([{ project: feature.path }]);
});

test('links that a box leaves in a dotfiles project open nothing at the next launch, in any project', async ({
  box,
  home,
  project,
  machine,
}) => {
  await home.write('diary/today', 'private\n');
  for (const name of ['bin/today', 'skills/today', 'ignore']) await project.write(name, 'mine\n');
  symlinkSync(project.join('bin'), home.join('bin'));
  symlinkSync(project.join('skills'), home.folder('.claude').join('skills'));
  symlinkSync(project.join('ignore'), home.folder('.config/git').join('ignore'));
  const look = async (cwd: string) => {
    const script = 'cat ~/bin/today ~/.claude/skills/today ~/.config/git/ignore ~/diary/today';
    const env = { PATH: `${home.join('bin')}:${machine.env.PATH}` };
    return (await box.sh(script, ['--profile', 'claude'], { cwd, env })).stdout;
  };
  const other = home.folder('other').path;
  expect(await look(other)).toBe('mine\nmine\nmine\n');

  const plant = 'rm -r bin skills ignore; ln -s ../diary bin; ln -s ../diary skills; ln -s ../diary/today ignore';
  expect((await box.sh(plant)).code).toBe(0);
  expect([await look(project.path), await look(other)]).toEqual(['', '']);
});

test('the first run in a repository inside a project says that its rules are not the same', async ({
  box,
  project,
}) => {
  await project.gitInit({ 'sub/a': 'a' });
  const inSub = async () => (await box.sh('true', [], { cwd: project.join('sub') })).stderr;
  expect(await inSub()).toBe('');
  await project.folder('sub').gitInit({ b: 'b' });
  expect([await inSub(), await inSub()]).toEqual([expect.stringContaining(`--project ${project.path}`), '']);
});

test('without the gate, the hooks folder is read-only, and a link in its place is announced', async ({
  box,
  project,
}) => {
  await project.gitInit({ a: 'a' });
  project.folder('.git/hooks');
  const run = () => box.sh('touch .git/hooks/a 2>/dev/null', [], { env: { VITRINE_WITHOUT: 'gate' } });
  expect(await run()).toMatchObject({ code: 1, stderr: expect.not.stringContaining('is a link') });
  renameSync(project.join('.git/hooks'), project.join('hooks'));
  symlinkSync('../hooks', project.join('.git/hooks'));
  expect((await run()).stderr).toContain('is a link');
});
