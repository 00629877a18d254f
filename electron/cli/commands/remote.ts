import { resolve } from 'node:path';
import { Argument, type Command } from 'commander';
import { REMOTE_KINDS, type RemoteKind } from '../../contract/backends.ts';
import { VitrineError } from '../../contract/errors.ts';
import { REMOTE_FIELDS, REMOTES_VERIFIED, whereIs, type Remote } from '../../contract/remotes.ts';
import { clientEnvironment } from '../../control/connect.ts';
import { withBroker } from '../connection.ts';
import { printJson, printRows, say } from '../output.ts';
import { positive, repeated } from './run.ts';

async function add(name: string, kind: RemoteKind, flags: { sdk?: string }, { options }: Command): Promise<void> {
  const flagFor = (key: string): string => options.find((option) => option.attributeName() === key)?.long ?? key;
  const missing = REMOTE_FIELDS[kind].needs.find((key) => !(key in flags));
  const stray = Object.keys(flags).find((key) => !REMOTE_FIELDS[kind].takes.includes(key));
  if (missing) throw new VitrineError('usage', `A remote of the kind ${kind} needs ${flagFor(missing)}.`);
  if (stray) throw new VitrineError('usage', `A remote of the kind ${kind} takes no ${flagFor(stray)}.`);
  const remote = { kind, ...flags, ...(flags.sdk !== undefined && { sdk: resolve(flags.sdk) }) } as Remote;
  const added = await withBroker((client) =>
    client.call('remotes.add', { name, remote, clientEnv: clientEnvironment() }),
  );
  say(`Added ${name} (${whereIs(added)}). ${REMOTES_VERIFIED[kind]}\nTry it with: vitrine remote check ${name}`);
}

async function list({ json }: { json?: boolean }): Promise<void> {
  const { remotes } = await withBroker((client) => client.call('settings.get', {}));
  printRows(
    Object.entries(remotes).map(([name, remote]) => ({ name, ...remote })),
    {
      json,
      columns: {
        NAME: ({ name }) => name,
        KIND: ({ kind }) => kind,
        WHERE: whereIs,
        IMAGE: (remote) => ('image' in remote ? remote.image : null),
      },
      empty: 'No remotes. See: vitrine help remote add',
    },
  );
}

async function check(name: string, { json }: { json?: boolean }): Promise<void> {
  const report = await withBroker((client) => client.call('remotes.check', { name, clientEnv: clientEnvironment() }));
  const { backend, available, reason, capabilities, startMs, verified } = report;
  if (json) printJson({ name, backend, available, reason, capabilities, startMs, verified });
  else say(reason ?? `${name} ran a box in ${String(startMs)} ms, with the gateway as its only way out.`);
  if (!available) process.exitCode = 1;
}

export function register(program: Command): void {
  const remote = program.command('remote').description('name other machines, clusters and providers to run boxes on');
  remote
    .command('add')
    .description('name a remote, for: vitrine run --remote NAME')
    .argument('<name>')
    .addArgument(new Argument('<kind>').choices(REMOTE_KINDS))
    .option('--host <destination>', 'ssh: what you would give ssh')
    .option('--tools <dir>', 'ssh: a folder there with programs, shown read-only; repeatable', repeated)
    .option('--image <ref>', 'the image that boxes run on; for e2b, a template')
    .option('--context <name>', 'kubernetes: default: the one that is current now')
    .option('--namespace <name>', "kubernetes: default: the context's")
    .option('--runtime-class <name>', 'kubernetes: for Kata or gVisor')
    .option('--sdk <dir>', "e2b, modal, daytona: where you installed the provider's SDK")
    .option('--probe <address:port>', 'a server of yours that an open box would reach, and that a box must fail to')
    .option('--deadline <seconds>', 'end any box after this long (default: a day; 59 minutes at a provider)', positive)
    .option('--concurrency <n>', 'how many boxes may be starting at once (default: 8)', positive)
    .action(add);
  remote.command('list').description('list remotes').option('--json', 'one JSON object for each line').action(list);
  remote
    .command('check <name>')
    .description('start a trivial box there, and clear away what an earlier Vitrine left')
    .option('--json', 'one JSON object')
    .action(check);
  remote
    .command('remove <name>')
    .description('forget a remote; its running boxes go on')
    .action(async (name: string) => {
      await withBroker((client) => client.call('remotes.remove', { name }));
      say(`Removed ${name}.`);
    });
}
