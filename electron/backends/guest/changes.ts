import type { Readable } from 'node:stream';
import { errnoOf, messageOf, VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { nameFromBytes } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { check, decodeFields, decodeNumber, FrameReader, RECORD, Violation, type Frame } from './frames.ts';
import { Allowance, TreeWriter, type IncomingFile, type WritableTree } from './tree-writer.ts';

const MAX_PATH_BYTES = 3072;
const MAX_DEPTH = 128;
const MAX_NOTICES = 3;
const LATEST_TIME_MS = 2 ** 44;

export interface ChangeSink {
  /** In the order of the `track` steps. */
  trees: WritableTree[];
  /** A private folder on the state folder's disk, where a file waits until it is whole. */
  staging: string;
  /** When the guest's view of the trees was taken. */
  packedAt: number;
  /** The most that the guest's files may hold at any one time. */
  maxBytes: number;
  notice(text: string): void;
}

function decodePath(bytes: Buffer): string {
  const path = nameFromBytes(bytes);
  const names = path.split('/');
  check(bytes.length <= MAX_PATH_BYTES && names.length <= MAX_DEPTH, 'a path that is too long');
  check(
    names.every((name) => name !== '' && name !== '.' && name !== '..'),
    'a path that leaves its folder',
  );
  return path;
}

class ChangeReceiver {
  readonly #sink: ChangeSink;
  readonly #allowance: Allowance;
  readonly #writers = new Map<number, TreeWriter>();
  /** `file` is null where the content is being dropped. */
  #open: { path: string; file: IncomingFile | null } | null = null;
  #notices = 0;

  constructor(sink: ChangeSink) {
    this.#sink = sink;
    this.#allowance = new Allowance(sink.staging, sink.maxBytes);
  }

  async take({ type, channel, payload }: Frame): Promise<void> {
    const open = this.#open;
    check((type === RECORD.chunk || type === RECORD.commit) === (open !== null), 'a file change out of turn');
    if (open) {
      if (type === RECORD.chunk) return open.file?.write(payload);
      await this.#attempt(open.path, () => open.file?.commit());
      open.file?.discard();
      this.#open = null;
      return;
    }
    const tree = this.#sink.trees[channel];
    check(tree, 'a change to a folder that it cannot write');
    const [name, detail, ...extra] = decodeFields(payload);
    check(name && detail && extra.length === 0, 'a malformed file change');
    if (type === RECORD.skip) {
      const why =
        detail.toString() === 'unreadable' ? 'it cannot be read there' : 'something in it is nested too deeply';
      return this.#notSaved(nameFromBytes(name), why);
    }
    const path = decodePath(name);
    const writer = this.#writers.get(channel) ?? new TreeWriter(tree, this.#sink, this.#allowance);
    this.#writers.set(channel, writer);
    const [mode, modified] = detail.toString().split(' ');
    if (type === RECORD.file) {
      const stamp = { mode: decodeNumber(mode, 0, 0o777), modifiedMs: decodeNumber(modified, 0, LATEST_TIME_MS) };
      this.#open = { path, file: (await this.#attempt(path, () => writer.beginFile(path, stamp))) ?? null };
    } else if (type === RECORD.folder) {
      const folderMode = decodeNumber(mode, 0, 0o777);
      await this.#attempt(path, () => writer.putFolder(path, folderMode));
    } else if (type === RECORD.link) {
      check(detail.length > 0 && detail.length < 4096, 'a malformed link');
      await this.#attempt(path, () => writer.putLink(path, nameFromBytes(detail)));
    } else {
      check(type === RECORD.remove, 'an unknown file change');
      await this.#attempt(path, () => writer.remove(path));
    }
  }

  /** A file that was cut short is dropped, so its last whole version stays. */
  close(): void {
    this.#open?.file?.discard();
  }

  /** One path that the host cannot write must not cost the person the rest of the box's work. */
  async #attempt<T>(path: string, change: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await change();
    } catch (error) {
      if (error instanceof VitrineError && error.code === 'limit') throw error;
      this.#notSaved(path, error instanceof VitrineError ? error.message : (errnoOf(error) ?? messageOf(error)));
      return undefined;
    }
  }

  #notSaved(path: string, why: string): void {
    if (++this.#notices > MAX_NOTICES) return;
    const more = this.#notices === MAX_NOTICES ? ' Further ones will not be listed.' : '';
    this.#sink.notice(`The box's change to ${reveal(path.slice(0, 200))} was not saved: ${why}.${more}`);
  }
}

/** The event of `records` which says that all that the guest had changed when it was last asked has been written. */
export const CAUGHT_UP = 'caught-up';

/** Writes a guest's file changes as they arrive. Rejects at the first record that is malformed, writing none of it. */
export async function receiveChanges(records: Readable, sink: ChangeSink): Promise<void> {
  const reader = new FrameReader();
  const receiver = new ChangeReceiver(sink);
  try {
    for await (const chunk of records as AsyncIterable<Buffer>) {
      for (const record of reader.read(chunk)) {
        if (record.type === RECORD.caughtUp) records.emit(CAUGHT_UP);
        else await receiver.take(record);
        await pace();
      }
    }
  } catch (error) {
    if (error instanceof Violation || error instanceof VitrineError) throw error;
    throw new VitrineError(
      'failed',
      `Cannot save the box's file changes (${messageOf(error)}). Earlier ones are kept.`,
    );
  } finally {
    receiver.close();
  }
}
