import { randomUUID } from 'node:crypto';
import { availableParallelism } from 'node:os';
import type { Client } from '../contract/api.ts';
import type { BackendReport } from '../contract/backends.ts';
import type { ConflictChoice, Outcome } from '../contract/changes.ts';
import { VitrineError } from '../contract/errors.ts';
import type { Effect, Kind, Scope } from '../contract/requests.ts';
import type { Rule } from '../contract/rules.ts';
import { connectToBroker } from '../control/connect.ts';
import { boxListing, logListing, promptListing } from '../control/listings.ts';
import type { BoxListing, ChangeListing, LogListing, PromptListing } from '../control/listings.ts';
import { logPages } from '../control/paging.ts';
import { currentFolder, portsOf, variablesOf } from '../control/run-options.ts';
import { create } from './box.ts';
import { diff } from './diff.ts';
import { run } from './run.ts';
import type { ApplyOptions, Box, CreateOptions, ExecOptions, RunOptions, RunResult } from './types.ts';

export { VitrineError };
export type { Box, CreateOptions, ExecOptions, RunOptions, RunResult };

type RuleListing = Pick<Rule, 'id' | 'effect' | 'kind' | 'target' | 'scope' | 'project' | 'origin' | 'expires'>;

interface ManyOptions {
  concurrency?: number;
  signal?: AbortSignal;
  /** Called as each run ends. `index` is its place among the runs. */
  onProgress?: (progress: {
    index: number;
    result: PromiseSettledResult<RunResult>;
    done: number;
    total: number;
  }) => void;
}

/** A session with a broker. `box` is an id or a name. A refusal rejects with a `VitrineError`, which has a `code`. */
export interface Vitrine extends AsyncDisposable {
  /** Runs that many drafts of the project at once. */
  run(options: RunOptions & { forks: number }): Promise<RunResult[]>;
  /** Runs a command in a box. A non-zero exit resolves. */
  run(options: RunOptions): Promise<RunResult>;
  /** Runs them all, `concurrency` at a time (default: one for each core). Results are in order; one refusal stops no other. */
  runMany(runs: readonly RunOptions[], options?: ManyOptions): Promise<PromiseSettledResult<RunResult>[]>;
  /** Starts a box that stays up, for many commands. */
  create(options?: CreateOptions): Promise<Box>;
  ls(): Promise<BoxListing[]>;
  stop(box: string): Promise<void>;
  rm(box: string, options?: { force?: boolean }): Promise<void>;
  diff(box: string): Promise<ChangeListing[]>;
  /** Paths are relative to the project. Without any: all changes but those that run on the host. */
  apply(box: string, paths?: string[], options?: ApplyOptions): Promise<Outcome>;
  discard(box: string): Promise<void>;
  undo(
    box: string,
    paths?: string[],
    options?: { turn?: number; all?: boolean; conflicts?: ConflictChoice },
  ): Promise<Outcome>;
  /** Brings back what undoing a live box took out. */
  restore(box: string, paths?: string[], options?: { conflicts?: ConflictChoice }): Promise<Outcome>;
  /** Brings a stopped draft up to date with the project. */
  update(box: string, options?: { conflicts?: ConflictChoice }): Promise<Outcome>;
  prompts(): Promise<PromptListing[]>;
  answer(
    id: string,
    effect: Effect,
    options?: { scope?: Scope; exact?: boolean; target?: string; sensitive?: boolean },
  ): Promise<void>;
  rules: {
    list(): Promise<RuleListing[]>;
    add(
      effect: Effect,
      kind: Kind,
      target: string,
      options?: { scope?: Scope; project?: string; box?: string; readOnly?: boolean },
    ): Promise<RuleListing>;
    remove(id: string): Promise<void>;
  };
  log(box?: string): Promise<LogListing[]>;
  doctor(): Promise<Pick<BackendReport, 'backend' | 'available' | 'reason' | 'capabilities'>[]>;
  /** Ends the boxes that this session is running. */
  close(): Promise<void>;
}

async function runMany(
  client: Client,
  runs: readonly RunOptions[],
  { concurrency = availableParallelism(), signal, onProgress }: ManyOptions = {},
): Promise<PromiseSettledResult<RunResult>[]> {
  if (!(concurrency >= 1)) throw new VitrineError('usage', 'concurrency must be 1 or more.');
  const results: PromiseSettledResult<RunResult>[] = [];
  const queue = runs.entries();
  let done = 0;
  const work = async (): Promise<void> => {
    for (const [index, options] of queue) {
      const signals = [signal, options.signal].filter((given) => given !== undefined);
      [results[index]] = await Promise.allSettled([run(client, { ...options, signal: AbortSignal.any(signals) })]);
      onProgress?.({ index, result: results[index], done: ++done, total: runs.length });
    }
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, runs.length) }, work));
  return results;
}

async function runForks(client: Client, options: RunOptions, forks: number): Promise<RunResult[]> {
  if (!Number.isInteger(forks) || forks < 1) throw new VitrineError('usage', 'forks must be a whole number above 0.');
  if (options.workspace === 'live') throw new VitrineError('usage', 'Forks work on drafts or copies, never live.');
  const group = randomUUID();
  const failed = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, failed.signal]) : failed.signal;
  const fork = (_: unknown, index: number): Promise<RunResult> => {
    const name = options.name && `${options.name}-${String(index + 1)}`;
    const env = {
      ...variablesOf(options.env),
      VITRINE_FORK: String(index + 1),
      ...(options.task && { VITRINE_TASK: options.task }),
    };
    const publish = [options.publish ?? []]
      .flat()
      .map((ports) => portsOf(ports))
      .map(({ port, hostPort = port }) => `${String(hostPort + index)}:${String(port)}`);
    return run(client, { ...options, workspace: options.workspace ?? 'draft', name, env, publish, signal }, group);
  };
  return Promise.all(Array.from({ length: forks }, fork)).finally(() => failed.abort());
}

async function log(client: Client, box: string | undefined): Promise<LogListing[]> {
  const entries: LogListing[] = [];
  for await (const page of logPages(client, box)) entries.push(...page.map(logListing));
  return entries;
}

/** Connects to the broker, and starts one if there is none. With nobody there to ask, whatever would prompt is denied. */
export async function connect(): Promise<Vitrine> {
  const client = await connectToBroker({ warn: (text) => process.emitWarning(text) });
  client.unref();
  const done = async (call: Promise<unknown>): Promise<void> => void (await call);
  return {
    run: (({ forks, ...options }: RunOptions & { forks?: number }) =>
      forks === undefined ? run(client, options) : runForks(client, options, forks)) as Vitrine['run'],
    runMany: (runs, options) => runMany(client, runs, options),
    create: (options = {}) => create(client, options),
    ls: async () => (await client.call('boxes.list', {})).map(boxListing),
    stop: (box) => done(client.call('boxes.stop', { box })),
    rm: (box, options) => done(client.call('boxes.remove', { box, ...options })),
    diff: (box) => diff(client, box),
    apply: (box, paths, options) => client.call('changes.apply', { box, paths, ...options }),
    discard: (box) => done(client.call('changes.discard', { box })),
    undo: (box, paths, options) => client.call('changes.undo', { box, paths, ...options }),
    restore: (box, paths, options) => client.call('changes.restore', { box, paths, ...options }),
    update: (box, options) => client.call('changes.update', { box, ...options }),
    prompts: async () => (await client.call('prompts.list', {})).map(promptListing),
    answer: (prompt, effect, options) => done(client.call('prompts.answer', { prompt, effect, ...options })),
    rules: {
      list: () => client.call('rules.list', {}),
      add: (effect, kind, target, options) =>
        client.call('rules.add', { effect, kind, target, cwd: currentFolder(), ...options }),
      remove: (rule) => done(client.call('rules.remove', { rule })),
    },
    log: (box) => log(client, box),
    doctor: async () => (await client.call('doctor.report', {})).backends,
    close: () => client.close(),
    [Symbol.asyncDispose]: () => client.close(),
  };
}
