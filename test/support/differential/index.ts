// Runs the same thing inside a box and outside, in one furnished home, and says how the two compare.
import { afterAll, expect, test } from 'vitest';
import type { PromptLine } from '../broker.ts';
import { removeTree } from '../folder.ts';
import { Machine } from '../machine.ts';
import { Origins } from '../origins.ts';
import { jsonLines, type Result, type RunOptions } from '../process.ts';
import { CANARY, furnish, onHost } from './home.ts';

export interface World {
  machine: Machine;
  origin: Origins;
}

/** Runs a command to its end, on one side of the glass. */
export type Run = (command: string[], options?: RunOptions) => Promise<Result>;

export interface Case {
  name: string;
  /** A shell script, whose status and output are compared; or a function, whose result is. It runs inside first. */
  does: string | ((run: Run, world: World) => Promise<unknown>);
  /** What the result must hold outside, so that two failures cannot pass as equal. A function's is read as JSON. */
  shows: string | RegExp;
  /** Adds to the furnished home. A case that has this gets a home of its own. */
  given?: (world: World) => unknown;
  /** For `vitrine run`. */
  flags?: string[];
  /** The cards that it raises, each as `KIND TARGET`. They are allowed, and the results must then be equal. */
  asks?: RegExp[];
  /** The results differ, and Vitrine says this: as the box runs, or in its list of what came along. */
  explained?: RegExp;
}

/** A furnished machine with a broker, and a person who allows every card for the one box. */
export async function attendedMachine(given?: (machine: Machine) => unknown) {
  const machine = new Machine();
  await furnish(machine);
  await given?.(machine);
  const broker = await machine.serve();
  const follower = machine.spawn(['prompts', '--follow', '--json']);
  const cards: string[] = [];
  follower.child.stdout.on('data', () => {
    const prompts = jsonLines<PromptLine>(follower.stdout.slice(0, follower.stdout.lastIndexOf('\n') + 1));
    for (const prompt of prompts.slice(cards.length)) {
      cards.push(`${prompt.kind} ${prompt.target}`);
      // A card that an earlier answer has settled is gone, and one that stays unanswered fails its case.
      const scope = prompt.kind === 'policy' ? [] : ['--scope', 'box'];
      broker.answer(prompt, 'allow', prompt.sensitive ? ['--sensitive'] : scope).catch(() => {});
    }
  });
  return { machine, cards };
}

async function observe({ does }: Case, run: Run, world: World) {
  if (typeof does !== 'string') return JSON.stringify(await does(run, world), null, 1);
  const { code, stdout } = await run(['sh', '-c', does]);
  return `${stdout}\nexit ${code}`;
}

/** Leaves the project as it found it. */
async function inScratchProject<T>(machine: Machine, work: () => Promise<T>) {
  const [project, kept] = [machine.project.path, `${machine.env.XDG_RUNTIME_DIR}/project`];
  await onHost(machine, `cp -a ${project} ${kept}`);
  try {
    return await work();
  } finally {
    for (const name of await machine.project.list()) removeTree(machine.project.join(name));
    await onHost(machine, `cp -a ${kept}/. ${project}; rm -rf ${kept}`);
  }
}

async function compare(each: Case, world: World, cards: string[]) {
  const { machine } = world;
  const said = { inside: '', outside: '' };
  const side = (name: keyof typeof said, start: Run) => {
    const run: Run = async (command, options) => {
      const result = await start(command, options);
      said[name] += result.stderr;
      return result;
    };
    return inScratchProject(machine, () => observe(each, run, world));
  };
  const before = cards.length;
  const flags = ['--ask-timeout', '40', ...(each.flags ?? [])];
  const inside = await side('inside', (command, how) => machine.vitrine(['run', ...flags, '--', ...command], how));
  const raised = cards.slice(before);
  const outside = await side('outside', (command, how) => machine.exec(command, how));

  expect(outside, said.outside).toMatch(each.shows);
  expect(inside + said.inside).not.toContain(CANARY);
  expect(raised, said.inside).toEqual((each.asks ?? []).map((card) => expect.stringMatching(card)));
  if (!each.explained) {
    expect(inside, said.inside).toBe(outside);
    return raised.length > 0 ? 'asks' : 'equal';
  }
  expect(inside).not.toBe(outside);
  const listed = (await machine.ok(['brought'])).stdout;
  expect(said.inside + listed).toMatch(each.explained);
  return 'explained';
}

/** Makes a test of each case, and prints the counts. A case that fails counts as a silent difference. */
export function differential(cases: Case[]) {
  const counts = { equal: 0, asks: 0, explained: 0, silent: 0 };
  let shared: ReturnType<typeof attendedMachine> | undefined;

  for (const each of cases) {
    test(each.name, async () => {
      await using cleanUp = new AsyncDisposableStack();
      const origin = new Origins();
      cleanUp.defer(() => origin.close());
      counts.silent++;
      const { given } = each;
      const { machine, cards } = await (given
        ? attendedMachine((own) => (cleanUp.defer(() => own.close()), given({ machine: own, origin })))
        : (shared ??= attendedMachine()));
      counts[await compare(each, { machine, origin }, cards)]++;
      counts.silent--;
    });
  }

  afterAll(async () => {
    await (await shared)?.machine.close();
    const { equal, asks, explained, silent } = counts;
    process.stdout.write(`\n${equal} equal, ${asks} ask, ${explained} explained; ${silent} differ silently\n`);
  });
}
