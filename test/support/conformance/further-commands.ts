import { randomBytes } from 'node:crypto';
import { expect } from 'vitest';
import type { ConformanceTest } from './index.ts';
import type { Subject } from './subject.ts';

const CONFINEMENT = `grep -E '^(Seccomp|CapEff|NoNewPrivs)' /proc/self/status; id -u; grep processes /proc/self/limits
  unshare -U true 2> /dev/null && echo nests; echo "$HOME $HTTPS_PROXY"`;

/** A box named `host` that runs `sh` and then waits for the end of its input. */
async function waitingBox(subject: Subject, sh = '', flags: string[] = []) {
  const box = subject.start({ sh: `${sh}\necho up; cat`, js: `say('up\\n'); process.stdin.resume();` }, [
    '--name',
    'host',
    ...flags,
  ]);
  await box.waitFor(/^up$/m);
  return box;
}

const inHost = (script: string, shell = 'sh') => ['exec', 'host', '--', shell, '-c', script];

export function furtherCommands(test: ConformanceTest) {
  test("a further command shares the box's files, servers and confinement, or is refused", async ({
    subject,
    machine,
    home,
    skip,
  }) => {
    await home.write('diary.txt', 'private');
    const server = `require('http').createServer((q, r) => r.end('served')).listen(38517, '127.0.0.1', () => console.log('listening'))`;
    const setUp = `echo shared > "\${TMPDIR:-/tmp}/note"; (${CONFINEMENT}) > "\${TMPDIR:-/tmp}/main" 2> /dev/null; node -e "${server}" &`;
    const box = await waitingBox(subject, setUp, ['--no-ask']);
    const exec = (script: string) => machine.vitrine(inHost(`cd "\${TMPDIR:-/tmp}"; ${script}`));
    if (!subject.traits.exec) {
      expect(await exec('true')).toMatchObject({ code: 125, stderr: expect.stringContaining('second command') });
      return;
    }
    if (!subject.traits.shell) skip('the rest is in shell');
    await box.waitFor('listening');
    const seen = await exec(`cat note '${home.join('diary.txt')}'; curl -s http://localhost:38517`);
    expect(seen.stdout, seen.stderr).toBe('shared\nserved');
    const main = (await exec('cat main')).stdout;
    expect(main).toContain('127.0.0.1');
    expect((await exec(CONFINEMENT)).stdout).toBe(main);
  });

  test('further commands have their own bytes and status, and end with their client or their box', async ({
    subject,
    machine,
    skip,
  }) => {
    if (!subject.traits.exec || !subject.traits.shell) skip('it has no further commands, or no shell for these');
    const box = await waitingBox(subject);
    const stdin = randomBytes(1_000_000);
    const [copied, missing] = await Promise.all([
      machine.vitrine(inHost('cat; echo problem > /dev/stderr; exit 7'), { stdin }),
      machine.vitrine(['exec', 'host', 'no-such-program']),
    ]);
    expect(copied).toMatchObject({ code: 7, stderr: 'problem\n' });
    expect(copied.stdoutBytes.equals(stdin)).toBe(true);
    expect(missing).toMatchObject({ code: 127, stderr: expect.stringContaining('no-such-program') });

    // The watcher reads a pipe that only the other command's job holds open.
    const pipe = '"${TMPDIR:-/tmp}/pipe"';
    const watcher = machine.spawn(
      inHost(
        `mkfifo ${pipe}; echo made; cat ${pipe}; echo closed; trap 'exit 9' INT; echo armed; while :; do sleep 0.1; done`,
      ),
    );
    await watcher.waitFor('made');
    const leaver = machine.spawn(inHost(`set -m; (echo job; exec sleep 600) > ${pipe} & wait`, 'bash'));
    await watcher.waitFor('job');
    await leaver.kill('SIGKILL');
    await watcher.waitFor('closed\narmed');
    expect((await watcher.kill('SIGINT')).code).toBe(9);

    const last = machine.spawn(inHost('echo here; sleep 600'));
    await last.waitFor('here');
    box.endInput();
    expect(await box.done).toMatchObject({ code: 0, stdout: 'up\n' });
    expect(await last.done).toMatchObject({ code: 137, stderr: expect.stringContaining('The box has ended') });
  });

  test("a further command's terminal resizes, and Ctrl-C interrupts it alone", async ({ subject, machine, skip }) => {
    if (!subject.traits.exec || !subject.traits.shell) skip('it has no further commands, or no shell for these');
    const box = await waitingBox(subject);
    const script = `trap 'stty size; resized=1' WINCH; stty size; until [ "$resized" ]; do sleep 0.1; done
      trap 'echo cancelled' INT; sh -c 'echo waiting; exec sleep 600'; read -r -p 'name? ' name; seq 3000; echo "$name $TERM"; exit 4`;
    const terminal = await machine.terminal(inHost(script, 'bash'));
    await terminal.waitFor('30 100');
    terminal.resize(90, 20);
    await terminal.waitFor(/20 90\nwaiting/);
    terminal.type('\x03');
    await terminal.waitFor(/cancelled\nname\?/);
    terminal.type('Ada\r');
    expect((await terminal.done).code).toBe(4);
    await terminal.waitFor('3000\nAda xterm-256color');
    box.endInput('still here\n');
    expect(await box.done).toMatchObject({ code: 0, stdout: 'up\nstill here\n' });
  });
}
