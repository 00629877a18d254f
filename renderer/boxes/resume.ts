import type { Box } from '../../electron/contract/boxes.ts';
import { messageOf } from '../../electron/contract/errors.ts';
import type { Obstacle } from '../../electron/contract/resume.ts';
import { plural, reveal } from '../../electron/contract/text.ts';
import { call } from '../broker.ts';
import { navigate } from '../navigation.ts';
import { useForm } from '../new-box/form.ts';
import { windowOptions } from '../new-box/launch.ts';
import { confirm, toast } from '../ui/index.ts';

const FRESH_START: Record<Exclude<Obstacle['kind'], 'project' | 'variable'>, string> = {
  draft: 'It can start afresh on a new draft, with the same options.',
  conversation: 'It can start afresh, with the same options and files.',
  options: 'It can start afresh on the same files, without them.',
};

/** Says what is in the way, if anything is, and offers a fresh start. Resolves to whether the box runs now. */
export async function resumeBox(box: Box, task?: string): Promise<boolean> {
  const obstacle = await call('boxes.resumeObstacle', { box: box.id });
  const title = `${reveal(box.name)} cannot go on where it left off`;
  if (obstacle?.kind === 'project') {
    const body = `${reveal(obstacle.text)} Put the folder back, or start afresh in another.`;
    if (!(await confirm({ title, body, action: 'Start afresh…' }))) return false;
    useForm.setState({ profileName: box.profile, task: box.task ?? '' });
    navigate({ page: 'new' });
    return false;
  }
  if (obstacle && obstacle.kind !== 'variable') {
    const body = `${reveal(obstacle.text)} ${FRESH_START[obstacle.kind]}`;
    if (!(await confirm({ title, body, action: 'Start afresh' }))) return false;
  }
  await call('boxes.resume', { box: box.id, task, fresh: obstacle !== null, ...windowOptions() });
  return true;
}

/** One that cannot go on holds up none of the others, and is not started afresh unasked. */
export async function resumeAll(boxes: Box[]): Promise<void> {
  const failures: string[] = [];
  for (const { id } of boxes) {
    await call('boxes.resume', { box: id, ...windowOptions() }).catch((error: unknown) =>
      failures.push(messageOf(error)),
    );
  }
  if (failures.length === 0) return;
  toast(`${plural(failures.length, 'box', 'boxes')} could not be resumed. ${failures.join(' ')}`, { tone: 'danger' });
}
