import { expect, test } from '../support/sandbox.ts';

const WORKSPACES = ['live', 'draft'];
const IDENTITY = 'git config user.name X; git config user.email x@example.com';

test.for(
  WORKSPACES.flatMap((workspace) => [
    [workspace, '.env', 'keys', 'new key'],
    [workspace, '**/.env', '**/keys', '**/new key'],
  ]),
)('git in a %s box works beside %s, and leaves it as it was', async ([workspace = '', ...denied], { box, project }) => {
  await project.gitInit({ '.env': 'committed', 'keys/one': 'committed', a: '1\n' });
  for (const name of ['.env', 'keys/untracked', 'new key']) await project.write(name, 'secret that is not committed');
  const script = `set -e; ${IDENTITY}; echo 2 > a; git status --short; git diff --name-only; git stash -qu; git stash pop -q
      git add -A; git commit -qm Boxed; git show --format= --name-status; git ls-files; git grep -c secret || ! cat .env 2>/dev/null`;
  const run = await box.sh(script, ['--workspace', workspace, ...denied.flatMap((each) => ['--deny-read', each])]);
  expect(run).toMatchObject({ code: 0, stdout: ' M a\na\nM\ta\n.env\na\nkeys/one\n' });
  expect(run.stderr).not.toMatch(/denied|error|warning/);
  expect(project.git('status', '--short')).toBe(' M .env\n?? keys/untracked\n?? "new key"\n');
  expect(await project.read('.env')).toBe('secret that is not committed');
});
