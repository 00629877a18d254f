// A thin layer between an image and what boxes write on it, with the few files that make the image fit a box. They are
// ordinary files there, not mounts, because a package manager must be able to replace them.
import { existsSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Plan } from '../backends/plan.ts';
import { readHomeFile } from '../setup/home-files.ts';
import { Root } from '../system/files/root.ts';
import { BOX_RUNTIME } from '../system/places.ts';
import { digestOf, randomId } from '../system/short-names.ts';
import type { Image } from './store.ts';

export const SUDO = `${BOX_RUNTIME}/root/sudo`;

/** apt would download as another user, which a box lacks, and takes no certificates from the environment. */
const APT_SETTINGS = `APT::Sandbox::User "root";\nAcquire::https::CaInfo "${BOX_RUNTIME}/trust/bundle.pem";\n`;
/** /etc/profile resets PATH, which would take the agent and the image's own toolchains from every login shell. */
const LOGIN_SCRIPT = 'PATH=${VITRINE_PATH:-$PATH}\n';

/** What the image has at a path. A path through a link is `other`, since no link of an image's is followed here. */
export function typeIn({ folder }: Image, path: string): 'folder' | 'missing' | 'other' {
  using root = new Root(join(folder, 'root'));
  const names = path.split('/').filter(Boolean);
  try {
    for (let depth = 1; depth <= names.length; depth++) {
      const stats = root.stat(names.slice(0, depth).join('/'));
      if (!stats) return 'missing';
      if (!stats.isDirectory()) return 'other';
    }
    return 'folder';
  } catch {
    return 'other';
  }
}

export const shellOf = (image: Image): string =>
  ['/usr/bin/bash', '/bin/bash'].find(
    (path) => typeIn(image, dirname(path)) === 'folder' && typeIn(image, path) === 'other',
  ) ?? '/bin/sh';

/** Ours come first, and so win a lookup by number. */
function withEntries(image: Image, file: string, own: string[]): string {
  const nameOf = (line: string): string => line.slice(0, line.indexOf(':'));
  let theirs: string[] = [];
  try {
    theirs = readHomeFile(join(image.folder, 'root'), file)?.toString().split('\n') ?? [];
  } catch {
    // It is a link, or of no sane size.
  }
  const ours = own.filter((line, index) => own.findIndex((each) => nameOf(each) === nameOf(line)) === index);
  return [...ours, ...theirs.filter((line) => line && !own.some((each) => nameOf(each) === nameOf(line))), ''].join(
    '\n',
  );
}

/** Makes the layer if it must, and returns its folder. */
export function fittingFor(image: Image, { uid, gid, ...user }: Plan['user'], home: string): string {
  const field = (text: string): string => text.replace(/[:\n]/g, '_');
  const [name, rest] = [field(user.name), `${field(home)}:${shellOf(image)}`];
  const files: Record<string, string> = {
    'etc/passwd': withEntries(image, 'etc/passwd', [`${name}:x:${uid}:${gid}::${rest}`, `root:x:0:0::${rest}`]),
    'etc/group': withEntries(image, 'etc/group', [`${name}:x:${gid}:`, 'root:x:0:']),
    'etc/profile.d/00-vitrine.sh': LOGIN_SCRIPT,
    ...(typeIn(image, 'etc/apt') === 'folder' && { 'etc/apt/apt.conf.d/00vitrine': APT_SETTINGS }),
  };
  const links: Record<string, string> = {
    // Each back end has a resolver and a host name of its own.
    'etc/resolv.conf': `${BOX_RUNTIME}/etc/resolv.conf`,
    'etc/hosts': `${BOX_RUNTIME}/etc/hosts`,
    'etc/mtab': '/proc/self/mounts',
    'usr/local/bin/sudo': SUDO,
  };
  const folder = join(image.folder, `fitting-${digestOf(JSON.stringify([files, links]), 16)}`);
  if (existsSync(folder)) return folder;

  const staging = `${folder}.${randomId(4)}`;
  mkdirSync(staging);
  for (const [path, content] of Object.entries({ ...files, ...links })) {
    // A folder here would hide a link of the image's.
    if (typeIn(image, dirname(path)) === 'other') continue;
    mkdirSync(join(staging, dirname(path)), { recursive: true });
    if (path in links) symlinkSync(content, join(staging, path));
    else writeFileSync(join(staging, path), content, { flush: true });
  }
  renameSync(staging, folder);
  return folder;
}
