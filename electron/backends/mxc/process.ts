// MXC process isolation: the box runs as the person, in a container that Windows holds to a list of paths and one port.
import { existsSync } from 'node:fs';
import { release } from 'node:os';
import path from 'node:path';
import type { Capabilities } from '../../contract/backends.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { Places } from '../../system/places.ts';
import type { Backend, BoxHost, RunningBox } from '../backend.ts';
import { openProxyPort } from '../in-place/proxy-port.ts';
import { settle } from '../in-place/settle.ts';
import { NO_GRANTS, type Plan } from '../plan.ts';
import { reportOn, tryBox } from '../self-test/trial.ts';
import { endedForMissingProgram } from './missing-program.ts';
import { doNothing, translateProbes } from './probes.ts';
import { readied } from './program.ts';
import { processRequest, shortfalls } from './requests.ts';
import { MxcBox, sizeOf } from './running.ts';
import { assertWindows, loadSdk, NO_TELEMETRY, type LoadSdk, type Sdk } from './sdk.ts';

const CAPABILITIES: Capabilities = {
  heldFiles: false,
  transparentNetwork: false,
  enforcedNetwork: true,
  live: true,
  drafts: false,
  limits: [],
  ports: false,
  exec: false,
  ownKernel: false,
};
const VERIFIED =
  "It has never run on Windows. On Linux its requests pass the MXC SDK's own parser, and its launcher runs against a " +
  'stand-in for the SDK.';
const WARNINGS = [
  'Git Bash and other MSYS2 programs cannot start in the container.',
  'A box may be able to list the names of files elsewhere on its drives, though not to read them.',
  'Microsoft calls a proxy with no package identity, as the gateway is, a weaker set-up.',
];

async function launch(sdk: Sdk, places: Places, plan: Plan, host: BoxHost): Promise<RunningBox> {
  const settled = readied(
    settle(plan, plan.granted ?? NO_GRANTS, places.hidden, path.join(plan.scratchDir, 'own'), host),
  );
  if (plan.signing) host.notice('An MXC box cannot use your ssh agent or sign commits. For those, use --backend wsl.');
  const proxy = await openProxyPort((stream) => host.proxied(stream));
  try {
    const machine = { paths: path, env: process.env, exists: existsSync };
    const request = processRequest(settled, machine, proxy.url, plan.terminal !== null);
    const lacking = shortfalls(request, sdk.probe(request));
    if (lacking.length > 0) {
      throw new VitrineError(
        'unavailable',
        `This Windows cannot enforce the box: ${lacking.join('; ')}. Update Windows 11, or use --backend wsl.`,
      );
    }
    const started = plan.terminal
      ? await sdk.spawnWithPty(request, { ...NO_TELEMETRY, size: sizeOf(plan.terminal) })
      : await sdk.spawn(request, NO_TELEMETRY);
    return new MxcBox(started, CAPABILITIES, () => proxy.close());
  } catch (error) {
    proxy.close();
    throw error;
  }
}

export function processIsolation(places: Places, loader: LoadSdk): Backend {
  const backend: Backend = {
    name: 'mxc-process',
    declared: CAPABILITIES,
    inPlace: true,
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
        report.warnings = WARNINGS;
        return tryBox(places, (plan, host) => backend.launch(plan, host), doNothing);
      }),
  };
  return backend;
}

export function createBackend(places: Places): Backend {
  return processIsolation(places, loadSdk);
}
