import { InvalidArgumentError, Option, type Command } from 'commander';
import { VitrineError } from '../../contract/errors.ts';
import { runBox } from '../run-box.ts';

export function positive(text: string): number {
  if (!/^\d*\.?\d+$/.test(text) || Number(text) <= 0) throw new InvalidArgumentError('It must be a number above 0.');
  return Number(text);
}

function whole(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** The broker names a bad parameter as the SDK spells it. The person typed a flag. */
function inFlags(error: unknown, { options }: Command): unknown {
  if (!(error instanceof VitrineError) || error.code !== 'usage') return error;
  const flagFor = (whole: string, name: string): string =>
    options.find((option) => option.attributeName() === name)?.long ?? whole;
  return new VitrineError('usage', error.message.replace(/(?<=^|; )(\w+)(?:\.\d+)?(?=: )/g, flagFor));
}

export function register(program: Command): void {
  program
    .command('run')
    .summary('run a command in a box')
    .description('Runs a command in a box: on a terminal when on one, otherwise on byte-clean pipes.')
    .usage('[options] [--] COMMAND…')
    .argument('[command...]')
    .passThroughOptions()
    .option('--profile <name>', 'default: the one that matches the command, else plain')
    .option('--project <dir>', 'default: the enclosing git worktree, else the current folder')
    .option('--name <name>', 'a name to use wherever BOX is')
    .option('--backend <name>', 'see: vitrine doctor')
    .option('--remote <name>', 'run on another machine; see: vitrine remote list')
    .addOption(
      new Option('--workspace <kind>', 'what the box writes to').choices(['live', 'draft', 'copy', 'worktree']),
    )
    .option('--resume <box>', "continue an ended box's draft")
    .option('--forks <n>', 'run N drafts at once', whole)
    .option('--task <text>', 'a first instruction for the agent')
    .option('--conversation <id>', 'go on with a copy of one from: vitrine conversations')
    .option('--image <image>', 'run on a registry reference, an archive or devcontainer; none for your own system')
    .option('--user <user>', 'root, to be root of the image')
    .option('--fresh-home', "an empty home in place of the project's private one")
    .option('--bare', 'leave your set-up out; see: vitrine brought')
    .option('--gpu', "give the box this machine's GPU")
    .option('--allow-net <host[:port]>', 'for this box only; repeatable, as are the next three', repeated)
    .option('--allow-read <path>', 'let the box read a file or folder', repeated)
    .option('--allow-write <path>', 'let the box read and write a file or folder', repeated)
    .option('--deny-read <path>', 'hide a file or folder, even in the project', repeated)
    .option('--policy <file>', 'a policy file')
    .option('--env <name[=value]>', 'set a variable, or pass one in', repeated)
    .option('--secret <name>', 'give the box a placeholder for a secret', repeated)
    .option('--publish <[host_port:]port>', "forward a port on the host's loopback to the box", repeated)
    .option('--timeout <seconds>', 'end the box after this long, with status 124', positive)
    .option('--memory <size>', 'such as 512M or 2G')
    .option('--cpus <n>', 'how many cores it may keep busy', positive)
    .option('--pids <n>', 'how many processes and threads it may have', whole)
    .option('--no-ask', 'deny at once whatever would prompt')
    .option('--ask-timeout <seconds>', 'deny an unanswered prompt after this long (default: 120)', positive)
    .option('--open-network', 'accept a back end that cannot enforce the network')
    .option('--detach', "print the box's id and leave it running")
    .addOption(
      new Option('--restart <when>', 'with --detach: run it again when it fails').choices(['no', 'on-failure']),
    )
    .option('--json-status <file>', 'write {boxId, exitCode, reason} there')
    .addHelpText(
      'after',
      `
Examples:
  vitrine run claude
  vitrine run --allow-net example.com -- curl -sS https://example.com
  vitrine run --workspace draft --name try -- npm update`,
    )
    .action((command: string[], flags: Parameters<typeof runBox>[1], run: Command) =>
      runBox(command, flags).catch((error: unknown) => {
        throw inFlags(error, run);
      }),
    );
}
