// What Vitrine needs from the system. Each entry is probed directly, so that any distribution gets a true list.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { findProgram, succeeds } from '../commands.js';

/** @typedef {'helpers' | 'build' | 'run' | 'test' | 'full' | 'sshd' | 'vm' | 'images' | 'lint'} Purpose */
/** @typedef {{ apt: string, what: string, present: () => boolean }} Requirement */

/** @type {(apt: string, name?: string) => Requirement} */
const program = (apt, name = apt) => ({ apt, what: name, present: () => Boolean(findProgram(name)) });

/** @type {(apt: string, name: string) => Requirement} */
const headers = (apt, name) => ({
  apt,
  what: `${name} development files`,
  present: () => succeeds('pkg-config', ['--exists', name]),
});

/** @type {(apt: string, file: string) => Requirement} */
const library = (apt, file) => ({
  apt,
  what: file,
  present: () => spawnSync(findProgram('ldconfig') ?? 'ldconfig', ['-p']).stdout?.includes(file) ?? false,
});

/** @type {(apt: string, what: string, ...paths: string[]) => Requirement} */
const files = (apt, what, ...paths) => ({ apt, what, present: () => paths.some((path) => existsSync(path)) });

const FOR_HELPERS = [
  program('build-essential', 'make'),
  program('build-essential', 'cc'),
  program('pkg-config'),
  headers('libfuse3-dev', 'fuse3'),
  headers('libseccomp-dev', 'libseccomp'),
  headers('libmnl-dev', 'libmnl'),
  {
    apt: 'libc6-dev',
    what: 'the static C library',
    // The compiler prints a bare name for a file that it cannot find.
    present: () => spawnSync('cc', ['-print-file-name=libc.a'], { encoding: 'utf8' }).stdout?.startsWith('/') ?? false,
  },
];

/**
 * Fedora's and Arch's names for Debian's packages, for building and running. Those for testing are named by what they hold.
 * @type {Record<string, { dnf: string, pacman: string }>}
 */
const OTHER_NAMES = {
  'build-essential': { dnf: 'make gcc gcc-c++', pacman: 'base-devel' },
  'pkg-config': { dnf: 'pkgconf-pkg-config', pacman: 'pkgconf' },
  'libfuse3-dev': { dnf: 'fuse3-devel', pacman: 'fuse3' },
  'libseccomp-dev': { dnf: 'libseccomp-devel', pacman: 'libseccomp' },
  'libmnl-dev': { dnf: 'libmnl-devel', pacman: 'libmnl' },
  'libc6-dev': { dnf: 'glibc-static', pacman: 'glibc' },
  python3: { dnf: 'python3', pacman: 'python' },
  bubblewrap: { dnf: 'bubblewrap', pacman: 'bubblewrap' },
  git: { dnf: 'git', pacman: 'git' },
  curl: { dnf: 'curl', pacman: 'curl' },
  'ca-certificates': { dnf: 'ca-certificates', pacman: 'ca-certificates' },
  'libgtk-3-0': { dnf: 'gtk3', pacman: 'gtk3' },
  libnss3: { dnf: 'nss', pacman: 'nss' },
  libasound2: { dnf: 'alsa-lib', pacman: 'alsa-lib' },
  libgbm1: { dnf: 'mesa-libgbm', pacman: 'mesa' },
  'fonts-dejavu-core': { dnf: 'dejavu-sans-fonts', pacman: 'ttf-dejavu' },
};
const INSTALL = { dnf: 'sudo dnf install', pacman: 'sudo pacman -S --needed' };

/** @type {Record<Purpose, Requirement[]>} */
const REQUIREMENTS = {
  helpers: FOR_HELPERS,
  // node-gyp compiles node-pty.
  build: [...FOR_HELPERS, program('build-essential', 'c++'), program('python3')],
  run: [
    program('bubblewrap', 'bwrap'),
    program('git'),
    program('curl'),
    files(
      'ca-certificates',
      'root certificates',
      '/etc/ssl/certs/ca-certificates.crt',
      '/etc/pki/tls',
      '/etc/ssl/ca-bundle.pem',
    ),
    library('libgtk-3-0', 'libgtk-3.so.0'),
    library('libnss3', 'libnss3.so'),
    library('libasound2', 'libasound.so.2'),
    library('libgbm1', 'libgbm.so.1'),
    files('fonts-dejavu-core', 'a font', '/usr/share/fonts'),
  ],
  test: [
    program('iproute2', 'ip'),
    program('util-linux', 'setpriv'),
    program('procps', 'ps'),
    program('xvfb', 'Xvfb'),
    program('xclip'),
    program('openssl'),
    program('openssh-client', 'ssh'),
    program('ripgrep', 'rg'),
    program('socat'),
    program('runsc'),
    program('skopeo'),
    program('busybox-static', 'busybox'),
    program('erofs-utils', 'mkfs.erofs'),
    program('wget'),
    program('gnome-keyring', 'gnome-keyring-daemon'),
    program('dbus', 'dbus-run-session'),
  ],
  // Debian starts an SSH server once it is installed, so `npm test` must not need one.
  sshd: [program('openssh-server', 'sshd')],
  full: [
    program('gh'),
    program('git-lfs'),
    program('gnupg', 'gpg'),
    program('default-jdk-headless', 'javac'),
    program('golang-go', 'go'),
    program('ruby', 'gem'),
    program('pipx'),
    files('cargo', 'Cargo', '/usr/bin/cargo'),
    program('redis-tools', 'redis-cli'),
    files('python3-pip', 'pip', '/usr/bin/pip3'),
    files('wine64', 'Wine', '/usr/lib/wine/wine64'),
    program('x11-utils', 'xwininfo'),
    program('mmdebstrap'),
    files('fonts-inter', 'the Inter font', '/usr/share/fonts/opentype/inter', '/usr/share/fonts/rsms-inter-fonts'),
    files(
      'fonts-symbola',
      'the Symbola font',
      '/usr/share/fonts/truetype/ancient-scripts/Symbola_hint.ttf',
      '/usr/share/fonts/gdouros-symbola',
    ),
  ],
  vm: [
    program('qemu-system-x86', 'qemu-system-x86_64'),
    program('erofs-utils', 'mkfs.erofs'),
    program('e2fsprogs', 'mke2fs'),
    program('lz4'),
    program('xz-utils', 'xz'),
    program('busybox-static', 'busybox'),
  ],
  images: [program('mmdebstrap'), program('docker-registry'), program('podman'), program('runc')],
  lint: [program('clang-format'), program('clang-tidy')],
};

/**
 * node-pty comes compiled for macOS and Windows, so Windows needs only git. A Mac's git and compiler are stubs until
 * Apple's tools are in.
 * @type {Partial<Record<NodeJS.Platform, { command: string, purposes: Purpose[], requirement: Requirement }>>}
 */
const ELSEWHERE = {
  darwin: {
    command: 'xcode-select --install',
    purposes: ['helpers', 'build', 'run'],
    requirement: {
      apt: 'git',
      what: "Apple's command-line tools",
      present: () => succeeds('xcode-select', ['--print-path']),
    },
  },
  win32: { command: 'winget install Git.Git', purposes: ['run'], requirement: program('git') },
};

/**
 * @param {Purpose[]} purposes
 * @returns {Requirement[]}
 */
export function missingRequirements(purposes) {
  if (process.platform !== 'linux') {
    const need = ELSEWHERE[process.platform];
    const applies = need?.purposes.some((purpose) => purposes.includes(purpose));
    return need && applies && !need.requirement.present() ? [need.requirement] : [];
  }
  return purposes.flatMap((purpose) => REQUIREMENTS[purpose]).filter(({ present }) => !present());
}

/**
 * Debian 13 and Ubuntu 24.04 added "t64" to some libraries' names.
 * @param {Requirement[]} missing
 */
export function aptPackages(missing) {
  return [...new Set(missing.map(({ apt }) => apt))].map((name) =>
    name.startsWith('lib') && succeeds('apt-cache', ['show', `${name}t64`]) ? `${name}t64` : name,
  );
}

/**
 * One line saying what to install.
 * @param {Requirement[]} missing
 * @param {string} [manager] this system's package manager
 */
export function installAdvice(missing, manager = ['apt-get', 'dnf', 'pacman'].find((name) => findProgram(name))) {
  const things = missing.map(({ what }) => what).join(', ');
  const command = ELSEWHERE[process.platform]?.command;
  if (command) return `install ${things}, then try again: ${command}`;
  const start = 'install what is missing, then try again';
  if (manager === 'apt-get') return `${start}: sudo apt-get install ${aptPackages(missing).join(' ')}`;
  if ((manager === 'dnf' || manager === 'pacman') && missing.every(({ apt }) => apt in OTHER_NAMES)) {
    const names = new Set(missing.map(({ apt }) => OTHER_NAMES[apt]?.[manager]));
    return `${start}: ${INSTALL[manager]} ${[...names].join(' ')}`;
  }
  return `install these with your system's package manager, then try again: ${things}`;
}
