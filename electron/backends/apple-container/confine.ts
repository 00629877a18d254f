// A Mac has no bubblewrap, so there a tool that reads an image's bytes runs in a machine of its own, with no network.
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { randomId } from '../../system/short-names.ts';
import { lend, quoted } from '../hosted/kit.ts';
import { lastWords, start } from '../hosted/tool.ts';
import { STAGE, type Share } from '../hosted/tree.ts';
import type { Confinement } from '../linux/confine.ts';
import { toolArguments } from './arguments.ts';
import { assertSetUp, containerTool, remove } from './service.ts';

/** As `runConfined`. Only folders can be shared, so single files are lent through a new one in `work`. */
export async function runInMachine(
  what: string,
  { command, bindings, work }: Pick<Confinement, 'command' | 'bindings'> & { work: string },
  onOutput: ((bytes: Buffer) => void) | undefined,
  abort: AbortSignal,
): Promise<void> {
  const container = containerTool();
  await assertSetUp(container);
  abort.throwIfAborted();
  const [name, lent] = [`vitrine-tool-${randomId(6)}`, mkdtempSync(join(work, 'lent-'))];
  const stop = (): void => void remove(container, name);
  try {
    const shares: Share[] = [{ path: lent, at: STAGE, writable: false }];
    const script = ['export HOME=/tmp'];
    for (const [index, { path, at, access }] of bindings.entries()) {
      if (statSync(path).isDirectory()) shares.push({ path, at, writable: access === 'write' });
      else {
        lend({ path, name: String(index), writable: false }, lent);
        script.push(`ln -s ${STAGE}/${index} ${quoted(at)}`);
      }
    }
    const words = ['-ec', [...script, 'exec "$@"'].join('\n'), 'tool', ...command];
    const { child, ended } = start(container, toolArguments(name, shares, words));
    abort.addEventListener('abort', stop);
    child.stdin.end();
    child.stdout.on('data', (bytes: Buffer) => onOutput?.(bytes));
    const [{ succeeded, errors }] = await Promise.all([ended, new Promise((done) => child.once('close', done))]);
    abort.throwIfAborted();
    if (!succeeded) throw new VitrineError('failed', `Cannot ${what}: ${reveal(lastWords(errors))}`);
  } finally {
    abort.removeEventListener('abort', stop);
    rmSync(lent, { recursive: true, force: true });
  }
}
