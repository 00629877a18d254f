import { existsSync } from 'node:fs';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { finished } from 'node:stream/promises';
import { testHost } from '../checkout.ts';

/** Takes up one of the offers of scripts/test-host/remotes.js, until the result is disposed of. */
export async function fromTestHost(offer: 'cluster' | 'users') {
  const path = join(dirname(testHost().caFile), `${offer}.sock`);
  if (!existsSync(path)) throw new Error('these tests need a test host that was started as root: run them with sudo');
  const socket = connect(path);
  for await (const line of createInterface(socket)) {
    return { line, [Symbol.asyncDispose]: () => finished(socket.end().resume()).catch(() => {}) };
  }
  throw new Error(`the test host could not give its ${offer}; the cause is printed above`);
}
