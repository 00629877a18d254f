import { createInterface } from 'node:readline/promises';
import { Option, type Command } from 'commander';
import { VitrineError } from '../../contract/errors.ts';
import { SCOPES } from '../../contract/requests.ts';
import type { ImportReport } from '../../contract/rules.ts';
import { plural } from '../../contract/text.ts';
import { withBroker } from '../connection.ts';
import { printJson, say } from '../output.ts';

interface Flags {
  scope?: 'project' | 'everywhere';
  project?: string;
  dryRun?: boolean;
  yes?: boolean;
  json?: boolean;
}

/** Rules that take a second step are always listed, however many there are. */
const MOST_LISTED = 200;

function show({ changes, skipped }: ImportReport): void {
  const listed = changes.filter(({ caution }, at) => at < MOST_LISTED || caution !== null);
  for (const { change, effect, kind, target, project, readOnly, caution, notes } of listed) {
    const rule = `${effect} ${kind} ${target}${readOnly ? ', read-only,' : ''} ${project === null ? 'everywhere' : `for ${project}`}`;
    say(
      [`${change === 'added' ? 'New' : 'Changed'}: ${rule}.`, ...(caution === null ? [] : [caution]), ...notes].join(
        ' ',
      ),
    );
  }
  if (listed.length < changes.length) say(`And ${plural(changes.length - listed.length, 'more rule')}.`);
  for (const { item, why } of skipped) say(`Not carried over: ${item}. ${why}`);
}

async function agrees({ changes }: ImportReport): Promise<boolean> {
  const isGrave = changes.some(({ caution }) => caution !== null);
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const question = isGrave ? 'Some of these are risky. Type yes to import them: ' : 'Import these? [y/N] ';
  const answer = await lines.question(question).catch(() => '');
  lines.close();
  return (isGrave ? /^yes$/i : /^y(es)?$/i).test(answer.trim());
}

export function registerImport(rules: Command): void {
  rules
    .command('import')
    .description('add the rules of an export, a policy file, or the settings of Claude Code or sandbox-runtime')
    .argument('<file>')
    .addOption(new Option('--scope <scope>', 'for entries that have none; default: project').choices(SCOPES.slice(1)))
    .option('--project <dir>', 'default: the enclosing git worktree, else the current folder')
    .option('--dry-run', 'only show what would change')
    .option('--yes', 'do not ask first, as when there is no terminal')
    .option('--json', 'print one JSON object')
    .action((file: string, { scope, project, dryRun = false, yes, json }: Flags) =>
      withBroker(async (client) => {
        const source = { file, scope, project, cwd: process.cwd() };
        const asks = !dryRun && !yes && !json && process.stdin.isTTY && process.stderr.isTTY;
        const report = await client.call('rules.import', { ...source, preview: dryRun || asks });
        if (json) return printJson(report);
        show(report);
        if (asks && report.changes.length > 0) {
          if (!(await agrees(report))) throw new VitrineError('cancelled', 'Nothing was imported.');
          await client.call('rules.import', { ...source, digest: report.digest });
        }
        const changed = report.changes.length - report.added;
        const parts = [
          `${dryRun ? 'Would add' : 'Added'} ${plural(report.added, 'rule')}`,
          ...(changed > 0 ? [`${dryRun ? 'would change' : 'changed'} ${String(changed)}`] : []),
          ...(report.unchanged > 0 ? [`${plural(report.unchanged, 'was', 'were')} there already`] : []),
        ];
        say(`${parts.join('; ')}.`);
      }),
    );
}
