// The system that a box runs on: an image with the project's layer on top, or this machine's own.
import { statSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { HELPER_IN_BOX } from '../../backends/guest/ways-out.ts';
import { ENGINE_CLIENTS } from '../../backends/linux/inside.ts';
import type { Mount, Plan } from '../../backends/plan.ts';
import { isRemoteKind } from '../../contract/backends.ts';
import { VitrineError } from '../../contract/errors.ts';
import { DEV_CONTAINER } from '../../contract/images.ts';
import { reveal } from '../../contract/text.ts';
import { usualRoots } from '../../gate/roots.ts';
import { LIFE_CYCLE_RECORDS } from '../../images/adopt.ts';
import { agentScript, movedParts } from '../../images/agent.ts';
import type { DevSettings } from '../../images/dev-container/settings.ts';
import { fittingFor, shellOf, SUDO, typeIn } from '../../images/fitting.ts';
import type { Images } from '../../images/images.ts';
import type { Asker } from '../../images/job.ts';
import { isArchive } from '../../images/source.ts';
import { USUAL_PATH, wantedBy, type Image } from '../../images/store.ts';
import type { GeneratedFile } from '../../setup/contribution.ts';
import { knownToolchains } from '../../setup/tools/catalog.ts';
import type { SettingTable } from '../../store/settings.ts';
import { hasDisk } from '../../system/files/disk-file.ts';
import { nativeHelper } from '../../system/installation.ts';
import { isWithin, realPathOrNull, realPathSoFar } from '../../system/paths.ts';
import type { Project } from '../../system/project.ts';
import { digestOf } from '../../system/short-names.ts';
import type { BoxRecord } from '../boxes/box-record.ts';
import { currentUser } from './environment.ts';
import { mountOf } from './file-access.ts';
import { dockerHints, FIRST_ON_PATH, rootHints } from './hints.ts';
import { trustedPath } from './image-choice.ts';
import type { Intent } from './intent.ts';

/** The box's own, whatever the image says. */
const NOT_FROM_IMAGES = /^(HOME|USER|LOGNAME|TERM|BROWSER|SSH_AUTH_SOCK|VITRINE_\w*|(https?|all|no)_proxy)$/i;
const BORROWED =
  "Another box is running on this project's system, so what this one installs goes when it ends. The project's files are not affected.";
const ON_A_DISK =
  'What was installed on this image in a virtual machine is not in this box, which cannot read that disk.';

/** `$1` records the run of `$2` in the system's layer, and so lasts as long as what it installed. `$3` runs every time. */
const LIFE_CYCLE = `done=/${LIFE_CYCLE_RECORDS}/$1 once=$2 always=$3 folder=$4; shift 4
run() {
  (cd "$folder" && sh -ec "$1") </dev/null >&2 && return
  echo "vitrine: the dev container's command failed with status $?. It runs again in the next box." >&2
  [ -t 0 ] || exit 125
  printf 'Press Enter to go on without it, or Ctrl-C to stop. ' >&2; read -r _ || exit 125; return 1
}
[ -e "$done" ] || { run "$once" && mkdir -p "\${done%/*}" && : >"$done"; }
run "$always"; exec "$@"`;

export interface BoxSystem {
  layers?: Plan['system'];
  files: GeneratedFile[];
  /** To publish once the box runs. */
  ports: number[];
  /** The last change to a plan. `ours` are the variables that no image may replace. */
  fit(plan: Plan, ours: string[]): Plan;
}

export interface ImageNeeds {
  images: Images;
  settings: SettingTable;
}

interface ImageRequest {
  name: string;
  project: Project;
  isPlanted: (path: string) => boolean;
  again?: boolean;
}

type Dev = DevSettings & { ports: number[]; leftOut: string[] };

interface Got {
  image: Image;
  dev: Dev | null;
}

const isInProject = (path: string, { folder, repository }: Project): boolean =>
  isWithin(path, folder) || isWithin(path, repository);

export async function getImage(
  { images, settings }: ImageNeeds,
  { name, project, isPlanted, again }: ImageRequest,
  asker: Asker,
): Promise<Got> {
  images.mount(true);
  const isBoxes = (path: string): boolean => isInProject(path, project) || isPlanted(path);
  const outside = { ...asker, env: { ...asker.env, PATH: trustedPath(asker.env.PATH, isBoxes) } };
  if (name === DEV_CONTAINER) {
    const { DevContainer } = await import('../../images/dev-container/dev-container.ts');
    const container = DevContainer.of(project, images.store, settings);
    const image = await container.image(outside, again);
    return { image, dev: container.settingsOn(image) };
  }
  if (isArchive(name) && isPlanted(name))
    throw new VitrineError('refused', `${reveal(name)} is a link that a box could have made. Name the archive itself.`);
  const wanted = wantedBy(isArchive(name) ? realPathSoFar(name) : name);
  return { image: await images.store.get(wanted, outside, again), dev: null };
}

/** Gets the image of a box that is starting, if it has one. */
export async function imageFor(
  needs: ImageNeeds,
  { image, project, isPlanted, clientEnv }: Intent,
  record: BoxRecord,
  signal: AbortSignal,
): Promise<Got | null> {
  if (!image) return null;
  const progress = (text: string): void => {
    record.progress(text);
    record.starter.send({ type: 'progress', job: 'images', text, fraction: null });
  };
  const got = await getImage(needs, { name: image.name, project, isPlanted }, { env: clientEnv, signal, progress });
  // A box could rewrite an archive in its project, and so choose the hosts of the `system` pack.
  if (!isArchive(image.name) || !isInProject(realPathSoFar(image.name), project))
    image.root = join(got.image.folder, 'root');
  return got;
}

/** The person's folders stand where the image's would, so a toolchain that it keeps in one would vanish without a word. */
function coveredNotice(image: Image, path: string[], { backend }: Intent, home: string): string[] {
  const ours = [home, ...(backend.declared.heldFiles ? usualRoots() : [])];
  const isCovered = (folder: string): boolean =>
    ours.some((root) => isWithin(folder, root)) && typeIn(image, folder) === 'folder';
  const covered = path.filter(isCovered);
  if (covered.length === 0) return [];
  return [
    `The image keeps programs in ${reveal(covered.join(', '))}, where a box has your folders, so those are missing.`,
  ];
}

function variablesOn(image: Image, theirs: Plan['env'], plan: Plan, kept: Set<string>, ours: string[]): Plan['env'] {
  const { home, project } = plan;
  const isShown = (path: string): boolean => isWithin(path, home.target) || isWithin(path, project.target);
  // These name the host's toolchains and locales, which the image lacks.
  const { installations } = knownToolchains().variables;
  const isOfHost = ([name, value]: [string, string]): boolean =>
    /^(LANG|LC_\w+)$/.test(name) || (installations.includes(name) && !isShown(value));
  const folders = [...ours, ...(theirs.PATH ?? USUAL_PATH).split(':')];
  const PATH = [...new Set([...folders, ...(plan.env.PATH ?? '').split(':').filter(isShown)])].join(':');
  return {
    LANG: 'C.UTF-8',
    ...Object.fromEntries(Object.entries(plan.env).filter((entry) => !isOfHost(entry))),
    SHELL: shellOf(image),
    ...Object.fromEntries(Object.entries(theirs).filter(([name]) => !NOT_FROM_IMAGES.test(name))),
    ...Object.fromEntries(Object.entries(plan.env).filter(([name]) => kept.has(name))),
    PATH,
    VITRINE_PATH: PATH,
  };
}

/** A dev container's commands count on its user, which is root unless it says otherwise. Any other name is the person's. */
function userOf({ options }: Intent, image: Image, dev: Dev | null): Plan['user'] {
  const name = options.user ?? (dev && (dev.user ?? image.user).replace(/:.*/, ''));
  if (name === 'root' || name === '0' || name === '') return { name: 'root', uid: 0, gid: 0 };
  const own = currentUser();
  return name !== null && /^[a-z_][\w.-]*$/i.test(name) && own.uid !== 0 ? { ...own, name } : own;
}

function withLifeCycle(command: string[], dev: Dev | null, folder: string, since: string | null): string[] {
  if (!dev || dev.once + dev.always === '') return command;
  // A worktree that was removed and made again has the same path, and none of what the commands left there.
  const record = digestOf(JSON.stringify([dev.once, folder, statSync(folder).birthtimeMs]) + (since ?? ''), 16);
  return ['/bin/sh', '-c', LIFE_CYCLE, 'vitrine', record, dev.once, dev.always, folder, ...command];
}

export function hostSystem({ backend, clientEnv }: Intent): BoxSystem {
  const isLocalLinux = !backend.inPlace && !isRemoteKind(backend.name);
  const files = [
    ...(backend.declared.images ? rootHints(clientEnv.PATH) : []),
    ...(isLocalLinux ? dockerHints(backend.declared, clientEnv.PATH) : []),
  ];
  if (files.length === 0) return { files, ports: [], fit: (plan) => plan };
  return {
    files,
    ports: [],
    fit: (plan) => ({ ...plan, env: { ...plan.env, PATH: FIRST_ON_PATH + delimiter + (plan.env.PATH ?? USUAL_PATH) } }),
  };
}

interface Setting {
  intent: Intent;
  home: string;
  draft: string | null;
  scratch: string;
  notice: (text: string) => void;
  cleanUp: (() => unknown)[];
}

export function imageSystem(images: Images, { image, dev }: Got, setting: Setting): BoxSystem {
  const { intent, home, notice } = setting;
  const { options, project, agent, policy } = intent;
  const { ownKernel, containers } = intent.backend.declared;
  const user = userOf(intent, image, dev);
  const { layers, isBorrowed, isAfresh, diskAdoptedAt, release } = images.stack({
    ...setting,
    image,
    fitting: fittingFor(image, user.uid === 0 ? currentUser() : user, home),
    repository: project.repository,
    live: intent.workspace === 'live',
    trial: options.trial,
  });
  setting.cleanUp.push(release);
  const theirs = { ...image.env, ...dev?.env };
  const path = (theirs.PATH ?? USUAL_PATH).split(':').filter((folder) => folder.startsWith('/'));
  if (isBorrowed) notice(BORROWED);
  if (!ownKernel && layers.disks.some(hasDisk)) notice(ON_A_DISK);
  if (isAfresh) notice('This is another image than before. What was installed on an earlier one is not on it.');
  if (dev?.leftOut.length) notice(`Left out of the dev container: ${dev.leftOut.map(reveal).join('; ')}.`);
  for (const text of coveredNotice(image, path, intent, home)) notice(text);

  // Elsewhere than on Linux the one helper is the guest's, which answers to that name too.
  const sudo = process.platform === 'linux' ? nativeHelper('vitrine-sudo') : null;
  const mounts: Mount[] = [
    ...(sudo === null ? [] : mountOf({ kind: 'read', path: realPathOrNull(sudo) ?? sudo }, SUDO)),
    ...(agent ? movedParts(agent) : [])
      .filter((part) => policy.decide({ kind: 'read', target: part.path }, null).effect !== 'deny')
      .flatMap((part) => mountOf({ kind: 'read', path: part.path }, part.target)),
  ];
  // The Shell profile names the person's own, which the image may lack.
  const theirShell = intent.profile.command === '{shell}' && options.command.length === 0 ? intent.command[0] : null;
  const withOwnShell = (word: string): string => (word === theirShell ? shellOf(image) : word);
  const enter = user.uid === 0 ? [SUDO, '--'] : [];
  const isInImage = (name: string): boolean =>
    path.some((folder) => typeIn(image, folder) === 'folder' && typeIn(image, `${folder}/${name}`) === 'other');
  const first = [FIRST_ON_PATH, dirname(SUDO), ...(containers ? [ENGINE_CLIENTS] : [])];
  return {
    layers: { ...layers, enter },
    files: [
      ...(agent
        ? [{ target: `${FIRST_ON_PATH}/${agent.name}`, content: agentScript(agent, path), executable: true }]
        : []),
      ...dockerHints(intent.backend.declared, intent.clientEnv.PATH, isInImage),
    ],
    ports: dev?.ports ?? [],
    fit: (plan, ours) => ({
      ...plan,
      user,
      command: [...enter, ...withLifeCycle(plan.command.map(withOwnShell), dev, project.folder, diskAdoptedAt)],
      env: { ...variablesOn(image, theirs, plan, new Set(ours), first), USER: user.name, LOGNAME: user.name },
      mounts: [...plan.mounts, ...mounts],
      links: sudo === null ? [...plan.links, { path: SUDO, target: HELPER_IN_BOX }] : plan.links,
    }),
  };
}
