// The test host's file system. Every mount here is private to its namespace.
import { chmodSync, chownSync, existsSync, lstatSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { readlinkSync, realpathSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { modules, root, toolchain } from '../checkout.js';
import { output } from '../commands.js';

/** @typedef {import('./index.js').Settings} Settings */

export const USER = 'tester';
export const RUN = '/run/test-host';

/** @param {string[]} args */
const mount = (...args) => output('mount', ['--no-mtab', ...args], { cwd: '/' });
/** @param {string} path */
const mountEmpty = (path) => mount('-t', 'tmpfs', '-o', 'mode=755', 'tmpfs', path);

/**
 * @param {string} path
 * @param {number} mode
 * @param {Settings} [owner]
 */
function makeFolder(path, mode, owner) {
  mkdirSync(path, { recursive: true });
  chmodSync(path, mode);
  if (owner) chownSync(path, owner.uid, owner.gid);
  return path;
}

/**
 * The outermost folder on the way to `path` that other users cannot enter, such as /root.
 * @param {string} path
 * @returns {string | undefined}
 */
function closedFolder(path) {
  if (path === '/') return undefined;
  return closedFolder(dirname(path)) ?? ((statSync(path).mode & 0o005) === 0o005 ? undefined : path);
}

/**
 * Notes how to put `path` back after a mount has hidden it. With `byEntry` the folder itself is made anew, open to all.
 * @param {string} path
 * @param {string} holding
 * @param {boolean} byEntry
 * @param {string} [place] where to put it instead
 * @returns {() => void}
 */
function keep(path, holding, byEntry, place = path) {
  const held = join(holding, path);
  const stat = lstatSync(path);
  if (stat.isSymbolicLink()) {
    const target = readlinkSync(path);
    return () => symlinkSync(target, place);
  }
  if (byEntry) {
    const entries = readdirSync(path).map((name) => keep(join(path, name), holding, false, join(place, name)));
    return () => entries.forEach((restore) => (mkdirSync(place, { recursive: true }), restore()));
  }
  /** @type {(from: string, to: string) => void} */
  const bind = (from, to) => {
    mkdirSync(stat.isDirectory() ? to : dirname(to), { recursive: true });
    if (!existsSync(to)) writeFileSync(to, '');
    mount('--rbind', from, to);
  };
  bind(path, held);
  return () => bind(held, place);
}

/**
 * Every box has a /tmp of its own, so the agents and the Node of a checkout in /tmp would be missing from it. Such a
 * folder is shown elsewhere, and its usual path is a link.
 * @param {string} path
 */
const placeFor = (path) => (path.startsWith('/tmp/') ? join('/home/moved', path) : path);

/** @param {Settings} settings */
function replaceEtc(settings) {
  const { uid, gid, scratch } = settings;
  const layers = makeFolder(join(scratch, 'etc'), 0o755);
  mountEmpty(layers);
  const upper = makeFolder(join(layers, 'upper'), 0o755);
  /** @type {(file: string, id: number) => string} */
  const without = (file, id) =>
    readFileSync(file, 'utf8').replace(new RegExp(`^(${USER}:|[^:\\n]*:[^:\\n]*:${id}:).*\\n`, 'gm'), '');
  const files = {
    passwd: `${without('/etc/passwd', uid)}${USER}:x:${uid}:${gid}:Tester:/home/${USER}:/bin/bash\n`,
    group: `${without('/etc/group', gid)}${USER}:x:${gid}:\n`,
    hosts: '127.0.0.1 localhost\n::1 localhost\n',
    'resolv.conf': 'nameserver 127.0.0.1\noptions timeout:1 attempts:1\n',
    'nsswitch.conf': 'passwd: files\ngroup: files\nhosts: files dns\n',
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(upper, name), text);
  chownSync(join(upper, 'hosts'), uid, gid);
  // A test plays the administrator in these.
  const managed = ['vitrine', 'claude-code', 'codex', 'gemini-cli'];
  for (const name of managed) {
    makeFolder(join(layers, name), 0o755, settings);
    makeFolder(join(upper, name), 0o755);
  }
  const work = makeFolder(join(layers, 'work'), 0o755);
  mount('-t', 'overlay', '-o', `lowerdir=/etc,upperdir=${upper},workdir=${work}`, 'overlay', '/etc');
  for (const name of managed) mount('--bind', join(layers, name), join('/etc', name));
}

/**
 * Gives the host its own /etc, /home, /run and /tmp, and keeps the checkout and Node reachable at their usual paths.
 * @param {Settings} settings
 */
export function mountFiles(settings) {
  const { scratch, startedAsRoot, uid } = settings;
  const needed = [root, modules, toolchain, join(process.execPath, '../..')].map((path) => realpathSync(path));
  const outermost = [...new Set(needed)].filter((path) => !needed.some((other) => path.startsWith(`${other}/`)));
  const closed = startedAsRoot
    ? outermost.filter((path) => placeFor(path) === path).flatMap((path) => closedFolder(path) ?? [])
    : [];
  const replaced = ['/home', '/run', '/tmp'];

  const holding = makeFolder(join(scratch, 'holding'), 0o700);
  mountEmpty(holding);
  mount('--bind', settings.cache, makeFolder(join(holding, 'cache'), 0o700));
  const restores = outermost
    .filter((path) => [...closed, ...replaced].some((folder) => `${path}/`.startsWith(`${folder}/`)))
    .map((path) =>
      keep(path, join(holding, 'kept'), startedAsRoot && (statSync(path).mode & 0o005) !== 0o005, placeFor(path)),
    );

  replaceEtc(settings);
  for (const folder of new Set(closed)) mountEmpty(folder);
  mount('--bind', makeFolder(join(scratch, 'home'), 0o755, settings), '/home');
  mount('--bind', makeFolder(join(scratch, 'tmp'), 0o1777), '/tmp');
  mountEmpty('/run');
  for (const restore of restores) restore();
  for (const path of outermost.filter((each) => placeFor(each) !== each)) {
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(placeFor(path), path);
  }

  mount('--bind', join(holding, 'cache'), makeFolder('/home/cache', 0o755));
  makeFolder('/tmp/.X11-unix', 0o1777);
  for (const folder of [`/home/${USER}`, `/run/user/${uid}`, RUN]) makeFolder(folder, 0o700, settings);
  if (startedAsRoot && existsSync('/dev/fuse')) {
    // Servers often keep /dev/fuse to root; desktops do not.
    output('mknod', ['-m', '666', '/run/fuse', 'c', '10', '229'], { cwd: '/' });
    mount('--bind', '/run/fuse', '/dev/fuse');
  }
}
