import { createHash, randomUUID } from 'node:crypto';
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { hashOf, readRange, writeAt, type Content } from '../../system/files/content.ts';
import { flush } from '../../system/files/flush.ts';
import type { Entry } from '../../system/files/entry.ts';
import { pace } from '../../system/files/pace.ts';
import type { Root } from '../../system/files/root.ts';
import { unlessGone } from '../../system/files/scan.ts';

const MAGIC = Buffer.from('vitrine pack 1\n');
const BATCH_FILES = 64;

/**
 * Kept file content, end to end in a few large files: one write and one flush in place of thousands. A finished pack
 * never changes, so checkpoints share packs by hard link and the file system does the counting.
 */
export class Packs {
  readonly #folder: string;
  #open: { name: string; descriptor: number; size: number } | null = null;
  #batch = Buffer.alloc(0);
  /** What this object has added. */
  bytes = 0;
  files = 0;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Returns where it was put. One call at a time. */
  async keep(content: Content): Promise<[string, number]> {
    if (this.#open === null) {
      const name = `${randomUUID().slice(0, 8)}.pack`;
      this.#open = { name, descriptor: openSync(join(this.#folder, name), 'wx', 0o600), size: MAGIC.length };
      await writeAt(this.#open.descriptor, MAGIC, 0);
    }
    const pack = this.#open;
    const start = pack.size;
    let end = start;
    for await (const chunk of content) {
      await writeAt(pack.descriptor, chunk, end);
      end += chunk.length;
    }
    pack.size = end;
    this.bytes += end - start;
    this.files++;
    return [pack.name, start];
  }

  /** Keeps many small files of one folder with few calls, and notes where in each entry. Returns those it could not read. */
  async keepSmallFiles(root: Root, folder: string, files: [string, Entry][]): Promise<[string, Entry][]> {
    const missed: [string, Entry][] = [];
    for (let from = 0; from < files.length; from += BATCH_FILES) {
      await pace();
      const batch = files.slice(from, from + BATCH_FILES);
      // One byte more than each should have tells a file that has grown.
      const needed = batch.reduce((sum, [, { size }]) => sum + size, 1);
      if (this.#batch.length < needed) this.#batch = Buffer.alloc(needed * 2);
      const bytes = this.#batch;
      let end = 0;
      const reads = batch.map(([name, { size }]): [string, Buffer] => [name, bytes.subarray(end, (end += size) + 1)]);
      const counts = unlessGone(() => root.readEach(folder, reads)) ?? [];
      const [pack, start] = await this.keep([bytes.subarray(0, end)]);
      end = 0;
      for (const [at, [name, entry]] of batch.entries()) {
        if (counts[at] === entry.size) {
          entry.kept = [pack, start + end];
          entry.hash = hashOf(bytes.subarray(end, end + entry.size));
        } else missed.push([name, entry]);
        end += entry.size;
      }
    }
    return missed;
  }

  async *read([name, offset]: [string, number], { size, hash }: Entry): AsyncGenerator<Buffer> {
    const file = join(this.#folder, name);
    const descriptor = openSync(file, 'r');
    try {
      const found = createHash('sha256');
      for await (const chunk of readRange(descriptor, offset, size)) {
        found.update(chunk);
        yield chunk;
      }
      if (found.digest('base64url') !== hash) throw new VitrineError('store', `${file} is damaged.`);
    } finally {
      closeSync(descriptor);
    }
  }

  /** Call before storing anything that points into a pack. */
  async finish(): Promise<void> {
    const pack = this.#open;
    this.#open = null;
    if (pack) await flush(pack.descriptor).finally(() => closeSync(pack.descriptor));
  }
}
