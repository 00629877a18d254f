import type * as z from 'zod';
import { backendMethods } from './backends.ts';
import { boxMethods } from './boxes.ts';
import { changeMethods } from './changes.ts';
import type { BrokerEvent } from './events.ts';
import { execMethods } from './exec.ts';
import { imageMethods } from './images.ts';
import { ladderMethods } from './ladder.ts';
import { logMethods } from './log.ts';
import { returning, type ResultOf } from './method.ts';
import { promptMethods } from './prompts.ts';
import { remoteMethods } from './remotes.ts';
import { resumeMethods } from './resume.ts';
import { refMethods } from './refs.ts';
import { ruleMethods } from './rules.ts';
import { secretMethods } from './secrets.ts';
import { settingsMethods } from './settings.ts';
import { setupMethods } from './setup.ts';
import { terminalMethods } from './terminal.ts';

/** A broker is the app, `vitrine serve`, or a process that a client started because it found none. */
export type BrokerRole = 'app' | 'serve' | 'on-demand';

export const sessionMethods = {
  'broker.info': returning<{ role: BrokerRole; pid: number; version: string; home: string; state: string }>()({}),
  'events.watch': returning<null>()({}),
};

/** Everything a client can ask. The window, the command line and the SDK all use this one table. */
export const methods = {
  ...sessionMethods,
  ...backendMethods,
  ...boxMethods,
  ...changeMethods,
  ...execMethods,
  ...imageMethods,
  ...ladderMethods,
  ...logMethods,
  ...promptMethods,
  ...remoteMethods,
  ...resumeMethods,
  ...refMethods,
  ...ruleMethods,
  ...secretMethods,
  ...settingsMethods,
  ...setupMethods,
  ...terminalMethods,
};

export type MethodName = keyof typeof methods;
export type Params<Name extends MethodName> = z.input<(typeof methods)[Name]['params']>;
export type Result<Name extends MethodName> = ResultOf<(typeof methods)[Name]>;

/** One session with a broker, in this process or over the control socket. Calls reject with a `VitrineError`. */
export interface Client {
  call<Name extends MethodName>(method: Name, params: Params<Name>): Promise<Result<Name>>;
  /** Returns the function that stops listening. */
  onEvent(listener: (event: BrokerEvent) => void): () => void;
  /** Settles when the session has ended, from either side. */
  readonly closed: Promise<void>;
  /** Ends the boxes that this session started without `detach`. */
  close(): Promise<void>;
}
