import type { terminalMethods } from '../../contract/terminal.ts';
import type { Boxes } from '../boxes/boxes.ts';
import type { Handlers } from '../caller.ts';
import type { Console } from '../terminal/console.ts';

export function terminalHandlers(boxes: Boxes): Handlers<typeof terminalMethods> {
  /** A box may end at any moment, so a call for its terminal that comes too late is no error. */
  const withConsole = (box: string, act: (console: Console) => void): null => {
    const live = boxes.liveOrNull(box);
    if (live) act(live.console);
    return null;
  };
  return {
    'terminal.attach': async ({ box: ref, ...options }, caller) => {
      const live = boxes.liveOrNull(ref);
      const box = boxes.get(ref);
      if (live) live.console.attach(caller, options);
      else {
        caller.send({ type: 'replay', box: box.id, ...(await boxes.lastScreen(box.id)) });
        caller.send({ type: 'closed', box: box.id, result: box });
      }
      return box;
    },
    'terminal.text': ({ box }) => boxes.output(box),
    'terminal.detach': ({ box }, caller) => withConsole(box, (console) => console.detach(caller)),
    'terminal.input': async ({ box, data }) => {
      await boxes.liveOrNull(box)?.console.input(data);
      return null;
    },
    'terminal.endInput': ({ box }) => withConsole(box, (console) => console.endInput()),
    'terminal.closeOutput': ({ box, channel }) => withConsole(box, (console) => console.closeOutput(channel)),
    'terminal.resize': ({ box, size }) => withConsole(box, (console) => console.resize(size)),
    'terminal.acknowledge': ({ box, count }, caller) =>
      withConsole(box, (console) => console.acknowledge(caller, count)),
  };
}
