// The guard on Windows' control pipes. Here the same code runs over Unix sockets in a throw-away folder.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, test as base } from 'vitest';
import type { Client } from '../../electron/contract/api.ts';
import { clientOn } from '../../electron/control/client.ts';
import { dialGuarded, listenGuarded } from '../../electron/control/guarded-pipe.ts';
import { ownIdentity } from '../../electron/control/handshake.ts';
import { serve } from '../../electron/control/server.ts';
import { findPlaces, pipeRecord, type Places } from '../../electron/system/places.ts';

const test = base.extend<{ places: Places }>({
  places: async ({ onTestFinished }, use) => {
    const runtime = fs.mkdtempSync('/tmp/pipe-');
    onTestFinished(() => fs.rmSync(runtime, { recursive: true }));
    await use({ home: runtime, state: runtime, runtime, hidden: [] });
  },
});

const recordOf = (places: Places) =>
  JSON.parse(fs.readFileSync(pipeRecord(places, 'control'), 'utf8')) as { address: string; key: string; pid: number };

async function greeted(socket: Socket) {
  const client = clientOn(socket);
  await client.call('hello' as never, ownIdentity() as never);
  return client;
}

/** A broker that answers each call with its parameters. Its sessions end when `mayEnd` does. */
async function echoingBroker(places: Places, mayEnd = Promise.resolve()) {
  const seen = { sessions: 0, askedToClose: 0 };
  const stop = await listenGuarded(places, 'control', (socket) => {
    seen.sessions++;
    const { promise: closed, resolve } = Promise.withResolvers<void>();
    const close = () => (seen.askedToClose++, mayEnd.then(resolve));
    const call = ((_: string, params: unknown) => Promise.resolve(params)) as Client['call'];
    const session = { closed, close, call, onEvent: () => () => undefined };
    serve(socket, { welcome: { ...ownIdentity(), role: 'serve', pid: 1 }, admit: () => session, isLeaving: false });
  });
  return { seen, stop };
}

/** Takes the name of a broker that has stopped without removing its record, and keeps all that it is sent. */
async function impostor(places: Places, answer: (socket: Socket, challenge: Buffer) => void) {
  const { stop } = await echoingBroker(places);
  const record = recordOf(places);
  stop();
  fs.writeFileSync(pipeRecord(places, 'control'), JSON.stringify(record));
  const heard: Buffer[] = [];
  const gone = Promise.withResolvers<unknown>();
  const server = createServer((socket) => {
    socket.on('data', (bytes: Buffer) => heard.push(bytes)).once('data', (bytes: Buffer) => answer(socket, bytes));
    socket.on('error', () => undefined).on('close', gone.resolve);
  });
  await once(server.listen(record.address).unref(), 'listening');
  return { record, heard, gone: gone.promise };
}

test('a client with the key gets a session, and its first call arrives whole', async ({ places }) => {
  const { seen, stop } = await echoingBroker(places);
  const client = await greeted((await dialGuarded(places, 'control'))!);
  expect(await client.call('boxes.stop', { box: 'a' })).toEqual({ box: 'a' });
  await client.close();
  expect(seen.sessions).toBe(1);
  stop();
  await expect(dialGuarded(places, 'control')).rejects.toMatchObject({ code: 'ENOENT' });
});

test("closing waits for the session's end without half-closing, which a named pipe cannot do", async ({ places }) => {
  const mayEnd = Promise.withResolvers<void>();
  const { seen } = await echoingBroker(places, mayEnd.promise);
  const socket = (await dialGuarded(places, 'control'))!;
  const client = await greeted(socket);
  const closing = client.close();
  await expect.poll(() => seen.askedToClose).toBe(1);
  expect(socket.writable).toBe(true);
  await expect(client.call('broker.info', {})).rejects.toThrow('has gone');
  mayEnd.resolve();
  await closing;
});

test('each start has a new name and key, in a private file that boxes are denied', async ({ places }) => {
  await echoingBroker(places);
  const first = recordOf(places);
  await echoingBroker(places);
  expect(recordOf(places).address).not.toBe(first.address);
  expect(recordOf(places).key).not.toBe(first.key);
  expect(fs.statSync(pipeRecord(places, 'control')).mode & 0o077).toBe(0);
  const real = findPlaces({ VITRINE_HOME: join(places.state, 'elsewhere') });
  expect(real.hidden).toContain(dirname(dirname(pipeRecord(real, 'control'))));
});

test.for<[string, (answer: Buffer) => Buffer]>([
  ['a guess', () => Buffer.alloc(32)],
  ["the broker's own proof", (answer) => answer.subarray(32)],
  ['a call', () => Buffer.from('\0\0\0\x37\0\0\0\0{"type":"call","id":0,"method":"broker.info","body":{}}')],
  ['too little', () => Buffer.alloc(5)],
])('a client that answers with %s gets no session', async ([, reply], { places }) => {
  const { seen } = await echoingBroker(places);
  const socket = connect(recordOf(places).address);
  socket.write(Buffer.alloc(32, 1));
  const [answer] = (await once(socket, 'data')) as [Buffer];
  expect(await buffer(socket.end(reply(answer)))).toHaveLength(0);
  expect(seen.sessions).toBe(0);
  await clientOn((await dialGuarded(places, 'control'))!).close();
  expect(seen.sessions).toBe(1);
});

test.for<[string, (socket: Socket, challenge: Buffer) => void]>([
  ['guesses', (socket) => socket.write(Buffer.alloc(64))],
  ['echoes', (socket, challenge) => socket.write(Buffer.concat([challenge, challenge]))],
  ['hangs up', (socket) => socket.end('short')],
])("a server under a dead broker's name that %s is sent only the challenge", async ([, answer], { places }) => {
  const { heard, gone } = await impostor(places, answer);
  await expect(dialGuarded(places, 'control')).rejects.toThrow('did not prove that it is your broker');
  await gone;
  expect(Buffer.concat(heard)).toHaveLength(32);
});

test('a server cannot pass by handing the challenge on to another real broker', async ({ places }) => {
  await listenGuarded(places, 'peer', () => undefined);
  const { address } = JSON.parse(fs.readFileSync(pipeRecord(places, 'peer'), 'utf8')) as { address: string };
  await impostor(places, (socket, challenge) => {
    const onward = connect(address).on('error', () => undefined);
    onward.write(challenge);
    onward.pipe(socket);
  });
  await expect(dialGuarded(places, 'control')).rejects.toThrow('did not prove');
  (await dialGuarded(places, 'peer'))!.destroy();
});

/** Stands between a real client and its broker, and lets `meddle` act before each thing that the client says. */
async function overheard(places: Places, meddle: (said: Buffer[]) => void = () => undefined) {
  const record = recordOf(places);
  const [said, answered]: [Buffer[], Buffer[]] = [[], []];
  const address = join(places.runtime, 'between');
  const server = createServer((socket) => {
    const onward = connect(record.address).on('error', () => undefined);
    socket
      .on('error', () => undefined)
      .on('data', (bytes: Buffer) => (meddle(said), said.push(bytes), onward.write(bytes)));
    onward.on('data', (bytes: Buffer) => answered.push(bytes)).pipe(socket);
  });
  await once(server.listen(address).unref(), 'listening');
  fs.writeFileSync(pipeRecord(places, 'control'), JSON.stringify({ ...record, address }));
  return { record, said, answered };
}

test('what either end said in one handshake passes in no other', async ({ places }) => {
  const { seen, stop } = await echoingBroker(places);
  const { record, said, answered } = await overheard(places);
  await clientOn((await dialGuarded(places, 'control'))!).close();
  expect(await buffer(connect(record.address).end(Buffer.concat(said)))).toHaveLength(64);
  expect(seen.sessions).toBe(1);

  stop();
  const replaying = createServer((socket) => socket.on('error', () => undefined).write(Buffer.concat(answered)));
  await once(replaying.listen(record.address).unref(), 'listening');
  fs.writeFileSync(pipeRecord(places, 'control'), JSON.stringify(record));
  await expect(dialGuarded(places, 'control')).rejects.toThrow('did not prove');
});

test('a client whose proof arrives after the broker has stopped gets no session', async ({ places }) => {
  const { seen, stop } = await echoingBroker(places);
  await overheard(places, (said) => said.length === 1 && stop());
  await expect(clientOn((await dialGuarded(places, 'control'))!).call('broker.info', {})).rejects.toThrow('has gone');
  expect(seen.sessions).toBe(0);
});

test('a record whose process has gone, or that is damaged, means that no broker runs', async ({ places }) => {
  const { record, heard } = await impostor(places, (socket) => socket.end());
  for (const text of [JSON.stringify({ ...record, pid: spawnSync('true').pid }), '', 'null']) {
    fs.writeFileSync(pipeRecord(places, 'control'), text);
    expect(await dialGuarded(places, 'control')).toBeNull();
  }
  expect(heard).toEqual([]);
});
