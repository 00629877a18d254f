// Makes the Debian package with dpkg-deb: the unpacked app, and the command line with a Node of its own. The app's binary
// cannot serve as that Node, because a fuse forbids it.
import { chmodSync, cpSync, existsSync, globSync, mkdirSync, mkdtempSync, readFileSync, realpathSync } from 'node:fs';
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { modules, root } from './checkout.js';
import { output, run } from './commands.js';

const HOME = '/opt/Vitrine';

/** The t64 packages of newer releases provide these names. */
const DEPENDS = [
  ...['bubblewrap', 'git', 'curl', 'ca-certificates', 'libfuse3-3 | libfuse3-4', 'libseccomp2', 'libmnl0'],
  ...['libgtk-3-0', 'libnss3', 'libasound2', 'libgbm1', 'libnotify4', 'libsecret-1-0', 'xdg-utils'],
];

const COMMAND = `#!/bin/sh
[ $# -gt 0 ] || exec ${HOME}/vitrine-app
exec ${HOME}/node/bin/node ${HOME}/cli/bin/vitrine.js "$@"
`;

const DESKTOP_ENTRY = `[Desktop Entry]
Type=Application
Name=Vitrine
Comment=Run a coding agent in a sandbox
Exec=${HOME}/vitrine-app
Icon=vitrine
Categories=Development;
StartupWMClass=Vitrine
`;

// An AppArmor older than 4.0 cannot read the profile and needs none, so it is installed only where it parses.
const AFTER_INSTALL = `#!/bin/sh
set -e
if [ "$1" = configure ] && apparmor_parser --skip-kernel-load --quiet ${HOME}/apparmor-profile 2>/dev/null; then
  cp ${HOME}/apparmor-profile /etc/apparmor.d/vitrine
  if aa-enabled --quiet 2>/dev/null; then apparmor_parser --replace /etc/apparmor.d/vitrine; fi
fi
`;

const AFTER_REMOVAL = `#!/bin/sh
set -e
if [ "$1" = remove ] && [ -f /etc/apparmor.d/vitrine ]; then
  apparmor_parser --remove /etc/apparmor.d/vitrine 2>/dev/null || true
  rm /etc/apparmor.d/vitrine
fi
`;

/** This Node, with its licence and any libraries of its own. Paths are relative to its prefix. */
function filesOfNode() {
  const prefix = join(process.execPath, '../..');
  const linked = [...output('ldd', [process.execPath]).matchAll(/=> (\/.*) \(/g)].map(([, path = '']) => path);
  const own = linked
    .map((path) => relative(prefix, path))
    .filter((path) => prefix !== '/usr' && !path.startsWith('..'));
  return { prefix, paths: ['bin/node', ...own, ...(existsSync(join(prefix, 'LICENSE')) ? ['LICENSE'] : [])] };
}

/**
 * @param {string} app the unpacked app, which is moved into the package
 * @param {{ isForTesting: boolean }} options such a package sorts before the release, and is not compressed
 * @returns {Promise<string>} the package's file, beside where the app was
 */
export async function makeDeb(app, { isForTesting }) {
  const about = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const tree = mkdtempSync(join(dirname(app), '.deb-'));
  /** @param {string} path */
  const place = (path) => (mkdirSync(dirname(join(tree, path)), { recursive: true }), join(tree, path));
  /** @type {(from: string, to: string) => void} */
  const copy = (from, to) => cpSync(realpathSync(from), place(to), { recursive: true });
  /** @type {(path: string, text: string, mode?: number) => void} */
  const write = (path, text, mode = 0o644) => writeFileSync(place(path), text, { mode });
  try {
    renameSync(app, place(HOME));
    const scripts = globSync('dist/*.{js,cjs}', { cwd: root });
    for (const path of ['bin', 'package.json', 'profiles', 'dist/native', ...scripts])
      copy(join(root, path), `${HOME}/cli/${path}`);
    for (const name of ['keyring', `keyring-linux-${process.arch}-gnu`])
      copy(join(modules, '@napi-rs', name), `${HOME}/cli/node_modules/@napi-rs/${name}`);
    const node = filesOfNode();
    for (const path of node.paths) copy(join(node.prefix, path), `${HOME}/node/${path}`);
    copy(join(root, 'packaging/linux/apparmor-profile'), `${HOME}/apparmor-profile`);
    copy(join(root, 'packaging/icon.svg'), 'usr/share/icons/hicolor/scalable/apps/vitrine.svg');
    copy(join(root, 'docs'), 'usr/share/doc/vitrine');
    write('usr/bin/vitrine', COMMAND, 0o755);
    write('usr/share/applications/vitrine.desktop', DESKTOP_ENTRY);
    write('DEBIAN/postinst', AFTER_INSTALL, 0o755);
    write('DEBIAN/postrm', AFTER_REMOVAL, 0o755);

    const version = `${about.version}${isForTesting ? '~testing' : ''}`;
    const architecture = output('dpkg', ['--print-architecture']).trim();
    // The helpers were compiled against this machine's C library.
    const libc = `libc6 (>= ${output('getconf', ['GNU_LIBC_VERSION']).trim().split(' ')[1]})`;
    const control = {
      Package: about.name,
      Version: version,
      Architecture: architecture,
      Maintainer: about.author,
      'Installed-Size': parseInt(output('du', ['-sk', tree]), 10),
      Depends: [libc, ...DEPENDS].join(', '),
      Section: 'devel',
      Priority: 'optional',
      Description: `${about.description}${isForTesting ? '\n It holds a stand-in for Electron, and must not be distributed.' : ''}`,
    };
    write(
      'DEBIAN/control',
      Object.entries(control).reduce((text, [name, value]) => `${text}${name}: ${value}\n`, ''),
    );
    chmodSync(tree, 0o755);
    await run('chmod', ['-R', 'go=u,go-w', tree]);
    const file = join(dirname(app), `vitrine-${version}-linux-${architecture}.deb`);
    await run('dpkg-deb', ['--root-owner-group', isForTesting ? '-Znone' : '-Zxz', '--build', tree, file]);
    return file;
  } finally {
    rmSync(tree, { recursive: true, force: true });
  }
}
