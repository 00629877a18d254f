// From an in-place plan to what the MXC SDK takes, and from its probe's answer to a yes or no. Nothing here does I/O.
import type { PlatformPath } from 'node:path';
import type { ContainerRequest, ExecutionRequest, ProbeOutput, ProvisionRequest } from '@microsoft/mxc-sdk/v1';
import { VitrineError } from '../../contract/errors.ts';
import { accessAt, below, type InPlacePlan } from '../in-place/plan.ts';
import { proxyVariables } from '../in-place/proxy-port.ts';
import { cmdLine, processLine } from './command-line.ts';

type Env = Record<string, string | undefined>;
type Filesystem = NonNullable<ContainerRequest['filesystem']>;

/** With a terminal the whole request travels as base64 on one command line, of at most 32,767 characters. */
const MOST_TERMINAL_REQUEST_BYTES = 23_000;
/** They describe the machine and hold nothing of the person's. Programs fail without them. */
const MACHINE_VARIABLES = [
  'ComSpec',
  'NUMBER_OF_PROCESSORS',
  'OS',
  'PATHEXT',
  'PROCESSOR_ARCHITECTURE',
  'ProgramData',
  'ProgramFiles',
  'ProgramFiles(x86)',
  'ProgramW6432',
  'SystemDrive',
  'SystemRoot',
  'windir',
];
const PROGRAM_FOLDERS = ['SystemRoot', 'ProgramFiles', 'ProgramFiles(x86)'];
/** Git Bash cannot start in the container, and Claude Code offers its model no other shell where it finds that one. */
const WITHOUT_GIT_BASH = { CLAUDE_CODE_USE_POWERSHELL_TOOL: '1' };

export interface Machine {
  paths: PlatformPath;
  /** The broker's own variables. */
  env: Env;
  exists(path: string): boolean;
}

/** Windows does not tell names apart by case. Later layers win. */
function merged(...layers: Env[]): Record<string, string> {
  const entries = layers.flatMap((layer) => Object.entries(layer));
  const set = entries.filter((entry): entry is [string, string] => entry[1] !== undefined);
  return Object.fromEntries(new Map(set.map((entry) => [entry[0].toUpperCase(), entry])).values());
}

function homeVariables(paths: PlatformPath, home: string): Env {
  const local = paths.join(home, 'AppData', 'Local');
  const temporary = paths.join(local, 'Temp');
  const roaming = paths.join(home, 'AppData', 'Roaming');
  return { USERPROFILE: home, APPDATA: roaming, LOCALAPPDATA: local, TEMP: temporary, TMP: temporary };
}

/**
 * MXC lets the longest listed path decide, so each is listed once, with what the box may do there. It takes only paths
 * that exist. The drive's root is never listed: some builds open the whole drive for it.
 */
function filesystem(plan: InPlacePlan, machine: Machine): Filesystem {
  const { paths, env } = machine;
  const system = PROGRAM_FOLDERS.flatMap((name) => env[name] ?? []);
  const open = [...plan.open, ...system.map((path) => ({ path, access: 'read' as const, isFolder: true }))];
  const listed = [...new Set([...open, ...plan.closed].map(({ path }) => path))].filter(
    (path) => open.some((outer) => below(paths, outer.path, path) !== null) && machine.exists(path),
  );
  const having = (access: string): string[] =>
    listed.filter((path) => accessAt(paths, { open, closed: plan.closed }, path) === access);
  return { readwritePaths: having('write'), readonlyPaths: having('read'), deniedPaths: having('none') };
}

/**
 * Node looks at every folder above a script before it runs it, and stops if it is refused. These may be listed, which opens
 * no file. A folder that is denied stays so, and is not named twice.
 */
function foldersAbove(
  { readwritePaths = [], readonlyPaths = [], deniedPaths = [] }: Filesystem,
  paths: PlatformPath,
): string[] {
  const open = [...readwritePaths, ...readonlyPaths];
  const above = (path: string): string[] =>
    paths.dirname(path) === path ? [] : [paths.dirname(path), ...above(paths.dirname(path))];
  return [...new Set(open.flatMap(above))].filter(
    (path) => !deniedPaths.includes(path) && open.every((outer) => below(paths, outer, path) === null),
  );
}

export function processRequest(
  plan: InPlacePlan,
  machine: Machine,
  proxyUrl: string,
  hasTerminal: boolean,
): ContainerRequest {
  const files = filesystem(plan, machine);
  const request: ContainerRequest = {
    containment: {
      type: 'processcontainer',
      config: { filesystem: { enumeratePaths: foldersAbove(files, machine.paths) } },
    },
    command: processLine(plan.command, machine.env.SystemRoot ?? 'C:\\Windows'),
    workingDirectory: plan.cwd,
    environment: merged(
      Object.fromEntries(MACHINE_VARIABLES.map((name) => [name, machine.env[name]])),
      homeVariables(machine.paths, plan.home),
      proxyVariables({ url: proxyUrl }),
      WITHOUT_GIT_BASH,
      plan.env,
    ),
    inheritDefaultEnvironment: false,
    filesystem: files,
    // MXC takes a proxy only with exactly these settings. Its filters then admit the proxy's port alone.
    network: {
      egress: { default: 'deny' },
      ingress: { default: 'allow', hostLoopback: 'allow' },
      runtimeConfig: { networkProxy: proxyUrl },
    },
    // With the UI off, whatever loads user32.dll fails to start, Node and git included.
    ui: { disable: false, clipboard: 'none', allowInputInjection: false },
  };
  const bytes = Buffer.byteLength(JSON.stringify(request));
  if (!hasTerminal || bytes <= MOST_TERMINAL_REQUEST_BYTES) return request;
  throw new VitrineError(
    'limit',
    `This box's command, variables and file rules come to ${bytes} bytes, and MXC takes ` +
      `${MOST_TERMINAL_REQUEST_BYTES} with a terminal. Shorten PATH, or replace some file rules with their folder.`,
  );
}

/** Why this machine cannot enforce all of the request; empty if it can. MXC itself would fall back to a weaker tier. */
export function shortfalls(
  request: ContainerRequest,
  { error, tier, needsDaclAugmentation, probes }: ProbeOutput,
): string[] {
  if (error !== undefined) return [error];
  const ui = probes.uiCapabilities;
  const needs: [boolean, string][] = [
    [tier === 'base-container', `it offers only the ${tier ?? 'unknown'} tier`],
    [needsDaclAugmentation !== true, "it would change your files' permissions"],
    [probes.baseContainerSupportsIdentitylessLoopbackProxy, 'it cannot keep a box to the gateway'],
    [probes.baseContainerSupportsIngressHostLoopbackAllow, 'it cannot let a box reach the gateway'],
    [probes.baseContainerSupportsDenyPaths || !request.filesystem?.deniedPaths?.length, 'it cannot deny a path'],
    [probes.baseContainerSupportsEnumeratePaths, 'it cannot let Node find the folders above a script'],
    [ui.canBlockClipboardRead && ui.canBlockClipboardWrite, 'it cannot close the clipboard'],
    [ui.canBlockInputInjection, 'it cannot stop a box from typing into other windows'],
  ];
  return needs.filter(([isMet]) => !isMet).map(([, why]) => why);
}

/** The only network that session isolation accepts. */
export const PROVISION: ProvisionRequest<'isolation_session'> = {
  containment: 'isolation_session',
  network: { egress: { default: 'allow' }, ingress: { default: 'allow', hostLoopback: 'allow' } },
};

/** The default variables are the session's own account's, not the person's. */
export function sessionRequest(plan: InPlacePlan, paths: PlatformPath): ExecutionRequest<'isolation_session'> {
  return {
    command: cmdLine(plan.command),
    workingDirectory: plan.cwd,
    environment: merged(homeVariables(paths, plan.home), plan.env),
    inheritDefaultEnvironment: true,
  };
}
