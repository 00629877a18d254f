import { VitrineError } from '../../electron/contract/errors.ts';
import { MOST_GIVEN_BYTES, MOST_GIVEN_FILES } from '../../electron/contract/paste.ts';
import { formatBytes, reveal, shellWord } from '../../electron/contract/text.ts';
import { call, pathOf } from '../broker.ts';

async function give(box: string, file: File): Promise<string> {
  const source = pathOf(file) || undefined;
  if (source) return call('terminal.giveFile', { box, path: source });
  if (file.size > MOST_GIVEN_BYTES) {
    throw new VitrineError(
      'limit',
      `${reveal(file.name)} is over the limit of ${formatBytes(MOST_GIVEN_BYTES)} for one file.`,
    );
  }
  return call('terminal.give', { box, name: file.name || 'pasted', data: new Uint8Array(await file.arrayBuffer()) });
}

/** Puts pasted or dropped files in the box, and pastes the path of each, as any terminal does with a dropped file. */
export async function giveFiles(box: string, files: File[], paste: (text: string) => void): Promise<void> {
  if (files.length > MOST_GIVEN_FILES)
    throw new VitrineError('limit', `A box takes at most ${MOST_GIVEN_FILES} files at a time.`);
  for (const file of files) paste(`${shellWord(await give(box, file))} `);
}
