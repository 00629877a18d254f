// MXC session isolation: the box is a fresh Windows account in a session of its own, with an open network.
import { existsSync } from 'node:fs';
import { release } from 'node:os';
import path from 'node:path';
import type { ContainerId } from '@microsoft/mxc-sdk/v1';
import type { Capabilities } from '../../contract/backends.ts';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { plural, reveal } from '../../contract/text.ts';
import type { Places } from '../../system/places.ts';
import type { Backend, BoxHost, RunningBox } from '../backend.ts';
import { settle } from '../in-place/settle.ts';
import type { Plan } from '../plan.ts';
import { reportOn, tryBox } from '../self-test/trial.ts';
import { copyIn, refuseSensitiveGrants } from './copy-in.ts';
import { copyOut } from './copy-out.ts';
import { endedForMissingProgram } from './missing-program.ts';
import { doNothing, translateProbes } from './probes.ts';
import { readied } from './program.ts';
import { PROVISION, sessionRequest } from './requests.ts';
import { MxcBox, sizeOf } from './running.ts';
import { assertWindows, loadSdk, NO_TELEMETRY, type LoadSdk, type Sdk } from './sdk.ts';
import { readRecord, removeRecord, writeRecord, type SessionRecord } from './session-records.ts';

const CAPABILITIES: Capabilities = {
  heldFiles: false,
  transparentNetwork: false,
  enforcedNetwork: false,
  live: false,
  drafts: false,
  limits: [],
  ports: false,
  exec: false,
  ownKernel: false,
};
const VERIFIED =
  "It has never run on Windows. On Linux its requests pass the MXC SDK's own parser, and its copying and clean-up run " +
  'against a stand-in for the SDK.';
const OPEN =
  "This box's network is open: it can reach any host, your own loopback included, and nothing asks or is logged. " +
  'Outside your profile folder it has whatever any account on this machine has.';

const idOf = ({ containerId }: SessionRecord): ContainerId<'isolation_session'> =>
  containerId as ContainerId<'isolation_session'>;

/**
 * Stops first, so that nothing of the box can race the copy. Deprovisioning deletes the shared folder, so a failed copy
 * leaves the container as it is. Gives the paths that were left out.
 */
async function retire(sdk: Sdk, places: Places, boxId: string, record: SessionRecord): Promise<string[]> {
  // It may never have started, or have stopped with the machine.
  await sdk.stopContainer(idOf(record), NO_TELEMETRY).catch(() => undefined);
  const leftOut: string[][] = [];
  try {
    // A draft that has been discarded wants nothing back.
    for (const folder of record.returning.filter(({ to }) => existsSync(to))) {
      leftOut.push(await copyOut(record.shared, folder));
    }
  } catch (error) {
    throw new VitrineError(
      'failed',
      `The box's work could not be copied back (${messageOf(error)}). It is in ${record.shared}.`,
    );
  }
  if (record.returning.length > 0) writeRecord(places, boxId, { ...record, returning: [] });
  await sdk.deprovisionContainer(idOf(record), NO_TELEMETRY);
  removeRecord(places, boxId);
  return leftOut.flat();
}

async function assertAvailable(sdk: Sdk): Promise<void> {
  if (!sdk.getAvailableBackends().some(({ backend }) => backend === 'isolation_session')) {
    throw new VitrineError(
      'unavailable',
      'This Windows has no session isolation. Update Windows 11, or use --backend wsl.',
    );
  }
  await sdk.validateProvision(PROVISION, NO_TELEMETRY);
}

async function launch(sdk: Sdk, places: Places, plan: Plan, host: BoxHost): Promise<RunningBox> {
  const { boxId, terminal } = plan;
  refuseSensitiveGrants(host);
  await assertAvailable(sdk);
  const { containerId, metadata } = await sdk.provisionContainer(PROVISION, NO_TELEMETRY);
  const bare: SessionRecord = { format: 1, containerId, shared: metadata?.ephemeralWorkspacePath ?? '', returning: [] };
  try {
    writeRecord(places, boxId, bare);
    if (!bare.shared) throw new VitrineError('failed', 'MXC gave the session no shared folder.');
    const copied = await copyIn(plan, host, places.home, bare.shared);
    const settled = readied(settle(copied.plan, { mounts: [], masks: [] }, [], path.join(bare.shared, 'own'), host));
    host.seed?.(settled.home, settled.project);
    const request = sessionRequest(settled, path);
    const record = { ...bare, returning: copied.returning };
    writeRecord(places, boxId, record);
    await sdk.startContainer(containerId, NO_TELEMETRY);
    host.notice(OPEN);
    const started = terminal
      ? await sdk.spawnInContainerWithPty(containerId, request, { ...NO_TELEMETRY, size: sizeOf(terminal) })
      : await sdk.spawnInContainer(containerId, request, NO_TELEMETRY);
    return new MxcBox(started, CAPABILITIES, async () => {
      const leftOut = await retire(sdk, places, boxId, record);
      const [first] = leftOut;
      if (first === undefined) return;
      host.notice(
        `The draft lacks ${plural(leftOut.length, 'link or odd name', 'links or odd names')} that the box made, such as ${reveal(first)}.`,
      );
    });
  } catch (error) {
    await retire(sdk, places, boxId, bare).catch(() => undefined);
    throw error;
  }
}

export function sessionIsolation(places: Places, loader: LoadSdk): Backend {
  const backend: Backend = {
    name: 'mxc-session',
    declared: CAPABILITIES,
    assertReady: () => assertWindows(loader),
    translateProbes,
    async launch(plan, host) {
      assertWindows(loader);
      return launch(await loader(), places, plan, host).catch((error: unknown) =>
        endedForMissingProgram(error, plan, CAPABILITIES),
      );
    },
    probe: () =>
      reportOn(backend, VERIFIED, async (report) => {
        assertWindows(loader);
        report.version = `Windows ${release()}`;
        report.warnings = [OPEN.replace("This box's", "A box's")];
        return tryBox(places, (plan, host) => backend.launch(plan, host), doNothing);
      }),
    async sweep(boxId) {
      const record = readRecord(places, boxId);
      if (record && loader) await retire(await loader(), places, boxId, record);
    },
  };
  return backend;
}

export function createBackend(places: Places): Backend {
  return sessionIsolation(places, loadSdk);
}
