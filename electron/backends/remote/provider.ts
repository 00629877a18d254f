// What the hosted providers share: loading an SDK that the person installed, and making a stream of its callbacks.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { reveal, shellWord } from '../../contract/text.ts';
import { PlatformError, type Labels, type Link, type Transport, type Wanted } from './transport.ts';

const PASSING = /rate.?limit|busy|resource.?exhausted|unavailable|quota|too many|timeout|timed out|\b(429|50[234])\b/i;

/** `ENTRY`, running in a sandbox. */
export interface Shell {
  write(bytes: Buffer): Promise<unknown>;
  /** Settles after its last output. */
  ended: Promise<unknown>;
}

export interface Sandbox {
  start(onOutput: (bytes: Uint8Array) => void): Promise<Shell>;
  remove(): Promise<unknown>;
}

export interface Provider {
  textOnly?: boolean;
  create(wanted: Wanted): Promise<Sandbox>;
  /** Removes the sandboxes that have this broker's owner and another broker. */
  sweep(): Promise<void>;
}

/** The SDKs are large and most people need none, so none comes with Vitrine. */
export function loadSdk(folder: string, name: string, version: string): unknown {
  if (!existsSync(join(folder, 'node_modules', name))) {
    const command = `npm install --prefix ${shellWord(folder)} ${name}@${version}`;
    throw new VitrineError('unavailable', `The provider's SDK is not installed. Install it with: ${command}`);
  }
  return createRequire(join(folder, 'package.json'))(name);
}

/** The owner is checked again, since a filter that the service ignored would otherwise cost the person other sandboxes. */
export const isLeftOver = (found: Partial<Labels>, own: Labels): boolean =>
  found['vitrine-owner'] === own['vitrine-owner'] && found['vitrine-broker'] !== own['vitrine-broker'];

export function required(env: Record<string, string>, name: string): string {
  const value = env[name];
  if (value) return value;
  throw new VitrineError('unavailable', `Set ${name} where you start the box. It stays on this machine.`);
}

function asPlatformError(error: unknown): never {
  if (error instanceof VitrineError) throw error;
  const why = reveal(messageOf(error).slice(0, 400));
  throw new PlatformError(why, PASSING.test(`${(error as object).constructor.name} ${why}`));
}

async function linkTo(sandbox: Sandbox, name: string): Promise<Link> {
  const { promise: ended, resolve } = Promise.withResolvers<Awaited<Link['ended']>>();
  let isOver = false;
  // The sandbox is about to be removed, so its shell need not be told.
  const end = (lastWords = ''): void => {
    if (!isOver) stream.push(null);
    isOver = true;
    resolve({ succeeded: lastWords === '', lastWords });
  };
  const stream = new Duplex({
    // Each write may be a request of its own.
    writableHighWaterMark: 1024 * 1024,
    read: () => undefined,
    writev(chunks, done) {
      if (isOver) return done();
      const written = shell.write(Buffer.concat(chunks.map(({ chunk }) => chunk as Buffer)));
      void written.catch((error: unknown) => end(messageOf(error))).finally(done);
    },
    final(done) {
      end();
      done();
    },
  }).on('error', () => undefined);
  const shell = await sandbox.start((bytes) => void (isOver || stream.push(bytes)));
  shell.ended.then(
    () => end(),
    (error: unknown) => end(messageOf(error).slice(0, 400)),
  );
  const release = async (): Promise<void> => {
    await sandbox.remove().catch((error: unknown) => {
      throw new VitrineError(
        'platform',
        `The sandbox ${name} was not removed, and ends at its deadline. ${messageOf(error)}`,
      );
    });
  };
  return { stream, ended, hangUp: () => end(), release };
}

export function transportOf(provider: Provider): Transport {
  return {
    textOnly: provider.textOnly,
    async open(wanted) {
      const sandbox = await provider.create(wanted).catch(asPlatformError);
      return linkTo(sandbox, wanted.name).catch(async (error: unknown) => {
        await sandbox.remove().catch(() => undefined);
        return asPlatformError(error);
      });
    },
    sweep: () => provider.sweep(),
  };
}
