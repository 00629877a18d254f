import { Argument, Option, type Command } from 'commander';
import type { Client } from '../../contract/api.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { Prompt } from '../../contract/prompts.ts';
import { SCOPES, type Effect, type Scope } from '../../contract/requests.ts';
import { unheeded } from '../../control/follow.ts';
import { promptListing } from '../../control/listings.ts';
import { boxNames } from '../box-names.ts';
import { withBroker } from '../connection.ts';
import { printRows, say } from '../output.ts';

async function print(client: Client, prompts: Prompt[], json: boolean | undefined, empty?: string): Promise<void> {
  const nameOf = json || prompts.length === 0 ? String : await boxNames(client);
  printRows(prompts.map(promptListing), {
    json,
    empty,
    columns: {
      ID: ({ id }) => id,
      BOX: ({ box }) => nameOf(box),
      WANTS: ({ kind, method, sensitive }) => [kind, method, sensitive && '(sensitive)'].filter(Boolean).join(' '),
      TARGET: ({ target, path }) => target + (path ?? ''),
      'ALLOW GRANTS': ({ suggestion }) => `${suggestion.target} (${suggestion.scope})`,
      WHY: ({ reason, detail }) => (detail ? `${reason}: ${detail}` : reason),
    },
  });
}

async function follow(client: Client, json: boolean | undefined): Promise<void> {
  const shown = new Set<string>();
  const show = (prompts: Prompt[]): void => {
    const fresh = prompts.filter(({ id }) => !shown.has(id));
    for (const { id } of fresh) shown.add(id);
    unheeded(print(client, fresh, json));
  };
  client.onEvent((event) => {
    if (event.type === 'prompt') show([event.prompt]);
  });
  // In the other order, a prompt raised between the two would never be shown.
  await client.call('events.watch', {});
  await client.call('prompts.attend', {});
  show(await client.call('prompts.list', {}));
  await client.closed;
  throw new VitrineError('failed', 'The broker has gone.');
}

export function register(program: Command): void {
  program
    .command('prompts')
    .description('list the requests that wait for an answer')
    .option('--follow', 'keep printing each new one')
    .option('--json', 'one object for each line')
    .action((options: { follow?: boolean; json?: boolean }) =>
      options.follow
        ? withBroker((client) => follow(client, options.json))
        : withBroker(async (client) =>
            print(client, await client.call('prompts.list', {}), options.json, 'nothing is waiting'),
          ),
    );

  program
    .command('answer')
    .description('answer a prompt: allow takes its suggestion, deny is for that box')
    .argument('<id>')
    .addArgument(new Argument('<effect>').choices(['allow', 'deny']))
    .addOption(new Option('--scope <scope>', 'where the rule applies').choices(SCOPES))
    .option('--exact', "only the request's own target")
    .addOption(new Option('--target <target>', "another of the prompt's choices").conflicts('exact'))
    .option('--sensitive', 'confirm a sensitive request')
    .action(
      (
        prompt: string,
        effect: Effect,
        options: { scope?: Scope; exact?: boolean; target?: string; sensitive?: boolean },
      ) => withBroker(async (client) => void (await client.call('prompts.answer', { prompt, effect, ...options }))),
    );

  program
    .command('away')
    .description('deny what would prompt, for one box or all, until turned off')
    .addArgument(new Argument('<state>').choices(['on', 'off']))
    .argument('[box]')
    .action((state: string, box: string | undefined) =>
      withBroker(async (client) => {
        await client.call('away.set', { away: state === 'on', box });
        const effect =
          state === 'on' ? 'what would prompt is denied, and `vitrine digest` lists it' : 'requests prompt again';
        say(`away is ${state} for ${box ?? 'every box'}: ${effect}.`);
      }),
    );

  program
    .command('digest')
    .description('list what was refused because nobody answered')
    .argument('[box]')
    .option('--dismiss', 'clear the list afterwards')
    .option('--json', 'one object for each line')
    .action((box: string | undefined, { json, dismiss }: { json?: boolean; dismiss?: boolean }) =>
      withBroker(async (client) => {
        const refusals = await client.call('refusals.list', { box });
        const nameOf = await boxNames(client);
        printRows(
          refusals.map(({ time, box, kind, target, sensitive, count, remedy }) => ({
            time,
            box,
            kind,
            target,
            sensitive,
            count,
            remedy,
          })),
          {
            json,
            empty: 'nothing was refused while you were away',
            columns: {
              BOX: (row) => nameOf(row.box),
              KIND: (row) => row.kind,
              TARGET: (row) => row.target,
              TIMES: (row) => row.count,
              'TO ALLOW IT': (row) => row.remedy,
            },
          },
        );
        if (dismiss) await client.call('refusals.dismiss', { box });
      }),
    );
}
