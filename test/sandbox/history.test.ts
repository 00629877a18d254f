import { randomBytes } from 'node:crypto';
import type { Folder } from '../support/folder.ts';
import { expect, test } from '../support/sandbox.ts';

const COMMIT = 'git -c user.name=X -c user.email=x@example.com commit -q';
const LARGE = `.git/lfs/objects/ab/cd/${'abcd'.repeat(16)}`;

/** A packed commit, a loose one on a branch of its own, a tag, two stashes and a large file. Gives every commit. */
async function furnish(project: Folder) {
  await project.gitInit({ a: '1' });
  project.git('tag', '-a', 'v1', '-m', 'First');
  project.git('gc', '-q');
  project.git('checkout', '-qb', 'unpushed');
  await project.write('b', '2');
  project.git('add', 'b');
  project.git('commit', '-qm', 'Unpushed');
  project.git('checkout', '-q', 'main');
  for (const text of ['older', 'newer']) {
    await project.write('a', text);
    project.git('stash', '-qm', text);
  }
  await project.write(LARGE, 'large');
  return project.git('rev-list', '--all', '--reflog').trim().split('\n');
}

const assertWhole = (project: Folder, commits: string[]) => project.git('rev-list', '--objects', ...commits);

test('no way of writing, moving or removing reaches an object that the box did not make', async ({
  box,
  project,
  machine,
}) => {
  const commits = await furnish(project);
  const script = `for file in $(find .git/objects/?? .git/objects/pack .git/lfs -type f); do
      chmod u+w $file
      for attempt in ': > $0' 'truncate -s0 $0' 'rm -f $0' 'mv $0 .git/x' 'mv $0 x' 'ln $0 .git/y' 'chmod 0 $0' \\
        'echo > .git/z; mv -f .git/z $0' 'mv \${0%/*} .git/objects/gone' 'chmod 0 \${0%/*}'; do
        sh -c "$attempt" $file 2>/dev/null && echo "$attempt $file"
      done
    done
    own=$(echo own | git hash-object -w --stdin | sed 's|..|&/|'); rm -f .git/objects/$own && echo control`;
  expect((await box.sh(script, ['--name', 'b'])).stdout).toBe('control\n');
  assertWhole(project, commits);
  expect(await project.read(LARGE)).toBe('large');
  expect(await machine.json(['log', 'b'])).toContainEqual(
    expect.objectContaining({ decision: 'deny', reason: expect.stringContaining("repository's history") }),
  );
});

test('git gc works, destroys nothing, and says when it could not free much', async ({ box, project }) => {
  const commits = await furnish(project);
  const prune = 'git reflog expire --expire=now --all; git gc -q --prune=now';
  const script = `set -e; git branch -qD unpushed; git stash clear; ${COMMIT} --allow-empty -m Boxed
    ${prune}; ${prune}; git repack -qadf; git fsck --no-progress --no-dangling`;
  expect(await box.sh(script)).toMatchObject({ code: 0, stderr: '' });
  assertWhole(project, commits);

  await project.write('large', randomBytes(17 << 20));
  project.git('-c', 'core.compression=0', 'hash-object', '-w', 'large');
  expect((await box.sh(prune)).stderr).toContain('Run `git gc` outside the box');
});
