// The examples in help and in the docs go through the real parsers.
import { Command } from 'commander';
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addHelp, EXAMPLES } from '../../electron/cli/help.ts';
import { packSchema } from '../../electron/policy/packs.ts';
import { profileSchema } from '../../electron/profiles/schema.ts';
import { root } from '../support/checkout.ts';

const modules: { register?: (program: Command) => void }[] = await Promise.all(
  globSync(join(root, 'electron/cli/commands/*.ts')).map((file) => import(/* @vite-ignore */ file)),
);

const beneath = (command: Command): Command[] =>
  command
    .createHelp()
    .visibleCommands(command)
    .filter((sub) => command.commands.includes(sub))
    .flatMap((sub) => [sub, ...beneath(sub)]);

/** The command line, with nothing done after parsing. */
function parser(write: (text: string) => void = () => {}) {
  const program = new Command('vitrine').enablePositionalOptions().exitOverride();
  program.configureOutput({ writeOut: write, writeErr: write });
  for (const { register } of modules) register?.(program);
  addHelp(program);
  for (const command of beneath(program)) if (command.commands.length === 0) command.action(() => {});
  return program;
}

function problemWith(line: string) {
  const call = /\bvitrine ([^#|>)]+)/.exec(line)![1]!;
  const words = call.match(/'[^']*'|\S+/g)!.map((word) => word.replaceAll("'", ''));
  try {
    parser().parse(words, { from: 'user' });
    return [];
  } catch (error) {
    return [`${line}: ${(error as Error).message}`];
  }
}

test('the help of every command has examples, and they parse', () => {
  let shown = '';
  const without = beneath(parser((text) => (shown += text))).filter((command) => {
    shown = '';
    command.outputHelp();
    return !shown.includes('Examples:');
  });
  expect(without.map((command) => command.name())).toEqual([]);
  expect(Object.values(EXAMPLES).flat().flatMap(problemWith)).toEqual([]);
  expect(problemWith('vitrine diff try --pach')).toHaveLength(1);
});

test('the commands in the README and docs parse', () => {
  const lines = globSync(['README.md', 'docs/*.md'], { cwd: root })
    .flatMap((page) => [...readFileSync(join(root, page), 'utf8').matchAll(/^```sh\n(.*?)^```/gms)])
    .flatMap(([, block]) => block!.split('\n'))
    .filter((line) => /(^|\| )vitrine [a-z]/.test(line) && !line.includes('[options]'));
  expect(lines.length).toBeGreaterThan(20);
  expect(lines.flatMap(problemWith)).toEqual([]);
});

test('the profile and the pack that the docs show how to add are valid', () => {
  const page = readFileSync(join(root, 'docs/profiles.md'), 'utf8');
  const under = (title: string) => JSON.parse(/```json\n(.*?)```/s.exec(page.split(`## ${title}`)[1]!)![1]!);
  expect(profileSchema.safeParse(under('Write one')).error).toBeUndefined();
  expect(packSchema.safeParse(under('Write a pack')).error).toBeUndefined();
});
