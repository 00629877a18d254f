import { Argument, Option, type Command } from 'commander';
import { KINDS, SCOPES, type Effect, type Kind, type Scope } from '../../contract/requests.ts';
import type { Rule } from '../../contract/rules.ts';
import { reveal } from '../../contract/text.ts';
import { withBroker } from '../connection.ts';
import { registerImport } from './rules-import.ts';
import { harmlessJson, printJson, printRows, say } from '../output.ts';

interface Flags {
  json?: boolean;
  project?: string;
  box?: string;
}

const JSON_HELP = 'print one JSON object for each line';
const PROJECT_HELP = 'default: the enclosing git worktree, else the current folder';

const kindArgument = (): Argument => new Argument('<kind>').choices(KINDS);
const placeOf = ({ project }: Flags): { cwd: string; project?: string } => ({ cwd: process.cwd(), project });
const clientEnv = (): Record<string, string> => ({ ...process.env }) as Record<string, string>;

function print(lines: string[]): void {
  process.stdout.write(lines.map((line) => `${reveal(line)}\n`).join(''));
}

function printRules(rules: Rule[], json: boolean | undefined): void {
  printRows(rules, {
    json,
    empty: 'No rules yet. Answers to cards become rules, and so does: vitrine rules add',
    columns: {
      ID: (rule) => rule.id,
      EFFECT: (rule) => rule.effect,
      KIND: (rule) => (rule.readOnly ? `${rule.kind} (read-only)` : rule.kind),
      TARGET: (rule) => rule.target,
      FOR: (rule) => (rule.box === null ? (rule.project ?? rule.scope) : `box ${rule.box}`),
      ORIGIN: (rule) => rule.origin,
      'LAST USED': (rule) => rule.lastUsed?.slice(0, 10),
    },
  });
}

function registerEditing(rules: Command): void {
  rules
    .command('list')
    .description('list the stored rules')
    .option('--json', JSON_HELP)
    .action(({ json }: Flags) => withBroker(async (client) => printRules(await client.call('rules.list', {}), json)));

  rules
    .command('add')
    .description('add a rule')
    .addArgument(new Argument('<effect>').choices(['allow', 'deny']))
    .addArgument(kindArgument())
    .argument(
      '<target>',
      'HOST[:PORT], *.DOMAIN, site:DOMAIN, pack:NAME, a path, a pattern to deny, a URL, a key fingerprint or a port',
    )
    .addOption(new Option('--scope <scope>', 'default: project, or box with --box').choices(SCOPES))
    .option('--project <dir>', PROJECT_HELP)
    .option('--box <box>', 'a running box')
    .option('--read-only', 'allow reading from the host, and ask before sending')
    .option('--json', JSON_HELP)
    .action((effect: Effect, kind: Kind, target: string, flags: Flags & { scope?: Scope; readOnly?: boolean }) =>
      withBroker(async (client) => {
        const { scope, box, readOnly } = flags;
        const input = { effect, kind, target, scope, box, readOnly, ...placeOf(flags) };
        const { caution, notes } = await client.call('rules.review', input);
        const rule = await client.call('rules.add', input);
        for (const text of caution === null ? notes : [caution, ...notes]) say(text);
        if (flags.json) return printJson(rule);
        const where = { box: `for ${box ?? ''}`, project: `for ${rule.project ?? ''}`, everywhere: 'everywhere' };
        say(
          `Added ${rule.id}: ${effect} ${kind} ${rule.target}${rule.readOnly ? ', read-only,' : ''} ${where[rule.scope]}`,
        );
      }),
    );

  rules
    .command('remove')
    .description('revoke a rule, and close what it had opened')
    .argument('<id>')
    .action((rule: string) => withBroker(async (client) => void (await client.call('rules.remove', { rule }))));

  rules
    .command('export')
    .description('print the rules as a file that import reads')
    .action(() =>
      withBroker(async (client) => void process.stdout.write(harmlessJson(await client.call('rules.export', {})))),
    );
}

function registerReports(rules: Command): void {
  rules
    .command('explain')
    .description('say what would be decided, by which rule, and why')
    .addArgument(kindArgument())
    .argument('<target>')
    .option('--project <dir>', PROJECT_HELP)
    .option('--box <box>', 'for this box, with its flags and its mark')
    .option('--profile <name>', 'default: plain')
    .option('--json', JSON_HELP)
    .action((kind: Kind, target: string, flags: Flags & { profile?: string }) =>
      withBroker(async (client) => {
        const { box, profile } = flags;
        const said = await client.call('rules.explain', {
          kind,
          target,
          box,
          profile,
          clientEnv: clientEnv(),
          ...placeOf(flags),
        });
        if (flags.json) return printJson(said);
        print([
          `${said.decision}: ${kind} ${said.target}${said.readOnly ? ' (read-only)' : ''}`,
          `  ${said.reason}.`,
          ...(said.sensitive ? ['  It is sensitive: only a grant that names it opens it.'] : []),
          ...(said.remedy === null ? [] : [`  To allow it: ${said.remedy}`]),
          ...said.exceptions.map((each) => `  But in ${each.box}: ${each.decision}. ${each.reason}.`),
        ]);
      }),
    );

  rules
    .command('access')
    .description('list what a running box can reach, and what it is denied')
    .argument('<box>')
    .option('--json', JSON_HELP)
    .action((box: string, { json }: Flags) =>
      withBroker(async (client) => {
        const { holdings, secrets, notes } = await client.call('rules.access', { box });
        printRows(holdings, {
          json,
          columns: {
            DECISION: (row) => row.effect,
            KIND: (row) => (row.readOnly ? `${row.kind} (read-only)` : row.kind),
            TARGET: (row) => row.target,
            WHY: (row) => row.overruled ?? row.why,
          },
        });
        for (const { name, hosts } of secrets) say(`It can use the secret ${name} with ${hosts.join(', ')}.`);
        for (const note of notes) say(note);
      }),
    );

  rules
    .command('packs')
    .description('list the packs, and what each reaches on this machine')
    .option('--project <dir>', PROJECT_HELP)
    .option('--json', JSON_HELP)
    .action((flags: Flags) =>
      withBroker(async (client) => {
        printRows(await client.call('rules.packs', { clientEnv: clientEnv(), ...placeOf(flags) }), {
          json: flags.json,
          columns: {
            PACK: (pack) => `pack:${pack.name}`,
            RULE: (pack) => pack.rule,
            'CALLED FOR BY': (pack) => pack.calledForBy,
            READS: (pack) => [...pack.hosts, ...pack.folders].join(' '),
          },
        });
      }),
    );

  rules
    .command('admin')
    .description("show the administrator's policy")
    .option('--json', JSON_HELP)
    .action(({ json }: Flags) =>
      withBroker(async (client) => {
        const policy = await client.call('rules.admin', {});
        if (json) return printJson(policy);
        if (policy.state === 'absent') return say(`There is no administrator's policy at ${policy.file}.`);
        say(policy.problem === null ? `In force: ${policy.file}` : `No box can start. ${policy.problem}`);
        const lines =
          policy.text
            ?.trimEnd()
            .replaceAll('\t', '  ')
            .split(/\r\n?|\n/) ?? [];
        print(lines.map((line, at) => `${String(at + 1).padStart(4)}  ${line}`));
      }),
    );

  rules
    .command('approve')
    .description("show what the project's .vitrine.json would loosen; with the digest shown, approve that")
    .argument('[digest]')
    .option('--project <dir>', PROJECT_HELP)
    .option('--json', JSON_HELP)
    .action((digest: string | undefined, flags: Flags) =>
      withBroker(async (client) => {
        const policy = await (digest === undefined
          ? client.call('rules.projectPolicy', placeOf(flags))
          : client.call('rules.approveProjectPolicy', { digest, ...placeOf(flags) }));
        if (flags.json) return printJson(policy);
        if (digest !== undefined) return say(`Approved ${policy.file}.`);
        if (policy.pending.length === 0) return say(`Nothing in ${policy.file} awaits approval.`);
        print(policy.pending);
        say(`To apply exactly this: vitrine rules approve ${policy.digest}`);
      }),
    );
}

export function register(program: Command): void {
  const rules = program.command('rules').description('list, change and explain what boxes may reach');
  registerEditing(rules);
  registerImport(rules);
  registerReports(rules);
}
