// Boxes that Vitrine starts to find out about a back end. They get throw-away folders and reach nothing.
import { mkdirSync, mkdtempSync, readdirSync, statSync } from 'node:fs';
import { userInfo } from 'node:os';
import { basename, join } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { AnyBackendName, BackendReport, Capabilities } from '../../contract/backends.ts';
import { messageOf, VitrineError } from '../../contract/errors.ts';

import { createPlaces, type Places } from '../../system/places.ts';
import { removeTree } from '../../system/files/remove-tree.ts';
import type { Backend, Exit, RunningBox } from '../backend.ts';
import { closedHost } from '../closed-host.ts';
import { NO_GRANTS, type Plan } from '../plan.ts';

const ABANDONED_MS = 60 * 60 * 1000;
const TRIAL_TIMEOUT_MS = 180_000;

export interface Trial {
  /** Runs `true`. The person's home is played by `folder/home`, and the project is in it. */
  plan: Plan;
  folder: string;
  /** Makes a folder inside `folder`. */
  made(name: string): string;
}

/** Lends `use` a plan and its folders, and removes them afterwards. */
export async function withTrial<T>(places: Places, use: (trial: Trial) => Promise<T>): Promise<T> {
  createPlaces(places);
  const trials = join(places.state, 'trials');
  mkdirSync(trials, { recursive: true, mode: 0o700 });
  for (const name of readdirSync(trials)) {
    const born = statSync(join(trials, name), { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - born > ABANDONED_MS) await removeTree(join(trials, name));
  }
  const folder = mkdtempSync(join(trials, 'trial-'));
  const made = (name: string): string => {
    mkdirSync(join(folder, name), { recursive: true });
    return join(folder, name);
  };
  const [home, project] = [made('home'), made('home/project')];
  const plan: Plan = {
    boxId: basename(folder).toLowerCase(),
    command: ['true'],
    cwd: project,
    env: { PATH: '/usr/bin:/bin', HOME: home },
    terminal: null,
    user: { name: 'trial', uid: process.getuid?.() ?? userInfo().uid, gid: process.getgid?.() ?? userInfo().gid },
    home: { source: { kind: 'bind', path: made('private-home') }, target: home },
    project: { source: { kind: 'bind', path: project }, target: project, access: 'write', isFolder: true },
    git: null,
    mounts: [],
    links: [],
    masks: [],
    granted: NO_GRANTS,
    holdFiles: false,
    signing: false,
    nestedUserNamespaces: false,
    limits: {},
    runtimeDir: join(places.runtime, basename(folder)),
    scratchDir: made('scratch'),
  };
  try {
    return await use({ plan, folder, made });
  } finally {
    await Promise.all([removeTree(folder), removeTree(plan.runtimeDir)]);
  }
}

/** Waits for a box with pipes to end, and gives what it wrote. */
export async function outcomeOf(box: RunningBox): Promise<Exit & { output: string; errors: string }> {
  const timer = setTimeout(() => box.kill(), TRIAL_TIMEOUT_MS);
  const read = (stream: Readable | null): Promise<string> => (stream ? text(stream) : Promise.resolve(''));
  try {
    box.io.input.on('error', () => undefined).end();
    const [output, errors] = await Promise.all([read(box.io.output), read('errors' in box.io ? box.io.errors : null)]);
    return { ...(await box.exited), output, errors };
  } finally {
    clearTimeout(timer);
  }
}

export interface Findings {
  capabilities: Capabilities;
  startMs: number;
}

/** Starts one trivial box, and rejects with the cause if it does not succeed. */
export function tryBox(places: Places, launch: Backend['launch'], adjust?: (trial: Trial) => void): Promise<Findings> {
  return withTrial(places, async (trial) => {
    adjust?.(trial);
    const started = performance.now();
    const box = await launch(trial.plan, closedHost);
    const { code, cause, errors } = await outcomeOf(box);
    if (code !== 0) throw new VitrineError('unavailable', cause?.detail ?? `A trial box failed: ${errors.trim()}`);
    return { capabilities: box.capabilities, startMs: Math.round(performance.now() - started) };
  });
}

/** The report of a probe that fills in what it learns as it goes, and throws if the back end is unavailable. */
export async function reportOn<Name extends AnyBackendName>(
  { name, declared }: Pick<Backend<Name>, 'name' | 'declared'>,
  verified: string,
  probe: (report: BackendReport<Name>) => Promise<Findings>,
): Promise<BackendReport<Name>> {
  const report: BackendReport<Name> = {
    backend: name,
    available: false,
    reason: null,
    capabilities: declared,
    warnings: [],
    version: null,
    startMs: null,
    verified,
  };
  try {
    const findings = await probe(report);
    return { ...report, ...findings, available: true };
  } catch (error) {
    return { ...report, reason: messageOf(error) };
  }
}
