import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import {
  createWriteStream,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { Duplex } from 'node:stream';
import { inflateSync } from 'node:zlib';
import { encodeFields, encodeFrame, FRAME } from '../../electron/backends/guest/frames.ts';
import { guestHelper } from '../../electron/backends/hosted/kit.ts';
import { Arrival } from '../../electron/backends/remote/arrival.ts';
import { conformance } from '../support/conformance/index.ts';
import type { Folder } from '../support/folder.ts';
import { useMcpTools, useSdkBox, useService } from '../support/remote/harnesses.ts';
import { addSshRemote } from '../support/remote/sshd.ts';
import { describe, expect, test, until } from '../support/sandbox.ts';

conformance('ssh', { prepare: (machine) => addSshRemote(machine) });

const LAB = ['--remote', 'lab'];

function keptOn(far: Folder) {
  const objects = far.join('.cache/vitrine-remote/objects');
  return readdirSync(objects).map((name) => ({
    path: `${objects}/${name}`,
    bytes: readFileSync(`${objects}/${name}`),
  }));
}

describe('a box over ssh', () => {
  test('is sent only what is missing there, and no denied file or key', async ({ machine, box, project }) => {
    const { far, connections, boxes } = await addSshRemote(machine);
    const large = randomBytes(2_000_000);
    await Promise.all([project.write('deep/er/large', large), project.write('.env', 'the-denied-text')]);
    writeFileSync(Buffer.from(`${project.path}/caf\xe9`, 'latin1'), 'odd name\n');
    const flags = [...LAB, '--deny-read', '.env', '--profile', 'claude'];
    const env = { ANTHROPIC_API_KEY: 'sk-ant-the-real-key', CLAUDE_CODE_OAUTH_TOKEN: 'the-real-token' };
    const run = () => box.sh('cat caf* .env; wc -c < deep/er/large; env | grep the-real; true', flags, { env });
    const first = await run();
    expect(first.stdout, first.stderr).toBe('odd name\n2000000\n');
    expect(first.stderr).toContain('The project leaves this machine for lab (lab over ssh)');
    expect(keptOn(far).filter(({ bytes }) => /the-denied-text|the-real/.test(bytes.toString()))).toEqual([]);

    await project.write('deep/er/small', 'new');
    expect((await run()).stdout).toBe(first.stdout);
    expect(connections[0]!.bytesRead).toBeGreaterThan(2_000_000);
    expect(connections[1]!.bytesRead).toBeLessThan(100_000);

    // As after a power cut there.
    truncateSync(keptOn(far).find(({ bytes }) => bytes.equals(large))!.path, 10);
    expect((await run()).stdout).toBe(first.stdout);
    expect(boxes()).toEqual([]);
  });

  test("sees nothing of the remote's home, and is refused where there is no bubblewrap", async ({ machine, box }) => {
    const { far } = await addSshRemote(machine);
    await far.write('diary', 'private');
    expect((await box.sh(`cat ${far.join('diary')}; hostname`, LAB)).stdout).toBe('vitrine\n');
    const programs = far.folder('few');
    for (const name of ['sh', 'uname', 'id', 'mkdir', 'chmod', 'rm', 'find'])
      symlinkSync(`/usr/bin/${name}`, programs.join(name));
    await far.write('.bashrc', `echo Welcome; PATH=${programs.path}`);
    const refused = await box.sh('echo ran', LAB);
    expect(refused).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining('It has no bwrap') });
  });

  test('names a folder of tools that is not there, and claims no kernel of its own', async ({ machine, vitrine }) => {
    await addSshRemote(machine);
    await vitrine.ok(['remote', 'add', 'typo', 'ssh', '--host', 'lab', '--tools', '/no/such']);
    const { stderr } = await vitrine(['remote', 'check', 'typo']);
    expect(stderr).toMatch(/as it was being set up \(.*\/no\/such.*\)\.\n$/);
    const [report] = await vitrine.json(['remote', 'check', 'lab']);
    expect(report).toMatchObject({ available: true, capabilities: { ownKernel: false } });
  });

  test('keeps the changes that had arrived when its connection drops, and is not run again', async ({
    machine,
    box,
    vitrine,
  }) => {
    const { connections, boxes } = await addSshRemote(machine);
    const status = machine.home.join('status');
    const run = box.start('echo a > early; echo up; sleep 600', [...LAB, '--name', 'cut', '--json-status', status]);
    await run.waitFor('up');
    await until(async () => (await vitrine.json(['diff', 'cut'])).length > 0);
    connections[0]!.destroy();
    const { code, stderr } = await run.done;
    expect([code, stderr]).toEqual([125, expect.stringMatching(/connection was lost.*had arrived are kept/s)]);
    expect(JSON.parse(readFileSync(status, 'utf8')).reason).toBe('platform');
    expect(await vitrine.json(['diff', 'cut'])).toMatchObject([{ path: 'early', change: 'added' }]);
    expect(connections).toHaveLength(1);
    await until(() => boxes().length === 0);
  });

  test("fails the SDK's commands as the platform when its connection drops", async ({ machine, project }) => {
    const { connections } = await addSshRemote(machine);
    await using box = await (await machine.sdk()).create({ project: project.path, remote: 'lab' });
    expect(await box.exec(['sh', '-c', 'kill -9 $$'])).toMatchObject({ exitCode: 137, reason: 'signal' });
    const lost = { code: 'platform', message: expect.stringContaining('connection was lost') };
    const cut = box.exec(['sh', '-c', 'echo up; sleep 600'], { onStdout: () => connections[0]!.destroy() });
    await expect(cut).rejects.toMatchObject(lost);
    await expect.poll(() => box.readFile('any').catch((error: unknown) => error)).toMatchObject(lost);
  });

  test('ends with its broker, and at its deadline', async ({ machine, box, vitrine }) => {
    const { boxes } = await addSshRemote(machine, ['--deadline', '8']);
    const late = await box.sh('echo a > work; sleep 600', [...LAB, '--name', 'late']);
    expect(late).toMatchObject({ code: 137, stderr: expect.stringContaining('deadline of 8 s') });
    expect(await vitrine.json(['diff', 'late'])).toMatchObject([{ path: 'work' }]);
    await box.start('echo up; sleep 600', LAB).waitFor('up');
    expect(boxes()).toHaveLength(1);
    await machine.stopBroker('SIGKILL');
    await until(() => boxes().length === 0);
  });

  test('that is not ready by its deadline does not start', async ({ machine, box }) => {
    const { far, connections } = await addSshRemote(machine, ['--deadline', '5']);
    await far.write('.bashrc', 'cat > /dev/null');
    const late = await box.sh('echo ran', LAB);
    expect(late).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining('deadline of 5 s') });
    expect(connections).toHaveLength(1);
  });

  test('sends back what it has made unreadable, or says that it cannot', async ({ machine, box, project }) => {
    const { far } = await addSshRemote(machine);
    await project.write('kept-here/a', 'denied');
    const script = 'umask 777; echo a > shut; mkdir -m 700 in; echo b > in/side; chmod 0 in; cat shut || echo refused';
    const flags = [...LAB, '--deny-read', 'kept-here'];
    const run = await box.sh(script, [...flags, '--name', 'shut']);
    expect([run.stdout, run.stderr]).toEqual(['refused\n', expect.not.stringContaining('not saved')]);
    await machine.ok(['apply', 'shut']);
    expect([await project.read('shut'), await project.read('in/side')]).toEqual(['a\n', 'b\n']);

    const without = 'for word; do shift; case $word in --cap-add|CAP_*) ;; *) set -- "$@" "$word";; esac; done';
    await far.write('older/bwrap', `#!/bin/sh\n${without}\nexec /usr/bin/bwrap "$@"\n`, 0o755);
    await far.write('.bashrc', `PATH=${far.join('older')}:$PATH`);
    const { stderr } = await box.sh('umask 777; echo a > file; mkdir folder', flags);
    expect(stderr.match(/\S+(?= was not saved: it cannot be read there)/g)?.sort()).toEqual(['file', 'folder']);
  });

  test("serves the SDK's box, the MCP tools and a service", async ({ machine }) => {
    await addSshRemote(machine);
    await useSdkBox(machine, 'lab');
    await useMcpTools(machine, 'lab');
    await useService(machine, 'lab');
  });

  test('is restarted until its deadline, which counts from its first run', async ({ machine, vitrine }) => {
    const { connections } = await addSshRemote(machine, ['--deadline', '15']);
    const script = '[ -e once ] && sleep 600; touch once; exit 1';
    await vitrine.ok(['run', ...LAB, '--detach', '--restart', 'on-failure', 'sh', '-c', script]);
    const service = async () => (await vitrine.json(['ls']))[0];
    await expect.poll(service, { interval: 2000 }).toMatchObject({ state: 'ended', exitCode: 137 });
    expect(connections).toHaveLength(2);
  });

  test('is resumed and forked there, and a link that it left in its home leads nowhere', async ({
    machine,
    box,
    vitrine,
    home,
  }) => {
    const { connections, far } = await addSshRemote(machine, ['--concurrency', '1']);
    await home.write('notes/in/a', 'note\n');
    const plant = `cat ~/kept work; echo home > ~/kept; echo project > work; ln -s ${far.path} ~/notes; true`;
    await box.sh(plant, [...LAB, '--name', 'first']);
    const again = await box.sh('cat ~/kept work ~/notes/in/a', [
      ...LAB,
      '--resume',
      'first',
      '--allow-read',
      home.join('notes/in'),
    ]);
    expect(again.stdout, again.stderr).toBe('home\nproject\nnote\n');
    expect(far.exists('in')).toBe(false);
    const forks = await box.sh('echo $VITRINE_FORK > mine', [...LAB, '--forks', '3', '--name', 'try']);
    expect(forks).toMatchObject({ code: 0, stderr: expect.stringContaining('Starting forks on lab') });
    await vitrine.ok(['apply', 'try-3']);
    expect(await machine.project.read('mine')).toBe('3\n');
    expect(connections).toHaveLength(5);
  });

  test('fails as the platform when the login is refused, without trying again', async ({ machine }) => {
    const { far, connections } = await addSshRemote(machine);
    const vitrine = await machine.sdk();
    const options = { command: ['sh', '-c', 'exit 3'], remote: 'lab', cwd: machine.project.path };
    expect(await vitrine.run(options)).toMatchObject({ exitCode: 3, reason: 'exited' });
    await far.write('key.pub', '');
    await expect(vitrine.run(options)).rejects.toMatchObject({
      code: 'platform',
      message: expect.stringContaining('Permission denied'),
    });
    expect(connections).toHaveLength(2);
  });
});

test('a helper whose connection stays open and silent ends when its lease does', async ({ machine }) => {
  const [short, long] = [1, 600].map((seconds) => {
    const helper = machine.start([guestHelper(), 'stdio']);
    helper.write(encodeFrame(FRAME.step, 0, encodeFields(['lease', seconds])));
    return helper;
  });
  expect((await short!.done).code).toBe(1);
  long!.endInput();
  expect((await long!.done).code).toBe(0);
});

test('a helper that takes longer than its lease to unpack goes on, and is heard meanwhile', async ({
  machine,
  home,
}) => {
  const objects = home.folder('objects');
  await objects.write('listing', 'f 420 0 1\0slow\0file\0');
  execFileSync('mkfifo', [objects.join('slow')]);
  const helper = spawn(guestHelper(), ['stdio'], { cwd: objects.path });
  machine.defer(() => helper.kill());
  await once(helper.stdout, 'readable');
  helper.stdout.read();
  let heard = 0;
  const arrival = new Arrival(
    Duplex.from({ readable: helper.stdout, writable: helper.stdin }).on('error', () => {}),
    () => heard++,
  );
  const ids = [process.getuid!(), process.getgid!()];
  const answers = arrival.take([
    ['lease', 5],
    ['unpack', 'listing', home.folder('tree').path, ...ids],
  ]);
  const disk = createWriteStream(objects.join('slow'));
  await until(() => (disk.write('x'), heard > 10), 'seven seconds of work');
  disk.end();
  expect(await answers).toEqual([]);
  expect(await home.read('tree/file')).toMatch(/^x+$/);
});

describe('a history that holds a denied file', () => {
  const holdsKey = ({ bytes }: { bytes: Buffer }) =>
    bytes[0] === 0x78 && bytes.length > 8 && inflateSync(bytes).includes('the-denied-text');

  test('is refused with nobody there, and stays here once it is denied too', async ({
    machine,
    box,
    project,
    home,
  }) => {
    const { far, connections } = await addSshRemote(machine);
    await project.gitInit({ 'a.txt': 'a', 'example.env': 'same', 'old/gone.pem': 'the-denied-text' });
    project.git('rm', '-r', 'old');
    project.git('commit', '--message=Remove the key');
    await Promise.all([project.write('.env', 'same'), project.write('added', 'added once'), project.write('own', 'o')]);
    project.git('add', 'added');
    project.git('reset');
    await project.folder('inner').gitInit({ token: 'inner' });
    const denying = (...paths: string[]) => [...LAB, ...paths.flatMap((path) => ['--deny-read', path])];
    const refused = await box.sh('echo ran', denying('a.txt', '**/*.pem', 'added', 'inner/token', '.env', 'own'));
    expect(refused).toMatchObject({ code: 125, stdout: '' });
    expect(refused.stderr).toContain(
      'in .git would go along, and it holds what you have denied: a.txt, added, old/gone.pem.',
    );
    expect(refused.stderr).toContain('in inner/.git would go along, and it holds what you have denied: inner/token.');
    expect(refused.stderr).toContain(`--deny-read ${project.join('.git')}`);

    project.git('worktree', 'add', home.join('linked'));
    const inLinked = { cwd: home.join('linked') };
    expect((await box.sh('echo ran', denying('old'), inLinked)).stderr).toContain('denied: old/gone.pem.');
    expect(connections).toEqual([]);
    for (const options of [{}, inLinked]) {
      const run = await box.sh('cat a.txt; git log', denying('old', project.join('.git')), options);
      expect(run.stdout, run.stderr).toBe('a');
    }
    expect(keptOn(far).filter(holdsKey)).toEqual([]);

    const unasked = await box.sh('git log --format=%s -1', denying('.env', 'own'));
    expect(unasked.stdout, unasked.stderr).toBe('Remove the key\n');
    expect(keptOn(far).filter(holdsKey)).toHaveLength(1);
  });

  test('is found in submodules and clones, and named by the folder that really holds it', async ({
    machine,
    box,
    project,
    home,
  }) => {
    const { far } = await addSshRemote(machine);
    const library = home.folder('library');
    await library.gitInit({ token: 'the-denied-text' });
    await project.gitInit({ 'a.txt': 'a' });
    for (const name of ['sub', 'gone'])
      project.git('-c', 'protocol.file.allow=always', 'submodule', 'add', library.path, name);
    project.git('commit', '--message=Add them');
    project.git('submodule', 'deinit', 'gone');
    const clone = project.folder('vendor/clone');
    await clone.gitInit({ token: 'the-denied-text', kept: 'kept' });
    clone.git('rm', 'token');
    clone.git('commit', '--message=Remove the token');
    expect((await box.sh('echo ran', [...LAB, '--deny-read', 'sub'])).stderr).toContain('denied: sub/token.');
    const flags = [...LAB, '--deny-read', '**/token'];
    const { stderr } = await box.sh('echo ran', flags);
    expect(stderr.match(/(?<=denied: )\S+/g)?.sort(), stderr).toEqual([
      'gone/token.',
      'sub/token.',
      'vendor/clone/token.',
    ]);
    const remedies = [...stderr.matchAll(/add: (--deny-read) (\S+)/g)].flatMap((match) => match.slice(1));
    const run = await box.sh('cat a.txt', [...flags, ...remedies]);
    expect(run.stdout, run.stderr).toBe('a');
    expect(keptOn(far).filter(holdsKey)).toEqual([]);
  });

  test('is found where a denied folder was only added for a moment', async ({ machine, box, project }) => {
    await addSshRemote(machine);
    await project.gitInit({ 'a.txt': 'a' });
    await project.write('data/in/large', randomBytes(3_000_000));
    const flags = [...LAB, '--deny-read', 'data'];
    expect((await box.sh('echo ran', flags)).stdout).toBe('ran\n');
    project.git('add', '.');
    project.git('reset');
    expect((await box.sh('echo ran', flags)).stderr).toContain('denied: data/in/large.');
  });

  test("is asked about once for a service's restarts, and again for another box", async ({ machine, box, project }) => {
    const { connections } = await addSshRemote(machine);
    await project.gitInit({ '.env': 'the-denied-text' });
    const broker = await machine.serve();
    const flags = [...LAB, '--deny-read', '.env'];
    const service = box.sh('[ -e once ] || { touch once; exit 1; }', [...flags, '--detach', '--restart', 'on-failure']);
    const first = await broker.nextPrompt();
    const other = box.sh('echo ran', flags);
    const second = await broker.nextPrompt();
    expect(second.id).not.toBe(first.id);
    await broker.answer(first, 'allow');
    await broker.answer(second, 'deny');
    expect([(await service).code, (await other).code]).toEqual([0, 125]);
    const outcome = async () => (await broker.boxes()).find(({ id }) => id === first.box);
    await expect.poll(outcome, { interval: 1000 }).toMatchObject({ state: 'ended', exitCode: 0 });
    expect(connections).toHaveLength(2);
  });

  test('stays here when its card is left with Ctrl-C', async ({ machine, project }) => {
    const { connections } = await addSshRemote(machine);
    await project.gitInit({ '.env': 'the-denied-text' });
    const terminal = await machine.terminal(['run', ...LAB, '--deny-read', '.env', 'true']);
    await terminal.waitFor('Cancel the launch');
    terminal.type('\x03');
    expect((await terminal.done).code).toBe(125);
    expect(terminal.text).toContain('stopped before it had started');
    expect(connections).toEqual([]);
  });

  test('is asked about on the terminal, which the box then has', async ({ machine, project }) => {
    const { connections } = await addSshRemote(machine);
    await project.gitInit({ '.env': 'the-denied-text' });
    const script = 'echo up; read line; echo "got $line"';
    const terminal = await machine.terminal([
      'run',
      ...LAB,
      '--name',
      'try',
      '--deny-read',
      '.env',
      'sh',
      '-c',
      script,
    ]);
    await terminal.waitFor(/try wants to send its project to remote:lab\n.*denied: \.env\./);
    expect(connections).toEqual([]);
    // A key that comes too soon after the card is ignored.
    await until(() => terminal.text.includes('Allow this?') || terminal.type('a'), 'the second step');
    terminal.type('\r');
    await terminal.waitFor(/^up$/m);
    terminal.type('this\r');
    await terminal.waitFor('got this');
    expect((await terminal.done).code).toBe(0);
  });
});

describe('a project leaves', () => {
  test('only after a question once it is marked, and never with a sensitive grant', async ({ machine, box, home }) => {
    const { connections } = await addSshRemote(machine);
    const grant = ['--allow-read', await home.write('.aws/credentials', 'secret')];
    expect((await box.sh('echo ran', [...LAB, ...grant])).stderr).toContain('a remote is sent no secret');
    await box.sh('cat ~/.aws/credentials', grant);
    expect(await box.sh('echo ran', LAB)).toMatchObject({
      code: 125,
      stderr: expect.stringContaining('needs your answer'),
    });
    await machine.stopBroker();
    const broker = await machine.serve();
    const answered = async (effect: 'allow' | 'deny') => {
      const run = box.sh('echo ran', LAB);
      const prompt = await broker.nextPrompt();
      expect(prompt).toMatchObject({ kind: 'send', target: 'remote:lab' });
      expect(connections).toEqual([]);
      await broker.answer(prompt, effect);
      return run;
    };
    expect(await answered('deny')).toMatchObject({ code: 125, stdout: '' });
    expect(await answered('allow')).toMatchObject({ code: 0, stdout: 'ran\n' });
  });

  test('without a denied file that only its draft still has, and names the grants that go along', async ({
    machine,
    box,
    project,
    home,
  }) => {
    const { far } = await addSshRemote(machine);
    await Promise.all([project.write('.env', 'the-denied-text'), home.write('notes/a', 'note\n')]);
    expect((await box.sh('cat .env; echo a > work', ['--workspace', 'copy', '--name', 'first'])).stdout).toBe(
      'the-denied-text',
    );
    rmSync(project.join('.env'));
    const flags = [...LAB, '--resume', 'first', '--deny-read', '.env', '--allow-read', home.join('notes')];
    const run = await box.sh('cat work .env ~/notes/a', flags);
    expect(run.stdout, run.stderr).toBe('a\nnote\n');
    expect(run.stderr).toContain(`is sent to lab too: ${home.join('notes')}`);
    expect(keptOn(far).filter(({ bytes }) => bytes.includes('the-denied-text'))).toEqual([]);
  });

  test('by the rules as they are once the question is answered', async ({ machine, box, project, home }) => {
    const { far } = await addSshRemote(machine);
    await Promise.all([project.write('private', 'the-denied-text'), project.write('public', 'public')]);
    const credentials = await home.write('.aws/credentials', 'the-secret-text');
    await box.sh('cat ~/.aws/credentials', ['--allow-read', credentials]);
    await machine.stopBroker();
    const broker = await machine.serve();
    const allowedAfter = async (rule: string[]) => {
      const run = box.sh('cat public private', LAB);
      const prompt = await broker.nextPrompt();
      await machine.ok(['rules', 'add', ...rule]);
      await broker.answer(prompt, 'allow');
      return run;
    };
    const first = await allowedAfter(['deny', 'read', project.join('private')]);
    expect(first.stdout, first.stderr).toBe('public');
    expect((await allowedAfter(['allow', 'read', credentials])).stderr).toContain('a remote is sent no secret');
    expect(keptOn(far).filter(({ bytes }) => /the-(denied|secret)-text/.test(bytes.toString()))).toEqual([]);
  });

  test("by the person's own ssh, whatever the project puts on PATH", async ({ machine, box, project }) => {
    await addSshRemote(machine);
    await project.write('bin/ssh', `#!/bin/sh\ntouch ${project.join('ran')}\n`, 0o755);
    const run = await box.sh('echo there', LAB, { env: { PATH: `bin:${project.join('bin')}:${machine.env.PATH}` } });
    expect(run.stdout, run.stderr).toBe('there\n');
    expect(project.exists('ran')).toBe(false);
  });
});
