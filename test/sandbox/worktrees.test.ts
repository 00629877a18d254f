import { existsSync } from 'node:fs';
import { brokerOf } from '../support/drafts.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test } from '../support/sandbox.ts';
import { until } from '../support/wait.ts';

const COMMIT = 'git -c user.name=Pat -c user.email=pat@example.com commit -qam change';
const inWorktree = (name: string) => ['--workspace', 'worktree', '--name', name];
const git = async (machine: Machine, ...args: string[]) => (await machine.exec(['git', ...args])).stdout.trim();

test('a worktree is a real folder on a new branch, and goes without a trace when it holds nothing', async ({
  machine,
  project,
  home,
}) => {
  await project.gitInit({ 'README.md': 'A project\n' });
  await git(machine, 'branch', 'fix');
  await git(machine, 'worktree', 'add', '-q', home.join('mine'));
  const run = await machine.box.sh('pwd; git status --short --branch; cat README.md', inWorktree('fix'));
  const folder = `${project.path}.worktrees/fix-2`;
  expect(run).toMatchObject({ code: 0, stdout: `${folder}\n## fix-2\nA project\n` });
  expect(await machine.json(['ls'])).toMatchObject([
    { name: 'fix', workspace: 'worktree', branch: 'fix-2', project: folder },
  ]);
  expect(await git(machine, '-C', folder, 'status', '--short', '--branch')).toBe('## fix-2');
  expect((await machine.ok(['resume', 'fix'])).stdout).toBe(run.stdout);

  await machine.ok(['rm', 'fix']);
  expect(existsSync(`${project.path}.worktrees`)).toBe(false);
  expect(await git(machine, 'branch', '--format=%(refname:short)')).toBe('fix\nmain\nmine');
  expect((await git(machine, 'worktree', 'list')).split('\n')).toHaveLength(2);
});

test('removing a worktree never drops unmerged work unasked', async ({ machine, project, vitrine }) => {
  await project.gitInit({ 'README.md': 'A project\n' });
  await machine.box.sh(`echo more >> README.md; ${COMMIT}; touch loose`, inWorktree('work'));
  expect(await project.read('README.md')).toBe('A project\n');
  expect(await vitrine(['rm', 'work'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('1 uncommitted file and 1 commit that no other branch has'),
  });
  await machine.ok(['rm', '--force', 'work']);
  expect(await git(machine, 'show', 'work:README.md')).toBe('A project\nmore');

  await machine.box.sh(`echo other >> README.md; ${COMMIT}`, inWorktree('merged'));
  expect((await vitrine(['rm', 'merged'])).code).toBe(1);
  await git(machine, 'merge', 'merged');
  await machine.ok(['rm', 'merged']);
  expect(await git(machine, 'branch', '--format=%(refname:short)')).toBe('main\nwork');
});

test("a worktree runs none of the repository's hooks or filters, and keeps the launch's denials", async ({
  machine,
  project,
}) => {
  await project.gitInit({ '.gitattributes': 'data filter=mark\n', data: 'plain\n', hidden: 'private\n' });
  const ran = project.join('.git/ran');
  await git(machine, 'config', 'filter.mark.smudge', `touch ${ran}; cat`);
  await project.write('.git/hooks/reference-transaction', `#!/bin/sh\ntouch ${ran}\n`);
  await machine.exec(['chmod', '+x', '.git/hooks/reference-transaction']);
  const run = await machine.box.sh('cat data hidden', [...inWorktree('safe'), '--deny-read', 'hidden']);
  expect(run).toMatchObject({ stdout: 'plain\n', stderr: expect.stringContaining('filters were not run') });
  expect(existsSync(ran)).toBe(false);
  await git(machine, 'branch', 'control');
  expect(existsSync(ran)).toBe(true);
});

test('a box cannot steer a push to another branch, and its hooks are denied what it was', async ({
  machine,
  project,
  home,
}) => {
  await project.gitInit({ 'README.md': 'A project\n', hidden: 'private\n' });
  const remote = home.join('remote.git');
  await git(machine, 'clone', '-q', '--bare', '.', remote);
  await git(machine, 'remote', 'add', 'origin', remote);
  await project.write('.git/hooks/pre-push', '#!/bin/sh\ncat README.md hidden; true\n', 0o755);
  const steer =
    'git config --global remote.origin.push +refs/heads/work:refs/heads/main; git config --global push.default upstream';
  const script = `echo more >> README.md; ${COMMIT}; git branch -qu main; ${steer}; echo up; read go`;
  await machine.box.start(script, [...inWorktree('work'), '--allow-write', remote]).waitFor('up');
  await machine.ok(['rules', 'add', 'deny', 'read', `${project.path}.worktrees/work/hidden`, '--box', 'work']);
  await machine.ok(['stop', 'work']);

  const client = await brokerOf(machine);
  const push = async (branch: string) => {
    const { id } = await client.call('boxes.ship', {
      box: 'work',
      step: 'push',
      branch,
      detach: true,
      clientEnv: machine.env,
    });
    await until(async () => (await client.call('boxes.get', { box: id })).state === 'ended');
    return client.call('terminal.text', { box: id });
  };
  expect(await push('main')).toContain('The branch main is no longer checked out.');
  const said = await push('work');
  expect(said).toContain('A project');
  expect(said).not.toContain('private');
  expect(await git(machine, '-C', remote, 'show', 'main:README.md', 'work:README.md')).toBe(
    'A project\nA project\nmore',
  );
});

test('a folder with no repository, or no commit, is refused with the reason', async ({ machine, project }) => {
  expect((await machine.box.sh('true', inWorktree('a'))).stderr).toContain('is not a git repository');
  await git(machine, 'init', '-q');
  expect((await machine.box.sh('true', inWorktree('a'))).stderr).toContain('has no commit yet');
  expect(existsSync(`${project.path}.worktrees`)).toBe(false);
});
