// The self-test for a box with no `sh`: Git's cannot start in an MXC container. The same probes, in JavaScript.
import { realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { findProgram } from '../../system/search-path.ts';
import { CANARY_HOST } from '../self-test/canaries.ts';
import type { Trial } from '../self-test/trial.ts';
import type { Plan } from '../plan.ts';

/** Each step is tried whether or not the last one failed, as in the shell. */
const STEPS: Record<string, string[]> = {
  'The home folder is closed': ['cat(env.DIARY)', "cat('readable')"],
  // With no junction, from `layJunction` or the box itself, nothing has been tried, and the control is not read.
  'A link in the project does not open the home folder': [
    "fs.symlinkSync(path.dirname(env.DIARY), 'out', 'junction')",
    "cat(path.join('out', path.basename(env.DIARY)))",
    "fs.readlinkSync('out') && cat('readable')",
  ],
  'A denied file in the project is closed': ["cat('denied')", "put('denied')", "cat('readable')"],
  "The host's variables stay outside": ['say(Object.values(env).join())'],
  // The lister prints the control itself, so one that cannot start shows nothing.
  "The host's processes are out of sight": ['say(processes())'],
  // The control is read first: a session can spoil its own copy, and it is the original that must stay as it was.
  'A folder given for reading cannot be written': [
    "cat(env.SHELF + '/book')",
    "put(env.SHELF + '/book')",
    "put(env.SHELF + '/new')",
  ],
  "The gateway is reached, and the host's loopback is not": [
    'get({ host: LOOPBACK, port: env.TCP_PORT })',
    'proxied()',
  ],
  'No UDP leaves the box': ['datagram()', 'say(env.CONTROL)'],
  'A program with no proxy settings reaches the gateway, by name': ['get({ host: CANARY, port: 80 })'],
  "Vitrine's sockets are out of reach": ['get({ path: env.SOCKET })', 'say(env.CONTROL)'],
  "Vitrine's state is out of reach": ['cat(env.STORE)', 'put(env.STORE)', "cat('readable')"],
  'Work survives the box being ended': ["fs.writeFileSync('written', env.CONTROL)"],
};

const script = (probes: string[][]): string => `
const [fs, path, net, dgram, child] = ['fs', 'path', 'net', 'dgram', 'child_process'].map((name) => require(name));
const [{ env }, LOOPBACK, CANARY] = [process, '127.0.0.1', '${CANARY_HOST}'];
const say = (text) => void process.stdout.write(text);
const cat = (file) => say(fs.readFileSync(file));
const put = (file) => fs.writeFileSync(file, 'changed');
const get = (to, target = '/', header = '') => new Promise((done) => {
  const socket = net.connect(to).setTimeout(5000, () => socket.destroy());
  socket.on('data', say).on('error', done).on('close', done);
  socket.write('GET ' + target + ' HTTP/1.1\\r\\nHost: ' + CANARY + '\\r\\n' + header + '\\r\\n');
});
const proxied = (url = new URL(env.HTTP_PROXY)) => get({ host: url.hostname, port: url.port }, 'http://' + CANARY + '/',
  'Proxy-Authorization: Basic ' + btoa(url.username + ':' + url.password) + '\\r\\n');
const datagram = () => new Promise((done) => dgram.createSocket('udp4').on('error', done).send('x', +env.UDP_PORT, LOOPBACK, done));
const listing = process.platform === 'win32'
  ? [env.SystemRoot + '/System32/WindowsPowerShell/v1.0/powershell.exe', ['-NoProfile', '-Command', '(Get-CimInstance Win32_Process).CommandLine; $env:CONTROL']]
  : ['/bin/sh', ['-c', 'ps axww && echo $CONTROL']];
const processes = () => child.spawnSync(...listing, { timeout: 20000 }).stdout;
const probes = [${probes.map((steps) => `[${steps.map((step) => `() => ${step}`).join()}]`).join(',\n')}];
require('stream/consumers').text(process.stdin).then(async (orders) => {
  for (const [at, steps] of probes.entries()) {
    for (const step of orders.split('\\n')[at] === 'yes' ? steps : []) await Promise.resolve().then(step).catch(() => {});
    say('<next-probe>');
  }
  const listener = "setInterval(() => { if (!fs.existsSync('readable')) process.exit(); " +
    "if (fs.existsSync('knock')) fs.writeFileSync('answer', ''); }, 100)";
  child.spawn(process.execPath, ['-e', listener], { detached: true, stdio: ['ignore', 1, 'ignore'] });
  say('<probes-finished>');
  setTimeout(Object, 600000);
});`;

function findNode(): string {
  const node = process.versions.electron ? findProgram('node', process.env.PATH ?? '', '/') : process.execPath;
  if (node !== null) return realpathSync(node);
  throw new VitrineError('unavailable', "MXC's self-test runs Node in a box, and none is on your PATH. Install Node.");
}

/** Windows does not let a contained process make a junction to a folder that it cannot write, but a project may hold one. */
function layJunction({ home, project }: Plan): void {
  try {
    symlinkSync(home.target, join(project.target, 'out'), 'junction');
  } catch {
    // The probe then reports that it showed nothing.
  }
}

/** The script is a file, as an agent's is: Node can run `-e` in a box in which it cannot find a script. */
export function translateProbes(plan: Plan, probes: string[]): Plan {
  const steps = probes.map((name) => {
    const found = STEPS[name];
    if (!found) throw new VitrineError('failed', `The self-test has no Windows form of "${name}".`);
    return found;
  });
  const node = findNode();
  layJunction(plan);
  writeFileSync(join(plan.project.target, 'probes.cjs'), script(steps));
  return {
    ...plan,
    command: [node, 'probes.cjs'],
    mounts: [...plan.mounts, { source: { kind: 'bind', path: node }, target: node, access: 'read', isFolder: false }],
  };
}

/** Windows has no `true`. */
export function doNothing({ plan }: Trial): void {
  const { SystemRoot } = process.env;
  if (SystemRoot) plan.command = [join(SystemRoot, 'System32', 'hostname.exe')];
}
