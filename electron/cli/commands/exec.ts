import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Client } from '../../contract/api.ts';
import { VitrineError } from '../../contract/errors.ts';
import { currentFolder, variablesOf } from '../../control/run-options.ts';
import { isWithin } from '../../system/paths.ts';
import { attachStreams, terminalSize } from '../attachment.ts';
import { withBroker } from '../connection.ts';
import { say } from '../output.ts';
import { forwardSignals, REFUSED, sayRefusals } from '../run-box.ts';
import { positive, repeated } from './run.ts';

interface Flags {
  cwd?: string;
  env?: string[];
  timeout?: number;
}

async function exec(client: Client, ref: string, command: string[], flags: Flags): Promise<void> {
  const box = await client.call('boxes.get', { box: ref });
  const here = isWithin(currentFolder(), box.project) ? currentFolder() : undefined;
  const started = await client.call('boxes.exec', {
    box: box.id,
    command,
    cwd: flags.cwd === undefined ? here : resolve(flags.cwd),
    env: variablesOf(flags.env),
    timeout: flags.timeout,
    terminal: terminalSize(),
  });
  forwardSignals(
    (signal) => client.call('exec.signal', { exec: started.id, signal }),
    () => client.call('exec.stop', { exec: started.id }),
  );
  const ended = await attachStreams(client, started, true);
  if (ended?.detail) say(ended.detail);
  process.exitCode = ended?.exitCode ?? REFUSED;
  const refusals = await client.call('refusals.list', { box: box.id }).catch(() => []);
  sayRefusals(
    box,
    refusals.filter(({ time }) => time >= started.started),
  );
}

export function register(program: Command): void {
  program
    .command('exec')
    .summary('run another command in a running box')
    .description(
      'Runs another command in a running box: on a terminal when on one, otherwise on byte-clean pipes. ' +
        "It shares the box's files, servers, limits and rules.",
    )
    .usage('[options] BOX [--] COMMAND…')
    .argument('<box>')
    .argument('<command...>')
    .passThroughOptions()
    .option('--cwd <dir>', "default: the current folder if it is in the box's project, else where the box started")
    .option('--env <name[=value]>', 'set a variable, or pass one in; repeatable', repeated)
    .option('--timeout <seconds>', 'end the command after this long, with status 124', positive)
    .action((box: string, words: string[], flags: Flags) => {
      const command = words[0] === '--' ? words.slice(1) : words;
      if (command.length === 0)
        throw new VitrineError('usage', `Name a command to run, as in: vitrine exec ${box} bash`);
      if (words[0] !== '--' && command[0]?.startsWith('-')) {
        throw new VitrineError(
          'usage',
          `Options go before the box, as in: vitrine exec ${command[0]} … ${box} COMMAND`,
        );
      }
      return withBroker((client) => exec(client, box, command, flags));
    });
}
