// bwrap's command line. Pure. Neither the command nor its variables appear in it: init is sent those.
import { join } from 'node:path';
import { confinement } from '../../system/bubblewrap.ts';
import { FD_FILTER, FD_FIRST_SOURCE, INIT } from '../linux/inside.ts';
import type { Step } from '../linux/steps.ts';

/** The launcher is in a session of its own, and init starts one for each command. */
function boxArguments(tree: string[], uid: number, hasOwnNetwork: boolean, isWritable = false): string[] {
  return [
    ...confinement(tree, { hasOwnNetwork, hasOwnSession: true, writableProc: uid !== 0 }),
    ...['--as-pid-1', '--seccomp', String(FD_FILTER), ...(isWritable ? [] : ['--remount-ro', '/']), '--', INIT],
  ];
}

/** The helper has made the network namespace, and builds the tree, /dev included, on the stage. */
export function stagedArguments(stage: string, uid: number, onImage?: { uid: number; gid: number }): string[] {
  const user = onImage ? ['--uid', String(onImage.uid), '--gid', String(onImage.gid)] : [];
  return boxArguments([...user, '--bind', join(stage, 'root'), '/'], uid, true, onImage !== undefined);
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
  return { arguments: boxArguments(tree, uid, false), sources, files };
}
