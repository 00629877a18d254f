import type { Command } from 'commander';
import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { VitrineError } from '../../contract/errors.ts';
import { withBroker } from '../connection.ts';
import { printRows, say } from '../output.ts';

const MAX_INPUT_BYTES = 64 * 1024;

function askHidden(): Promise<string> {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({ input: process.stdin, output: nowhere, terminal: true, historySize: 0 });
  process.stderr.write('Value (it will not be shown): ');
  return new Promise<string>((resolve, reject) => {
    lines.once('line', resolve).once('close', () => reject(new VitrineError('cancelled', 'Nothing was saved.')));
  }).finally(() => {
    lines.close();
    process.stderr.write('\n');
  });
}

async function readValue(): Promise<string> {
  if (process.stdin.isTTY) return askHidden();
  let value = '';
  for await (const chunk of process.stdin.setEncoding('utf8')) {
    value += chunk as string;
    if (value.length > MAX_INPUT_BYTES) throw new VitrineError('usage', 'The value is too long to be a secret.');
  }
  return value;
}

async function set(name: string, options: { host?: string[]; header?: string }, command: Command): Promise<void> {
  if (command.args.length > 1 || name.includes('=')) {
    throw new VitrineError('usage', 'Give the value on standard input. Other programs can read a command line.');
  }
  if (!options.host) throw new VitrineError('usage', 'Say where the secret may go, with --host HOST.');
  const input = { name, hosts: options.host, header: options.header, value: await readValue() };
  const secret = await withBroker((client) => client.call('secrets.set', input));
  const where =
    secret.storage === 'keychain'
      ? 'the system keychain'
      : 'a file that only you can read, as there is no system keychain';
  say(`Saved ${name} in ${where}.`);
  if (secret.projects.length === 0)
    say(`Use it with --secret ${name}, or in every box of a project: vitrine secret grant ${name}`);
}

async function list({ json }: { json?: boolean }): Promise<void> {
  printRows(await withBroker((client) => client.call('secrets.list', {})), {
    json,
    columns: {
      NAME: (secret) => secret.name,
      HOSTS: (secret) => secret.hosts.join(', '),
      HEADER: (secret) => secret.header,
      'KEPT IN': (secret) => secret.storage,
      PROJECTS: (secret) => secret.projects.join(', ') || null,
    },
    empty: 'No secrets. Add one with: vitrine secret set NAME --host HOST',
  });
}

export function register(program: Command): void {
  const secret = program.command('secret').description('keep tokens that boxes can use but never see');
  secret
    .command('set <name>')
    .description('save a secret, reading its value from standard input')
    .option('--host <host>', 'a host that it may be sent to (repeatable)', (host, hosts: string[] = []) => [
      ...hosts,
      host,
    ])
    .option('--header <name>', 'the header that carries it (default: Authorization)')
    .allowExcessArguments()
    .action(set);
  secret
    .command('list')
    .description('list secrets, without their values')
    .option('--json', 'one JSON object for each line')
    .action(list);
  secret
    .command('remove <name>')
    .description('delete a secret; running boxes lose it too')
    .action(async (name: string) => {
      await withBroker((client) => client.call('secrets.remove', { name }));
      say(`Removed ${name}.`);
    });
  secret
    .command('grant <name>')
    .description('give a secret to every new box of a project')
    .option('--project <dir>', 'default: this project')
    .action(async (name: string, { project }: { project?: string }) => {
      const granted = await withBroker((client) => client.call('secrets.grant', { name, project, cwd: process.cwd() }));
      say(`New boxes of ${granted.project} can use ${name}.`);
      if (granted.running.length > 0)
        say(`Running boxes do not have it until they start again: ${granted.running.join(', ')}.`);
    });
  secret
    .command('revoke <name>')
    .description('take a secret back from a project; running boxes lose it too')
    .option('--project <dir>', 'default: this project')
    .action(async (name: string, { project }: { project?: string }) => {
      const revoked = await withBroker((client) =>
        client.call('secrets.revoke', { name, project, cwd: process.cwd() }),
      );
      say(`${name} is no longer granted to ${revoked.project}.`);
    });
}
