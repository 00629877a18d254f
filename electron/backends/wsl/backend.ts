// WSL alone is no sandbox: its distributions share a network, and can reach Windows. The box is bubblewrap inside it.
import { Duplex, type Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { Capabilities } from '../../contract/backends.ts';
import { VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import type { Places } from '../../system/places.ts';
import type { Backend, BoxHost, RunningBox } from '../backend.ts';
import { FRAME } from '../guest/frames.ts';
import { DEFAULT_PIDS } from '../guest/defaults.ts';
import { startGuest, type Runtime } from '../guest/guest-box.ts';
import { ENTER, guestHelper, packKit, quoted, type Passage } from '../hosted/kit.ts';
import { linuxPath } from '../hosted/linux-paths.ts';
import { GIT_WARNING } from '../hosted/system.ts';
import { lastWords, start } from '../hosted/tool.ts';
import { KIT } from '../hosted/tree.ts';
import { processBreach } from '../linux/limits.ts';
import { isOlder } from '../minimum-versions.ts';
import type { Plan } from '../plan.ts';
import { reportOn, tryBox } from '../self-test/trial.ts';
import { asRoot, assertRegistered, assertSetUp, wslTool, wslVersion } from './distribution.ts';

const VERIFIED =
  'Never run on Windows. Passes the conformance suite on Linux, through a stand-in wsl.exe and real bubblewrap.';
const DECLARED: Capabilities = {
  heldFiles: false,
  transparentNetwork: false,
  enforcedNetwork: true,
  live: true,
  drafts: false,
  limits: ['pids', 'tmp'],
  ports: true,
  exec: true,
  ownKernel: true,
};
const START_TIMEOUT_MS = 120_000;
const SHUTDOWN_MS = 5000;

/** Runs in a mount namespace of its own, so that its mounts are this box's alone and go with it. /mnt is WSL's. */
const MOUNT_KIT = `mount -t tmpfs -o mode=755 stage /mnt && mkdir -p ${KIT} && mount -t drvfs -o ro "$1" ${KIT} && exec /bin/sh ${ENTER}`;

/** WSL writes the path, unescaped, among the options of its mount, where these would end it and begin another option. */
function shareable(path: string): string {
  if (!/[,;]/.test(path)) return path;
  throw new VitrineError('unavailable', `WSL cannot share ${path}, which has a comma or a semicolon in it. Rename it.`);
}

const PASSAGE: Passage = {
  helper: ['stdio'],
  prepare: ({ shares, owner }) => [
    ...shares.flatMap(({ path, at, writable }) => [
      `mkdir ${at}`,
      `mount -t drvfs -o ${writable ? 'rw' : 'ro'},metadata,uid=${owner.uid},gid=${owner.gid} ${quoted(shareable(path))} ${at}`,
    ]),
    // The sockets by which Linux starts a Windows program.
    'mount -t tmpfs -o mode=755 closed /run',
  ],
};

/** wsl.exe reports its own failures on standard output, where they would be taken for frames. */
async function isHelperSpeaking(output: Readable): Promise<boolean> {
  await new Promise((resolve) => output.once('readable', resolve).once('close', resolve));
  const first = output.read() as Buffer | null;
  if (first) output.unshift(first);
  return first?.[0] === FRAME.hello;
}

async function startWsl(places: Places, kitFolder: string): Promise<Runtime> {
  const command = ['/usr/bin/unshare', '--mount', '--', '/bin/sh', '-c', MOUNT_KIT, 'vitrine', shareable(kitFolder)];
  const { child, ended } = start(wslTool(), asRoot(places, command));
  const deadline = setTimeout(() => child.kill('SIGKILL'), START_TIMEOUT_MS);
  if (!(await isHelperSpeaking(child.stdout))) {
    child.stdin.end();
    const [output, { errors }] = await Promise.all([buffer(child.stdout).catch(() => Buffer.alloc(0)), ended]);
    clearTimeout(deadline);
    throw new VitrineError('failed', `WSL did not start the box: ${reveal(lastWords(output, errors)) || 'no answer'}`);
  }
  clearTimeout(deadline);
  return {
    stream: Duplex.from({ readable: child.stdout, writable: child.stdin }).on('error', () => undefined),
    ended: ended.then(({ errors }) => lastWords(errors)),
    // The helper is the box's first process, and exits when its input closes. Only then does wsl.exe end by itself.
    kill() {
      child.stdin.destroy();
      setTimeout(() => child.kill('SIGKILL'), SHUTDOWN_MS).unref();
    },
    shutdownMs: SHUTDOWN_MS,
  };
}

function assertReady(places: Places): void {
  wslTool();
  // An older one can neither read nor remove the links that Linux makes on a Windows drive.
  if (process.platform === 'win32' && isOlder(process.versions.uv, '1.52.0'))
    throw new VitrineError(
      'unavailable',
      `wsl needs a Node with libuv 1.52 to read Linux's links, and this has ${process.versions.uv}. Update to the latest Node 24, or start the app first.`,
    );
  guestHelper();
  assertSetUp(places);
}

async function launch(places: Places, given: Plan, host: BoxHost): Promise<RunningBox> {
  assertReady(places);
  const { plan, folder, setup, adapt } = packKit(places, given, host, PASSAGE);
  if (process.platform === 'win32' && given.git && given.git.gitDir !== given.git.commonDir)
    host.notice(
      "Git will not work in this box: a linked worktree's .git file holds a Windows path. Use a draft of the repository.",
    );
  if (given.home.source.kind === 'bind') host.seed?.(given.home.source.path, linuxPath(given.project.target));
  return startGuest({
    runtime: await startWsl(places, folder),
    plan,
    host,
    capabilities: DECLARED,
    setup,
    adapt,
    limitDetails: { pids: processBreach(plan.limits.pids ?? DEFAULT_PIDS) },
    startTimeoutMs: START_TIMEOUT_MS,
  });
}

export function createBackend(places: Places): Backend {
  const backend: Backend = {
    name: 'wsl',
    declared: DECLARED,
    launch: (plan, host) => launch(places, plan, host),
    assertReady: () => assertReady(places),
    probe: () =>
      reportOn(backend, VERIFIED, async (report) => {
        const wsl = wslTool();
        report.version = await wslVersion(wsl);
        assertReady(places);
        await assertRegistered(wsl, places);
        report.warnings.push(
          'Boxes share one kernel with your other WSL distributions, where a kernel bug would reach your files.',
          GIT_WARNING,
        );
        return tryBox(places, backend.launch);
      }),
  };
  return backend;
}
