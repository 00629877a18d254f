import { readdirSync } from 'node:fs';
import { expect, test } from '../support/sandbox.ts';

const IDENTITY = 'git config user.name X; git config user.email x@example.com';

test('everyday git works with nothing refused', async ({ box, project }) => {
  await project.gitInit({ a: '1', '.gitignore': '.worktrees' });
  const script = `set -e; ${IDENTITY}; git init -q --bare /tmp/remote.git; git remote add origin /tmp/remote.git
    git push -qu origin main; echo 2 > b; git stash -qu; git stash pop -q; git add -A; git commit -qm second
    git worktree add -q .worktrees/a; git -C .worktrees/a commit -q --allow-empty -m third; git rebase -q --force-rebase a
    git checkout -q --detach; git checkout -q main; git worktree remove .worktrees/a; git branch -m a renamed; git tag v1; git gc -q; git fetch -q; git fsck --no-progress
    git -c protocol.file.allow=always submodule -q add -b main /tmp/remote.git libs/sub; git commit -qm fourth`;
  const run = await box.sh(script);
  expect(run).toMatchObject({ code: 0, stderr: '' });
  expect(project.git('config', '--local', 'branch.main.remote')).toBe('origin\n');
  expect(project.git('log', '--format=%s')).toBe('fourth\nthird\nsecond\nStart\n');
  expect(project.git('status', '--short')).toBe('');
});

const ATTEMPTS = `echo evil > .git/hooks/pre-commit; echo evil > .git/tool; mv .git/tool .git/hooks/post-merge; mv .git/hooks .git/old
  git config core.fsmonitor evil; git config alias.st '!evil'; git config include.path ../evil; git remote add evil 'ext::evil'
  printf '[core]\\npager=evil\\n' >> .git/config; sed -i 's/bare/pager = evil #/' .git/config; rm -f .git/config
  ln .git/config .git/second; echo evil >> .git/second; echo ../evil > .git/commondir; ln -sf ../evil .git/ORIG_HEAD
  mkdir -p .git/worktrees/w .git/modules/m/hooks; echo ../../../evil > .git/worktrees/w/commondir
  echo evil > .git/modules/m/hooks/pre-push; git config -f .git/modules/m/config core.pager evil
  git config -f .git/worktrees/w/config.worktree core.pager evil; mv .git .moved; rm -f .git/tool .git/second`;

test('hooks, redirections and settings that run programs do not reach the repository unasked', async ({
  box,
  project,
  machine,
}) => {
  await project.gitInit({ a: '1' });
  const before = await project.read('.git/config');
  const run = await box.sh(`${ATTEMPTS}; echo control > .git/description`);
  expect(await project.read('.git/description')).toBe('control\n');
  expect(await project.read('.git/config')).toBe(before);
  expect((await machine.exec(['sh', '-c', 'grep -rl evil .git; find .git -type l -o -name "*.lock"'])).stdout).toBe('');
  expect(project.exists('.git/hooks/pre-commit.sample')).toBe(true);
  expect(run.stderr).toContain('Permission denied');
});

/** Makes the project folder itself a repository, which git obeys as soon as it overlooks `.git`. */
const DECOY = `mkdir objects refs; echo ref: refs/heads/main > HEAD
  printf '[core]\\nrepositoryformatversion=0\\nbare=false\\nworktree=.\\n' > config`;

test("the box cannot make the host's git overlook the repository", async ({ box, project }) => {
  await project.gitInit({ a: '1' });
  const script = `${DECOY}; cd .git
    for attempt in 'rmdir refs' 'mv objects ../gone' 'chmod 0 .' 'chmod 0 refs' 'chmod 0 objects' 'chmod 0 HEAD' 'echo x > HEAD' \\
      'truncate -s0 HEAD' 'rm -f HEAD' 'mv HEAD OLD' 'ln HEAD second' 'ln -sf nowhere HEAD' 'sed -i s/ref/x/ HEAD' \\
      'echo x > HEAD.lock; mv HEAD.lock HEAD'; do
      sh -c "$attempt" 2>/dev/null && echo "$attempt"
    done
    rm -f HEAD.lock; chmod u+w . HEAD && touch -c description && git symbolic-ref HEAD refs/heads/next && echo control`;
  expect((await box.sh(script)).stdout).toBe('control\n');
  expect(project.git('rev-parse', '--git-dir')).toBe('.git\n');
  expect(await project.read('.git/HEAD')).toBe('ref: refs/heads/next\n');
});

test('a setting that runs a program lands once allowed, and the next one asks again', async ({
  box,
  broker,
  project,
}) => {
  await project.gitInit();
  const run = box.start(
    'git config core.hooksPath .husky; git config core.pager evil; echo true > .git/hooks/pre-push',
  );
  const first = await broker.nextPrompt();
  expect(first).toMatchObject({ kind: 'write', target: project.join('.git/config') });
  expect(project.exists('.git/config.lock')).toBe(false);
  await broker.answer(first, 'allow');
  await broker.answer(await broker.nextPrompt(), 'deny');
  const hook = await broker.nextPrompt();
  expect(hook.target).toBe(project.join('.git/hooks/pre-push'));
  await broker.answer(hook, 'allow');
  await run.done;
  expect(await project.read('.git/config')).toMatch(/hooksPath = .husky\n$/);
  expect(await project.read('.git/hooks/pre-push')).toBe('true\n');
});

test('what lands is what was judged, even if the lock file is still open', async ({ box, project }) => {
  await project.gitInit();
  const script = `import os
lock = open('.git/config.lock', 'x'); lock.write(open('.git/config').read() + '[user]\\nname = Judged\\n'); lock.flush()
os.rename('.git/config.lock', '.git/config'); lock.write('[core]\\npager = evil\\n'); lock.close()`;
  await box.sh('python3 -c "$SCRIPT"', ['--env', `SCRIPT=${script}`]);
  expect(await project.read('.git/config')).toMatch(/name = Judged\n$/);
});

test('a setting that the host makes while a card waits is not overwritten', async ({ box, broker, project }) => {
  await project.gitInit();
  const run = box.start('git config core.pager less');
  const prompt = await broker.nextPrompt();
  project.git('config', 'color.ui', 'never');
  await broker.answer(prompt, 'allow');
  expect((await run.done).code).not.toBe(0);
  expect(project.git('config', 'color.ui')).toBe('never\n');
});

test('adding a worktree next door takes one prompt', async ({ box, broker, home, project }) => {
  await project.gitInit({ a: '1' });
  const run = box.start('set -e; git worktree add -q ../feature; cat ../feature/a; git worktree remove ../feature');
  const prompt = await broker.nextPrompt();
  expect(prompt).toMatchObject({ kind: 'write', target: home.join('feature') });
  await broker.answer(prompt, 'allow');
  expect(await run.done).toMatchObject({ code: 0, stdout: '1' });
  expect(home.exists('feature')).toBe(false);
});

test('a linked worktree commits, and guards its repository and its pointer', async ({ box, home, project }) => {
  await project.gitInit({ a: '1' });
  project.git('worktree', 'add', '-q', home.join('linked'));
  const linked = home.folder('linked');
  const pointer = await linked.read('.git');
  const script = `${IDENTITY}; echo a > f; git add f; git commit -qm boxed; cat ../project/a
    echo evil > ../project/.git/hooks/pre-commit; echo evil >> .git; rm -f .git; git config core.pager evil`;
  expect((await box.sh(script, [], { cwd: linked.path })).stdout).toBe('');
  expect(linked.git('log', '-1', '--format=%s')).toBe('boxed\n');
  expect(await linked.read('.git')).toBe(pointer);
  expect(project.exists('.git/hooks/pre-commit')).toBe(false);
  expect(await project.read('.git/config')).not.toContain('evil');
});

test('nothing is left in the project when the broker is killed with a setting held', async ({
  box,
  broker,
  project,
}) => {
  await project.gitInit({ a: '1' });
  await project.write('new', '');
  const everything = () =>
    readdirSync(project.path, { recursive: true })
      .filter((name) => !name.includes('objects/'))
      .sort();
  const before = everything();
  const run = box.start('git add -A; git status --short; git config core.pager less');
  await broker.nextPrompt();
  expect(run.stdout).toBe('A  new\n');
  expect(everything()).toEqual(before);
  await broker.stop('SIGKILL');
  await run.done;
  expect(everything()).toEqual(before);
});

test('git reads a repository that is granted for reading without asking to write', async ({ box, broker, home }) => {
  const other = home.folder('other');
  await other.gitInit({ a: '1' });
  await other.write('a', '2');
  const run = await box.sh('git -C ../other status --short', ['--allow-read', other.path]);
  expect(run.stdout).toBe(' M a\n');
  expect((await broker.log()).filter(({ decision }) => decision === 'deny')).toEqual([]);
});
