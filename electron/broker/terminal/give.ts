// Files that the person pastes or drops into a box's terminal. The gesture is the consent, for that one file.
import { randomBytes } from 'node:crypto';
import { constants } from 'node:fs';
import { open, realpath } from 'node:fs/promises';
import { basename } from 'node:path';
import type { RunningBox } from '../../backends/backend.ts';
import type { Box } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { MOST_GIVEN_BYTES } from '../../contract/paste.ts';
import { formatBytes, reveal } from '../../contract/text.ts';
import type { Authority } from '../../policy/decision.ts';
import { linksFollowed } from '../../system/links.ts';
import { isWithin } from '../../system/paths.ts';

const WRITE_MS = 30_000;
const MOST_NAME_CHARACTERS = 60;
/** The box writes the file itself, so that Vitrine follows no link that the box has made. */
const WRITE = 'mkdir -p "${1%/*}" && cat > "$1"';
/** Opening the pipe would wait for ever if its reader had been killed, so the process that its name holds must live. */
const WRITE_PIPE = 'asker=${1##*-}; [ -p "$1" ] && kill -0 "${asker%.*}" && cat > "$1"';

function assertSmall(name: string, bytes: number): void {
  if (bytes <= MOST_GIVEN_BYTES) return;
  throw new VitrineError(
    'limit',
    `${reveal(name)} is over the limit of ${formatBytes(MOST_GIVEN_BYTES)} for one file.`,
  );
}

/** Runs `script` in the box, with the bytes as its input. Resolves with whether it succeeded. */
async function write(box: Box, running: RunningBox, script: string, path: string, data: Uint8Array): Promise<boolean> {
  if (!running.exec) {
    throw new VitrineError(
      'unavailable',
      `A box on ${box.backend} cannot be given a file while it runs. Put the file in its project.`,
    );
  }
  if (box.state === 'frozen')
    throw new VitrineError('conflict', `${box.name} is frozen, so it cannot be given a file.`);
  const writer = await running.exec({
    command: ['/bin/sh', '-c', script, 'sh', path],
    cwd: '/',
    env: {},
    terminal: null,
  });
  const timer = setTimeout(() => writer.kill(), WRITE_MS);
  const { io } = writer;
  io.input.on('error', () => undefined).end(data);
  io.output.resume();
  if (io.kind === 'pipes') io.errors.resume();
  const { code } = await writer.exited;
  clearTimeout(timer);
  return code === 0;
}

/** Writes to one of the named pipes at which native-helpers/common/clipboard.c waits. */
export async function answerPicture(box: Box, running: RunningBox, pipe: string, data: Uint8Array): Promise<void> {
  assertSmall('The picture', data.length);
  if (!(await write(box, running, WRITE_PIPE, `/tmp/.vitrine-clipboard-${pipe}`, data)))
    throw new VitrineError('not-found', 'The program that asked for the picture is no longer waiting.');
}

/** Puts the bytes in the box's private `/tmp`, and resolves with their path there. */
export async function giveBytes(box: Box, running: RunningBox, name: string, data: Uint8Array): Promise<string> {
  assertSmall(name, data.length);
  const plain = Array.from(name.replace(/[^\p{L}\p{N}._-]+/gu, '-'))
    .slice(-MOST_NAME_CHARACTERS)
    .join('')
    .replace(/^\.+$/, 'file');
  const path = `/tmp/given-${randomBytes(3).toString('hex')}/${plain}`;
  if (!(await write(box, running, WRITE, path, data)))
    throw new VitrineError('failed', `${box.name} could not store ${reveal(name)}. Its /tmp may be full.`);
  return path;
}

/** Resolves with the path at which the box finds one of the person's files. */
export async function giveFile(box: Box, running: RunningBox, authority: Authority, named: string): Promise<string> {
  const target = await realpath(named).catch(() => {
    throw new VitrineError('not-found', `There is no file ${reveal(named)}.`);
  });
  // The box sees its project already, and could have made a link there that leads anywhere.
  if (isWithin(named, box.project) && (box.workspace === 'live' || !isWithin(target, box.project))) return named;
  await using file = await open(target, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  const stats = await file.stat();
  // A folder is too much for one gesture. The box asks for it as it asks for any other.
  if (stats.isDirectory()) return target;
  if (!stats.isFile()) throw new VitrineError('refused', `${reveal(named)} is not an ordinary file.`);
  assertSmall(named, stats.size);

  const request = { kind: 'read', target, detail: 'You dropped this file into the terminal.' } as const;
  const decision = authority.peek(request);
  // The person chose what they saw. Where a box may have made that a link, they did not choose what it leads to.
  const isChosen = linksFollowed(named).every(
    (link) => basename(link) !== basename(named) && authority.peek({ kind: 'write', target: link }).effect !== 'allow',
  );
  const verdict =
    decision.effect === 'ask' && !decision.sensitive && isChosen ? null : await authority.request(request);
  if (verdict?.effect === 'deny')
    throw new VitrineError('refused', `${reveal(named)} was not given to the box: ${verdict.reason}.`);
  return giveBytes(box, running, basename(named), await file.readFile());
}
