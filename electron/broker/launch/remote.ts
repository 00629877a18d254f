// Which remote a launch is for, and with what of the client's it is reached.
import { delimiter, isAbsolute } from 'node:path';
import type { Backend } from '../../backends/backend.ts';
import { isRemoteKind, type RemoteKind } from '../../contract/backends.ts';
import type { StartOptions } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { whereIs, type Remote } from '../../contract/remotes.ts';
import { reveal } from '../../contract/text.ts';
import { classifyAddress } from '../../gateway/addresses.ts';
import type { BoxRow } from '../../store/boxes.ts';
import type { Store } from '../../store/store.ts';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import type { Places } from '../../system/places.ts';

type Env = Record<string, string>;

export interface ChosenRemote {
  name: string;
  backend: Backend<RemoteKind>;
  /** Says that the project leaves this machine. */
  notice: string;
}

interface Needs {
  places: Places;
  store: Store;
}

export function remoteNamed({ settings }: Store, name: string): Remote {
  const found = Object.entries(settings.get().remotes).find(([each]) => each === name);
  if (found) return found[1];
  throw new VitrineError('not-found', `There is no remote named ${reveal(name)}. See: vitrine remote list`);
}

/** ssh and kubectl run unboxed, and run whatever their settings name. So nothing that a box can write may steer them. */
function outsideProjects(env: Env, projects: string[]): Env {
  const isInProject = (path: string): boolean =>
    isAbsolute(path) &&
    projects.some((folder) => [path, realPathOrNull(path) ?? path].some((it) => isWithin(it, folder)));
  const isUnfit = (path: string): boolean => !isAbsolute(path) || isInProject(path);
  // Left out, it would choose another cluster.
  const settings = env.KUBECONFIG?.split(delimiter).filter(Boolean).find(isUnfit);
  if (settings !== undefined)
    throw new VitrineError(
      'refused',
      `KUBECONFIG names ${reveal(settings)}. It must be an absolute path outside your projects.`,
    );
  const kept = Object.entries(env).filter(([, value]) => !value.split(delimiter).some(isInProject));
  const folders = env.PATH?.split(delimiter).filter((folder) => !isUnfit(folder));
  return { ...Object.fromEntries(kept), ...(folders && { PATH: folders.join(delimiter) }) };
}

/** A remote as it is stored: with nothing left to what is current when a box starts. */
export async function settleRemote(store: Store, remote: Remote, clientEnv: Env): Promise<Remote> {
  const address = 'sdk' in remote ? remote.probe?.split(':')[0] : undefined;
  if (address !== undefined && classifyAddress(address, []) !== 'public')
    throw new VitrineError(
      'usage',
      `A provider cannot reach ${address} even with its network open, so that probe would show nothing. Name a public address.`,
    );
  if (remote.kind !== 'kubernetes') return remote;
  const { pinned } = await import('../../backends/remote/kubernetes.ts');
  return pinned(remote, outsideProjects(clientEnv, store.boxes.projectFolders()));
}

/** `--backend KIND` stands for the only remote of that kind. Null for a box on this machine. */
export async function chooseRemote(
  { places, store }: Needs,
  options: Pick<StartOptions, 'remote' | 'backend'> & { openNetwork?: boolean },
  clientEnv: Env,
  project?: string,
): Promise<ChosenRemote | null> {
  const kind = options.backend;
  if (options.remote === undefined && !isRemoteKind(kind)) return null;
  const ofKind = Object.entries(store.settings.get().remotes).filter(([, remote]) => remote.kind === kind);
  const name = options.remote ?? (ofKind.length === 1 ? ofKind[0]?.[0] : undefined);
  if (name === undefined)
    throw new VitrineError('usage', `Say which ${kind ?? ''} remote, with --remote NAME. See: vitrine help remote`);
  const remote = remoteNamed(store, name);
  if (kind !== undefined && kind !== remote.kind)
    throw new VitrineError('usage', `${name} is a remote of the kind ${remote.kind}, so it cannot run ${kind}.`);
  const projects = [...(project === undefined ? [] : [project]), ...store.boxes.projectFolders()];
  const sdk = 'sdk' in remote ? (realPathOrNull(remote.sdk) ?? remote.sdk) : null;
  if (sdk !== null && projects.some((folder) => isWithin(sdk, folder) || isWithin(folder, sdk))) {
    throw new VitrineError(
      'refused',
      `${sdk} is in a project or holds one, so a box could change the SDK that Vitrine runs. Install it in a folder of its own.`,
    );
  }
  const env = outsideProjects({ ...clientEnv, ...(remote.kind !== 'kubernetes' && { KUBECONFIG: '' }) }, projects);
  const { createRemoteBackend } = await import('../../backends/remote/backend.ts');
  return {
    name,
    backend: createRemoteBackend(places, { name, remote, env, openNetwork: options.openNetwork ?? false }),
    notice: `The project leaves this machine for ${name} (${whereIs(remote)}). The box runs the programs that are there, not those on your PATH.`,
  };
}

/** Clears away what a dead broker left, as far as this one's own variables let it sign in. The next launch does the rest. */
export async function sweepRemotes(needs: Needs, lost: BoxRow[]): Promise<void> {
  const names = lost.map(({ box }) => needs.store.boxes.launchOf(box.id)?.options.remote);
  const sweep = async (remote: string): Promise<void> =>
    (await chooseRemote(needs, { remote }, process.env as Env))?.backend.sweep?.('');
  await Promise.allSettled([...new Set(names)].filter((name) => name !== undefined).map(sweep));
}
