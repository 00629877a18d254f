import type { execMethods } from '../../contract/exec.ts';
import type { Boxes } from '../boxes/boxes.ts';
import type { Execs } from '../boxes/execs.ts';
import type { Handlers } from '../caller.ts';

export function execHandlers(boxes: Boxes, execs: Execs): Handlers<typeof execMethods> {
  return {
    'boxes.exec': ({ box, ...options }, caller) => {
      const { record, running, intent } = boxes.live(box);
      return execs.start({ box: record.box, running, cwd: intent.cwd, profile: intent.profile }, options, caller);
    },
    'exec.list': ({ box }) => execs.of(boxes.get(box).id).map(({ exec }) => exec),
    'exec.signal': ({ exec, signal }) => {
      execs.liveOrNull(exec)?.signal(signal);
      return null;
    },
    'exec.stop': async ({ exec }) => execs.liveOrNull(exec)?.stop() ?? (await execs.ended(exec)).exec,
  };
}
