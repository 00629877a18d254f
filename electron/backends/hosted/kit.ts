// The kit: one read-only folder with all that a Linux system needs to build a box. It travels as files, since a Windows
// command line holds only 32,767 characters.
import * as fs from 'node:fs';
import { machine, userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { confinement } from '../../system/bubblewrap.ts';
import { nativeHelper } from '../../system/installation.ts';
import { isWithin, outermost, realPathOrNull } from '../../system/paths.ts';
import { BOX_RUNTIME, type Places } from '../../system/places.ts';
import type { BoxHost } from '../backend.ts';
import { planSteps } from '../linux/layout.ts';
import type { Step } from '../linux/steps.ts';
import { DEFAULT_PIDS, tmpBytesUnder } from '../guest/defaults.ts';
import { etcFiles } from '../guest/etc-files.ts';
import { HELPER_IN_BOX, type Step as GuestStep } from '../guest/ways-out.ts';
import { NO_GRANTS, type Command, type FixedAccess, type Plan } from '../plan.ts';
import { seccompFilter, type Architecture } from './filter.ts';
import { withoutExceptions, withoutHostPrograms } from './foreign-host.ts';
import { linuxCommand } from './linux-paths.ts';
import { KIT, singleFilesAt, treeOf, type Look, type Share, type Tree } from './tree.ts';

export const ENTER = `${KIT}/enter`;
const MAX_SHARES = 128;
/** bubblewrap never runs as root, whose box could write the kernel's settings. */
const SOMEONE = 1000;

export interface Kit {
  /** The plan as the box's own Linux sees it. */
  plan: Plan;
  folder: string;
  /** The kit's own folder is not among them. */
  shares: Share[];
  /** Whom the shared files must seem to belong to. */
  owner: { uid: number; gid: number };
  /** The folders of the box's root on the way to its mounts, parents first. */
  folders: string[];
  /** For `startGuest`. */
  setup: () => GuestStep[];
  adapt: (command: Command) => Command;
}

export interface Passage {
  /** The helper's arguments. */
  helper: string[];
  /** Further options for bubblewrap. */
  options?: string[];
  /** Shell lines that root runs first. */
  prepare(kit: Pick<Kit, 'shares' | 'owner' | 'folders'>): string[];
}

/** Node itself may be emulated; the Linux system never is. */
const architecture = (): Architecture => (/^(arm64|aarch64)$/i.test(machine()) ? 'arm64' : 'x64');

export function guestHelper(): string {
  const path = nativeHelper(process.platform === 'linux' ? 'vitrine-guest' : `vitrine-guest-${architecture()}`);
  if (fs.existsSync(path)) return path;
  throw new VitrineError(
    'unavailable',
    'This installation lacks its Linux helper. Install Zig 0.15 or later with Homebrew or winget, then run `vitrine setup` for this back end.',
  );
}

export const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

export const asOwner = ({ uid, gid }: Kit['owner']): string =>
  `setpriv --reuid ${uid} --regid ${gid} --clear-groups --`;

function foldersOnTheWay(steps: Step[]): string[] {
  const targets = ['/dev', '/proc', '/run', ...steps.filter(({ kind }) => kind !== 'link').map(({ target }) => target)];
  const wayTo = (path: string): string[] => (dirname(path) === path ? [] : [...wayTo(dirname(path)), path]);
  return [...new Set(outermost(targets).flatMap(wayTo))];
}

const look: Look = (path) => {
  const stats = realPathOrNull(path) === path ? fs.lstatSync(path, { throwIfNoEntry: false }) : undefined;
  if (!stats) return null;
  return stats.isDirectory() ? 'folder' : stats.isFile() ? 'file' : 'other';
};

function assertUnmoved(paths: string[]): void {
  const moved = paths.find((path) => look(path) === null);
  if (moved) throw new VitrineError('refused', `Cannot open ${moved}: it has gone or become a link.`);
}

/** An older bubblewrap would follow a link that an earlier box left, and mount somewhere else. */
function assertNoLinkTo(mountPoint: string): void {
  let path = mountPoint;
  while (!fs.lstatSync(path, { throwIfNoEntry: false })) path = dirname(path);
  if (look(path) !== null) return;
  throw new VitrineError('refused', `An earlier box left a link at or above ${path}. To clear it, run: vitrine reset`);
}

/** A second name for the same file, so that writes reach the real one. */
export function lend({ path, name, writable }: Tree['singleFiles'][number], folder: string): void {
  try {
    fs.linkSync(path, join(folder, name));
  } catch (error) {
    if (!writable) return fs.copyFileSync(path, join(folder, name), fs.constants.COPYFILE_FICLONE);
    throw new VitrineError('unavailable', `Cannot share the one file ${path} (${messageOf(error)}). Grant its folder.`);
  }
}

function forThisHost(places: Places, given: Plan, host: BoxHost): { plan: Plan; access: FixedAccess } {
  const access = given.granted ?? NO_GRANTS;
  if (process.platform === 'linux') return { plan: given, access };
  // A plan for an image has none of them.
  const plan = given.system ? given : withoutHostPrograms(given);
  // The self-test's masked file is a canary, and no project can lie in the state folder.
  if (isWithin(plan.project.target, join(places.state, 'trials'))) return { plan, access };
  return withoutExceptions(plan, access, (text) => host.notice(text));
}

export function packKit(places: Places, given: Plan, host: BoxHost, passage: Passage): Kit {
  const { plan, access } = forThisHost(places, given, host);
  const inside = linuxCommand(plan);
  // An image has its own users, and links to the other files.
  const etcAt = plan.system ? BOX_RUNTIME : '';
  const etc = Object.fromEntries(Object.entries(etcFiles(inside)).map(([path, text]) => [etcAt + path, text]));
  const tmpBytes = tmpBytesUnder(plan.limits);
  const steps = [
    ...Object.entries(etc).map(([target, content]): Step => ({ kind: 'file', target, content })),
    { kind: 'tmpfs', target: '/dev/shm', bytes: tmpBytes } satisfies Step,
    ...planSteps(plan, { hostname: 'vitrine', tmpBytes, systemMasks: [], files: access }).filter(
      ({ target }) => !(target in etc),
    ),
  ];
  const tree = treeOf(steps, plan.home.target, look, plan.system);
  if (tree.shares.length > MAX_SHARES)
    throw new VitrineError('limit', `This back end shares at most ${MAX_SHARES} folders. Remove some file rules.`);
  tree.mountPoints.forEach(assertNoLinkTo);

  const made = (name: string): string => {
    fs.mkdirSync(join(plan.scratchDir, name), { recursive: true, mode: 0o700 });
    return fs.realpathSync.native(join(plan.scratchDir, name));
  };
  const shares = [...tree.shares];
  for (const writable of new Set(tree.singleFiles.map((file) => file.writable))) {
    const path = made(writable ? 'files-to-write' : 'files-to-read');
    for (const file of tree.singleFiles) if (file.writable === writable) lend(file, path);
    shares.push({ path, at: singleFilesAt(writable), writable });
  }

  const { uid, gid } = plan.user;
  // What is installed on an image keeps one owner, whether or not a box takes itself for root.
  const person = plan.system ? userInfo() : plan.user;
  const owner = { uid: person.uid > 0 ? person.uid : SOMEONE, gid: person.gid > 0 ? person.gid : SOMEONE };
  const folders = plan.system ? foldersOnTheWay(steps) : [];
  const options = [
    ...confinement([...tree.arguments, ...(passage.options ?? [])], { writableProc: true }),
    ...['--uid', String(uid < 0 ? SOMEONE : uid), '--gid', String(gid < 0 ? SOMEONE : gid), '--hostname', 'vitrine'],
    ...['--as-pid-1', '--clearenv', '--seccomp', '4', '--remount-ro', '/dev'],
    ...(plan.system ? [] : ['--remount-ro', '/']),
  ];
  const files = {
    ...tree.files,
    arguments: options.map((word) => `${word}\0`).join(''),
    filter: seccompFilter(architecture(), plan.nestedUserNamespaces),
    enter: [
      'set -eu',
      'PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin',
      ...passage.prepare({ shares, owner, folders }),
      `exec 3<${KIT}/arguments 4<${KIT}/filter`,
      `exec ${asOwner(owner)} \\`,
      `  bwrap --args 3 -- ${[HELPER_IN_BOX, ...passage.helper].map(quoted).join(' ')}\n`,
    ].join('\n'),
  };
  const folder = made('kit');
  fs.chmodSync(folder, 0o755);
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(join(folder, name), content);
  fs.copyFileSync(guestHelper(), join(folder, 'guest'), fs.constants.COPYFILE_FICLONE);
  fs.chmodSync(join(folder, 'guest'), 0o755);

  const setup = (): GuestStep[] => {
    // These hosts share by name, not by descriptor, so the names are checked again once the mounts are made.
    assertUnmoved([...tree.shares, ...tree.singleFiles].map(({ path }) => path));
    return [...tree.links, ['processes', plan.limits.pids ?? DEFAULT_PIDS]];
  };
  const adapt = (command: Command): Command => linuxCommand({ ...plan, ...command });
  return { plan: inside, folder, shares, owner, folders, setup, adapt };
}
