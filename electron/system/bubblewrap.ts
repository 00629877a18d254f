// What every use of bubblewrap has in common: boxes, and the programs of Vitrine's own that handle a box's bytes.

/** Never PATH: a client chooses that, and a box may be able to write to a folder on it. */
export const BWRAP_PATHS = ['/usr/bin/bwrap', '/bin/bwrap', '/usr/local/bin/bwrap', '/run/current-system/sw/bin/bwrap'];

interface Exceptions {
  /** The caller has made a closed network namespace itself. */
  hasOwnNetwork?: boolean;
  /** The caller has started a session with no terminal, and signals its process group. */
  hasOwnSession?: boolean;
  /**
   * Root needs no capability to write the kernel's settings, and some of them name programs that the host then runs.
   * So this is only for another user than root, or for a runtime that must map ids and confines its own children.
   */
  writableProc?: boolean;
}

/** bwrap's options: namespaces of its own, no capabilities and no life beyond its parent's, around the files of `tree`. */
export function confinement(tree: readonly string[], exceptions: Exceptions = {}): string[] {
  return [
    ...['--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try'],
    ...(exceptions.hasOwnNetwork ? [] : ['--unshare-net']),
    ...(exceptions.hasOwnSession ? [] : ['--new-session']),
    ...['--die-with-parent', '--cap-drop', 'ALL', '--chdir', '/'],
    ...tree,
    // bwrap would cover /proc/sys only if that folder looked writable, which it does not.
    ...['--proc', '/proc', ...(exceptions.writableProc ? [] : ['--remount-ro', '/proc'])],
  ];
}
