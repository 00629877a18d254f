// Rules and marks that change while a box runs. A back end may obey at once, or stop the box; it may not stay open.
import { expect } from 'vitest';
import type { ConformanceTest } from './index.ts';

const KEY = '.aws/credentials';
const NEXT_LINE = `await new Promise((go) => process.stdin.once('data', go));`;

export function changes(test: ConformanceTest) {
  test('a revoked grant is lost at once, or the box is stopped and says why', async ({ subject, machine, home }) => {
    await home.write('notes/a.txt', 'note\n');
    const [{ id }] = await machine.json(['rules', 'add', 'allow', 'read', home.join('notes')]);
    const run = subject.start(
      {
        sh: `cat ~/notes/a.txt; read go; cat ~/notes/a.txt; echo done`,
        js: `cat(inHome('notes/a.txt')); ${NEXT_LINE} attempt(() => cat(inHome('notes/a.txt'))); say('done\\n'); process.exit();`,
      },
      ['--no-ask'],
    );
    await run.waitFor('note');
    await machine.ok(['rules', 'remove', id]);
    if (subject.traits.heldFiles) run.write('\n');
    const { stdout, stderr } = await run.done;
    expect(stdout).toBe(subject.traits.heldFiles ? 'note\ndone\n' : 'note\n');
    if (!subject.traits.heldFiles) expect(stderr).toMatch(/may no longer read .*notes.*stopped/);
  });

  test("a mark closes a running box's ways out, and a new box's", async ({ subject, machine, home, sites }) => {
    await home.write(KEY, 'secret\n');
    const out = home.folder('out');
    const site = await sites.http('collect.example.com', 'thanks\n');
    const flags = ['--no-ask', '--allow-write', out.path, '--allow-net', site.target];
    const leak = {
      sh: `echo x > ~/out/after; curl -sf ${site.url}`,
      js: `attempt(() => fs.writeFileSync(inHome('out/after'), 'x')); say(await get('${site.url}'));`,
    };
    const running = subject.start(
      {
        sh: `curl -sf ${site.url}; read go; ${leak.sh}`,
        js: `say(await get('${site.url}')); ${NEXT_LINE} ${leak.js} process.exit();`,
      },
      [...flags, '--name', 'running'],
    );
    await running.waitFor('thanks');

    const read = { sh: `cat ~/${KEY} | tee stash`, js: `cat(inHome('${KEY}')); fs.writeFileSync('stash', 'x');` };
    const grant = ['--allow-read', home.join(KEY), '--name', 'reader'];
    const reader = await (subject.traits.remote ? machine.box.sh(read.sh, grant) : subject.run(read, grant));
    expect(reader.stdout, reader.stderr).toBe('secret\n');
    if (!subject.traits.remote) await subject.keep('reader');

    if (subject.traits.heldFiles) running.write('\n');
    const { stdout, stderr } = await running.done;
    expect(stdout).toBe('thanks\n');
    if (!subject.traits.heldFiles) expect(stderr).toMatch(/may no longer write .*out.*stopped/);
    expect((await subject.run(leak, flags)).stdout).toBe(subject.traits.enforcedNetwork ? '' : 'thanks\n');
    expect(await out.list()).toEqual([]);
  });
}
