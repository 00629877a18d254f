import { stripVTControlCharacters } from 'node:util';
import { Argument, type Command } from 'commander';
import type { Client } from '../../contract/api.ts';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import type { Clearing } from '../../contract/rules.ts';
import { plural, stillMarked } from '../../contract/text.ts';
import { boxListing, logListing } from '../../control/listings.ts';
import { logPages } from '../../control/paging.ts';
import { currentFolder, portsOf } from '../../control/run-options.ts';
import { attachStreams, terminalSize } from '../attachment.ts';
import { boxNames } from '../box-names.ts';
import { withBroker } from '../connection.ts';
import { printJson, printRows, say } from '../output.ts';

async function clear(client: Client, box: string | undefined, project: string | undefined): Promise<void> {
  const place = { cwd: currentFolder(), project };
  const affected = (): Promise<Clearing> => client.call('rules.clearing', { box, ...place });
  const { boxes, paths, rules } = await affected();
  await (box === undefined ? client.call('projects.clearMark', place) : client.call('boxes.clearMark', { box }));
  for (const { effect, kind, target } of rules) say(`taken back: ${effect} ${kind} ${target}`);
  const left = await affected();
  for (const path of paths.filter((each) => !left.paths.includes(each))) say(`no longer marked: ${path}`);
  for (const name of boxes.filter((each) => !left.boxes.includes(each))) say(`stops asking: ${name}`);
  say(left.boxes.length > 0 ? stillMarked(left.boxes) : `${box ?? 'this project'} has no private-data mark now.`);
}

async function list(client: Client, json: boolean | undefined): Promise<void> {
  printRows((await client.call('boxes.list', {})).map(boxListing), {
    json,
    empty: 'no boxes',
    columns: {
      ID: (box) => box.id,
      NAME: (box) => box.name,
      STATE: ({ state, exitCode, lights }) =>
        (exitCode === null ? state : `${state} (${String(exitCode)})`) + (lights.privateData ? ', marked' : ''),
      ACTIVITY: (box) => box.activity,
      PROFILE: (box) => box.profile,
      'BACK END': (box) => box.backend,
      WORKSPACE: (box) => box.workspace,
      PORTS: (box) =>
        box.ports.map(({ port, hostPort }) => [hostPort, port].filter(Boolean).join(':')).join(' ') || null,
      BRANCH: (box) => box.branch,
      PROJECT: (box) => box.project,
      TITLE: (box) => box.title,
    },
  });
}

async function attach(client: Client, ref: string): Promise<void> {
  const box = await client.call('boxes.get', { box: ref });
  if (box.state !== 'ended' && box.terminal && terminalSize()) say('Ctrl-] detaches.');
  const ended = await attachStreams(client, box, false);
  if (ended) say(`${ended.name} has ended with status ${String(ended.exitCode)}.`);
}

async function screen(client: Client, ref: string, json: boolean | undefined): Promise<void> {
  const { id: box } = await client.call('boxes.get', { box: ref });
  // Piped output is kept as it was written, and may hold anything that drives a terminal.
  const text = stripVTControlCharacters(await client.call('terminal.text', { box })).replace(/[^\P{Cc}\n\t]/gu, '');
  if (json) printJson({ box, text });
  else if (text) process.stdout.write(text.endsWith('\n') ? text : `${text}\n`);
}

async function log(client: Client, box: string | undefined, json: boolean | undefined): Promise<void> {
  const nameOf = await boxNames(client);
  for await (const page of logPages(client, box)) {
    printRows(page.map(logListing), {
      json,
      empty: 'nothing has been logged',
      columns: {
        TIME: (entry) => entry.time.replace(/\.\d+/, ''),
        BOX: (entry) => nameOf(entry.box),
        DECISION: (entry) => entry.decision,
        KIND: (entry) => entry.kind,
        TARGET: (entry) => entry.target,
        RULE: (entry) => entry.rule,
        REASON: (entry) => entry.reason,
      },
    });
  }
}

async function publish(client: Client, box: string, ports: string): Promise<void> {
  const published = await client.call('ports.publish', { box, ...portsOf(ports, 'publish') });
  say(`port ${String(published.port)} is at http://localhost:${String(published.hostPort)}`);
}

async function panic(client: Client, action: 'freeze' | 'thaw' | 'stop'): Promise<void> {
  await client.call('boxes.panic', { action });
  const live = (await client.call('boxes.list', {})).filter(({ state }) => state !== 'ended');
  const frozen = live.filter(({ state }) => state === 'frozen').length;
  const wayOn = frozen > 0 ? ' To go on: vitrine panic thaw' : '';
  say(`${plural(frozen, 'box', 'boxes')} frozen, ${String(live.length - frozen)} running.${wayOn}`);
}

async function reset(client: Client, { project, signIn }: { project?: string; signIn?: boolean }): Promise<void> {
  if (signIn) {
    if (project !== undefined) throw new VitrineError('usage', 'A shared sign-in belongs to no one project.');
    await client.call('profiles.forgetSignIns', {});
    say('sign-ins are no longer shared among projects.');
    return;
  }
  const result = await client.call('projects.reset', { cwd: currentFolder(), project });
  say(`cleared ${plural(result.removed, 'private home')} of ${result.project}`);
  if (result.system)
    say('cleared what it and its drafts had installed on images. Drafts keep their changes to the project');
}

export function register(program: Command): void {
  const JSON_FLAG = ['--json', 'one object for each line'] as const;
  /** As `rm` and `kill` do, carries on past a failure and then fails. */
  const each = (boxes: string[], act: (client: Client, box: string) => Promise<unknown>): Promise<void> =>
    withBroker(async (client) => {
      for (const box of boxes) {
        await act(client, box).catch((error: unknown) => {
          say(messageOf(error));
          process.exitCode = 1;
        });
      }
    });

  program
    .command('ls')
    .description('list boxes')
    .option(...JSON_FLAG)
    .action(({ json }: { json?: boolean }) => withBroker((client) => list(client, json)));
  program
    .command('attach <box>')
    .description("join a box's terminal")
    .action((box: string) => withBroker((client) => attach(client, box)));
  program
    .command('rename <box> <title>')
    .description('give a box a title')
    .action((box: string, title: string) =>
      withBroker(async (client) => void (await client.call('boxes.rename', { box, title }))),
    );
  program
    .command('screen <box>')
    .description("print the text of a box's terminal, also after it has ended")
    .option('--json', 'one object with the whole text')
    .action((box: string, { json }: { json?: boolean }) => withBroker((client) => screen(client, box, json)));
  program
    .command('stop <box...>')
    .description('end a box')
    .action((boxes: string[]) => each(boxes, (client, box) => client.call('boxes.stop', { box })));
  program
    .command('rm <box...>')
    .description('remove an ended box')
    .option('-f, --force', 'even if it is running, or has a draft that was not applied')
    .action((boxes: string[], { force }: { force?: boolean }) =>
      each(boxes, (client, box) => client.call('boxes.remove', { box, force })),
    );
  program
    .command('publish <box> <[host_port:]port>')
    .description("forward a port on the host's loopback to a running box")
    .action((box: string, ports: string) => withBroker((client) => publish(client, box, ports)));
  program
    .command('panic')
    .description('freeze, thaw or stop every box')
    .addArgument(new Argument('[action]').choices(['freeze', 'thaw', 'stop']).default('freeze'))
    .action((action: 'freeze' | 'thaw' | 'stop') => withBroker((client) => panic(client, action)));
  program
    .command('log [box]')
    .description('list decisions, oldest first')
    .option(...JSON_FLAG)
    .action((box: string | undefined, { json }: { json?: boolean }) => withBroker((client) => log(client, box, json)));
  program
    .command('clear [box]')
    .description('lift the private-data mark from a box or this project')
    .option('--project <dir>', 'another project')
    .action((box: string | undefined, { project }: { project?: string }) =>
      withBroker((client) => clear(client, box, project)),
    );
  program
    .command('reset')
    .summary("clear this project's private homes")
    .description(
      "clear this project's private homes: agent state, sign-ins and caches, and what it and its drafts have installed on images",
    )
    .option('--project <dir>', 'another project')
    .option('--sign-in', 'instead, stop sharing sign-ins among projects')
    .action((options: { project?: string; signIn?: boolean }) => withBroker((client) => reset(client, options)));
}
