import { existsSync, lstatSync, readdirSync, readlinkSync, statSync, type Stats } from 'node:fs';
import { nativeHelper } from '../../system/installation.ts';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import { BOX_RUNTIME, type Places } from '../../system/places.ts';
import type { BoxHost } from '../backend.ts';
import type { Layers, Mask } from '../plan.ts';
import { CLIPBOARD_TOOLS, INIT, OPENER, RESOLVER, RUN_BYTES, SOCKETS } from './inside.ts';
import type { Step } from './steps.ts';

const PROGRAM_FOLDERS = `/usr /bin /sbin /lib /lib32 /lib64 /libx32
  /nix/store /nix/var/nix/profiles /gnu/store /run/current-system`.split(/\s+/);

/**
 * What programs need of /etc. Left out on purpose: whatever can hold a key or token (ssl/private, npmrc, pip.conf,
 * gitconfig, environment, Maven's settings), the machine's identity, and `profile`, which would reset PATH.
 */
const ETC = `alternatives ld.so.cache ld.so.conf ld.so.conf.d localtime timezone locale.alias os-release lsb-release
  debian_version fedora-release redhat-release alpine-release arch-release protocols services mime.types shells inputrc
  bash.bashrc terminfo fonts manpath.config man_db.conf ssh/ssh_known_hosts
  ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates/extracted crypto-policies
  pki/ca-trust pki/java pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf
  maven/m2.conf maven/logging gitattributes gai.conf magic papersize nanorc vim/vimrc perl groff ghostscript xml sgml
  chromium.d chromium/policies opt/chrome/policies firefox-esr libreoffice OpenCL vulkan glvnd
  postgresql-common/user_clusters dpkg/origins`.split(/\s+/);
/** How many processors there are and of what kind, which packages are installed, and what some of them generated. */
const ELSEWHERE = `/sys/devices/system/cpu /sys/devices/system/node /sys/kernel/mm/transparent_hugepage
  /var/lib/dpkg/status /var/lib/gems /var/lib/texmf /var/lib/ghostscript /var/cache/fontconfig`.split(/\s+/);
/** Settings that distributions move out of a language's own folder. */
const ETC_OF_LANGUAGES = /^(java(-.+)?|python3\.\d+|php|R|mono|texmf|ImageMagick-\d+)$/;

/** Copying a small file is cheaper than one more mount, which every later namespace must copy and tear down. */
const MOST_COPIED_BYTES = 16 * 1024;
const BROWSER_FOLDERS = ['/opt/google', '/opt/microsoft'];
const MOST_OPT_FOLDERS = 64;

function statOrNull(
  path: string,
  stat: (path: string, options: { throwIfNoEntry: false }) => Stats | undefined,
): Stats | null {
  try {
    return stat(path, { throwIfNoEntry: false }) ?? null;
  } catch {
    return null;
  }
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

function linkText(path: string): string | null {
  return statOrNull(path, lstatSync)?.isSymbolicLink() ? readlinkSync(path) : null;
}

function show(target: string): Step[] {
  const source = realPathOrNull(target);
  const stats = source === null ? null : statOrNull(source, statSync);
  // Root's own box could read what others cannot.
  if (source === null || !stats || (stats.mode & 0o004) === 0) return [];
  if (isWithin(source, '/usr') && statOrNull(target, lstatSync)?.isSymbolicLink()) {
    // The time zone's name is read from the text of its link.
    return [{ kind: 'link', target, to: target === '/etc/localtime' ? zoneLink(source) : source, create: true }];
  }
  const kind = stats.isFile() && stats.size <= MOST_COPIED_BYTES ? 'copy' : 'bind';
  return [{ kind, source, target, create: true, optional: true }];
}

function zoneLink(source: string): string {
  const text = readlinkSync('/etc/localtime');
  return /^(\.\.)?\/usr\//.test(text) ? text : source;
}

/** Installed programs only: /opt also holds people's projects and servers' settings, which stay closed. */
function optionalPackages(): string[] {
  const linked = namesIn('/usr/local/bin').flatMap((name) => linkText(`/usr/local/bin/${name}`) ?? []);
  const isInstalled = (stats: Stats | null): boolean => stats?.uid === 0 && stats.isDirectory();
  const holdsPrograms = (path: string): boolean =>
    BROWSER_FOLDERS.includes(path) || existsSync(`${path}/bin`) || linked.some((target) => isWithin(target, path));
  return namesIn('/opt')
    .map((name) => `/opt/${name}`)
    .filter((path) => isInstalled(statOrNull(path, lstatSync)) && holdsPrograms(path))
    .slice(0, MOST_OPT_FOLDERS);
}

/** Changes when a package, or Vitrine itself, is installed or removed. Earlier steps and a waiting box are then out of date. */
export function systemStamp(): string {
  return [
    ...['/etc', '/opt'].map((folder) => statOrNull(folder, statSync)?.mtimeMs),
    nativeHelper('vitrine-init'),
  ].join();
}

/** The part of a box's tree that is the same for every plan. */
export function systemSteps(): Step[] {
  const etc = [...ETC, ...namesIn('/etc').filter((name) => ETC_OF_LANGUAGES.test(name))].map((name) => `/etc/${name}`);
  const init = nativeHelper('vitrine-init');
  const own: Step[] = [
    ...['/proc', '/dev', SOCKETS].map((target) => ({ kind: 'folder' as const, target })),
    { kind: 'bind', source: realPathOrNull(init) ?? init, target: INIT },
    ...[OPENER, ...CLIPBOARD_TOOLS].map((target) => ({ kind: 'link' as const, target, to: INIT })),
    { kind: 'link', target: '/etc/mtab', to: '/proc/self/mounts' },
    { kind: 'link', target: '/var/run', to: '/run' },
    { kind: 'link', target: '/var/tmp', to: '/tmp' },
    { kind: 'file', target: '/etc/resolv.conf', content: `nameserver ${RESOLVER}\n` },
    { kind: 'file', target: '/etc/nsswitch.conf', content: 'passwd: files\ngroup: files\nhosts: files dns\n' },
  ];
  return [
    ...[...PROGRAM_FOLDERS, ...optionalPackages(), ...etc, ...ELSEWHERE].flatMap(show),
    ...own.map((step) => ({ ...step, create: true })),
  ];
}

/** In place of `systemSteps`, for a box on an image. A box may have left anything there, so ours go on fresh mounts. */
export function imageSteps({ lower, upper, work }: Layers): Step[] {
  const init = nativeHelper('vitrine-init');
  const steps: Step[] = [
    { kind: 'overlay', target: '/', lower, upper, work, writable: true },
    // In a sticky folder Linux would refuse `> /dev/null`, since that file is another user's.
    { kind: 'tmpfs', target: '/dev', bytes: 1024 ** 2, mode: '755' },
    { kind: 'tmpfs', target: '/run', bytes: RUN_BYTES, mode: '755' },
    ...['/proc', '/run/lock'].map((target) => ({ kind: 'folder' as const, target })),
    ...ELSEWHERE.filter((path) => isWithin(path, '/sys')).flatMap(show),
    { kind: 'bind', source: realPathOrNull(init) ?? init, target: INIT },
    ...[OPENER, ...CLIPBOARD_TOOLS].map((target) => ({ kind: 'link' as const, target, to: INIT })),
    { kind: 'file', target: `${BOX_RUNTIME}/etc/resolv.conf`, content: `nameserver ${RESOLVER}\n` },
  ];
  return steps.map((step) => ({ ...step, create: true }));
}

/** A plan's masks cover its own mounts only, and the state folder or a denied path can lie in /usr or /opt too. */
export function systemMasks(places: Places, { authority }: BoxHost, steps: readonly Step[]): Mask[] {
  const denied = ['/usr', '/opt', '/etc', '/nix', '/var'].flatMap((folder) =>
    authority.exceptionsBeneath('read', folder),
  );
  return [...new Set([...places.hidden, ...denied])]
    .filter((path) => steps.some((step) => 'source' in step && isWithin(path, step.target)))
    .filter((path) => realPathOrNull(path) === path)
    .map((path) => ({ path, isFolder: lstatSync(path).isDirectory(), access: 'none' }));
}
