// What a box can have only from its start: sockets, devices and the GPU, and the person's files in /tmp that it is told of.
import { globSync, lstatSync, type Stats } from 'node:fs';
import type { Mount, Plan } from '../../backends/plan.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { Authority } from '../../policy/decision.ts';
import { realPathOrNull } from '../../system/paths.ts';
import type { Intent } from './intent.ts';

/** The nodes that compute and render. `card*` would also give the screen, and what is on it. */
const GPU_DEVICES = ['/dev/dri/renderD*', '/dev/kfd', '/dev/dxg', '/dev/nvidia{[0-9]*,ctl,-uvm,-uvm-tools}'];
/** Drivers find their hardware through these. */
const GPU_FACTS = [
  '/sys/{class/{drm,kfd},bus/pci,dev/char,module/{nvidia*,amdgpu},devices/{pci*,platform,virtual/kfd}}',
];
const NAMED_IN_TMP = /(?<![\w./-])\/tmp\/[^\s"'`;|&<>()$*?]+|(?<=["'])\/tmp\/[^"'\n]+(?=["'])/g;
const MOST_ASKED = 8;

interface HostAccess {
  devices: string[];
  mounts: Mount[];
}

interface Starting {
  intent: Intent;
  authority: Authority;
  signal: AbortSignal;
  notice: (text: string) => void;
}

function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

const isSpecial = (stats: Stats | undefined): boolean =>
  stats !== undefined && (stats.isSocket() || stats.isCharacterDevice() || stats.isBlockDevice());

const bind = (path: string, access: Mount['access'], isFolder: boolean): Mount => ({
  source: { kind: 'bind', path },
  target: path,
  access,
  isFolder,
});

function gpuAccess({ backend }: Intent, authority: Authority): HostAccess {
  if (!backend.showsDevices) throw new VitrineError('unavailable', `${backend.name} cannot give a box the GPU.`);
  const devices = globSync(GPU_DEVICES).filter((path) => statOf(path)?.isCharacterDevice());
  if (devices.length === 0) {
    throw new VitrineError(
      'unavailable',
      'This machine shows no GPU: it has no /dev/dri/renderD*, /dev/nvidia*, /dev/kfd or /dev/dxg.',
    );
  }
  for (const target of devices) {
    const decision = authority.peek({ kind: 'write', target });
    if (decision.effect === 'deny')
      throw new VitrineError('refused', `This box cannot have ${target}. ${decision.reason}.`);
  }
  const facts = globSync(GPU_FACTS).filter((path) => realPathOrNull(path) === path);
  return { devices, mounts: facts.map((path) => bind(path, 'read', true)) };
}

/** A box has a /tmp of its own, where the person's screenshot would simply be missing. Other users' files stay so. */
async function askForNamedFiles(
  { command, options }: Intent,
  authority: Authority,
  signal: AbortSignal,
): Promise<void> {
  const words = [...command.slice(1), options.task ?? ''];
  const named = words
    .flatMap((word) => [word, ...(word.match(NAMED_IN_TMP) ?? [])])
    .filter((word) => word.startsWith('/tmp/'));
  const own = [...new Set(named.flatMap((path) => [path, path.replace(/[.,:!]+$/, '')]))].filter((path) => {
    const stats = statOf(path);
    return stats?.isFile() === true && stats.uid === process.getuid?.() && realPathOrNull(path) === path;
  });
  const requests = own.map((target) => ({
    kind: 'read' as const,
    target,
    detail: 'The command or its task names this file',
  }));
  const open = requests.filter((request) => authority.peek(request).effect === 'ask').slice(0, MOST_ASKED);
  await Promise.all(open.map((request) => authority.request(request, signal)));
}

/** Adds them to a plan, asking where it must. `notice` is told of every rule on a socket or device that the box does not follow. */
export async function withHostAccess(plan: Plan, { intent, authority, signal, notice }: Starting): Promise<Plan> {
  const { backend, options } = intent;
  intent.remembered.noteFolder(intent.project.folder);
  const offer = intent.remembered.offerVariables(plan.env);
  if (offer !== null) notice(offer);
  const access: HostAccess = options.gpu ? gpuAccess(intent, authority) : { devices: [], mounts: [] };
  await askForNamedFiles(intent, authority, signal);

  const specialGrants = (): ReturnType<Authority['fileGrants']> =>
    authority.fileGrants().filter(({ path }) => isSpecial(statOf(path)));
  const given = new Set<string>();
  const told = new Set<string>();
  const tell = (path: string, text: string): void => {
    if (!told.has(path)) notice(text);
    told.add(path);
  };
  for (const { kind, path } of specialGrants()) {
    if (!backend.showsDevices) tell(path, `${path} is a socket or a device, which ${backend.name} cannot give a box.`);
    else if (kind === 'read') tell(path, `${path} is left out: a socket or a device cannot be given for reading only.`);
    // This marks the box where the socket is a daemon's.
    else if ((await authority.request({ kind, target: path }, signal)).effect === 'deny')
      tell(path, `${path} was denied, and is left out.`);
    else {
      given.add(path);
      if (statOf(path)?.isSocket()) access.mounts.push(bind(path, 'write', false));
      else access.devices.push(path);
    }
  }
  const allowed = (target: string): boolean => authority.peek({ kind: 'write', target }).effect === 'allow';
  const standing = [...given].filter(allowed);
  authority.onChange(() => {
    for (const path of standing.filter((each) => !allowed(each)))
      tell(path, `${path} cannot be taken from a running box. Stop the box to close it.`);
    for (const { path } of specialGrants().filter((grant) => !given.has(grant.path)))
      tell(path, `${path} is a socket or a device, which a box gets only as it starts.`);
  });
  return { ...plan, devices: access.devices, mounts: [...plan.mounts, ...access.mounts] };
}
