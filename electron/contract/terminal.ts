import * as z from 'zod';
import { terminalSize, type Box } from './boxes.ts';
import type { Exec } from './exec.ts';
import { boxRef, bytes, returning } from './method.ts';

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
  /** Reports `output` bytes as consumed. See `flow.ts`. */
  'terminal.acknowledge': returning<null>()(() => ({ box: boxRef, count: z.int().nonnegative() })),
};

export type Channel = 'stdout' | 'stderr';

export type TerminalEvent =
  /** Reset the terminal to `size`, write `data`, and only then resize. Not acknowledged. `size` is null for pipes. */
  | { type: 'replay'; box: string; size: z.infer<typeof terminalSize> | null; data: Uint8Array }
  | { type: 'output'; box: string; channel: Channel; data: Uint8Array }
  /** The box, or the further command, has ended and all its output has been sent. */
  | { type: 'closed'; box: string; result: Box | Exec };
