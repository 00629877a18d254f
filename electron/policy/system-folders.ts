// The folders that belong to the system, and what each is for. Paths are POSIX, and real.

type Use =
  /** Every back end supplies it, with all that is beneath it, so it is never mounted as a toolchain. */
  | 'supplied'
  /** Other programs' sockets are directly in it, so it cannot be a project. */
  | 'sockets'
  /** The kernel's. Nothing at or beneath it is a project, a toolchain or a grant. */
  | 'kernel'
  /** Many programs or people keep their folders in it, so nothing that names one of those opens it whole. */
  | 'shared'
  /** A box has its own, or the system's, so a rule on the folder as a whole shows nothing. */
  | 'replaced'
  /** Anyone may make a folder in it. */
  | 'scratch'
  /** It is at the top of the tree and holds no files of the person's, so the gate does not stand in for it. */
  | 'top';

/** `*` stands for one name. On macOS `/tmp` and `/var` are links into `/private`, and `TMPDIR` is in `/var/folders`. */
const SYSTEM_FOLDERS: [folders: string, uses: Use[]][] = [
  ['/usr /etc', ['top', 'supplied', 'replaced']],
  ['/bin /sbin /lib /lib64', ['top', 'supplied']],
  ['/boot /gnu /lib32 /libx32 /lost+found /nix /opt /root /snap', ['top']],
  ['/dev /proc /sys', ['top', 'kernel']],
  ['/tmp', ['top', 'sockets', 'shared', 'replaced', 'scratch']],
  ['/run', ['top', 'sockets', 'shared', 'replaced']],
  ['/var', ['top', 'shared', 'replaced']],
  ['/var/tmp', ['shared', 'replaced', 'scratch']],
  ['/run/user /run/user/*', ['sockets', 'shared']],
  ['/var/run /var/lib /usr/local /usr/share /usr/lib /usr/bin /mnt /media /srv /home', ['shared']],
  ['/System', ['supplied']],
  ['/Volumes /private/var/tmp', ['shared']],
  ['/private/tmp /private/var /private/var/run', ['sockets', 'shared']],
  ['/private /private/var/folders /private/var/folders/* /private/var/folders/*/*', ['sockets']],
  ['/private/var/folders/*/*/*', ['sockets']],
];

export const systemFolders = (use: Use): string[] =>
  SYSTEM_FOLDERS.flatMap(([folders, uses]) => (uses.includes(use) ? folders.split(' ') : []));

function source(use: Use): string {
  const patterns = systemFolders(use).map((folder) => folder.replaceAll('+', '\\+').replaceAll('*', '[^/]+'));
  return `^(${patterns.join('|')})`;
}

function matcher(exactly: Use | null, within: Use | null): (path: string) => boolean {
  const sources = [...(exactly ? [`${source(exactly)}$`] : []), ...(within ? [`${source(within)}(/|$)`] : [])];
  const pattern = new RegExp(sources.join('|'));
  return (path) => pattern.test(path);
}

export const isSuppliedBySystem = matcher(null, 'supplied');
export const holdsSockets = matcher('sockets', 'kernel');
export const isSharedFolder = matcher('shared', 'kernel');
export const isSystemTopFolder = matcher('top', null);

const isReplaced = matcher('replaced', 'kernel');

/** `/run/vitrine` is where a box has Vitrine's own files. */
export const isNeverGranted = (path: string): boolean =>
  path === '/' || isReplaced(path) || /^\/run\/vitrine(\/|$)/.test(path);
