import type * as z from 'zod';
import type { BrokerEvent } from '../contract/events.ts';
import type { MethodTable, ResultOf } from '../contract/method.ts';

/** The session that made a call. */
export interface Caller {
  /** The window's variables. Empty for other clients, whose calls each bring their own. */
  env: Record<string, string>;
  /** The client's mask for the permissions of new files. The window has none, and so the broker's. */
  umask?: number;
  send(event: BrokerEvent): void;
  /** Runs when the session ends, which waits for it. Returns the function that withdraws it. */
  onClose(cleanUp: () => void | Promise<void>): () => void;
}

/** One function for each method of a table, taking its checked parameters. */
export type Handlers<Table extends MethodTable> = {
  [Name in keyof Table]: (
    params: z.output<Table[Name]['params']>,
    caller: Caller,
  ) => ResultOf<Table[Name]> | Promise<ResultOf<Table[Name]>>;
};
