// A stored file is JSON lines: a header that holds the format version, then any number of rows.
import { closeSync, createReadStream, openSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { errnoOf, VitrineError } from '../../contract/errors.ts';
import { writeAt } from '../../system/files/content.ts';
import { flush } from '../../system/files/flush.ts';
import { pace } from '../../system/files/pace.ts';

const FORMAT = 1;

export class Damaged extends VitrineError {
  constructor(file: string) {
    super('store', `${file} is damaged. The files beside it have been left as they are.`);
  }
}

function parse(file: string, line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    throw new Damaged(file);
  }
}

function parseHeader<Header>(file: string, line: string): Header {
  const header = parse(file, line) as { format?: unknown } | null;
  if (header?.format === FORMAT) return header as Header;
  throw new VitrineError('store', `${file} was written by a newer version of Vitrine. Update Vitrine to use it.`);
}

/** Replaces the file in one step. Unless `durable` is false, its content is on disk first. */
export async function writeRecords(
  file: string,
  header: object,
  rows: Iterable<unknown> = [],
  durable = true,
): Promise<void> {
  const partial = `${file}.partial`;
  const descriptor = openSync(partial, 'w', 0o600);
  try {
    let text = `${JSON.stringify({ ...header, format: FORMAT })}\n`;
    let position = 0;
    const drain = async (): Promise<void> => {
      const bytes = Buffer.from(text);
      await writeAt(descriptor, bytes, position);
      position += bytes.length;
      text = '';
      await pace();
    };
    for (const row of rows) if ((text += `${JSON.stringify(row)}\n`).length > 100_000) await drain();
    await drain();
    if (durable) await flush(descriptor);
  } catch (error) {
    rmSync(partial, { force: true });
    throw error;
  } finally {
    closeSync(descriptor);
  }
  renameSync(partial, file);
}

/** For a file without rows. Null where it does not exist. */
export function readRecord<Header>(file: string): Header | null {
  try {
    return parseHeader<Header>(file, readFileSync(file, 'utf8'));
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return null;
    throw error;
  }
}

export async function readRecords<Header, Row>(file: string): Promise<{ header: Header; rows: Row[] } | null> {
  let header: Header | undefined;
  const rows: Row[] = [];
  let rest = '';
  try {
    for await (const text of createReadStream(file, { encoding: 'utf8', highWaterMark: 1 << 18 })) {
      const lines = (rest + (text as string)).split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines) {
        if (header === undefined) header = parseHeader<Header>(file, line);
        else rows.push(parse(file, line) as Row);
      }
    }
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return null;
    throw error;
  }
  return { header: header ?? parseHeader<Header>(file, rest), rows };
}
