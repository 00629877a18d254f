import type * as z from 'zod';
import type { Backends } from '../backends/registry.ts';
import type { BrokerRole } from '../contract/api.ts';
import type { BrokerEvent, StateEvent } from '../contract/events.ts';
import type { MethodTable, ResultOf } from '../contract/method.ts';
import type { Gateway } from '../gateway/gateway.ts';
import type { Store } from '../store/store.ts';
import type { Places } from '../system/places.ts';
import type { RunTool } from '../workspace/prepared.ts';
import type { Workspaces } from '../workspace/workspaces.ts';
import type { Boxes } from './boxes/boxes.ts';
import type { Marks } from './asking/marks.ts';
import type { Peers } from './peers.ts';
import type { Rulebook } from '../rules/rulebook.ts';
import type { Prompts } from './asking/prompts.ts';

/** What the process around the broker does for it. Electron and plain Node do these differently. */
export interface Platform {
  /** Opens a checked http or https URL in the person's browser. */
  openUrl(url: string): Promise<void>;
}

/** The parts of one broker. */
export interface Parts {
  role: BrokerRole;
  places: Places;
  platform: Platform;
  store: Store;
  rulebook: Rulebook;
  gateway: Gateway;
  backends: Backends;
  workspaces: Workspaces;
  marks: Marks;
  prompts: Prompts;
  boxes: Boxes;
  peers: Peers;
  runTool: RunTool;
  emit: (event: StateEvent) => void;
}

/** The session that made a call. */
export interface Caller {
  /** The window's variables. Empty over the control socket, where each call brings its own. */
  env: Record<string, string>;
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
