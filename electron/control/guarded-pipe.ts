// Windows keeps every account's pipes in one list that all can read and add to, and Node can neither guard a pipe nor ask
// who is at its other end. So a broker listens under a new name each time, and notes that name with a new key in the
// runtime folder, which no other account and no box can read. Each end proves that it has the key before anything else.
import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { errnoOf, VitrineError } from '../contract/errors.ts';
import { pipeRecord, socketAddress, type Places } from '../system/places.ts';

/** The length of a key, a challenge and a proof. */
const BYTES = 32;
const PATIENCE_MS = 30_000;

interface PipeRecord {
  address: string;
  key: string;
  pid: number;
}

/** The role keeps one end's proof from serving as the other's. */
function proof(key: Buffer, role: 'broker' | 'client', fromClient: Buffer, fromBroker: Buffer): Buffer {
  return createHmac('sha256', key).update(role).update(fromClient).update(fromBroker).digest();
}

/** The next `count` bytes, or null if the connection ends first. What follows them stays unread. */
function take(socket: Socket, count: number): Promise<Buffer | null> {
  return new Promise((resolve) => {
    const settle = (bytes: Buffer | null): void => {
      socket.off('readable', look).off('end', ended).off('close', ended);
      resolve(bytes?.length === count ? bytes : null);
    };
    const ended = (): void => settle(null);
    const look = (): void => {
      const bytes = socket.read(count) as Buffer | null;
      if (bytes) settle(bytes);
    };
    if (socket.destroyed || socket.readableEnded) ended();
    else socket.on('readable', look).on('end', ended).on('close', ended);
  });
}

/** Ends the connection unless `exchange` comes to true in time. */
async function survives(socket: Socket, exchange: () => Promise<boolean>): Promise<boolean> {
  socket.on('error', () => socket.destroy());
  const timer = setTimeout(() => socket.destroy(), PATIENCE_MS).unref();
  const isProven = await exchange();
  clearTimeout(timer);
  if (!isProven) socket.destroy();
  return !socket.destroyed;
}

function isOurClient(socket: Socket, key: Buffer): Promise<boolean> {
  return survives(socket, async () => {
    const theirs = await take(socket, BYTES);
    if (!theirs) return false;
    const ours = randomBytes(BYTES);
    socket.write(Buffer.concat([ours, proof(key, 'broker', theirs, ours)]));
    const answer = await take(socket, BYTES);
    return answer !== null && timingSafeEqual(answer, proof(key, 'client', theirs, ours));
  });
}

function isOurBroker(socket: Socket, key: Buffer): Promise<boolean> {
  return survives(socket, async () => {
    const ours = randomBytes(BYTES);
    socket.write(ours);
    const answer = await take(socket, 2 * BYTES);
    if (!answer) return false;
    const theirs = answer.subarray(0, BYTES);
    if (!timingSafeEqual(answer.subarray(BYTES), proof(key, 'broker', ours, theirs))) return false;
    socket.write(proof(key, 'client', ours, theirs));
    return true;
  });
}

/** Calls `accept` with each connection that has proved itself, and returns the function that stops listening. */
export async function listenGuarded(
  places: Places,
  name: string,
  accept: (socket: Socket) => void,
): Promise<() => void> {
  const key = randomBytes(BYTES);
  const address = socketAddress(places, randomBytes(16).toString('base64url'));
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    // A stranger must not keep the broker's process alive.
    socket.unref();
    // The broker may have closed, with its store, while this client was proving itself.
    void isOurClient(socket, key).then((isOurs) =>
      isOurs && server.listening ? accept(socket.ref()) : socket.destroy(),
    );
  });
  await new Promise<void>((resolve, reject) => server.on('error', reject).listen(address, resolve));

  const file = pipeRecord(places, name);
  const record: PipeRecord = { address, key: key.toString('hex'), pid: process.pid };
  writeFileSync(`${file}.partial`, JSON.stringify(record), { mode: 0o600 });
  // Windows will not rename over a file that a client has open.
  rmSync(file, { force: true });
  renameSync(`${file}.partial`, file);
  return () => {
    server.close();
    rmSync(file, { force: true });
  };
}

/** Null where it is damaged, as after a power cut, or its process has gone. Whoever has that name now is not called. */
function liveRecord(file: string): PipeRecord | null {
  const text = readFileSync(file, 'utf8');
  try {
    const record = JSON.parse(text) as PipeRecord;
    process.kill(record.pid, 0);
    return record;
  } catch (error) {
    // An elevated broker is alive, but may not be signalled.
    return errnoOf(error) === 'EPERM' ? (JSON.parse(text) as PipeRecord) : null;
  }
}

/** A connection to a broker that has proved itself. Null, or ENOENT, where none listens. */
export async function dialGuarded(places: Places, name: string): Promise<Socket | null> {
  const file = pipeRecord(places, name);
  const record = liveRecord(file);
  if (record === null) return null;
  const socket = connect(record.address);
  await once(socket, 'connect');
  if (await isOurBroker(socket, Buffer.from(record.key, 'hex'))) return socket;
  throw new VitrineError(
    'refused',
    `Whatever listens on ${record.address} did not prove that it is your broker, so it was told nothing. ` +
      `Start the app or \`vitrine serve\` again, or remove ${file}.`,
  );
}
