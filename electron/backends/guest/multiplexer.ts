import type { Duplex } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { VitrineError } from '../../contract/errors.ts';
import { Channel, type Carrier } from './channel.ts';
import { CHANNEL, check, decodeFields, encodeFields, encodeFrame, FRAME, FrameReader, type Frame } from './frames.ts';

/** The helper stops accepting at 1,024. The rest is room for channels that it has closed and we have not yet read. */
const MAX_CHANNELS = 2048;
/** A guest that makes us write without reading is itself no longer read. */
const MAX_BACKLOG_BYTES = 1024 * 1024;
const SLICE_MS = 8;
const DIAL_TIMEOUT_MS = 30_000;

export interface MultiplexerEvents {
  /** A frame that belongs to no channel. */
  control(type: number, fields: string[]): void;
  /** Checks a guest's request for a channel, and returns what will take it, or null to refuse it. */
  open(fields: string[]): ((channel: Duplex) => void) | null;
}

export type StreamNumbers = Record<'input' | 'output' | 'errors', number>;

/** Many channels over one byte stream to a guest. */
export class Multiplexer {
  readonly #stream: Duplex;
  readonly #channels = new Map<number, Channel>();
  readonly #dials = new Map<number, (accepted: boolean) => void>();
  readonly #carrier: Carrier = {
    send: (type, channel, payload) => this.send(type, channel, payload),
    forget: (channel) => {
      this.#channels.delete(channel);
      if (channel > CHANNEL.changes) this.#fixed.delete(channel);
    },
  };
  #nextGuestId = CHANNEL.changes + 1;
  #nextHostId = CHANNEL.changes + 2;
  readonly #fixed = new Set<number>();
  #isClosed = false;

  constructor(stream: Duplex) {
    this.#stream = stream;
    // A failed write shows as the end of `run`.
    stream.on('error', () => undefined);
  }

  /** Resolves when the stream ends. Rejects with a `Violation`, after which nothing more is read. */
  async run(events: MultiplexerEvents): Promise<void> {
    const reader = new FrameReader();
    const chunks = (this.#stream as AsyncIterable<Buffer>)[Symbol.asyncIterator]();
    const nextChunk = (): Promise<Buffer | undefined> =>
      chunks.next().then(
        (result) => result.value as Buffer | undefined,
        () => undefined,
      );
    let busyMs = 0;
    for (let chunk; (chunk = await nextChunk());) {
      const started = performance.now();
      for (const frame of reader.read(chunk)) {
        if (this.#isClosed) return;
        this.#dispatch(frame, events);
      }
      busyMs += performance.now() - started;
      if (busyMs > SLICE_MS) busyMs = await setImmediate(0);
      if (this.#stream.writableLength > MAX_BACKLOG_BYTES) await this.#drained();
    }
  }

  send(type: number, channel: number, payload?: Uint8Array): void {
    if (this.#isClosed || !this.#stream.writable) return;
    if (!this.#stream.writableCorked) {
      this.#stream.cork();
      process.nextTick(() => this.#stream.uncork());
    }
    this.#stream.write(encodeFrame(type, channel, payload));
  }

  /** One of the channels that both sides know about without an OPEN. */
  fixed(id: number, direction: 'in' | 'out'): Channel {
    this.#fixed.add(id);
    return this.#add(id, direction);
  }

  /** Numbers for a further command's input, output and errors. It is known by the first. */
  numberStreams(): StreamNumbers {
    const input = this.#nextHostId;
    this.#nextHostId += 6;
    return { input, output: input + 2, errors: input + 4 };
  }

  async dial(port: number): Promise<Duplex> {
    if (this.#isClosed) throw new VitrineError('failed', 'The box has ended.');
    if (this.#channels.size >= MAX_CHANNELS) throw new VitrineError('limit', 'The box has too many connections open.');
    const id = this.#nextHostId;
    this.#nextHostId += 2;
    const channel = this.#add(id, 'both');
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const timer = setTimeout(resolve, DIAL_TIMEOUT_MS, false);
    this.#dials.set(id, resolve);
    this.send(FRAME.open, id, encodeFields([port]));
    const accepted = await promise;
    clearTimeout(timer);
    this.#dials.delete(id);
    if (accepted) return channel;
    channel.destroy();
    throw new VitrineError('not-found', `Nothing in the box is listening on port ${port}.`);
  }

  /** Ends every connection at once, leaving the fixed channels. */
  dropConnections(): void {
    for (const [id, channel] of this.#channels) if (!this.#fixed.has(id)) channel.destroy();
  }

  /** Ends our side of the stream. Each channel keeps what it has received until that is read. */
  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#stream.end();
    for (const settle of this.#dials.values()) settle(false);
    for (const channel of this.#channels.values()) channel.cutOff();
  }

  #add(id: number, direction: 'in' | 'out' | 'both'): Channel {
    const channel = new Channel(id, this.#carrier, direction);
    this.#channels.set(id, channel);
    return channel;
  }

  #drained(): Promise<void> {
    return new Promise((resolve) => {
      const done = (): void => {
        this.#stream.off('drain', done).off('close', done);
        resolve();
      };
      if (this.#stream.destroyed) resolve();
      else this.#stream.on('drain', done).on('close', done);
    });
  }

  #dispatch({ type, channel: id, payload }: Frame, events: MultiplexerEvents): void {
    if (id === 0) return events.control(type, decodeFields(payload).map(String));
    if (type === FRAME.open) {
      check(id === this.#nextGuestId, 'a channel opened out of turn');
      this.#nextGuestId += 2;
      const take = events.open(decodeFields(payload).map(String));
      if (take && this.#channels.size < MAX_CHANNELS) take(this.#add(id, 'both'));
      else this.send(FRAME.reset, id);
      return;
    }
    const hasExisted =
      id > CHANNEL.changes ? id < (id % 2 ? this.#nextGuestId : this.#nextHostId) : this.#fixed.has(id);
    check(hasExisted, 'a frame for a channel that was never opened');
    check(type >= FRAME.accept && type <= FRAME.reset, 'an unknown frame');
    check(type === FRAME.data || payload.length === (type === FRAME.credit ? 4 : 0), 'a frame of the wrong length');
    // With no channel, the frame crossed our RESET on the wire.
    const channel = this.#channels.get(id);
    if (!channel) return;
    const dial = this.#dials.get(id);
    this.#dials.delete(id);
    check(type === FRAME.reset || (type === FRAME.accept) === (dial !== undefined), 'a dial answered out of turn');
    dial?.(type === FRAME.accept);
    if (type === FRAME.data) channel.receiveData(payload);
    else if (type === FRAME.credit) channel.receiveCredit(payload.readUInt32LE());
    else if (type === FRAME.end) channel.receiveEnd();
    else if (type === FRAME.reset) channel.cutOff();
  }
}
