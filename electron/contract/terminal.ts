import * as z from 'zod';
import { terminalSize, type Box } from './boxes.ts';
import type { Exec } from './exec.ts';
import { boxRef, bytes, id, path, returning } from './method.ts';

/** Runs the person's own shell, where the box has it. */
export const SHELL_COMMAND = [
  '/bin/sh',
  '-c',
  'if [ -x "$SHELL" ]; then exec "$SHELL"; fi; command -v bash >/dev/null && exec bash; exec sh',
];

const colour = z.string().regex(/^#[\da-f]{6}$/);
const terminalTheme = z.strictObject({ isDark: z.boolean(), background: colour, foreground: colour });
export type TerminalTheme = z.infer<typeof terminalTheme>;

/** `box` is a box, or the id of a further command from `boxes.exec`. */
export const terminalMethods = {
  /**
   * Makes this session a viewer: one `replay` event, then `output` events, then `closed`. Attaching again starts over.
   * A viewer that is a real terminal sets `answersQueries`; otherwise the broker answers device and cursor queries.
   */
  'terminal.attach': returning<Box | Exec>()(() => ({
    box: boxRef,
    answersQueries: z.boolean().default(false),
    scrollback: z.boolean().optional(),
  })),
  /** The history and the screen as plain text, also of a box that has ended. */
  'terminal.text': returning<string>()({ box: boxRef }),
  'terminal.detach': returning<null>()({ box: boxRef }),
  /** Resolves when the box has room for more. */
  'terminal.input': returning<null>()({ box: boxRef, data: bytes }),
  'terminal.endInput': returning<null>()({ box: boxRef }),
  /** The reader of a pipe has gone, as with `| head`: the command's next write fails. */
  'terminal.closeOutput': returning<null>()(() => ({ box: boxRef, channel: z.enum(['stdout', 'stderr']) })),
  'terminal.resize': returning<null>()({ box: boxRef, size: terminalSize }),
  /** The colours that the program is told of, unless a real terminal is attached. */
  'terminal.setTheme': returning<null>()({ box: boxRef, theme: terminalTheme }),
  /** Puts what the person has pasted in the box, and resolves with its path there. */
  'terminal.give': returning<string>()({ box: boxRef, name: id, data: bytes }),
  /** The same for a file that they have dropped. A sensitive one still takes its card. */
  'terminal.giveFile': returning<string>()({ box: boxRef, path }),
  /** To a program that asks for the clipboard's picture: that it is `heard`, then the `answer`, which is empty for no. */
  'terminal.answerPicture': returning<null>()(() => ({
    box: boxRef,
    asker: z.int().positive(),
    step: z.enum(['heard', 'answer']),
    data: bytes,
  })),
  /** Reports `output` bytes as consumed. See `flow.ts`. */
  'terminal.acknowledge': returning<null>()(() => ({ box: boxRef, count: z.int().nonnegative() })),
};

export type Channel = 'stdout' | 'stderr';

export interface Replay {
  /** Null for pipes. */
  size: z.infer<typeof terminalSize> | null;
  data: Uint8Array;
  /** Where `data` leaves the cursor, counted from the top of the screen. */
  cursorRow?: number;
  /** There is a history above the screen, and it was not asked for. */
  omitsHistory?: boolean;
}

export type TerminalEvent =
  /** Reset the terminal to `size`, write `data`, and only then resize. Not acknowledged. */
  | ({ type: 'replay'; box: string } & Replay)
  | { type: 'output'; box: string; channel: Channel; data: Uint8Array }
  /** The box, or the further command, has ended and all its output has been sent. */
  | { type: 'closed'; box: string; result: Box | Exec };
