import { readdirSync, statSync } from 'node:fs';
import { cli } from '../support/checkout.ts';
import { work } from '../support/drafts.ts';
import { expect, test } from '../support/sandbox.ts';

/** Runs a script in which `folder` is a disk of 4 MB and `vitrine` is the CLI. */
function withSmallDisk(folder: string, script: string) {
  const mount = ['bwrap', '--dev-bind', '/', '/', '--size', '4000000', '--tmpfs', folder];
  return [...mount, 'bash', '-c', `vitrine() { ${process.execPath} ${cli} "$@"; }; cd "$PWD"; ${script}`];
}

test('a full project disk refuses the apply, changes nothing, and keeps the draft', async ({ machine, project }) => {
  const run = await machine.exec(
    withSmallDisk(
      project.path,
      `echo old > a; vitrine run --name b --workspace draft -- sh -c 'echo new > a; for n in $(seq 400); do echo x > f$n; done'
       head -c 3000000 /dev/zero > filler
       vitrine apply b; echo "$? $(ls -A | xargs) $(cat a)"
       rm filler; vitrine apply b; echo "$? $(ls -A | wc -l) $(cat a)"`,
    ),
  );
  expect(run.stderr).toContain('The disk is full');
  expect(run.stdout).toBe('1 a filler old\n0 401 new\n');
});

test('a full state disk refuses a copy or checkpoint and leaves nothing behind', async ({ machine, home, project }) => {
  const state = (machine.env.VITRINE_HOME = home.folder('state').path);
  await project.write('big', Buffer.alloc(5_000_000, 1));
  const run = await machine.exec(
    withSmallDisk(
      state,
      `vitrine run --workspace copy -- true; echo $?; vitrine run --profile shell -- true; echo $?
       ls ${state}/workspaces; rm big; vitrine run --workspace draft -- true; echo $?`,
    ),
  );
  expect(run.stderr.match(/The disk is full/g)).toHaveLength(2);
  expect(run.stdout).toBe('125\n125\n0\n');
});

test('a 2 GB file is summarised and applied, and a checkpoint says that it leaves it out', async ({
  machine,
  project,
  vitrine,
}) => {
  await work(machine, 'b', 'echo start > big; truncate -s 2200M big; echo end >> big');
  expect(await vitrine.ok(['diff', 'b', '--patch'])).toMatchObject({
    stdout: '',
    stderr: expect.stringContaining('over 2 MB'),
  });
  await vitrine.ok(['apply', 'b']);
  expect(statSync(project.join('big')).size).toBe(2200 * 2 ** 20 + 4);
  expect((await machine.exec(['tail', '-c4', 'big'])).stdout).toBe('end\n');
  expect((await work(machine, 'live', 'rm big', 'live')).stderr).toContain('big (too large)');
  expect((await vitrine(['undo', 'live'])).stderr).toContain('not restored, being outside the checkpoint: big');
});

test('100,000 changed files are summarised, listed in full on request, and applied', async ({
  machine,
  project,
  vitrine,
  broker,
}) => {
  await work(machine, 'b', 'for d in $(seq 100); do mkdir $d; for f in $(seq 1000); do echo $f > $d/$f; done; done');
  const summary = await vitrine.ok(['diff', 'b']);
  expect([summary.stdout.split('\n').length, summary.stderr]).toEqual([
    502,
    expect.stringContaining('99,500 more paths'),
  ]);
  expect(await vitrine.json(['diff', 'b'])).toHaveLength(100_000);
  const applying = vitrine.spawn(['apply', 'b']);
  expect(await broker.boxes()).toHaveLength(1);
  expect((await applying.done).stderr).toContain('applied 100,000 files');
  expect(readdirSync(project.path, { recursive: true })).toHaveLength(100_100);
});

test('a tree too deep to review is named, and can still be discarded', async ({ machine, vitrine }) => {
  await work(machine, 'b', 'for n in $(seq 300); do mkdir d; cd d; done; touch file; chmod 000 ..');
  expect((await vitrine(['diff', 'b'])).stderr).toContain('nested more than 200 deep');
  await vitrine.ok(['discard', 'b']);
  expect(await vitrine.json(['disk'])).toEqual([]);
});
