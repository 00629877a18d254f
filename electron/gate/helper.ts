import type { Duplex } from 'node:stream';
import { getSystemErrorName } from 'node:util';
import { answerFields, parseQuestion, type Answer, type Question } from './protocol.ts';
import { encodeFrame, FrameReader, type Field } from './wire.ts';

export interface Result {
  /** An errno's name, or null. */
  error: string | null;
  fields: string[];
}

/** Most calls are never held, so the signal that tells of an interrupt is made only when it is asked for. */
export interface Call extends Question {
  signal(): AbortSignal;
}

type Command = 'steps' | 'graft' | 'ungraft' | 'cover' | 'uncover' | 'served' | 'fix' | 'stage' | 'process' | 'paths';

const CLOSED: Result = { error: 'EPIPE', fields: [] };

/** The connection to one `vitrine-gate`. Any malformed frame ends it, and so the box. */
export class Helper {
  /** Whether the gate is mounted. */
  readonly started: Promise<Result>;
  onCall: (call: Call) => Answer | Promise<Answer> = () => ({ error: 'ENOENT' });
  readonly #socket: Duplex;
  readonly #results = new Map<number, (result: Result) => void>();
  readonly #held = new Map<number, AbortController>();
  #lastCommand = 0;

  constructor(socket: Duplex) {
    this.#socket = socket;
    this.started = new Promise((resolve) => this.#results.set(0, resolve));
    const reader = new FrameReader();
    socket.on('data', (chunk: Buffer) => {
      try {
        for (const frame of reader.push(chunk)) this.#take(frame);
      } catch {
        socket.destroy();
      }
    });
    socket.on('error', () => socket.destroy());
    socket.on('end', () => socket.destroy());
    socket.on('close', () => {
      for (const resolve of this.#results.values()) resolve(CLOSED);
      for (const held of this.#held.values()) held.abort();
      this.#results.clear();
    });
  }

  #take([kind, ...fields]: string[]): void {
    const id = Number(fields[0]);
    if (kind === 'ask') {
      void this.#answer(parseQuestion(fields));
    } else if (kind === 'cancel') {
      this.#held.get(id)?.abort();
    } else if (kind === 'done') {
      const errno = Number(fields[1]);
      this.#results.get(id)?.({ error: errno === 0 ? null : getSystemErrorName(-errno), fields: fields.slice(2) });
      this.#results.delete(id);
    } else {
      throw new Error('an unknown message');
    }
  }

  async #answer(question: Question): Promise<void> {
    const { id } = question;
    const interrupt = new AbortController();
    try {
      let answer = this.onCall({ ...question, signal: () => interrupt.signal });
      if (answer instanceof Promise) {
        this.#held.set(id, interrupt);
        answer = await answer;
      }
      this.send(answerFields(question, answer));
    } catch {
      this.send(answerFields(question, { error: 'EIO' }));
    } finally {
      this.#held.delete(id);
    }
  }

  send(fields: Field[]): void {
    if (!this.#socket.destroyed) this.#socket.write(encodeFrame(fields));
  }

  command(name: Command, fields: Field[]): Promise<Result> {
    if (this.#socket.destroyed) return Promise.resolve(CLOSED);
    const id = ++this.#lastCommand;
    this.send([name, id, ...fields]);
    return new Promise((resolve) => this.#results.set(id, resolve));
  }

  close(): void {
    this.#socket.destroy();
  }
}
