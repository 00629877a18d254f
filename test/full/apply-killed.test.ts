import { mkdtempSync, statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { COMMIT, dyingAt, work } from '../support/drafts.ts';
import { removeTree } from '../support/folder.ts';
import { expect, test } from '../support/sandbox.ts';
import { snapshot } from '../support/trees.ts';

const FILES = { edit: 'a\n', gone: 'b\n', 'folder/inner': 'c\n', file: 'd\n' };
const SCRIPT = `echo more >> edit; rm gone file; rm -r folder; echo now > folder; mkdir file; ln -s ../edit file/link`;
/** A roll-back leaves them, since a later commit may need them. */
const OBJECTS = /^\.git\/objects$/;
const TRANSACTION = { VITRINE_DIE_FROM: '^mkdir .*/applying$' };
const ROLL_BACK = { VITRINE_DIE_ON: '/proc/self/fd/' };

for (const disks of ['one disk', 'two disks']) {
  test(`apply on ${disks}, killed before each step, is rolled back whole or complete`, async ({
    machine,
    project,
    vitrine,
  }) => {
    if (disks === 'two disks') {
      const state = (machine.env.VITRINE_HOME = mkdtempSync('/dev/shm/state-'));
      machine.defer(() => removeTree(state));
      expect(statSync(state).dev).not.toBe(statSync(project.path).dev);
    }
    await project.gitInit(FILES);
    await work(machine, 'b', disks === 'one disk' ? `${SCRIPT}; git add -A; ${COMMIT} -m Agent` : SCRIPT);
    const before = snapshot(project.path, OBJECTS);

    let halfway = 0;
    for (let step = 1; isDeepStrictEqual(snapshot(project.path, OBJECTS), before); step++) {
      expect((await vitrine(['apply', 'b'], dyingAt(step, TRANSACTION))).stderr, `step ${step}`).toContain(
        'The broker has gone',
      );
      if (isDeepStrictEqual(snapshot(project.path, OBJECTS), before) && halfway === 0) continue;
      halfway++;
      // The roll-back is killed too, at a point that varies.
      await vitrine(['ls'], dyingAt((step % 5) + 1, ROLL_BACK));
      await vitrine.ok(['ls']);
    }
    expect(halfway).toBeGreaterThan(8);
    expect(await project.list()).toEqual(['.git', 'edit', 'file', 'folder']);
    expect([await project.read('file/link'), await project.read('folder')]).toEqual(['a\nmore\n', 'now\n']);
    expect(await vitrine.json(['diff', 'b'])).toEqual([]);
    if (disks === 'one disk')
      expect(project.git('log', '--format=%s') + project.git('status', '-s')).toBe('Agent\nStart\n');
    await vitrine.ok(['undo', 'b']);
    expect(project.git('log', '--format=%s') + project.git('status', '-s')).toBe('Start\n');
  });
}
