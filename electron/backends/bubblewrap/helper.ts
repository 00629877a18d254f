import type { Socket } from 'node:net';
import { counted, encodeFrame, type Field } from '../linux/frames.ts';
import { decodeText, socketOf, type Handle, type Launcher, type Report, type ReportListener } from './launcher.ts';
import { stepFields, type Step } from '../linux/steps.ts';

const START_TIMEOUT_MS = 60_000;

export interface HelperRequest {
  /** Null for no outer namespaces. */
  outer: { stage: string; steps: readonly Step[]; gate: string | null; capture: boolean } | null;
  bwrap: string[];
  sources: string[];
}

/** Why a helper ended before it was told to. */
export class HelperFailure extends Error {
  /** `failed`: `text` is what the helper was at. `collapsed`: `text` is what bwrap said. */
  readonly event: string;
  readonly errno: number;
  readonly text: string;

  constructor({ event, number, text }: Pick<Report, 'event' | 'number' | 'text'>) {
    super(`${event}: ${text}`);
    this.event = event;
    this.errno = number;
    this.text = decodeText(text);
  }
}

const ENDINGS = new Set(['failed', 'collapsed', 'launcher-died', 'gone']);
const STREAMS = new Set(['input', 'output', 'errors']);
/** As in native-helpers/box/inside.h. Reports about a command carry its number. */
export const MAIN_COMMAND = 0;

export type StreamName = 'input' | 'output' | 'errors';

export function streamOf(name: StreamName, handle: Handle | undefined): Socket {
  // Node drops a descriptor that it has no room for.
  if (!handle) throw new Error('Vitrine has too many files open.');
  return socketOf(handle, { readable: name !== 'input', writable: name === 'input' });
}

export function isAboutFurtherCommand({ event, number }: Report): boolean {
  return number !== MAIN_COMMAND && (STREAMS.has(event) || ['started', 'not-started', 'exited'].includes(event));
}

/** The broker's end of one box's helper, from before the box has a plan. */
export class Helper {
  readonly isOuter: boolean;
  /** Set once it has ended or is about to, whether or not it was asked to. */
  failure: HelperFailure | null = null;
  /** Resolves when its process has been reaped. */
  readonly gone: Promise<undefined>;
  /** Gets the reports that nothing here deals with. */
  listener: ReportListener = (_, handle) => handle?.close();

  readonly #launcher: Launcher;
  readonly #box: number;
  readonly #gone = Promise.withResolvers<undefined>();
  readonly #seen = new Map<string, Report>();
  readonly #waiting = new Map<string, PromiseWithResolvers<Report>>();
  readonly #streams = new Map<string, Handle>();
  #control: Socket | null = null;

  constructor(launcher: Launcher, { outer, bwrap, sources }: HelperRequest) {
    this.isOuter = outer !== null;
    this.gone = this.#gone.promise;
    this.#launcher = launcher;
    const options = [Number(this.isOuter), outer?.stage ?? '', outer?.gate ?? '', Number(outer?.capture ?? false)];
    const fields = [...options, ...counted(bwrap), ...counted(sources), ...stepFields(outer?.steps ?? [])];
    this.#box = launcher.spawn(fields, (report, handle) => this.#hear(report, handle));
  }

  /** Waits for a report that comes once. Rejects with a `HelperFailure`. */
  async when(event: 'spawned' | 'capture' | 'ready' | 'started'): Promise<Report> {
    const seen = this.#seen.get(event);
    if (seen) return seen;
    if (this.failure) throw this.failure;
    const waiter = Promise.withResolvers<Report>();
    this.#waiting.set(event, waiter);
    const timer = setTimeout(() => {
      this.#fail({ event: 'timed-out', number: 0, text: '' });
      this.kill();
    }, START_TIMEOUT_MS).unref();
    return waiter.promise.finally(() => clearTimeout(timer));
  }

  /** Several frames go in one write. */
  send(...frames: (readonly Field[])[]): void {
    if (this.#control?.writable) this.#control.write(Buffer.concat(frames.map(encodeFrame)));
  }

  takeStream(name: StreamName): Socket {
    const handle = this.#streams.get(name);
    if (!handle && this.failure) throw this.failure;
    this.#streams.delete(name);
    return streamOf(name, handle);
  }

  kill(): void {
    // Without outer namespaces the helper must live to see its box die, which it does when this socket ends.
    if (this.isOuter || !this.#control) this.#launcher.kill(this.#box);
    else this.#control.destroy();
  }

  #hear(report: Report, handle?: Handle): void {
    const { event } = report;
    if (isAboutFurtherCommand(report)) {
      this.listener(report, handle);
    } else if (handle && event === 'control') {
      this.#control = socketOf(handle, { readable: false, writable: true }).unref();
    } else if (handle && STREAMS.has(event)) {
      this.#streams.set(event, handle);
    } else if (['spawned', 'capture', 'ready', 'started'].includes(event)) {
      this.#seen.set(event, report);
      this.#waiting.get(event)?.resolve(report);
    } else if (!ENDINGS.has(event)) {
      this.listener(report, handle);
    } else {
      this.#fail(report);
      if (event === 'gone') this.#cleanUp();
    }
  }

  #fail(report: Pick<Report, 'event' | 'number' | 'text'>): void {
    this.failure ??= new HelperFailure(report);
    for (const waiter of this.#waiting.values()) waiter.reject(this.failure);
  }

  #cleanUp(): void {
    this.#control?.destroy();
    for (const handle of this.#streams.values()) handle.close();
    this.#streams.clear();
    this.#gone.resolve(undefined);
  }
}
