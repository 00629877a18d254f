// What may leave this machine for a remote.
import { join } from 'node:path';
import { strictestMasks } from '../../backends/masks.ts';
import type { Plan } from '../../backends/plan.ts';
import { VitrineError } from '../../contract/errors.ts';
import { plural, reveal, shellWord } from '../../contract/text.ts';
import type { RunTool } from '../../workspace/prepared.ts';
import type { BoxAuthority } from '../asking/authority.ts';
import { fixedAccessOf, masksFor } from './file-access.ts';
import type { Intent } from './intent.ts';

const MOST_NAMED = 5;

type Asking = Pick<BoxAuthority, 'markedAt' | 'absence' | 'offer' | 'refuse' | 'record' | 'askSeconds'>;

interface Leaving {
  intent: Intent;
  plan: Plan;
  authority: Asking;
  runTool: RunTool;
  signal: AbortSignal;
  /** The reasons that the person has accepted for this box. A service is not asked again at each restart. */
  agreed: Set<string>;
}

/** Why the project does not leave unasked, and how to do without the question. Each is a sentence. */
interface Doubt {
  reason: string;
  remedy: string;
}

/** The boxes that wait on each card, and when it expires. Forks share one. */
const waiting = new Map<string, { listeners: Set<(isAllowed: boolean) => void>; expires: number }>();

/** Resolves to why not, or to null once the person has agreed. */
async function ask({ authority, signal }: Leaving, target: string, reason: string): Promise<string | null> {
  const { record, askSeconds } = authority;
  const key = JSON.stringify([record.box.group ?? record.box.id, target, reason]);
  const { promise, resolve } = Promise.withResolvers<string | null>();
  const hear = (isAllowed: boolean): void => resolve(isAllowed ? null : 'you denied it');
  const card = waiting.get(key) ?? { listeners: new Set(), expires: performance.now() + askSeconds * 1000 };
  const { listeners, expires } = card;
  listeners.add(hear);
  waiting.set(key, card);
  const timer = setTimeout(resolve, Math.max(0, expires - performance.now()), `nobody answered within ${askSeconds} s`);
  signal.addEventListener('abort', () => resolve('the box was stopped'));
  record.progress('Waiting for your answer');
  record.tellStarter(
    `Waiting for your answer: send the project to ${target}. Answer in the app, or see: vitrine prompts`,
  );
  authority.offer({
    kind: 'send',
    target,
    reason,
    held: true,
    offer: { choices: [], suggestion: { target, scope: 'box' }, scopes: ['box'], because: null },
    shown: () => undefined,
    settle: ({ effect }) => listeners.forEach((listener) => listener(effect === 'allow')),
  });
  return promise.finally(() => {
    clearTimeout(timer);
    if (listeners.delete(hear) && listeners.size === 0) waiting.delete(key);
  });
}

async function doubtsAbout({ intent, plan, authority, runTool, signal }: Leaving): Promise<Doubt[]> {
  const { policy, boxId } = intent;
  const { folder, git } = intent.project;
  const { mounts, sensitive } = fixedAccessOf(policy, folder, authority.markedAt);
  if (sensitive[0])
    throw new VitrineError('refused', `${reveal(sensitive[0].target)} is sensitive, and a remote is sent no secret.`);
  const { deniedInHistory } = await import('./denied-history.ts');
  const histories = await deniedInHistory({
    boxId,
    project: plan.project,
    gitDir: git?.gitDir ?? null,
    others: [...plan.mounts.filter(({ target }) => target === git?.commonDir), ...mounts],
    policy,
    runTool,
    signal,
    progress: (text) => authority.record.progress(text),
  });
  const short = (path: string): string => reveal(path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path);
  const doubts = histories.map(({ repository, paths, problem }): Doubt => {
    const more = paths.length > MOST_NAMED ? ` and ${plural(paths.length - MOST_NAMED, 'other')}` : '';
    const holds = problem
      ? `could not be searched for denied files (${problem})`
      : `holds what you have denied: ${paths.slice(0, MOST_NAMED).map(short).join(', ')}${more}`;
    return {
      reason: `Git's history in ${short(repository)} would go along, and it ${holds}.`,
      remedy: `To leave that history here, add: --deny-read ${shellWord(repository)}`,
    };
  });
  const marked = {
    reason: 'A box in this project was given private data, and the project may hold some.',
    remedy: `To lift the mark: vitrine clear --project ${shellWord(folder)}`,
  };
  return authority.markedAt === null ? doubts : [marked, ...doubts];
}

/** Rejects where the launch is for a remote and would send what it must not. Nothing has left by then. */
export async function assertMayLeave(leaving: Leaving): Promise<void> {
  const { intent, authority, signal, agreed } = leaving;
  const { remote } = intent.options;
  if (remote === undefined) return;
  const target = `remote:${remote}`;
  // The rules may change while a card waits, so it is all looked at again after each answer.
  for (;;) {
    const doubts = (await doubtsAbout(leaving)).filter(({ reason }) => !agreed.has(reason));
    signal.throwIfAborted();
    if (doubts.length === 0) return;
    const reasons = doubts.map(({ reason }) => reason).join(' ');
    const why = authority.absence() ?? (await ask(leaving, target, reasons));
    signal.throwIfAborted();
    if (why !== null) {
      const refusal = `${reasons} So sending the project to ${remote} needs your answer, and ${why}`;
      authority.refuse({ kind: 'send', target }, refusal);
      throw new VitrineError('refused', [`${refusal}.`, ...doubts.map(({ remedy }) => remedy)].join('\n'));
    }
    for (const { reason } of doubts) agreed.add(reason);
    authority.record.notice(`You agreed to send the project to ${remote}. ${reasons}`);
  }
}

/** What of a plan is sent, where it is for a remote. */
export function planToSend(plan: Plan, intent: Intent, notice: (text: string) => void): Plan {
  const { options, profile, policy, project } = intent;
  if (options.remote === undefined) return plan;
  // A standing rule was made with this machine in mind.
  const granted = plan.granted?.mounts.map(({ target }) => reveal(target)) ?? [];
  if (granted.length > 0) notice(`What your rules grant is sent to ${options.remote} too: ${granted.join(', ')}`);
  // Someone who is asked whether the project may leave may well deny a part of it first.
  const repository = plan.mounts.filter(({ target }) => target === project.git?.commonDir);
  const denied = masksFor([plan.project, ...repository], policy).filter(({ access }) => access === 'none');
  const keptHere = repository.filter(({ target }) => policy.decide({ kind: 'read', target }, null).effect === 'deny');
  // A subscription's token cannot be swapped at the gateway, and so would itself have to travel.
  const variables = profile.setup.subscriptionVariables.filter((name) => name in plan.env);
  const file = profile.signIn === undefined ? null : join(plan.home.target, profile.signIn);
  const signIn = plan.mounts.filter(({ target }) => target === file);
  if (signIn.length + variables.length > 0)
    notice(
      "Your agent's sign-in stays on this machine. Use an API key, which stays here too, or sign in inside the box.",
    );
  return {
    ...plan,
    env: Object.fromEntries(Object.entries(plan.env).filter(([name]) => !variables.includes(name))),
    mounts: plan.mounts.filter((mount) => !signIn.includes(mount) && !keptHere.includes(mount)),
    masks: strictestMasks([...plan.masks, ...denied]),
  };
}
