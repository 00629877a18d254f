// A box that stays up. Its main command only waits for input, and all work is done by further commands.
import { randomUUID } from 'node:crypto';
import type { Client } from '../contract/api.ts';
import type { Box as BoxInfo } from '../contract/boxes.ts';
import { VitrineError } from '../contract/errors.ts';
import { reveal } from '../contract/text.ts';
import { followBox, unheeded } from '../control/follow.ts';
import { toStartInput, variablesOf } from '../control/run-options.ts';
import { diff } from './diff.ts';
import { assertRunnable, communicate, resultOf, type Finished } from './streams.ts';
import type { Box, CreateOptions, ExecOptions } from './types.ts';

const WAITING = ['cat'];
const MOST_FILE_BYTES = 256 * 1024 * 1024;
const KEPT_CHARACTERS = 2000;
const TOO_LARGE = 3;
const READ = `if [ -f "$1" ]; then size=$(wc -c < "$1") || exit 1; [ $size -le ${String(MOST_FILE_BYTES)} ] || exit ${String(TOO_LARGE)}; fi
exec head -c ${String(MOST_FILE_BYTES + 1)} -- "$1"`;
const WRITE = 'mkdir -p -- "$(dirname -- "$1")" && exec cat > "$1"';

async function exec(client: Client, box: string, command: readonly string[], options: ExecOptions): Promise<Finished> {
  const { input, onStdout, onStderr, signal, maxOutputBytes, env, cwd = '.', ...rest } = options;
  const streams = { input, onStdout, onStderr, signal, maxOutputBytes };
  assertRunnable(command, streams);
  const { id } = await client.call('boxes.exec', { ...rest, box, command: [...command], cwd, env: variablesOf(env) });
  return communicate(client, id, () => client.call('exec.stop', { exec: id }), streams);
}

/** Files are read and written by a command in the box, so its rules apply and a link in it leads nowhere else. */
async function onFile(client: Client, box: string, path: string, input?: string | Uint8Array): Promise<Buffer> {
  if (typeof path !== 'string' || path === '') throw new VitrineError('usage', 'Give the path of a file.');
  if (path.startsWith('~/'))
    throw new VitrineError('usage', 'A path cannot begin with ~. Give it in full, or relative to the project.');
  const [verb, script] = input === undefined ? ['read', READ] : ['write', WRITE];
  const options = { input, env: { LC_ALL: 'C' }, maxOutputBytes: MOST_FILE_BYTES };
  const { outcome, stdout, stderr } = await exec(
    client,
    box,
    ['sh', '-c', script, 'sh', path === '-' ? './-' : path],
    options,
  );
  const cannot = `Cannot ${verb} ${reveal(path)}`;
  if (stdout.truncated || outcome.exitCode === TOO_LARGE)
    throw new VitrineError('limit', `${cannot}: it is over 256 MiB.`);
  if (outcome.exitCode === 0) return stdout.bytes();
  const cause = stderr.text().trim().split(': ').at(-1) || `the command ended with status ${String(outcome.exitCode)}`;
  const isDenied = /denied|not permitted|read-only/i.test(cause);
  const code = /no such file/i.test(cause) ? 'not-found' : isDenied ? 'refused' : 'failed';
  throw new VitrineError(code, `${cannot}: ${reveal(cause.slice(0, KEPT_CHARACTERS))}.`);
}

/** The project's set-up command runs first. The main command echoes its input, which shows that it has begun. */
async function untilReady(client: Client, { id: box, backend, capabilities }: BoxInfo): Promise<void> {
  if (!capabilities.exec) {
    throw new VitrineError(
      'unavailable',
      `A box on ${backend} cannot run a second command, so it can only be used with run().`,
    );
  }
  const word = randomUUID();
  let output = '';
  await new Promise<void>((resolve, reject) => {
    followBox(client, box, {
      replay: () => undefined,
      output(_, data, consumed) {
        output += Buffer.from(data).toString();
        if (output.includes(word)) resolve();
        output = output.slice(-KEPT_CHARACTERS);
        consumed();
      },
    }).then(({ detail }) => {
      reject(new VitrineError('failed', `The box ended before it was ready. ${detail ?? output.trim()}`));
    }, reject);
    unheeded(client.call('terminal.input', { box, data: Buffer.from(`${word}\n`) }));
  });
}

async function boxFor(client: Client, started: BoxInfo, isNew: boolean): Promise<Box> {
  const { id: box, name } = started;
  const destroy = (): Promise<void> =>
    client.call('boxes.remove', { box, force: true }).then(
      () => undefined,
      (error: unknown) => {
        if (!(error instanceof VitrineError && error.code === 'not-found')) throw error;
      },
    );
  await untilReady(client, started).catch(async (error: unknown) => {
    // A draft that it took over holds earlier work.
    await (isNew ? destroy() : client.call('boxes.stop', { box })).catch(() => undefined);
    throw error;
  });
  return {
    id: box,
    name,
    exec: async (command, options = {}) => resultOf(box, await exec(client, box, command, options)),
    readFile: (path) => onFile(client, box, path) as ReturnType<Box['readFile']>,
    async writeFile(path, content) {
      if (typeof content !== 'string' && !(content instanceof Uint8Array))
        throw new VitrineError('usage', "A file's content must be text or bytes.");
      await onFile(client, box, path, content);
    },
    fork: async (options) => boxFor(client, await client.call('boxes.fork', { ...options, box }), true),
    diff: () => diff(client, box),
    apply: (paths, options) => client.call('changes.apply', { box, paths, ...options }),
    destroy,
    [Symbol.asyncDispose]: destroy,
  };
}

export async function create(client: Client, options: CreateOptions): Promise<Box> {
  const unfit = ['command', 'detach', 'restart', 'task', 'conversation'].find((name) => name in options);
  if (unfit) throw new VitrineError('usage', `create() takes no ${unfit}. Run commands in the box with exec().`);
  const started = await client.call('boxes.start', { ...toStartInput(WAITING, options), checkpoint: true });
  return boxFor(client, started, options.resume === undefined);
}
