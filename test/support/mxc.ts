// Stands in for Windows behind the MXC SDK. Each request goes through the SDK's real parser, and its command then runs
// under the SDK's own Linux containment with the same lists of paths. Nothing of Windows' isolation is exercised.
import { mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as mxc from '@microsoft/mxc-sdk/v1';
import type { Sdk } from '../../electron/backends/mxc/sdk.ts';

const QUIET = { telemetry: { enabled: false } };
const NOT_WINDOWS = ['unsupported_containment', 'backend_unavailable'];

/** Resolves where the parser took the request, and only the platform was wrong. */
export async function parsed(attempt: Promise<unknown>) {
  const error = await attempt.then(
    () => new Error('it ran'),
    (cause: Error) => cause,
  );
  if (!(error instanceof mxc.MxcError && NOT_WINDOWS.includes(error.code))) throw error;
}

/** Anywhere but on Windows, the SDK refuses `enumeratePaths` before its parser sees them. */
export const parsedOnLinux = (request: mxc.ContainerRequest) =>
  parsed(mxc.run({ ...request, containment: { type: 'processcontainer' } }, QUIET));

/** `node.exe` is one file, but Node here may need the libraries beside it. */
export const NODE_FOLDER = dirname(dirname(process.execPath));

export const SESSION_ID = 'iso:stand-in' as mxc.ContainerId<'isolation_session'>;

export function capableWindows(): mxc.ProbeOutput {
  const yes = <T>() => new Proxy({}, { get: (own, name) => Reflect.get(own, name) ?? true }) as T;
  const probes = Object.assign(yes<mxc.ProbeFacts>(), { uiCapabilities: yes<mxc.UiCapabilitySupport>() });
  return { tier: 'base-container', needsDaclAugmentation: false, warnings: [], probes };
}

export function standInSdk(folder: string) {
  const calls: string[] = [];
  const answer = capableWindows();
  const shared = join(folder, 'shared');
  const called = (name: string, options: { telemetry?: mxc.TelemetryConfig } | undefined) => {
    if (options?.telemetry?.enabled !== false) throw new Error(`${name} left telemetry unset`);
    calls.push(name);
  };
  const onLinux = async (
    { command, workingDirectory, environment, filesystem }: mxc.ContainerRequest,
    size?: mxc.MxcPtySize,
  ) => {
    const request: mxc.ContainerRequest = {
      containment: { type: 'bubblewrap' },
      command,
      workingDirectory,
      environment,
      filesystem: { ...filesystem, readonlyPaths: [NODE_FOLDER, ...(filesystem?.readonlyPaths ?? [])] },
    };
    return (
      size ? mxc.spawnWithPty(request, { ...QUIET, size }) : mxc.spawn(request, QUIET)
    ) as Promise<mxc.MxcPtyProcess>;
  };
  const spawn: Sdk['spawnWithPty'] = async (request, options) => {
    called('spawn', options);
    await parsedOnLinux(request);
    return onLinux(request, options?.size);
  };
  const exec: Sdk['spawnInContainerWithPty'] = async (id, request, options) => {
    called('exec', options);
    await parsed(mxc.validateProcess(id, request, QUIET));
    const command = request.command.replace(/\^(.)/g, '$1');
    return onLinux({ ...request, command, filesystem: { readwritePaths: [shared] } }, options?.size);
  };
  const step = (name: string, act?: () => void) => async (_: unknown, options?: mxc.StartOptions) => {
    called(name, options);
    act?.();
    return { warnings: [] };
  };
  const sdk: Sdk = {
    probe: () => (calls.push('probe'), answer),
    getAvailableBackends: () => [{ backend: 'isolation_session', capabilities: [], warnings: [] }],
    spawn,
    spawnWithPty: spawn,
    spawnInContainer: exec,
    spawnInContainerWithPty: exec,
    validateProvision: step('validate'),
    provisionContainer: (async (request, options) => {
      called('provision', options);
      await parsed(mxc.validateProvision(request, QUIET));
      mkdirSync(shared, { recursive: true });
      const metadata = { agentUserName: 'agent', agentUserSid: 'S-1-5-21', ephemeralWorkspacePath: shared };
      return { containerId: SESSION_ID, metadata, warnings: [] };
    }) as Sdk['provisionContainer'],
    startContainer: step('start'),
    stopContainer: step('stop'),
    deprovisionContainer: step('deprovision', () => rmSync(shared, { recursive: true })),
  };
  return { load: () => Promise.resolve(sdk), sdk, calls, answer, shared };
}
