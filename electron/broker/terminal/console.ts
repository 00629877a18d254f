import { once } from 'node:events';
import type { Readable } from 'node:stream';
import type { BoxIo } from '../../backends/backend.ts';
import type { Box, TerminalSize } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { Exec } from '../../contract/exec.ts';
import { PAUSE_ABOVE, RESUME_BELOW } from '../../contract/flow.ts';
import type { Channel, TerminalTheme } from '../../contract/terminal.ts';
import type { Caller } from '../caller.ts';
import { ACTIVITY_QUERY_ANSWER, activityQueryFinder, type ActivityReport, type ActivityTitles } from './activity.ts';
import { Tail, type History } from './history.ts';
import { Screen } from './screen.ts';
import type { ScreenSaver, StoredScreens } from './stored-screens.ts';

/** A terminal's output is sent at once when idle, and in batches this far apart when busy. */
const BATCH_MS = 4;
/** How long a viewer other than the box's owner may hold it up. After that it is skipped, and replayed to later. */
const PATIENCE_MS = 2000;
/** How long the output of a box that has gone may stay open. It can have passed its descriptor to another box. */
const LINGER_MS = 2000;
/** Input that the box has not read. */
const MOST_UNREAD_BYTES = 16 * 1024 * 1024;

interface ViewerOptions {
  answersQueries: boolean;
  /** False for a viewer that shows only the screen. */
  scrollback?: boolean;
}

interface Viewer {
  options: ViewerOptions;
  unacknowledged: number;
  /** Output that arrived while its replay was being made. */
  backlog: [Channel, Buffer][] | null;
  skipped: boolean;
  withdraw(): void;
}

/** What only a box's main command has. */
interface MainCommand {
  screens?: StoredScreens;
  titles?: ActivityTitles;
  /** Plain text for the history to begin with. */
  earlierText?: string;
}

/** Carries one box's input and output to and from its viewers, at the pace of the slowest. */
export class Console {
  readonly #box: string;
  readonly #viewers = new Map<Caller, Viewer>();
  /** The session that must get every byte. Output waits for it to attach. */
  readonly #owner: Caller | null;
  #awaitsOwner: boolean;
  readonly #history: History;
  readonly #saver: ScreenSaver | undefined;
  readonly #activityListeners = new Set<(report: ActivityReport) => void>();
  readonly #asksForActivity = activityQueryFinder();
  /** Whether the command has ever said what it is doing. */
  #isAgent = false;
  #keptFullScreen: Promise<boolean> | undefined;
  #io: BoxIo | null = null;
  #outputs = new Map<Channel, Readable>();
  #size: TerminalSize | null;
  #unparsed = 0;
  #paused = true;
  #batch: Buffer[] = [];
  #batchTimer: NodeJS.Timeout | undefined;
  #patience: NodeJS.Timeout | undefined;
  #room: Promise<unknown> | null = null;
  #draining = false;
  /** Whether output has come, or has been held up, since this was last cleared. */
  #stirred = false;
  #lingering: NodeJS.Timeout | undefined;

  constructor(
    box: string,
    size: TerminalSize | null,
    owner: Caller | null,
    { screens, titles = {}, earlierText }: MainCommand = {},
  ) {
    this.#box = box;
    this.#size = size;
    this.#owner = owner;
    this.#awaitsOwner = owner !== null;
    this.#history =
      size === null
        ? new Tail()
        : new Screen(size, titles, {
            // Exactly one terminal answers a query.
            reply: (reply) =>
              [...this.#viewers.values()].some(({ options }) => options.answersQueries) || this.#answer(reply),
            activity: (report) => {
              this.#isAgent = true;
              for (const listener of this.#activityListeners) listener(report);
            },
          });
    if (earlierText) this.#history.write(Buffer.from(`${earlierText}\n\n`.replaceAll('\n', '\r\n')), () => undefined);
    this.#saver = screens?.saver(box, this.#history);
  }

  /** Calls `listener` whenever what the agent says of itself changes, ten times a second at most. */
  onActivity(listener: (report: ActivityReport) => unknown): void {
    this.#activityListeners.add(listener);
  }

  /** A box that never reads its answers gets no more. */
  #answer(reply: string): void {
    if (this.#io?.input.writable && !this.#io.input.writableNeedDrain) this.#io.input.write(reply);
  }

  /** Resolves when the box's output has ended and been passed on. */
  async connect(io: BoxIo): Promise<void> {
    // A box that is restarted connects again.
    clearInterval(this.#lingering);
    this.#io?.input.destroy();
    this.#paused = true;
    this.#io = io;
    io.input.on('error', () => undefined);
    this.#outputs.set('stdout', io.output);
    if (io.kind === 'pipes') this.#outputs.set('stderr', io.errors);
    else if (this.#size) io.resize(this.#size);
    const ends = [...this.#outputs].map(([channel, stream]) => {
      stream.pause().on('data', (data: Buffer) => {
        this.#stirred = true;
        if (io.kind === 'pipes') this.#deliver(channel, data);
        else this.#gather(data);
      });
      return new Promise((resolve) => {
        if (stream.destroyed) resolve(null);
        stream.once('end', resolve).once('close', resolve).on('error', resolve);
      });
    });
    this.#regulate();
    await Promise.all(ends);
    clearTimeout(this.#batchTimer);
    this.#sendBatch();
    await new Promise<void>((resolve) => {
      this.#history.write(new Uint8Array(), resolve);
    });
  }

  #gather(data: Buffer): void {
    if (this.#asksForActivity(data)) this.#answer(ACTIVITY_QUERY_ANSWER);
    this.#batch.push(data);
    if (this.#batchTimer === undefined || this.#batch.length >= 16) this.#sendBatch();
    this.#batchTimer ??= setTimeout(() => {
      this.#batchTimer = undefined;
      this.#sendBatch();
    }, BATCH_MS);
  }

  #sendBatch(): void {
    if (this.#batch.length > 0) this.#deliver('stdout', Buffer.concat(this.#batch.splice(0)));
  }

  #deliver(channel: Channel, data: Buffer): void {
    for (const [caller, viewer] of this.#viewers) {
      if (viewer.skipped) continue;
      viewer.unacknowledged += data.length;
      if (viewer.backlog) viewer.backlog.push([channel, data]);
      else caller.send({ type: 'output', box: this.#box, channel, data });
    }
    this.#saver?.changed(data.length);
    this.#unparsed += data.length;
    this.#history.write(data, () => {
      this.#unparsed -= data.length;
      this.#regulate();
    });
    this.#regulate();
  }

  #regulate(): void {
    const limit = this.#paused ? RESUME_BELOW : PAUSE_ABOVE;
    const slow = [...this.#viewers].filter(([, viewer]) => !viewer.skipped && viewer.unacknowledged > limit);
    const pause = this.#unparsed > limit || (!this.#draining && (this.#awaitsOwner || slow.length > 0));
    if (this.#io === null || pause === this.#paused) return;
    this.#paused = pause;
    this.#stirred = true;
    for (const stream of this.#outputs.values()) stream[pause ? 'pause' : 'resume']();
    clearTimeout(this.#patience);
    if (!pause) return;
    this.#patience = setTimeout(() => {
      for (const [caller, viewer] of this.#viewers) {
        if (caller !== this.#owner && viewer.unacknowledged > RESUME_BELOW) viewer.skipped = true;
      }
      this.#regulate();
    }, PATIENCE_MS).unref();
  }

  attach(caller: Caller, options: ViewerOptions): void {
    this.#viewers.get(caller)?.withdraw();
    const withdraw = caller.onClose(() => {
      this.detach(caller);
    });
    const viewer: Viewer = { options, unacknowledged: 0, backlog: [], skipped: false, withdraw };
    this.#viewers.set(caller, viewer);
    if (caller === this.#owner) this.#awaitsOwner = false;
    // The snapshot holds exactly what came before this viewer's first output.
    void this.#history.snapshot(options.scrollback ?? true).then((snapshot) => {
      if (this.#viewers.get(caller) !== viewer) return;
      const box = this.#box;
      caller.send({ type: 'replay', box, ...snapshot });
      for (const [channel, data] of viewer.backlog ?? []) caller.send({ type: 'output', box, channel, data });
      viewer.backlog = null;
    });
    this.#regulate();
  }

  detach(caller: Caller): void {
    this.#viewers.get(caller)?.withdraw();
    this.#viewers.delete(caller);
    if (caller === this.#owner) this.#awaitsOwner = false;
    this.#regulate();
  }

  acknowledge(caller: Caller, count: number): void {
    const viewer = this.#viewers.get(caller);
    if (!viewer) return;
    viewer.unacknowledged = Math.max(0, viewer.unacknowledged - count);
    if (viewer.skipped && viewer.unacknowledged <= RESUME_BELOW) this.attach(caller, viewer.options);
    else this.#regulate();
  }

  async input(data: Uint8Array): Promise<void> {
    const input = this.#io?.input;
    if (!input?.writable) return;
    if (input.writableLength > MOST_UNREAD_BYTES) throw new VitrineError('limit', 'The box is not reading its input.');
    if (input.write(data)) return;
    const done = new AbortController();
    this.#room ??= Promise.race([once(input, 'drain', done), once(input, 'close', done)])
      .catch(() => undefined)
      .finally(() => {
        done.abort();
        this.#room = null;
      });
    await this.#room;
  }

  endInput(): void {
    if (this.#io?.kind === 'pipes') this.#io.input.end();
  }

  closeOutput(channel: Channel): void {
    if (this.#io?.kind === 'pipes') this.#outputs.get(channel)?.destroy();
  }

  resize(size: TerminalSize): void {
    if (this.#size === null) return;
    this.#size = size;
    this.#history.resize?.(size);
    if (this.#io?.kind === 'terminal') this.#io.resize(size);
  }

  setTheme(theme: TerminalTheme): void {
    this.#history.setTheme?.(theme);
  }

  text(): Promise<string> {
    return this.#history.text();
  }

  /**
   * The box is about to be stopped. A full-screen program wipes its screen as it leaves, and with it its last answer;
   * an agent prints a command that would resume it outside any box.
   */
  keepFullScreen(): void {
    this.#sendBatch();
    this.#keptFullScreen ??= this.#history.keepScreen?.(this.#isAgent);
  }

  /** The box's processes have gone. Its output is closed once it falls silent, or soon after `drain`. */
  linger(): void {
    clearInterval(this.#lingering);
    let drained = false;
    const look = (): void => {
      if (drained || !(this.#stirred || this.#paused)) for (const stream of this.#outputs.values()) stream.destroy();
      this.#stirred = false;
      drained = this.#draining;
    };
    // After a stall a timer runs before waiting output is read, and an immediate after it.
    this.#lingering = setInterval(() => setImmediate(look), LINGER_MS);
  }

  /** The box was stopped, and has gone: the little that it left unread waits for nobody. */
  drain(): void {
    this.#draining = true;
    this.#history.finishWithin?.(LINGER_MS);
    this.#regulate();
  }

  /** Stores the last screen, and tells every viewer that the box has ended. */
  async close(result: Box | Exec): Promise<void> {
    clearTimeout(this.#patience);
    clearInterval(this.#lingering);
    this.#io?.input.destroy();
    const farewells = [...this.#viewers].map(async ([caller, viewer]) => {
      // A real terminal has followed the program out of its full screen, and is not put back into it.
      const wasWiped =
        (await this.#keptFullScreen) === true && !viewer.options.answersQueries && caller !== this.#owner;
      // Waiting for the emulator lets a replay that is being made go first.
      if (viewer.backlog) await this.#history.snapshot(false);
      if (viewer.skipped || wasWiped) {
        caller.send({
          type: 'replay',
          box: this.#box,
          ...(await this.#history.snapshot(viewer.options.scrollback ?? true)),
        });
      }
      this.detach(caller);
      caller.send({ type: 'closed', box: this.#box, result });
    });
    const saved = this.#saver?.finish();
    await Promise.all(farewells);
    void Promise.resolve(saved).then(() => this.#history.dispose?.());
  }
}
