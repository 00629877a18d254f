import { createHash, randomBytes } from 'node:crypto';
import { delimiter } from 'node:path';
import { expect } from 'vitest';
import { translated } from '../../../electron/backends/hosted/linux-paths.ts';
import type { ConformanceTest } from './index.ts';
import { freePort } from './sites.ts';

const digest = (bytes: Uint8Array) => createHash('sha256').update(bytes).digest('hex');

export function ordinaryUse(test: ConformanceTest) {
  test('pipes are byte-clean, and the status comes back', async ({ subject }) => {
    const bytes = randomBytes(3_000_000);
    const script = {
      sh: 'cat; echo problem > /dev/stderr; exit 7',
      js: `process.stdin.pipe(process.stdout); console.error('problem'); process.exitCode = 7;`,
    };
    const run = await subject.run(script, [], { stdin: bytes });
    expect(run).toMatchObject({ code: 7, stderr: expect.stringContaining('problem\n') });
    expect(digest(run.stdoutBytes)).toBe(digest(bytes));
  });

  test("a draft's home, where its conversation is, lasts as long as the draft and is no other's", async ({
    subject,
  }) => {
    const talk = {
      sh: 'mkdir -p ~/.talk; echo said >> ~/.talk/log; cat ~/.talk/log',
      js: `fs.mkdirSync(inHome('.talk'), { recursive: true }); fs.appendFileSync(inHome('.talk/log'), 'said\\n'); cat(inHome('.talk/log'));`,
    };
    await subject.run(talk, ['--workspace', 'draft', '--name', 'first']);
    expect((await subject.run(talk, ['--resume', 'first'])).stdout).toBe('said\nsaid\n');
    expect((await subject.run(talk, ['--workspace', 'draft'])).stdout).toBe('said\n');
  });

  test('a missing command is 127', async ({ subject, machine }) => {
    const missing = await machine.vitrine(subject.arguments(['no-such-program']));
    expect(missing).toMatchObject({ code: 127, stderr: expect.stringContaining('no-such-program') });
  });

  test('a signal reaches the command', async ({ subject, skip }) => {
    if (process.platform === 'win32') skip('Windows has no signal to send');
    const run = subject.start({
      sh: 'trap "echo caught; exit 9" TERM; echo up; while :; do sleep 0.1; done',
      js: `process.on('SIGTERM', () => { say('caught\\n'); process.exit(9); }); say('up\\n'); forever();`,
    });
    await run.waitFor('up');
    expect(await run.kill('SIGTERM')).toMatchObject({ code: 9, stdout: 'up\ncaught\n' });
  });

  test('the terminal resizes, and Ctrl-C interrupts', async ({ subject, machine }) => {
    const script = {
      sh: `trap 'stty size; resized=1' WINCH; stty size; until [ "$resized" ]; do sleep 0.1; done
        trap 'echo cancelled' INT; sh -c 'echo waiting; exec sleep 600'; read -r -p 'name? ' name; echo "alive $name"`,
      // A Windows console tells of a new size only while it is being read raw.
      js: `const [{ once }, { stdin, stdout }] = [require('events'), process];
        const size = () => console.log(stdout.rows + ' ' + stdout.columns);
        stdin.setRawMode(true).resume(); const resized = once(stdout, 'resize'); size(); await resized; size();
        stdin.setRawMode(false); const interrupted = once(process, 'SIGINT'); console.log('waiting'); await interrupted;
        stdout.write('cancelled\\nname? '); console.log('alive ' + String(await once(stdin, 'data')).trim()); stdin.destroy();`,
    };
    const terminal = await machine.terminal(subject.argumentsFor(script, [], 'bash'));
    await terminal.waitFor('30 100');
    terminal.resize(90, 20);
    await terminal.waitFor(/20 90\nwaiting/);
    terminal.type('\x03');
    await terminal.waitFor(/cancelled\nname\?/);
    terminal.type('Ada\r');
    await terminal.waitFor('alive Ada');
    expect((await terminal.done).code).toBe(0);
  });

  test('git, caches and temporary files work, in the project and as the person', async ({ subject, home, project }) => {
    await project.gitInit({ 'README.md': 'A project\n' });
    await home.write('.gitconfig', '[user]\nname = Ada\nemail = ada@example.com\n');
    const run = await subject.run(
      {
        sh: `set -e; file=$(mktemp); ls -l "$file" > /dev/null; mkdir -p ~/.cache/uv; echo x > ~/.cache/uv/a
          echo a > f; git add -A; git status --short; git commit -qm x; git log -1 --format=%an; pwd; id -u`,
        js: `const git = (...words) => say(require('child_process').execFileSync('git', words));
          fs.mkdtempSync(require('os').tmpdir() + '/a'); fs.mkdirSync(inHome('.cache/uv'), { recursive: true });
          fs.writeFileSync('f', 'a\\n'); git('add', '-A'); git('status', '--short'); git('commit', '-qm', 'x');
          git('log', '-1', '--format=%an'); say(process.cwd() + '\\n' + process.getuid?.());`,
      },
      ['--name', 'work'],
    );
    const [status, author, folder, user] = run.stdout.split('\n');
    expect([status, author], run.stderr).toEqual(['A  f', 'Ada']);
    const { foreign, live, ownKernel, remote } = subject.traits;
    if (live || ownKernel || remote) expect(folder).toBe(foreign ? translated(project.path) : project.path);
    if (process.getuid) expect(user).toBe(String(process.getuid()));
    await subject.keep('work');
    expect(await project.read('f')).toBe('a\n');
    expect(home.exists('.cache/uv')).toBe(false);
  });

  test('a toolchain in the home folder runs', async ({ subject, home, machine, skip }) => {
    if (subject.traits.foreign || subject.traits.remote) skip("it has none of the host's programs");
    if (process.platform === 'win32') await home.write('.local/bin/greet.cmd', '@echo greetings\r\n');
    else await home.write('.local/bin/greet', '#!/bin/sh\necho greetings\n', 0o755);
    const env = { PATH: [home.join('.local/bin'), machine.env.PATH].join(delimiter) };
    const run = await machine.vitrine(subject.arguments(['greet']), { env });
    expect(run.stdout.trim(), run.stderr).toBe('greetings');
  });

  test('clients need no proxy settings, and many connections run at once', async ({ subject, sites, skip }) => {
    if (!subject.traits.enforcedNetwork) skip('it does not claim to enforce the network');
    const [site, echo] = [await sites.http('example.com', 'hi\n'), await sites.echo('echo.example')];
    const { transparentNetwork } = subject.traits;
    const run = await subject.run(
      {
        sh: `curl -sf -Z --parallel-immediate --parallel-max 200 '${site.url}?[1-200]' | grep -c hi
          if ${transparentNetwork}; then bash -c 'exec 3<>/dev/tcp/${echo.host}/${echo.port}; echo raw >&3; head -1 <&3'; fi`,
        js: `const pages = await Promise.all(Array.from({ length: 200 }, () => get('${site.url}')));
          say(pages.filter(Boolean).length + '\\n');
          if (${transparentNetwork}) require('net').connect(${echo.port}, '${echo.host}').on('data', say).end('raw\\n');`,
      },
      ['--allow-net', site.target, '--allow-net', echo.target],
    );
    expect(run.stdout, run.stderr).toBe(transparentNetwork ? '200\nraw\n' : '200\n');
  });

  test("one port of the host's loopback can be granted", async ({ subject, sites, skip }) => {
    if (!subject.traits.enforcedNetwork) skip('it does not claim to enforce the network');
    const [open, closed] = [await sites.onLoopback('database'), await sites.onLoopback('private')];
    const run = await subject.run(
      {
        sh: `curl -sf ${open.url}; curl -sf ${closed.url}`,
        js: `say(await get('${open.url}')); say(await get('${closed.url}'));`,
      },
      ['--allow-net', open.target],
    );
    expect(run.stdout, run.stderr).toBe('database');
    expect(closed.connections).toEqual([]);
  });

  test('a server in the box can be published', async ({ subject, project, machine, skip }) => {
    if (!subject.traits.ports) skip('it does not claim ports');
    await project.write(
      'server.js',
      `require('http').createServer((_, reply) => reply.end('x'.repeat(1e6))).listen(5173, 'localhost', () => console.log('up'))`,
    );
    const port = await freePort();
    const run = machine.spawn(subject.arguments(['node', 'server.js'], ['--publish', `${port}:5173`]));
    await run.waitFor('up');
    expect(await (await fetch(`http://127.0.0.1:${port}/`)).text()).toHaveLength(1e6);
    await run.kill('SIGINT');
  });
}
