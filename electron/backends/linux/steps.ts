import { counted, type Field } from './frames.ts';

/** One operation on a box's file tree. The helper applies them in order; without outer namespaces, bwrap does. */
export type Step = {
  target: string;
  writable?: boolean;
  /** The target may be made. Never set beneath one of the person's own folders. */
  create?: boolean;
  /** It is skipped if its source or target does not exist. */
  optional?: boolean;
} &
  /** Every other bind leaves devices dead. */
  (
    | { kind: 'bind' | 'copy'; source: string; isDevice?: boolean }
    | { kind: 'overlay'; lower: string[]; upper: string; work: string }
    | { kind: 'tmpfs'; bytes: number; mode?: '755' }
    | { kind: 'file'; content: string }
    | { kind: 'link'; to: string }
    | { kind: 'folder' }
    /** Mounts the target on itself, so that it cannot be renamed. `source` is where the host has it. */
    | { kind: 'pin'; source: string }
    | { kind: 'hide'; isFolder: boolean }
  );

function argumentsOf(step: Step): string[] {
  switch (step.kind) {
    case 'bind':
    case 'copy':
      return [step.source];
    case 'overlay':
      return [step.upper, step.work, ...step.lower];
    case 'tmpfs':
      // Empty files take memory too.
      return [`mode=${step.mode ?? 1777},size=${step.bytes},nr_inodes=${Math.ceil(step.bytes / 2048)}`];
    case 'file':
      return [step.content];
    case 'link':
      return [step.to];
    case 'folder':
    case 'pin':
    case 'hide':
      return [];
  }
}

/** The fields that `native-helpers/box/steps.c` reads. */
export function stepFields(steps: readonly Step[]): Field[] {
  return steps.flatMap((step) => [
    'isDevice' in step && step.isDevice ? 'device' : step.kind,
    step.target,
    `${step.writable ? 'w' : ''}${step.create ? 'c' : ''}${step.optional ? 'o' : ''}`,
    ...counted(argumentsOf(step)),
  ]);
}
