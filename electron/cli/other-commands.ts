import type { Command } from 'commander';
import { version } from '../system/installation.ts';
import * as boxes from './commands/boxes.ts';
import * as brought from './commands/brought.ts';
import * as changes from './commands/changes.ts';
import * as completions from './commands/completions.ts';
import * as doctor from './commands/doctor.ts';
import * as exec from './commands/exec.ts';
import * as images from './commands/images.ts';
import * as ladder from './commands/ladder.ts';
import * as mcp from './commands/mcp.ts';
import * as project from './commands/project.ts';
import * as prompts from './commands/prompts.ts';
import * as remote from './commands/remote.ts';
import * as resume from './commands/resume.ts';
import * as rules from './commands/rules.ts';
import * as secret from './commands/secret.ts';
import * as serve from './commands/serve.ts';
import * as setup from './commands/setup.ts';
import { addHelp } from './help.ts';

/** Everything but `run`. */
export function register(program: Command): void {
  program.version(version());
  for (const commands of [
    exec,
    mcp,
    serve,
    prompts,
    rules,
    boxes,
    resume,
    changes,
    project,
    secret,
    brought,
    doctor,
    remote,
    images,
    ladder,
    setup,
    completions,
  ])
    commands.register(program);
  addHelp(program);
}
