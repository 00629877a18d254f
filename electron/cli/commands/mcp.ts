import { Command } from 'commander';
import type { CreateOptions } from '../../sdk/types.ts';
import { register as registerRun } from './run.ts';

/** The flags of `run` that concern one command or one box, and not the bounds of many. */
const LEFT_OUT = ['name', 'resume', 'forks', 'task', 'conversation', 'publish', 'detach', 'restart', 'jsonStatus'];

export function register(program: Command): void {
  const mcp = program
    .command('mcp')
    .summary('offer boxes as MCP tools over standard input and output')
    .description(
      'Offers boxes to any agent loop, as MCP tools over standard input and output. The flags bound every box, ' +
        'which works on a draft unless you choose otherwise. No tool can answer a prompt or widen a rule.',
    )
    .action(async (flags: CreateOptions) => (await import('../../mcp/main.ts')).serveMcp(flags));
  const model = new Command().enablePositionalOptions();
  registerRun(model);
  for (const option of model.commands.flatMap(({ options }) => options)) {
    if (!LEFT_OUT.includes(option.attributeName())) mcp.addOption(option);
  }
}
