import * as z from 'zod';
import type { WireError } from './errors.ts';
import type { BrokerEvent } from './events.ts';
import { boxRef, id, path, returning, text, type ResultOf } from './method.ts';
import type { CommandName } from './window.ts';

export const MAX_TRANSFER = 32 * 1024 * 1024;
const content = z.string().max(MAX_TRANSFER);

/** What only a desktop can do. The window alone may ask: none of this is on the control socket. */
export const shellMethods = {
  /** Resolves when the page has a session. Rejects with why there is no broker; asking again tries again. */
  'shell.connect': returning<null>()({}),
  /** These three resolve to null when the person cancels. */
  'shell.chooseFolder': returning<string | null>()({ title: id, start: path.optional() }),
  'shell.saveFile': returning<string | null>()({ name: id, content }),
  'shell.openFile': returning<{ path: string; content: string } | null>()({ extensions: z.array(id).max(16) }),
  /** Shows the real address, and opens it only if the person agrees. */
  'shell.openLink': returning<null>()({ url: text }),
  /** Publishes the port if need be, and opens it on the host's loopback. */
  'shell.openPort': returning<null>()({
    box: boxRef,
    port: z.int().min(1).max(65_535),
    page: z.string().startsWith('/').max(8192).default('/'),
    secure: z.boolean().default(false),
  }),
  /** Opens a file of the box's project. With `checkOnly` it only rejects if it could not. */
  'shell.openInEditor': returning<null>()({
    box: boxRef,
    path,
    line: z.int().nonnegative().optional(),
    column: z.int().nonnegative().optional(),
    checkOnly: z.boolean().default(false),
  }),
  'shell.copy': returning<null>()({ content }),
  'shell.paste': returning<string>()({}),
  /** The clipboard's picture as a PNG. */
  'shell.pastePicture': returning<Uint8Array | null>()({}),
  /** A card has appeared, moved or changed. Its Allow is refused until the guard has passed. */
  'shell.cardShown': returning<null>()({ prompt: id }),
  /** Lays out the guided demo, and says how to run it. */
  'shell.prepareDemo': returning<{ project: string; command: string[] }>()({}),
};

export type ShellMethodName = keyof typeof shellMethods;
export type ShellParams<Name extends ShellMethodName> = z.input<(typeof shellMethods)[Name]['params']>;
export type ShellResult<Name extends ShellMethodName> = ResultOf<(typeof shellMethods)[Name]>;

export type ShellEvent =
  /** A menu item was chosen. */
  | { type: 'command'; command: CommandName }
  | { type: 'focused' }
  /** The system did not show a notification. */
  | { type: 'notification-failed'; why: string }
  /** A notification or the tray was clicked. */
  | { type: 'show-box'; box: string };

export type WindowEvent = BrokerEvent | ShellEvent;

/** Errors lose their fields when thrown across IPC, so they travel as values. */
export type Reply = { result: unknown } | { error: WireError };

/** All that the preload gives the page. */
export interface Bridge {
  platform: string;
  call: (method: string, params: unknown) => Promise<Reply>;
  /** Where a dropped or pasted file is on this machine. Empty for one that is only in memory. */
  pathOf: (file: File) => string;
  onEvent: (listener: (event: WindowEvent) => void) => void;
}
