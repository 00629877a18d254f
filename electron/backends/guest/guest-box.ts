import { rmSync } from 'node:fs';
import type { Duplex, Readable } from 'node:stream';
import type { Capabilities } from '../../contract/backends.ts';
import type { Signal } from '../../contract/boxes.ts';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { KILLED, type BoxHost, type BoxIo, type Exit, type RunningBox, type RunningCommand } from '../backend.ts';
import type { Command, Plan } from '../plan.ts';
import { CAUGHT_UP } from './changes.ts';
import type { Channel } from './channel.ts';
import { commandSteps, FurtherCommands, ioOf, SIGNAL_NUMBERS } from './commands.ts';
import { CHANNEL, check, decodeNumber, encodeFields, FRAME, PROTOCOL_VERSION, Violation } from './frames.ts';
import { Multiplexer } from './multiplexer.ts';
import { Questions } from './questions.ts';
import { UPPER_IN_BOX, wayOutFor, waysOutSteps, type Step } from './ways-out.ts';

/** Whatever the guest helper runs in: a virtual machine, or another sandbox. */
export interface Runtime {
  /** To and from the helper. It must end when the runtime does. */
  stream: Duplex;
  /** Never rejects. Resolves when nothing of the runtime remains, to its last words, for an error message. */
  ended: Promise<string>;
  /** Ends it at once, frozen or not. May be called again. */
  kill(): void;
  /** Stops it from outside. Without this the helper stops the box's processes, which a hostile guest could ignore. */
  setFrozen?(frozen: boolean): Promise<void>;
  /** A sentence naming the limit, imposed from outside, that it has run into. */
  breach?(): string | null;
  /** Asked once it has ended: what became of it, should the helper not have said. */
  lost?(): Exit | undefined;
  /** How long it may take to end by itself once its stream is closed. */
  shutdownMs: number;
}

export interface GuestLaunch {
  runtime: Runtime;
  plan: Plan;
  host: BoxHost;
  /** `transparentNetwork` asks the helper to capture connections; the box reports whether it could. */
  capabilities: Capabilities;
  /** Run first. Afterwards `BOX_RUNTIME` must be writable by the helper, and hold the helper at `HELPER_IN_BOX`. */
  setup(): Step[];
  /** Called for each further command, where the back end must do to it what it did to the plan's. */
  adapt?(command: Command): Command;
  /** Takes the file changes of the folders that `setup` tracks. A rejection ends the box. */
  receiveChanges?(records: Readable): Promise<void>;
  /** The file that holds the root's changes and outlasts the box. A new one is removed if the box leaves it unused. */
  lastingDisk?: { path: string; isNew: boolean };
  /** What to tell the person when the helper reports that a limit ended the box. */
  limitDetails?: { memory?: string; pids?: string };
  /** How long the runtime may take to start the command. */
  startTimeoutMs: number;
}

const FAILED = 125;
/** How long a stopped guest, already cut off from the network, has to send its last file changes. */
const LAST_CHANGES_MS = 30_000;
const CUT_SHORT = 'The box was ended before it had sent its last file changes. Earlier ones are kept.';
const NOT_FLUSHED = 'The box ended before it had saved its system, so what it installed last may be missing.';
const NOT_STORED =
  'What the box installed could not all be written. Check that your disk has room, and install it again.';
const CATCH_UP_MS = 60_000;

function allSteps({ plan, setup, capabilities, lastingDisk }: GuestLaunch): Step[] {
  return [
    ...setup(),
    ...(lastingDisk ? [['lasting', lastingDisk.isNew ? UPPER_IN_BOX : ''] as const] : []),
    ...waysOutSteps(plan),
    ...(capabilities.transparentNetwork ? [['capture'] as const] : []),
    ...commandSteps(plan),
    ['start', plan.cwd],
  ];
}

class GuestBox implements RunningBox {
  capabilities: Capabilities;
  readonly io: BoxIo;
  readonly exited: Promise<Exit>;
  /** Resolves when the command runs. Never settles if it does not. */
  readonly started: Promise<void>;
  readonly #launch: GuestLaunch;
  readonly #wire: Multiplexer;
  readonly #questions = new Questions((topic) => this.#order(topic));
  readonly #further: FurtherCommands;
  readonly #changes: Channel | null;
  readonly #markStarted: () => void;
  /** Those who wait for the guest's file changes, in the order that it answers them. */
  readonly #awaitingChanges: (() => void)[] = [];
  readonly #awaitingFlush: (() => void)[] = [];
  #stage: 'booting' | 'setting-up' | 'running' | 'over' = 'booting';
  #outcome: Exit | null = null;
  #isStopping = false;
  /** What has become of the changes to a lasting root. */
  #root: 'unused' | 'open' | 'saved' | 'failed' = 'unused';
  #deadline: NodeJS.Timeout;

  constructor(launch: GuestLaunch) {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.started = promise;
    this.#markStarted = resolve;
    this.#launch = launch;
    this.capabilities = launch.capabilities;
    this.#wire = new Multiplexer(launch.runtime.stream);
    this.io = ioOf(this.#wire, CHANNEL, launch.plan);
    this.#further = new FurtherCommands(this.#wire);
    this.#changes = launch.receiveChanges ? this.#wire.fixed(CHANNEL.changes, 'in') : null;
    this.#changes?.on(CAUGHT_UP, () => this.#awaitingChanges.shift()?.());
    const seconds = (launch.startTimeoutMs / 1000).toString();
    this.#deadline = setTimeout(
      () => this.#fail(`The guest did not start within ${seconds} s.`),
      launch.startTimeoutMs,
    );
    this.exited = this.#run();
    void this.exited.then(() => {
      this.#further.close();
      for (const done of [...this.#awaitingChanges.splice(0), ...this.#awaitingFlush.splice(0)]) done();
    });
  }

  signal(signal: Signal): void {
    this.#order('signal', CHANNEL.input, SIGNAL_NUMBERS[signal]);
  }

  async exec(given: Command): Promise<RunningCommand> {
    if (this.#isStopping || this.#stage !== 'running') throw new VitrineError('conflict', 'The box has ended.');
    const { plan } = this.#launch;
    const entered = { ...given, command: [...(plan.system?.enter ?? []), ...given.command] };
    const { command, cwd, terminal, env } = this.#launch.adapt?.(entered) ?? entered;
    return this.#further.start({ ...plan, command, cwd, terminal, env: { ...plan.env, ...env } });
  }

  kill(): void {
    if (this.#isStopping || this.#stage === 'over') return;
    this.#isStopping = true;
    this.#wire.dropConnections();
    if (!this.#changes && !this.#launch.lastingDisk) return this.#end({ code: KILLED }, 0);
    this.#order('signal-all', SIGNAL_NUMBERS.SIGKILL);
    this.#launch.runtime.setFrozen?.(false).catch(() => undefined);
    this.#deadline = setTimeout(() => {
      if (this.#changes && !this.#changes.hasReceivedEnd) this.#launch.host.notice(CUT_SHORT);
      this.#end({ code: KILLED }, 0);
    }, LAST_CHANGES_MS);
  }

  async setFrozen(frozen: boolean): Promise<void> {
    if (this.#isStopping || this.#stage === 'over') return;
    if (this.#launch.runtime.setFrozen) return this.#launch.runtime.setFrozen(frozen);
    this.#order('signal-all', frozen ? SIGNAL_NUMBERS.SIGSTOP : SIGNAL_NUMBERS.SIGCONT);
    // Orders are carried out in turn, so an answer shows that this one has been.
    await this.#questions.ports();
  }

  async saveChanges(): Promise<void> {
    if (!this.#changes || this.#stage !== 'running') return;
    await this.#awaitOrder('changes', this.#awaitingChanges, 'sending its file changes');
  }

  async saveSystem(): Promise<void> {
    if (!this.#launch.lastingDisk || this.#stage !== 'running') return;
    await this.#awaitOrder('flush', this.#awaitingFlush, 'saving what it has installed');
  }

  async #awaitOrder(order: string, waiting: (() => void)[], doing: string): Promise<void> {
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const late = new VitrineError('limit', `The box is still ${doing}. Try again, or stop it.`);
    const timer = setTimeout(reject, CATCH_UP_MS, late);
    waiting.push(resolve);
    this.#order(order);
    await promise.finally(() => clearTimeout(timer));
  }

  async listeningPorts(): Promise<number[]> {
    return this.#stage === 'running' ? this.#questions.ports() : [];
  }

  async usage(): ReturnType<RunningBox['usage']> {
    return this.#stage === 'running' ? this.#questions.usage() : null;
  }

  dial(port: number): Promise<Duplex> {
    if (this.#isStopping) return Promise.reject(new VitrineError('failed', 'The box has ended.'));
    return this.#wire.dial(port);
  }

  async #run(): Promise<Exit> {
    const { runtime, plan, host } = this.#launch;
    const onError = (error: unknown): void =>
      this.#fail(
        error instanceof Violation
          ? `The guest broke the protocol with ${error.message}, so its box was ended.`
          : messageOf(error),
      );
    const saved = this.#changes && this.#launch.receiveChanges?.(this.#changes).catch(onError);
    await this.#wire
      .run({
        control: (type, fields) => this.#control(type, fields),
        open: (fields) => {
          check(this.#stage === 'running', 'a connection before its command');
          const take = wayOutFor(fields, plan, host);
          return this.#isStopping ? null : take;
        },
      })
      .catch(onError);
    if (this.#isStopping && this.#changes && !this.#outcome) host.notice(CUT_SHORT);
    const breach = runtime.breach?.();
    if (breach) this.#outcome = { code: KILLED, cause: { reason: 'limit', detail: breach } };
    this.#end(null, Math.max(runtime.shutdownMs, 1000));
    const [lastWords] = await Promise.all([runtime.ended, saved]);
    clearTimeout(this.#deadline);
    runtime.stream.destroy();
    this.#settleDisk();
    const detail = `The guest ended unexpectedly${lastWords ? `: ${reveal(lastWords)}` : '.'}`;
    const unexplained = runtime.lost?.() ?? { code: FAILED, cause: { reason: 'failed', detail } };
    return this.#outcome ?? (this.#isStopping ? { code: KILLED } : unexplained);
  }

  #settleDisk(): void {
    const { lastingDisk, host } = this.#launch;
    if (!lastingDisk || this.#root === 'saved') return;
    if (this.#root === 'unused' && lastingDisk.isNew) rmSync(lastingDisk.path, { force: true });
    else if (this.#root !== 'unused') host.notice(this.#root === 'failed' ? NOT_STORED : NOT_FLUSHED);
  }

  /** Every frame outside a channel, and the one stage in which it is legal. */
  #control(type: number, fields: string[]): void {
    const is = (frame: number, stage: string, count: number): boolean =>
      type === frame && this.#stage === stage && fields.length === count;
    const [first = '', second] = fields;
    if (is(FRAME.hello, 'booting', 1)) {
      check(first === PROTOCOL_VERSION, 'another version of it');
      this.#stage = 'setting-up';
      for (const step of allSteps(this.#launch)) this.#wire.send(FRAME.step, 0, encodeFields(step));
    } else if (is(FRAME.started, 'setting-up', 1)) {
      const transparentNetwork = this.capabilities.transparentNetwork && first === 'captured';
      this.capabilities = { ...this.capabilities, transparentNetwork };
      this.#stage = 'running';
      this.#root = 'open';
      clearTimeout(this.#deadline);
      this.#markStarted();
    } else if (is(FRAME.answer, 'running', 1)) {
      this.#questions.receive(first);
    } else if (is(FRAME.command, 'running', 3)) {
      this.#further.receive(fields);
    } else if (is(FRAME.root, 'running', 1)) {
      check(
        first === 'flushed' || first === 'saved' || first === 'unused' || first === 'failed',
        'an unknown state of its disk',
      );
      if (first !== 'flushed') this.#root = first;
      this.#awaitingFlush.shift()?.();
    } else if (is(FRAME.exit, 'running', 2)) {
      check(second === '' || second === 'memory' || second === 'pids', 'an unknown limit');
      const detail = second && this.#launch.limitDetails?.[second];
      const code = decodeNumber(first, 0, 255);
      this.#end(
        detail ? { code: KILLED, cause: { reason: 'limit', detail } } : { code },
        this.#launch.runtime.shutdownMs,
      );
    } else {
      check(type === FRAME.failed && fields.length === 1, 'a frame out of turn');
      this.#fail(`The guest reported: ${reveal(first.slice(0, 500))}`);
    }
  }

  #order(...fields: (string | number)[]): void {
    this.#wire.send(FRAME.order, 0, encodeFields(fields));
  }

  /** A failure outranks an exit status that came before it: the last changes may still have been on their way. */
  #fail(detail: string): void {
    if (this.#outcome?.cause?.reason !== 'failed')
      this.#outcome = { code: FAILED, cause: { reason: 'failed', detail } };
    this.#wire.dropConnections();
    this.#end(null, 0);
  }

  #end(outcome: Exit | null, graceMs: number): void {
    const { runtime } = this.#launch;
    this.#outcome ??= outcome;
    if (graceMs === 0) runtime.kill();
    if (this.#stage === 'over') return;
    this.#stage = 'over';
    this.#wire.close();
    this.#questions.close();
    clearTimeout(this.#deadline);
    this.#deadline = setTimeout(() => runtime.kill(), graceMs);
  }
}

/** Drives the guest helper at the other end of `runtime.stream`. If this rejects, the runtime has ended. */
export async function startGuest(launch: GuestLaunch): Promise<RunningBox> {
  const box = new GuestBox(launch);
  const failure = await Promise.race([box.started, box.exited]);
  const code = failure?.cause?.reason === 'platform' ? 'platform' : 'failed';
  if (failure) throw new VitrineError(code, failure.cause?.detail ?? 'The guest ended before its command began.');
  return box;
}
