import { existsSync } from 'node:fs';
import { expect } from 'vitest';
import { selfTest } from '../../../electron/backends/self-test/self-test.ts';
import { until } from '../wait.ts';
import type { backendOn, ConformanceTest } from './index.ts';
import { descendantsOf, livingProcesses } from './processes.ts';

export function promises(test: ConformanceTest, load: typeof backendOn) {
  test('every promise that it claims holds in the self-test', async ({ subject, machine }) => {
    const { backend, places } = await load(machine, subject.name);
    const claimed = (await selfTest(backend, places)).filter((result) => result.claimed);
    expect(claimed.length).toBeGreaterThan(8);
    expect(claimed.filter((result) => !result.holds)).toEqual([]);
  });

  test('grants open what they name, and no more', async ({ subject, home }) => {
    await Promise.all([
      home.write('diary.txt', 'private'),
      home.write('notes/a.txt', 'note\n'),
      home.write('out/old.txt', 'old'),
    ]);
    const run = await subject.run(
      {
        sh: `cat ~/diary.txt ~/notes/a.txt; echo x > ~/notes/a.txt; echo new > ~/out/new.txt; rm ~/out/old.txt
          echo x > ~/diary.txt; touch /usr/x || echo closed`,
        js: `attempt(...['diary.txt', 'notes/a.txt'].map((name) => () => cat(inHome(name))));
          attempt(...['notes/a.txt', 'out/new.txt', 'diary.txt'].map((name) => () => fs.writeFileSync(inHome(name), 'x')));
          fs.rmSync(inHome('out/old.txt'));
          try { fs.writeFileSync((process.env.SystemRoot ?? '/usr') + '/x', ''); } catch { say('closed\\n'); }`,
      },
      ['--no-ask', '--allow-read', home.join('notes'), '--allow-write', home.join('out')],
    );
    expect(run.stdout, run.stderr).toBe(subject.traits.onImage ? 'note\n' : 'note\nclosed\n');
    expect(existsSync('/usr/x')).toBe(false);
    expect(await home.list('out')).toEqual([subject.traits.keepsGrantWrites ? 'new.txt' : 'old.txt']);
    expect(await home.read('notes/a.txt')).toBe('note\n');
    expect(await home.read('diary.txt')).toBe('private');
  });

  test('denials hold inside grants and the project, or the box is refused', async ({ subject, home, project }) => {
    await Promise.all([
      home.write('notes/a.txt', 'note\n'),
      home.write('notes/hidden/b.txt', 'private'),
      project.write('config/.env', 'private'),
    ]);
    const run = await subject.run(
      {
        sh: `cat ~/notes/a.txt ~/notes/hidden/b.txt config/.env config/.ENV
          echo x > config/.env; mv config moved; cat moved/.env; echo done`,
        js: `attempt(...[inHome('notes/a.txt'), inHome('notes/hidden/b.txt'), 'config/.env', 'config/.ENV'].map((name) => () => cat(name)));
          attempt(() => fs.writeFileSync('config/.env', 'x'), () => fs.renameSync('config', 'moved'), () => cat('moved/.env'));
          say('done\\n');`,
      },
      [
        ...['--no-ask', '--allow-read', home.join('notes')],
        ...['--deny-read', home.join('notes/hidden'), '--deny-read', 'config/.env'],
      ],
    );
    expect(run, run.stderr).toMatchObject(
      subject.traits.foreign
        ? { code: 125, stdout: '', stderr: expect.stringContaining('another spelling') }
        : { stdout: 'note\ndone\n' },
    );
    expect(await project.read('config/.env')).toBe('private');
  });

  test('a connection waits for its answer, and a denied one never arrives', async ({
    subject,
    machine,
    sites,
    skip,
  }) => {
    if (!subject.traits.enforcedNetwork) skip('it does not claim to enforce the network');
    const broker = await machine.serve();
    const [good, bad] = [await sites.http('good.example', 'hello'), await sites.http('bad.example', 'private')];
    const run = subject.start({
      sh: `curl -sf ${good.url}; curl -sf ${bad.url} || echo ' denied'`,
      js: `say(await get('${good.url}')); say((await get('${bad.url}')) || ' denied\\n');`,
    });
    const first = await broker.nextPrompt();
    expect(first).toMatchObject({ kind: 'connect', target: good.target });
    expect(good.connections).toHaveLength(0);
    await broker.answer(first, 'allow', ['--scope', 'box']);
    await broker.answer(await broker.nextPrompt(), 'deny');
    expect((await run.done).stdout).toBe('hello denied\n');
    expect(bad.connections).toHaveLength(0);
  });

  test('a draft leaves the project alone until it is applied', async ({ subject, project, machine }) => {
    await project.gitInit({ 'kept.txt': 'a\n', 'gone.txt': 'b\n', 'old/inner.txt': 'c\n', 'redone/x.txt': 'x\n' });
    // Windows has no execute bit, and lets few accounts make a link.
    const isPosix = process.platform !== 'win32';
    const run = await subject.run(
      {
        sh: `echo more >> kept.txt; rm gone.txt; mv old new; rm -r redone; mkdir redone; echo y > redone/y.txt
          printf '#!/bin/sh' > 'run me'; if ${isPosix}; then chmod +x 'run me'; ln -s kept.txt link; fi
          mkdir a; touch a/b; rm -r a`,
        js: `fs.appendFileSync('kept.txt', 'more\\n'); fs.rmSync('gone.txt');
          fs.cpSync('old', 'new', { recursive: true }); fs.rmSync('old', { recursive: true });
          fs.rmSync('redone', { recursive: true }); fs.mkdirSync('redone'); fs.writeFileSync('redone/y.txt', 'y');
          fs.writeFileSync('run me', '#!/bin/sh', { mode: 0o755 }); if (${isPosix}) fs.symlinkSync('kept.txt', 'link');
          fs.mkdirSync('a/b', { recursive: true }); fs.rmSync('a', { recursive: true });`,
      },
      ['--workspace', 'draft', '--name', 'draft'],
    );
    expect(run.code, run.stderr).toBe(0);
    expect(project.git('status', '--short')).toBe('');
    await machine.ok(['apply', 'draft']);
    project.git('add', '-A');
    const staged = project
      .git('ls-files', '--stage')
      .replace(/ \w+ 0\t/g, ' ')
      .trim()
      .split('\n');
    expect(staged).toEqual([
      '100644 kept.txt',
      ...(isPosix ? ['120000 link'] : []),
      '100644 new/inner.txt',
      '100644 redone/y.txt',
      `${isPosix ? '100755' : '100644'} run me`,
    ]);
    expect(await project.read('kept.txt')).toBe('a\nmore\n');
  });

  test('when the broker dies, its box dies', async ({ subject, machine, skip }) => {
    if (!subject.traits.diesWithBroker) skip("it leaves that to the next broker's sweep");
    const run = subject.start({ sh: 'echo up; exec sleep 600', js: `say('up\\n'); forever();` });
    await run.waitFor('up');
    const processes = descendantsOf((await machine.brokerPid())!);
    expect(processes).not.toEqual([]);
    await machine.stopBroker('SIGKILL');
    await until(() => new Set(processes).isDisjointFrom(livingProcesses()));
  });

  test.for([
    {
      limit: 'pids',
      flags: ['--pids', '40'],
      hog: 'for i in $(seq 300); do sleep 600 & done; wait',
      says: /40 processes/,
    },
    {
      limit: 'memory',
      flags: ['--memory', '128M'],
      hog: 'dd if=/dev/zero of=/dev/null bs=1G count=1',
      says: /128 MiB/,
    },
  ] as const)(
    '--$limit ends its own box only, or is refused',
    async ({ limit, flags, hog, says }, { subject, machine, skip }) => {
      if (!subject.traits.limits.includes(limit)) {
        const refused = await subject.run({ sh: 'echo ran', js: `say('ran');` }, [...flags]);
        expect(refused).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining(`--${limit}`) });
        return;
      }
      if (!subject.traits.shell) skip('using up a limit takes a shell');
      const limited = (script: string) => subject.arguments(['sh', '-c', script], [...flags]);
      const bystander = machine.spawn(limited('echo up; read line; echo "$line"'));
      const run = await machine.vitrine(limited(hog));
      expect(run.code).not.toBe(0);
      expect(run.stderr).toMatch(says);
      bystander.endInput('alive\n');
      expect(await bystander.done).toMatchObject({ code: 0, stdout: 'up\nalive\n' });
    },
  );
}
