// bwrap's command line. Pure. Neither the command nor its variables appear in it: init is sent those.
import { join } from 'node:path';
import { FD_FILTER, FD_FIRST_SOURCE, INIT } from '../linux/inside.ts';
import type { Step } from '../linux/steps.ts';

const CONFINEMENT = [
  ...['--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try'],
  ...['--die-with-parent', '--as-pid-1', '--cap-drop', 'ALL', '--seccomp', String(FD_FILTER)],
];

/**
 * Root needs no capability to write the kernel's settings, and some of them name programs that the host then runs.
 * bwrap would cover /proc/sys only if that folder looked writable, which it does not.
 */
function ending(uid: number): string[] {
  const readOnly = uid === 0 ? ['/proc', '/'] : ['/'];
  return ['--proc', '/proc', ...readOnly.flatMap((path) => ['--remount-ro', path]), '--chdir', '/', '--', INIT];
}

/** The helper has made the network namespace, and builds the tree, /dev included, on the stage. */
export function stagedArguments(stage: string, uid: number): string[] {
  return [...CONFINEMENT, '--bind', join(stage, 'root'), '/', ...ending(uid)];
}

export interface DirectArguments {
  arguments: string[];
  /** For the helper to open, following no link, as descriptors from FD_FIRST_SOURCE on. */
  sources: string[];
  /** To be written beforehand. */
  files: { path: string; content: string; mode: number }[];
}

/** Without outer namespaces bwrap builds everything. `folder` is private, and takes the generated files. */
export function directArguments(steps: readonly Step[], folder: string, uid: number): DirectArguments {
  const sources: string[] = [];
  const files: DirectArguments['files'] = [];
  const bind = (source: string, { target, writable }: Step): string[] => [
    writable ? '--bind-fd' : '--ro-bind-fd',
    String(FD_FIRST_SOURCE + sources.push(source) - 1),
    target,
  ];
  const generate = (content: string, mode: number, step: Step): string[] => {
    const path = join(folder, `file-${files.length}`);
    files.push({ path, content, mode });
    return bind(path, step);
  };
  const build = (step: Step): string[] => {
    switch (step.kind) {
      case 'bind':
      case 'copy':
      case 'pin':
        return bind(step.source, step);
      case 'overlay':
        throw new Error('A draft needs namespaces that Vitrine cannot make here. Use --workspace copy.');
      case 'tmpfs':
        return ['--perms', '1777', '--size', String(step.bytes), '--tmpfs', step.target];
      case 'file':
        return generate(step.content, 0o644, step);
      case 'link':
        return ['--symlink', step.to, step.target];
      case 'folder':
        return ['--dir', step.target];
      case 'hide':
        return step.isFolder
          ? ['--perms', '0', '--tmpfs', step.target, '--remount-ro', step.target]
          : generate('', 0, step);
    }
  };
  const tree = ['--dev', '/dev', ...steps.flatMap(build), '--remount-ro', '/dev'];
  return { arguments: [...CONFINEMENT, '--unshare-net', ...tree, ...ending(uid)], sources, files };
}
