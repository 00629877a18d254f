// A virtual machine for each box, with no network device. One socket joins the guest helper to the broker.
import { once } from 'node:events';
import { chmodSync, mkdirSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { availableParallelism, totalmem } from 'node:os';
import { join } from 'node:path';
import type { Capabilities } from '../../contract/backends.ts';
import { VitrineError } from '../../contract/errors.ts';
import { formatBytes, reveal } from '../../contract/text.ts';
import { inheritDisk, lastingDiskOf } from '../../system/files/disk-file.ts';
import { BOX_RUNTIME, type Places } from '../../system/places.ts';
import type { Backend, BoxHost, RunningBox } from '../backend.ts';
import { DEFAULT_PIDS } from '../guest/defaults.ts';
import { startGuest, type Runtime } from '../guest/guest-box.ts';
import { guestHelper, packKit, type Passage } from '../hosted/kit.ts';
import { GIT_WARNING } from '../hosted/system.ts';
import { lastWords, start, type Tool } from '../hosted/tool.ts';
import { STAGE } from '../hosted/tree.ts';
import { processBreach } from '../linux/limits.ts';
import type { Limits, Plan } from '../plan.ts';
import { reportOn, tryBox } from '../self-test/trial.ts';
import { machineName, runArguments, SOCKET_IN_MACHINE, type Machine } from './arguments.ts';
import { diskShare, mountDisk } from './image.ts';
import { assertSetUp, containerTool, containerVersion, remove, sweep } from './service.ts';

const VERIFIED =
  'Never run on macOS. Passes the conformance suite on Linux, through a stand-in container and real bubblewrap.';
const DECLARED: Capabilities = {
  heldFiles: false,
  transparentNetwork: false,
  enforcedNetwork: true,
  live: true,
  drafts: false,
  limits: ['memory', 'cpus', 'pids', 'tmp'],
  ports: true,
  exec: true,
  images: true,
  ownKernel: true,
};
const MIB = 1024 * 1024;
const DEFAULT_MEMORY_BYTES = 4096 * MIB;
/** For the guest's kernel and init, on top of what the box may use. */
const MACHINE_OWN_MIB = 256;
const DEFAULT_CPUS = 4;
const START_TIMEOUT_MS = 120_000;
const SHUTDOWN_MS = 10_000;
const MEMORY_CHECK_MS = 250;
const SOCKET_IN_BOX = `${BOX_RUNTIME}/broker.sock`;

const passageFor = ({ system }: Plan): Passage => ({
  helper: ['socket', SOCKET_IN_BOX],
  options: ['--bind', SOCKET_IN_MACHINE, SOCKET_IN_BOX],
  prepare: (kit) => [
    // Linux lets a user namespace mount /proc only if a whole one is in sight, and a container's own may be masked.
    ...[`mkdir ${STAGE}/proc`, `mount -t proc proc ${STAGE}/proc`],
    ...(system ? mountDisk(system, kit) : []),
  ],
});

function sizeFor({ cpus, memoryBytes }: Limits): Pick<Machine, 'cpus' | 'memoryMib'> {
  const most = availableParallelism();
  if (cpus !== undefined && !(Number.isInteger(cpus) && cpus <= most))
    throw new VitrineError('unavailable', `A virtual machine has whole CPUs: give --cpus 1 to ${most}.`);
  if (memoryBytes !== undefined && memoryBytes > totalmem())
    throw new VitrineError('unavailable', `--memory is more than this machine's ${formatBytes(totalmem())}.`);
  const bytes = memoryBytes ?? Math.min(DEFAULT_MEMORY_BYTES, totalmem() / 2);
  return { cpus: cpus ?? Math.min(DEFAULT_CPUS, most), memoryMib: Math.ceil(bytes / MIB) + MACHINE_OWN_MIB };
}

async function boot(container: Tool, machine: Machine): Promise<Runtime> {
  const args = runArguments(machine);
  // The helper connects before the command exists, so the first connection is the helper's, and no other is wanted.
  const first = Promise.withResolvers<Socket>();
  let stream: Socket | undefined;
  const server = createServer((socket) => {
    socket.on('error', () => undefined);
    if (stream) socket.destroy();
    else first.resolve((stream = socket));
  });
  await once(server.listen(machine.socket), 'listening');
  // In the guest it is root's, with this mode. Here its folder keeps others out.
  chmodSync(machine.socket, 0o666);

  const { child, ended: clientEnded } = start(container, args);
  child.stdin.end();
  child.stdout.resume();
  let removal: Promise<void> | undefined;
  // Ending the client would leave the machine running, since it belongs to the service.
  const kill = (): void => {
    stream?.destroy();
    removal ??= remove(container, machineName(machine.boxId)).then(() => void child.kill('SIGKILL'));
  };
  const ended = clientEnded.then(async ({ succeeded, errors }) => {
    if (!succeeded) kill();
    await removal;
    server.close();
    return lastWords(errors);
  });
  const deadline = setTimeout(kill, START_TIMEOUT_MS);
  const outcome = await Promise.race([first.promise, ended]);
  clearTimeout(deadline);
  if (typeof outcome !== 'string') return { stream: outcome, ended, kill, shutdownMs: SHUTDOWN_MS };
  await assertSetUp(container);
  throw new VitrineError('failed', `container did not start the box: ${reveal(outcome) || 'no answer'}`);
}

/** The machine's size is the hard limit. This ends the box at the number that was asked for, and says why. */
function watchMemory(box: RunningBox, limit: number, onBreach: (detail: string) => void): void {
  const check = async (): Promise<void> => {
    if (((await box.usage())?.memoryBytes ?? 0) <= limit) return;
    onBreach(`The box reached its limit of ${Math.round(limit / MIB)} MiB of memory.`);
    box.kill();
  };
  const watch = setInterval(() => void check(), MEMORY_CHECK_MS);
  void box.exited.then(() => clearInterval(watch));
}

function assertReady(): void {
  containerTool();
  guestHelper();
}

async function launch(places: Places, given: Plan, host: BoxHost): Promise<RunningBox> {
  const size = sizeFor(given.limits);
  const { plan, folder, shares, setup, adapt } = packKit(places, given, host, passageFor(given));
  const lastingDisk = plan.system && lastingDiskOf(plan.system.disks);
  if (plan.system) {
    await inheritDisk(plan.system.disks);
    shares.push(diskShare(plan.system));
  }
  mkdirSync(plan.runtimeDir, { recursive: true, mode: 0o700 });
  const socket = join(plan.runtimeDir, 'guest.sock');
  const runtime = await boot(containerTool(), { boxId: plan.boxId, kit: folder, socket, shares, ...size });
  let breach: string | null = null;
  const box = await startGuest({
    runtime: { ...runtime, breach: () => breach },
    plan,
    host,
    capabilities: DECLARED,
    setup,
    adapt,
    lastingDisk,
    limitDetails: { pids: processBreach(plan.limits.pids ?? DEFAULT_PIDS) },
    startTimeoutMs: START_TIMEOUT_MS,
  });
  if (plan.limits.memoryBytes !== undefined) watchMemory(box, plan.limits.memoryBytes, (detail) => (breach = detail));
  return box;
}

export function createBackend(places: Places): Backend {
  let checkedVersion: string | undefined;
  const backend: Backend = {
    name: 'apple-container',
    declared: DECLARED,
    async launch(plan, host) {
      assertReady();
      checkedVersion ??= await containerVersion(containerTool());
      return launch(places, plan, host);
    },
    assertReady,
    sweep,
    probe: () =>
      reportOn(backend, VERIFIED, async (report) => {
        assertReady();
        report.version = checkedVersion = await containerVersion(containerTool());
        await assertSetUp(containerTool());
        report.warnings.push(GIT_WARNING);
        return tryBox(places, backend.launch);
      }),
  };
  return backend;
}
