// A graft is made in the middle of some call, and taken off between two others. No program may notice.
import { symlink } from 'node:fs/promises';
import { expect, test } from '../support/sandbox.ts';

const FIRST_USES = [
  'open(d + "/sub/f").read()',
  'os.stat(d + "/sub/f")',
  'os.listdir(d)',
  'os.chdir(d); os.getcwd(); assert d + " " in open("/proc/self/mountinfo").read()',
  'os.fchdir(os.open(d, os.O_RDONLY)); open("new", "w")',
  'os.fchdir(os.open(d, os.O_PATH)); open("new", "w")',
  'open(d + "/new", "x")',
  'os.mkdir(d + "/new")',
  'os.rename(d + "/sub/f", d + "/moved")',
  'os.rename(d + "/top", d + "/sub/f")',
  'os.link(d + "/top", d + "/sub/second")',
  'os.unlink(d + "/sub/f")',
  'os.symlink("top", d + "/new")',
  'os.utime(d + "/top"); os.truncate(d + "/top", 0)',
  'socket.socket(socket.AF_UNIX).bind(d + "/sock")',
  'socket.socket(socket.AF_UNIX).bind(d + "/sub/sock")',
  'open(d + "/sub/out/top").read()',
  'shutil.rmtree(d + "/sub")',
  'subprocess.run(["cp", d + "/top", d], capture_output=True); subprocess.run(["cp", "/etc/passwd", d], check=True)',
  'subprocess.run(["chmod", "-R", "u+w", d], check=True)',
  'subprocess.run(["cp", "-r", d, "/tmp/copy"], check=True)',
];

test('any call can be the first use of a granted folder', async ({ box, home }) => {
  const flags = [];
  for (const index of FIRST_USES.keys()) {
    for (const name of [`${index}`, `${index}-linked`]) {
      await home.write(`${name}/top`, 'x');
      await home.write(`${name}/sub/f`, 'x');
      await home.write(`${name}/sub/a/b/c/d/e/f/g`, 'x');
      flags.push('--allow-write', home.join(name));
    }
    await symlink(`../../${index}-linked`, home.join(`${index}/sub/out`));
  }
  const script = `import os, shutil, socket, subprocess, sys
for index, use in enumerate(${JSON.stringify(FIRST_USES)}):
    d = os.path.expanduser(f'~/{index}')
    if os.fork() == 0:
        try: exec(use)
        except Exception as error: print(use, error, flush=True)
        os._exit(0)
    os.wait()
print('done')`;
  const run = await box.sh('python3 -c "$SCRIPT"', [...flags, '--env', `SCRIPT=${script}`]);
  expect(run).toMatchObject({ stdout: 'done\n', stderr: '' });
});

test('programs that work side by side see no error as grafts come and go', async ({ box, home }) => {
  await home.write('work/denied', '');
  const script = `import os, sys
base = os.path.expanduser(sys.argv[1])
os.makedirs(base, exist_ok=True)
def work(name):
    for turn in range(150):
        folder = f'{base}/{name}/part-{turn % 3}'
        os.makedirs(folder, exist_ok=True)
        with open(f'{folder}/{turn}.tmp', 'w') as file: file.write(str(turn))
        os.rename(f'{folder}/{turn}.tmp', f'{base}/{name}/{turn}')
        assert open(f'{base}/{name}/{turn}').read() == str(turn)
for name in range(6):
    if os.fork() == 0: work(name); os._exit(0)
print(sum(os.wait()[1] for _ in range(6)))`;
  const flags = [
    '--allow-write',
    home.join('work'),
    '--deny-read',
    home.join('work/denied'),
    '--env',
    `SCRIPT=${script}`,
  ];
  const run = await box.sh('for base in ~/work ~/.tool ~/.cache/tool; do python3 -c "$SCRIPT" $base; done', flags);
  expect(run).toMatchObject({ stdout: '0\n0\n0\n', stderr: '' });
});

test.for(['os.chdir(d)', 'pass'])(
  'one file has one lock, and a database keeps every row, as its folder gets busy (%s)',
  async (enter, { box, home }) => {
    await home.write('work/denied', '');
    await home.write('work/data/lock', '');
    const script = `import fcntl, os, sqlite3, subprocess
d = os.path.expanduser('~/work/data')
${enter}
def busy(turn):
    for n in range(150): open(f'{d}/{turn}-{n}', 'w').close()
def add(rows):
    for n in range(100): rows.execute('insert into t values (1)'); rows.commit()
here = '.' if os.getcwd() == d else d
if here == '.': busy('before')
held = open(f'{here}/lock'); fcntl.flock(held, fcntl.LOCK_EX)
first = sqlite3.connect(f'{here}/rows'); first.execute('pragma journal_mode=wal'); first.execute('create table t (n)'); add(first)
busy('while')
second = sqlite3.connect(f'{d}/rows'); add(second); add(first)
print(subprocess.run(['flock', '-n', f'{d}/lock', 'true']).returncode, second.execute('select count(*) from t').fetchone()[0])
first.close(); second.close(); held.close(); os.chdir('/')
subprocess.run(['sh', '-c', 'for n in $(seq 300); do : > $0/after-$n; done; exec stat -f -c %T $0/lock', d])`;
    const flags = ['--allow-write', home.join('work'), '--deny-read', home.join('work/denied')];
    const run = await box.sh('python3 -uc "$SCRIPT"', [...flags, '--env', `SCRIPT=${script}`]);
    expect(run.stdout).toMatch(/^1 300\n(?!fuse)\w/);
  },
);
