// How a box is doing, in the words that the window, the tray and notifications share.
import type { Box } from './boxes.ts';
import type { Prompt } from './prompts.ts';

export interface Status {
  kind: 'starting' | 'running' | 'working' | 'waiting' | 'answered' | 'idle' | 'frozen' | 'done' | 'stopped' | 'failed';
  text: string;
}

const ACTIVITIES: Record<NonNullable<Box['activity']>, Status> = {
  working: { kind: 'working', text: 'Working' },
  'needs-you': { kind: 'waiting', text: 'Needs you' },
  done: { kind: 'answered', text: 'Done' },
  idle: { kind: 'idle', text: 'Idle' },
};

function endingOf({ reason, exitCode, interrupted }: Box): Status {
  if (interrupted) return { kind: 'stopped', text: 'Interrupted' };
  switch (reason) {
    case 'stopped':
      return { kind: 'stopped', text: 'Stopped' };
    case 'timeout':
      return { kind: 'failed', text: 'Ran out of time' };
    case 'limit':
      return { kind: 'failed', text: 'Ended by a limit' };
    case 'failed':
      return { kind: 'failed', text: 'Could not run' };
    case 'platform':
      return { kind: 'failed', text: 'Ended by its remote' };
    case 'lost':
      return { kind: 'stopped', text: 'Interrupted' };
    case 'signal':
      return { kind: 'failed', text: exitCode === null ? 'Killed' : `Killed by signal ${exitCode - 128}` };
    default:
      return exitCode === 0
        ? { kind: 'done', text: 'Finished' }
        : { kind: 'failed', text: `Exited with status ${exitCode ?? 'unknown'}` };
  }
}

/** `waiting` counts its cards. A card is Vitrine's own fact, so it comes before what the agent says of itself. */
export function statusOf(box: Box, waiting = 0): Status {
  if (box.state === 'ended') return endingOf(box);
  if (box.state === 'frozen') return { kind: 'frozen', text: 'Frozen' };
  if (waiting > 0) return { kind: 'waiting', text: 'Waiting for you' };
  if (box.state === 'starting') return { kind: 'starting', text: 'Starting' };
  return box.activity === null ? { kind: 'running', text: 'Running' } : ACTIVITIES[box.activity];
}

export function waitingCount(prompts: Prompt[], box: string): number {
  return prompts.filter(({ held, boxes }) => held && boxes.includes(box)).length;
}
