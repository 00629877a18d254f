import { existsSync, readlinkSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe } from 'vitest';
import { descendants, MODES, python } from '../support/linux.ts';
import { expect, test } from '../support/sandbox.ts';

const NAMESPACES = ['user', 'mnt', 'pid', 'net', 'ipc', 'uts'];

describe.for(MODES)('$mode', ({ env }) => {
  test('a box sees its project and the system, and nothing else of the machine', async ({ box, home, project }) => {
    await home.write('diary.txt', 'private');
    await project.write('mine.txt', 'mine\n');
    symlinkSync(home.join('diary.txt'), project.join('link'));
    const run = await box.sh(
      `cat mine.txt ~/diary.txt link; echo made > made.txt; id -un; ls /run /tmp; wc -l < /etc/passwd
       for path in /etc/shadow /etc/ssl/private /etc/machine-id /etc/vitrine /sys/class /sys/fs /sys/firmware /sys/devices/virtual /var/log; do test -e $path && echo $path; done
       for path in /new /usr/new /etc/new /dev/new /run/vitrine/new; do touch $path 2> /dev/null && echo wrote $path; done
       file=$(mktemp) && echo temporary > $file && cat $file`,
      ['--no-ask'],
      // The checkout's Node would be shown as a toolchain, and the checkout may lie in /tmp.
      { env: { ...env, PATH: '/usr/bin:/bin' } },
    );
    expect(run.stdout).toBe('mine\ntester\n/run:\nvitrine\n\n/tmp:\n2\ntemporary\n');
    expect(await project.list()).toEqual(['link', 'made.txt', 'mine.txt']);
  });

  test('it has its own namespaces, no capabilities and no stray descriptors', async ({ box }) => {
    const run = await box.sh(
      `cd /proc/self; readlink ${NAMESPACES.map((name) => `ns/${name}`).join(' ')}
       grep -E '^(Cap(Eff|Prm|Bnd|Amb)|NoNewPrivs|Seccomp|SigBlk|SigIgn):' /proc/self/status | cut -f2 | xargs
       echo /proc/[0-9]*; ls /proc/self/fd | xargs; readlink /proc/1/fd/3 || echo init is closed`,
      [],
      { env },
    );
    const lines = run.stdout.trimEnd().split('\n');
    for (const [index, name] of NAMESPACES.entries()) {
      expect(lines[index]).toMatch(`${name}:[`);
      expect(lines[index]).not.toBe(readlinkSync(`/proc/self/ns/${name}`));
    }
    const none = '0000000000000000 '.repeat(6);
    expect(lines.slice(NAMESPACES.length)).toEqual([`${none}1 2`, '/proc/1 /proc/2', '0 1 2 3', 'init is closed']);
  });

  test('a denied path in the project stays shut, even if its folder is renamed', async ({ box, project }) => {
    await project.write('config/.env', 'secret');
    await project.write('keys/id', 'secret');
    await project.write('config/app.json', 'open\n');
    const flags = ['--deny-read', 'config/.env', '--deny-read', 'keys', '--deny-read', 'absent', '--no-ask'];
    const script =
      'cat config/app.json config/.env keys/id; mv config c; cat c/.env; echo x > config/.env; ln config/.env e; cat e';
    expect((await box.sh(script, flags, { env })).stdout).toBe('open\n');
    expect(await project.read('config/.env')).toBe('secret');
    expect(project.exists('absent')).toBe(false);
  });

  test('a grant opens one folder, for reading only', async ({ box, home }) => {
    await home.write('notes/a', 'note\n');
    await home.write('other/a', 'other\n');
    const run = await box.sh(
      'cat ~/notes/a ~/other/a; echo x > ~/notes/b',
      ['--allow-read', home.join('notes'), '--no-ask'],
      { env },
    );
    expect(run.stdout).toBe('note\n');
    expect(home.exists('notes/b')).toBe(false);
  });

  test('commits work, and hooks cannot be planted', async ({ box, project }) => {
    await project.gitInit({ a: 'a' });
    const run = await box.sh(
      `echo b > b; git add b; git -c user.name=A -c user.email=a@example.com commit -qm second
       echo x > .git/hooks/pre-commit; mv .git/hooks .git/old; mv .git .g; git config core.fsmonitor x`,
      ['--no-ask'],
      { env },
    );
    expect(await project.git('log', '--format=%s'), run.stderr).toMatch(/^second/);
    expect(['.git/hooks/pre-commit', '.git/old', '.g'].filter((path) => project.exists(path))).toEqual([]);
    expect(await project.read('.git/config')).not.toContain('fsmonitor');
  });
});

describe.for(MODES.slice(1))('$mode', ({ env }) => {
  test('a link left in the private home does not steer a later mount', async ({ box, home, project }) => {
    await home.write('notes/inner/a', 'note\n');
    await box.sh(`ln -s ${project.path} ~/notes`, [], { env });
    const run = await box.sh('cat ~/notes/inner/a', ['--allow-read', home.join('notes/inner')], { env });
    expect(run.stdout, run.stderr).toBe('note\n');
    expect(await project.list()).toEqual([]);
  });
});

test('the filter refuses risky calls and lets ordinary ones through', async ({ vitrine }) => {
  const source = `
import ctypes, errno, fcntl, os, platform, socket, termios, threading
libc = ctypes.CDLL(None, use_errno=True)
def outcome(result): return errno.errorcode[ctypes.get_errno()] if result < 0 else "ok"
keyctl, bpf = {"x86_64": (250, 321), "aarch64": (219, 280)}[platform.machine()]
results = [outcome(libc.syscall(number, 0, 0, 0)) for number in (425, keyctl, bpf)]
results.append(outcome(libc.unshare(0x10000000)))
results += [outcome(libc.ioctl(0, ctypes.c_ulong(high | termios.TIOCSTI), b"x")) for high in (0, 1 << 32)]
results += [outcome(libc.socket(family, socket.SOCK_STREAM, 0)) for family in (socket.AF_VSOCK, socket.AF_UNIX)]
threading.Thread(target=print, args=results).start()`;
  const terminal = await vitrine.terminal(['run', '--', 'python3', '-c', source]);
  await terminal.done;
  expect(terminal.text).toBe('ENOSYS ENOSYS EPERM EPERM EPERM EPERM EAFNOSUPPORT ok');
});

test.for([MODES[0], MODES[2]])('devices, terminals and shared memory work $mode', async ({ env }, { box }) => {
  const source = `
import multiprocessing, os
multiprocessing.Lock()
print(os.ttyname(os.openpty()[1]), len(open("/dev/urandom", "rb").read(4)), open("/dev/null", "w").write("x"))`;
  const run = await box.sh(`${python(source)}; df --output=size /tmp /dev/shm | uniq | wc -l`, [], { env });
  expect(run.stdout, run.stderr).toBe('/dev/pts/0 4 1\n2\n');
});

test("the host's abstract sockets are out of reach, and the box's own work", async ({ box, machine }) => {
  const server = createServer().listen('\0test-of-the-host');
  machine.defer(() => server.close());
  const run = await box.sh(
    python(`
import socket
own = socket.socket(socket.AF_UNIX); own.bind("\\0own"); own.listen()
print(socket.socket(socket.AF_UNIX).connect_ex("\\0own"), "test-of-the-host" in open("/proc/net/unix").read())`),
  );
  expect(run.stdout).toBe('0 False\n');
});

test("a box's variables are on no command line, and a bwrap on PATH is not run", async ({ box, home, machine }) => {
  await home.write('bin/bwrap', `#!/bin/sh\ntouch ${home.join('ran')}\n`, 0o755);
  const env = { PATH: `${home.join('bin')}:${machine.env.PATH}`, TOKEN: 'made-up-value' };
  const run = box.start('echo $TOKEN; read _', ['--env', 'TOKEN'], { env });
  await run.waitFor('made-up-value');
  const lines = await machine.exec(['cat', ...descendants(run.pid).map(({ pid }) => `/proc/${pid}/cmdline`)]);
  expect(lines.stdout).toContain('/usr/bin/bwrap');
  expect(lines.stdout).not.toContain('made-up-value');
  expect(existsSync(home.join('ran'))).toBe(false);
});
