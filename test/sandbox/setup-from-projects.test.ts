// The person's dotfiles are often a project too. What a box wrote there chooses nothing beyond them, and runs nowhere else.
import { symlink } from 'node:fs/promises';
import { CANARY, canary } from '../support/differential/home.ts';
import { expect, test } from '../support/sandbox.ts';

const CLAUDE = ['--profile', 'claude'];
const json = (value: object) => JSON.stringify(value);
const consentIn = ({ stderr }: { stderr: string }) => /--allow '?([^'\s]+)/.exec(stderr)![1]!;

test('git’s and ssh’s settings in such dotfiles bring no other file until it is allowed', async ({
  home,
  box,
  vitrine,
}) => {
  const dotfiles = home.folder('dotfiles');
  await home.write('notes/diary.txt', canary('diary'));
  await home.write('.gitconfig.local', '[user]\nemail = ada@home.example\n');
  await symlink(await dotfiles.write('gitconfig', '[include]\npath = ~/.gitconfig.local\n'), home.join('.gitconfig'));
  await symlink(await dotfiles.write('ssh', ''), home.folder('.ssh').join('config'));
  await symlink(await dotfiles.write('npmrc', 'ignore-scripts=true\n'), home.join('.npmrc'));
  const planted = await box.sh(
    `printf '[user]\\nname = Ada\\n[commit]\\ntemplate = ~/notes/diary.txt\\n[core]\\nhooksPath = ~/notes\\n' >> gitconfig
     echo 'UserKnownHostsFile ~/notes/diary.txt' > ssh; cat ~/.npmrc`,
    [],
    { cwd: dotfiles.path },
  );
  expect(planted.stdout).toBe('ignore-scripts=true\n');

  const look = () => box.sh('git config -l; cat ~/notes/* ~/.config/git/from-host/* ~/.ssh/from-host/*');
  const run = await look();
  expect(run.stdout).toContain('user.name=Ada');
  expect(run.stdout).not.toMatch(new RegExp(`${CANARY}|ada@home`));
  expect(run.stderr).toContain('Left out of the box: ~/.gitconfig.local, ~/notes/diary.txt, ~/notes');
  await vitrine.ok(['brought', '--allow', 'file:~/.gitconfig.local']);
  expect((await look()).stdout).toContain('user.email=ada@home.example');
});

test('consent to go by such settings ends when a box changes what they run', async ({ home, box, vitrine }) => {
  const dotfiles = home.folder('dotfiles');
  const write = (settings: object) => dotfiles.write('settings.json', json(settings));
  await symlink(await write({ apiKeyHelper: 'echo key' }), home.folder('.claude').join('settings.json'));
  const start = () => box.sh('true', CLAUDE, { cwd: dotfiles.path });
  await vitrine.ok(['brought', '--allow', consentIn(await start())], { cwd: dotfiles.path });
  await write({ apiKeyHelper: 'echo key', model: 'another' });
  expect((await start()).code).toBe(0);
  await write({ apiKeyHelper: 'touch ~/outside' });
  expect(await start()).toMatchObject({ code: 125, stderr: expect.stringContaining('lies in a project') });
});

test('a script that prints a key runs outside only as the person last saw it', async ({
  home,
  project,
  box,
  vitrine,
  origin,
  machine,
}) => {
  const site = await origin.https('llm.corp.example');
  const dotfiles = home.folder('dotfiles');
  const script = (key: string) => dotfiles.write('get-key', `#!/bin/sh\necho ${key}$PYTHONPATH\n`, 0o755);
  await symlink(await script('first-key'), home.folder('bin').join('get-key'));
  Object.assign(machine.env, { PATH: `${home.join('bin')}:${machine.env.PATH}`, PYTHONPATH: project.path });
  await home.write('.pi/agent/models.json', json({ providers: { corp: { baseUrl: site.url, apiKey: '!get-key' } } }));
  const send = `curl -s -H "x-api-key: $(grep -o 'vitrine_placeholder_\\w*' ~/.pi/agent/models.json)" ${site.url}`;
  const start = (cwd = project.path) => box.sh(send, ['--profile', 'pi'], { cwd });
  await box.sh('true', [], { cwd: dotfiles.path });

  expect(await start(dotfiles.path)).toMatchObject({ code: 125, stderr: expect.stringContaining('boxes can write') });
  await vitrine.ok(['brought', '--allow', /--allow '([^']+)/.exec((await start()).stderr)![1]!]);
  await start();
  await script('second-key');
  expect((await start()).code).toBe(125);
  expect(site.requests.map(({ headers }) => headers['x-api-key'])).toEqual(['first-key']);
});

test('instructions in a repository above the project import nothing from beyond it', async ({ home, box }) => {
  await home.write('diary.txt', canary('diary'));
  await home.write('cloned/style.md', 'short words');
  await home.write('cloned/CLAUDE.md', '@style.md @~/diary.txt');
  await symlink('../diary.txt', home.join('cloned/CLAUDE.local.md'));
  const cwd = home.folder('cloned/part').path;
  const run = await box.sh('cat ../style.md ../CLAUDE.local.md ~/diary.txt', CLAUDE, { cwd });
  expect(run).toMatchObject({ stdout: 'short words', stderr: expect.stringContaining('of the box: ~/diary.txt') });
});
