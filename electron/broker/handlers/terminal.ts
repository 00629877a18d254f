import type { terminalMethods } from '../../contract/terminal.ts';
import type { Boxes } from '../boxes/boxes.ts';
import { isExecId, type Execs } from '../boxes/execs.ts';
import type { Handlers } from '../caller.ts';
import type { Console } from '../terminal/console.ts';
import { answerPicture, giveBytes, giveFile } from '../terminal/give.ts';

export function terminalHandlers(boxes: Boxes, execs: Execs): Handlers<typeof terminalMethods> {
  const consoleOf = (ref: string): Console | undefined => (isExecId(ref) ? execs : boxes).liveOrNull(ref)?.console;
  /** A box may end at any moment, so a call for its terminal that comes too late is no error. */
  const withConsole = (box: string, act: (console: Console) => void): null => {
    const console = consoleOf(box);
    if (console) act(console);
    return null;
  };
  return {
    'terminal.attach': async ({ box: ref, ...options }, caller) => {
      if (isExecId(ref)) return execs.attach(ref, caller, options);
      const live = boxes.liveOrNull(ref);
      const box = boxes.get(ref);
      if (live) live.console.attach(caller, options);
      else {
        caller.send({ type: 'replay', box: box.id, ...(await boxes.lastScreen(box.id)) });
        caller.send({ type: 'closed', box: box.id, result: box });
      }
      return box;
    },
    'terminal.text': ({ box }) => (isExecId(box) ? execs : boxes).output(box),
    'terminal.detach': ({ box }, caller) => withConsole(box, (console) => console.detach(caller)),
    'terminal.input': async ({ box, data }) => {
      await consoleOf(box)?.input(data);
      return null;
    },
    'terminal.endInput': ({ box }) => withConsole(box, (console) => console.endInput()),
    'terminal.closeOutput': ({ box, channel }) => withConsole(box, (console) => console.closeOutput(channel)),
    'terminal.resize': ({ box, size }) => withConsole(box, (console) => console.resize(size)),
    'terminal.setTheme': ({ box, theme }) => withConsole(box, (console) => console.setTheme(theme)),
    'terminal.give': ({ box, name, data }) => {
      const { record, running } = boxes.live(box);
      return giveBytes(record.box, running, name, data);
    },
    'terminal.answerPicture': async ({ box, asker, step, data }) => {
      const { record, running } = boxes.live(box);
      await answerPicture(record.box, running, `${String(asker)}.${step}`, data);
      return null;
    },
    'terminal.giveFile': ({ box, path }) => {
      const { record, running, authority } = boxes.live(box);
      return giveFile(record.box, running, authority, path);
    },
    'terminal.acknowledge': ({ box, count }, caller) =>
      withConsole(box, (console) => console.acknowledge(caller, count)),
  };
}
