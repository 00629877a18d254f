import { errnoOf, messageOf } from '../contract/errors.ts';
import { lostOutput, say } from './output.ts';
import { REFUSED, runBox } from './run-box.ts';

const words = process.argv.slice(2);
const isRun = words[0] === 'run';
/** These pass on a command's status, so Vitrine's own failures need one that stands apart. */
const passesStatus = isRun || words[0] === 'exec';
const BAD_USAGE = passesStatus ? REFUSED : 2;

async function main(): Promise<void> {
  const [, next = '-'] = words;
  if (words.length === 0) {
    process.exitCode = await (await import('./open-app.ts')).openApp();
  } else if (isRun && (next === '--' || !next.startsWith('-'))) {
    // Flags come before the command, so this has none, and needs no parser.
    await runBox(words.slice(next === '--' ? 2 : 1), {});
  } else if (!(await (await import('./program.ts')).obey(words))) {
    process.exitCode = BAD_USAGE;
  }
}

function statusFor(error: unknown): number {
  say(messageOf(error));
  // By its code: one that the broker's bundle threw is not of this bundle's class.
  return passesStatus || errnoOf(error) === 'usage' ? BAD_USAGE : 1;
}

function leave(outputError: Error | null): never {
  const lost = lostOutput(outputError);
  if (lost && !process.exitCode) process.exitCode = statusFor(lost);
  process.exit();
}

process.stdout.on('error', leave);
process.stderr.on('error', () => undefined);
const flushed = (stream: NodeJS.WriteStream): Promise<unknown> | null =>
  stream.writableLength > 0 ? new Promise((resolve) => stream.write('', resolve)) : null;
void main()
  .catch((error: unknown) => (process.exitCode = statusFor(error)))
  .then(() => Promise.all([flushed(process.stdout), flushed(process.stderr)]))
  .then(() => leave(process.stdout.errored));
