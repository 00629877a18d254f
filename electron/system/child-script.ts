// Starts one of Vitrine's own scripts in a process that can reach one socket and as little else as the platform allows.
import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { BWRAP_PATHS, confinement } from './bubblewrap.ts';
import { builtFile, nativeHelper, packageRoot, profilesFolder } from './installation.ts';
import { isWithin, realPathOrNull } from './paths.ts';

export interface ChildScript {
  /** Never rejects. A process that could not start has exited. */
  exited: Promise<void>;
  kill(): void;
}

/**
 * `sandbox`: the kernel keeps it from the person's files, the network and every other socket. `permissions`: Node's
 * permission model keeps its JavaScript from files and programs, but not native code. `process`: only its memory is apart.
 */
export type Confinement = 'sandbox' | 'permissions' | 'process';

export interface Way {
  confinement: Confinement;
  start(args: string[]): ChildScript;
}

interface Reach {
  socket: string;
  /** Folders that it must not see. */
  hidden: string[];
}

type Starter = (file: string, args: string[]) => ChildScript;

let utilityStarter: Starter | undefined;

/** With these the app runs a script and never starts Chromium, whose own sandbox could not start inside ours. */
const AS_SCRIPT = ['--no-sandbox', '--no-zygote', '--child-script', '--'];

/** The script that the app's arguments ask it to run in place of the broker and the window, if any. */
export function childScriptIn(args: string[]): string | null {
  const asked = process.platform === 'linux' && AS_SCRIPT.every((each, at) => args[at] === each);
  return asked && args[AS_SCRIPT.length] === 'inspector' ? builtFile('inspector.js') : null;
}

/** The last resort of the app, whose own binary cannot run as Node. The shell gives `utilityProcess.fork`. */
export function setChildScriptStarter(starter: Starter): void {
  utilityStarter = starter;
}

/** Never from `PATH`, which may lead into a project. */
function findNodes(): string[] {
  if (!process.versions.electron) return [process.execPath];
  const ofCheckout = join(packageRoot, '.toolchain', 'node', 'bin', 'node');
  const installed = [process.env.npm_node_execpath, '/usr/local/bin/node', '/opt/homebrew/bin/node'];
  // On Linux the app's own binary serves, and is newer than most systems' Node.
  const paths = process.platform === 'linux' ? [ofCheckout] : [ofCheckout, ...installed];
  return [...new Set(paths.flatMap((path) => (path ? (realPathOrNull(path) ?? []) : [])))];
}

/** `needs` is what the program is made of, beyond the system's libraries. */
function bubblewrap(needs: string[], { socket, hidden }: Reach): string[] | null {
  const program = BWRAP_PATHS.find(existsSync);
  if (!program) return null;
  const filtered = nativeHelper('vitrine-filtered');
  const visible = ['/usr', '/lib', '/lib64', '/etc/ld.so.cache', '/nix/store', filtered, ...needs];
  const covered = hidden.filter((folder) => existsSync(folder) && visible.some((path) => isWithin(folder, path)));
  const tree = [
    ...visible.flatMap((path) => ['--ro-bind-try', path, path]),
    ...covered.flatMap((folder) => ['--tmpfs', folder]),
    ...['--ro-bind', socket, socket, '--dev', '/dev'],
  ];
  return [nativeHelper('vitrine-namespaces'), program, ...confinement(tree), '--remount-ro', '/', '--', filtered];
}

function seatbelt({ socket, hidden }: Reach): string[] {
  const profile = [
    '(version 1) (allow default) (deny network* file-write* process-fork mach-lookup appleevent-send signal)',
    `(deny file-read-data (subpath "/Users") (subpath "/Volumes") ${hidden.map((folder) => `(subpath ${JSON.stringify(folder)})`).join(' ')})`,
    // Not its whole prefix, which is home for a Node in ~/bin.
    '(allow file-read-data (literal (param "NODE")) (subpath (param "LIBRARIES")))',
    `(allow network-outbound (remote unix-socket (path-literal ${JSON.stringify(socket)})))`,
  ];
  return ['/usr/bin/sandbox-exec', '-p', profile.join('\n')];
}

/** None of the broker's variables, but for the one without which Windows opens no socket. */
export function bareEnvironment(): NodeJS.ProcessEnv {
  return process.platform === 'win32' ? { SystemRoot: process.env.SystemRoot } : {};
}

function starterOf(command: string[], input?: Buffer): Way['start'] {
  return (args) => {
    const [program = '', ...rest] = command;
    // Detached, so that Ctrl-C in the broker's terminal is for the box to handle.
    const child = spawn(program, [...rest, ...args], {
      env: bareEnvironment(),
      cwd: '/',
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
      windowsHide: true,
    });
    child.stdin?.on('error', () => undefined).end(input);
    const exited = new Promise<void>((resolve) => child.once('exit', () => resolve()).on('error', () => resolve()));
    return { exited, kill: () => void child.kill('SIGKILL') };
  };
}

function nodeSandbox(node: string, reach: Reach): string[] | null {
  const prefix = dirname(dirname(node));
  if (process.platform === 'darwin')
    return [...seatbelt(reach), '-D', `NODE=${node}`, '-D', `LIBRARIES=${join(prefix, 'lib')}`];
  return process.platform === 'linux' ? bubblewrap([join(prefix, 'lib'), node], reach) : null;
}

/** The app's own binary in a sandbox, so that it needs no Node. */
function sandboxedApp(name: string, reach: Reach): string[] | null {
  if (process.platform !== 'linux' || !process.versions.electron) return null;
  // A packaged app's archive lies beside its binary.
  const isPackaged = packageRoot.endsWith('.asar');
  const checkout = isPackaged ? [] : [join(packageRoot, 'package.json'), builtFile(''), profilesFolder()];
  const sandbox = bubblewrap([dirname(process.execPath), ...checkout], reach);
  return sandbox && [...sandbox, process.execPath, ...(isPackaged ? [] : [packageRoot]), ...AS_SCRIPT, name];
}

/** The ways to start `dist/NAME.js` here, most confined first. Whether one works is known only by trying it. */
export function waysToStart(name: string, reach: Reach): Way[] {
  const file = builtFile(`${name}.js`);
  // Node gets it on standard input: it may lie inside the app's archive, and the child can then do without files.
  const script = readFileSync(file);
  const isOwnNode = !process.versions.electron;
  const network = process.allowedNodeEnvironmentFlags.has('--allow-net') ? ['--allow-net'] : [];
  const flags = [...(isOwnNode ? ['--permission', ...network] : []), '--input-type=module', '-'];

  const ways: Way[] = [];
  for (const node of findNodes()) {
    const sandbox = nodeSandbox(node, reach);
    if (sandbox) ways.push({ confinement: 'sandbox', start: starterOf([...sandbox, node, ...flags], script) });
  }
  const app = sandboxedApp(name, reach);
  if (app) ways.push({ confinement: 'sandbox', start: starterOf(app) });
  if (isOwnNode) ways.push({ confinement: 'permissions', start: starterOf([process.execPath, ...flags], script) });
  const starter = utilityStarter;
  if (starter) ways.push({ confinement: 'process', start: (args) => starter(file, args) });
  return ways;
}
