import { once } from 'node:events';
import type { Command } from 'commander';
import { reveal } from '../../contract/text.ts';
import { describeBroker } from '../../control/handshake.ts';
import { ensureHelpers } from '../../system/first-build.ts';
import { say } from '../output.ts';

async function serve(): Promise<void> {
  await ensureHelpers();
  const { Resident } = await import('../../broker/main.ts');
  const told = Promise.race(['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => once(process, signal)));
  const broker = await Resident.start({ role: 'serve' });
  if (broker.joined) {
    say(
      `${describeBroker(broker.joined)} is busy. Its boxes can now ask, and this one takes over when they have ended.`,
    );
  }
  if (process.stderr.isTTY) {
    const session = broker.openSession({});
    const shown = new Set<string>();
    session.onEvent((event) => {
      if (event.type === 'prompt-ended') shown.delete(event.prompt);
      if (event.type !== 'prompt' || shown.has(event.prompt.id)) return;
      const { id, kind, target, reason } = event.prompt;
      shown.add(id);
      say(`${kind} ${reveal(target)}: ${reveal(reason)}\nvitrine answer ${id} allow|deny`);
    });
    await session.call('events.watch', {});
  }
  // Whoever waited for this line may have stopped reading, which must not end the boxes.
  process.stdout.removeAllListeners('error').on('error', () => undefined);
  process.stdout.write('ready\n');
  await Promise.race([told, broker.lost]);
  await broker.close();
}

export function register(program: Command): void {
  program
    .command('serve')
    .description('run the broker without a window, so that requests wait for an answer')
    .action(serve);
}
