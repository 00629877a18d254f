import type { Command } from 'commander';
import type { Client } from '../../contract/api.ts';
import { VitrineError } from '../../contract/errors.ts';
import { shellWord } from '../../contract/text.ts';
import { clientEnvironment } from '../../control/connect.ts';
import { currentFolder, variablesOf } from '../../control/run-options.ts';
import type { Status } from '../../control/status-file.ts';
import { withBroker } from '../connection.ts';
import { printRows } from '../output.ts';
import { REFUSED, runOne } from '../run-box.ts';

interface ResumeFlags {
  task?: string;
  detach?: boolean;
  fresh?: boolean;
  env?: string[];
}

async function resume(client: Client, box: string, { env, ...flags }: ResumeFlags): Promise<void> {
  const variables = variablesOf(env);
  const clientEnv = { ...clientEnvironment(), ...variables };
  const obstacle = await client.call('boxes.resumeObstacle', { box, clientEnv });
  if (obstacle?.kind === 'project') {
    throw new VitrineError(
      'not-found',
      `${obstacle.text} Put it back, or start afresh in another folder with: vitrine run`,
    );
  }
  if (obstacle && obstacle.kind !== 'variable' && !flags.fresh) {
    throw new VitrineError('not-found', `${obstacle.text} To start afresh: vitrine resume ${shellWord(box)} --fresh`);
  }
  const status: Status = { boxId: null, exitCode: REFUSED, reason: 'refused' };
  await runOne(client, flags, status, (terminal) =>
    client.call('boxes.resume', { ...flags, box, clientEnv, env: variables, terminal }),
  );
  process.exitCode = status.exitCode ?? 0;
}

async function listConversations(
  client: Client,
  { project, json }: { project?: string; json?: boolean },
): Promise<void> {
  const where = { cwd: currentFolder(), project, clientEnv: clientEnvironment() };
  const rows = [];
  for (const { name: profile } of await client.call('profiles.list', {})) {
    rows.push(
      ...(await client.call('conversations.list', { ...where, profile })).map((each) => ({ ...each, profile })),
    );
  }
  printRows(rows, {
    json,
    empty: 'no agent has a conversation about this project outside a box',
    columns: {
      ID: (row) => row.id,
      PROFILE: (row) => row.profile,
      CHANGED: (row) => row.changed.replace(/\.\d+/, ''),
      TITLE: (row) => row.title,
    },
  });
}

export function register(program: Command): void {
  program
    .command('resume <box>')
    .description('run an ended box again, with its options and its conversation')
    .option('--task <text>', 'the next instruction for the agent')
    .option('--detach', "print the box's id and leave it running")
    .option('--fresh', 'begin a new conversation')
    .option('--env <name[=value]>', 'set a variable, or pass one in', (value, earlier: string[] = []) => [
      ...earlier,
      value,
    ])
    .action((box: string, flags: ResumeFlags) => withBroker((client) => resume(client, box, flags)));
  program
    .command('conversations')
    .description("list this project's conversations from outside a box")
    .option('--project <dir>', 'another project')
    .option('--json', 'one object for each line')
    .action((flags: { project?: string; json?: boolean }) => withBroker((client) => listConversations(client, flags)));
}
