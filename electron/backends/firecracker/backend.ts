import { once } from 'node:events';
import { closeSync, constants, mkdirSync, openSync, rmSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import type { Places } from '../../system/places.ts';
import type { Backend } from '../backend.ts';
import type { Runtime } from '../guest/guest-box.ts';
import { versionWarnings } from '../minimum-versions.ts';
import { reportOn, tryBox } from '../self-test/trial.ts';
import { confine, setFrozen, type Confined } from '../linux/confine.ts';
import { KVM_OPTIONS, kvmObstacle } from '../vm/kvm.ts';
import { assertVmReady, launchVm, sparingly, VM_CAPABILITIES, type Machine } from '../vm/machine.ts';
import { programPath, programVersion } from '../linux/programs.ts';
import { apiRequests, put } from './api.ts';

const VERIFIED =
  "Passes the conformance suite through a stand-in that checks each request against Firecracker's API definition and " +
  'boots the real guest under QEMU; not run on Firecracker itself.';
/** The port that the guest helper dials. Firecracker turns that into a connection to `<uds_path>_<port>`. */
const GUEST_DIALS = 1024;
const BOOT_TIMEOUT_MS = 120_000;
const SHUTDOWN_MS = 5000;
const O_PATH = 0o10000000;

/** The monitor can write to this folder, so the socket is pinned before use: a link there must not be followed. */
async function connectToApi(path: string, signal: AbortSignal): Promise<Socket> {
  for (;;) {
    let descriptor: number | undefined;
    try {
      descriptor = openSync(path, O_PATH | constants.O_NOFOLLOW);
      const socket = connect({ path: `/proc/self/fd/${descriptor}`, signal });
      await once(socket, 'connect');
      return socket.on('error', () => undefined);
    } catch {
      await sleep(5, undefined, { signal });
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }
}

async function whyItFailed(error: unknown, monitor: Confined | undefined): Promise<VitrineError> {
  monitor?.kill();
  const lastWords = reveal((await monitor?.ended)?.lastWords ?? '');
  const timedOut = error instanceof Error && error.name === 'AbortError';
  const cause = timedOut ? `Firecracker did not boot the guest${lastWords ? `: ${lastWords}` : '.'}` : messageOf(error);
  return new VitrineError('unavailable', [cause, kvmObstacle()].filter(Boolean).join(' '));
}

async function boot(machine: Machine): Promise<Runtime> {
  const sockets = join(machine.runtimeDir, 'vm');
  mkdirSync(sockets, { recursive: true, mode: 0o700 });
  const server = createServer({ allowHalfOpen: true });
  const givenUp = new AbortController();
  const timer = setTimeout(() => givenUp.abort(), BOOT_TIMEOUT_MS);
  const { signal } = givenUp;
  let monitor: Confined | undefined;
  try {
    // One stream for the life of the box.
    server.maxConnections = 1;
    await once(server.listen(join(sockets, `vsock_${GUEST_DIALS}`)), 'listening');
    const dialled = once(server, 'connection', { signal }) as Promise<[Socket]>;
    dialled.catch(() => undefined);
    // The jailer needs root. Bubblewrap gives the same empty root and namespaces, and Firecracker adds its own seccomp.
    const started = (monitor = confine({
      command: ['/vm/firecracker', '--api-sock', '/sockets/api', '--id', 'vitrine'],
      bindings: [
        ...machine.bindings,
        { path: programPath('firecracker'), at: '/vm/firecracker', access: 'read' },
        { path: sockets, at: '/sockets', access: 'write' },
      ],
      options: ['--disable-userns', ...KVM_OPTIONS],
    }));
    if (started.child.stdout) started.listenTo(started.child.stdout);
    void started.ended.then(() => givenUp.abort());
    for (const request of apiRequests(machine, '/sockets/vsock')) {
      const socket = await connectToApi(join(sockets, 'api'), signal);
      await put(socket, request).finally(() => socket.destroy());
    }
    const [stream] = await dialled;
    return {
      stream,
      ended: started.ended.then(({ lastWords }) => lastWords),
      kill: started.kill,
      setFrozen: (frozen) => setFrozen(started, frozen),
      // The guest reboots when its stream closes, which is how Firecracker ends cleanly.
      shutdownMs: SHUTDOWN_MS,
    };
  } catch (error) {
    throw await whyItFailed(error, monitor);
  } finally {
    clearTimeout(timer);
    server.close();
    rmSync(join(sockets, 'api'), { force: true });
  }
}

export function createBackend(places: Places): Backend {
  const assertReady = (): void => {
    if (process.platform === 'linux') programPath('firecracker');
    assertVmReady(places);
  };
  const backend: Backend = {
    name: 'firecracker',
    declared: VM_CAPABILITIES,
    assertReady,
    launch: async (plan, host) => {
      assertReady();
      return launchVm(places, plan, host, { boot, startTimeoutMs: BOOT_TIMEOUT_MS });
    },
    probe: sparingly(() =>
      reportOn(backend, VERIFIED, async (report) => {
        assertReady();
        report.version = await programVersion('firecracker', /Firecracker v(\d[\d.]*)/);
        report.warnings.push(...versionWarnings('Firecracker', report.version));
        return tryBox(places, backend.launch);
      }),
    ),
  };
  return backend;
}
