// What may leave this machine for a remote.
import { join } from 'node:path';
import { strictestMasks } from '../../backends/masks.ts';
import type { Plan } from '../../backends/plan.ts';
import { VitrineError } from '../../contract/errors.ts';
import { reveal, shellWord } from '../../contract/text.ts';
import type { BoxAuthority } from '../asking/authority.ts';
import { fixedAccessOf, masksFor } from './file-access.ts';
import type { Intent } from './intent.ts';

type Asking = Pick<BoxAuthority, 'markedAt' | 'absence' | 'offer' | 'refuse' | 'record' | 'askSeconds'>;

/** The boxes that wait on each card. Forks share one. */
const waiting = new Map<string, Set<(isAllowed: boolean) => void>>();

/** Resolves to why not, or to null once the person has agreed. */
async function ask(authority: Asking, remote: string, signal: AbortSignal): Promise<string | null> {
  const { record, askSeconds } = authority;
  const target = `remote:${remote}`;
  const key = JSON.stringify([record.box.repository, remote]);
  const { promise, resolve } = Promise.withResolvers<string | null>();
  const hear = (isAllowed: boolean): void => resolve(isAllowed ? null : 'you denied it');
  const listeners = waiting.get(key) ?? new Set();
  waiting.set(key, listeners.add(hear));
  const timer = setTimeout(resolve, askSeconds * 1000, `nobody answered within ${askSeconds} s`);
  signal.addEventListener('abort', () => resolve('the box was stopped'));
  const label = `send the project to ${remote} this once`;
  authority.offer({
    kind: 'policy',
    target,
    reason: `A box in this project was given private data, and the project may hold some. It would leave this machine for ${remote}.`,
    offer: {
      choices: [{ target, label, readOnly: false, broad: false, covers: { count: 0, examples: [] } }],
      suggestion: { target, scope: 'box' },
      scopes: ['box'],
      because: null,
    },
    shown: () => undefined,
    settle: ({ effect }) => waiting.get(key)?.forEach((listener) => listener(effect === 'allow')),
  });
  record.progress('Waiting for your answer');
  record.tellStarter(`Waiting for your answer: ${label}? Answer in the app, or see: vitrine prompts`);
  return promise.finally(() => {
    clearTimeout(timer);
    if (listeners.delete(hear) && listeners.size === 0) waiting.delete(key);
  });
}

/** Rejects where the launch is for a remote and would send what it must not. Nothing has left by then. */
export async function assertMayLeave(
  { options, policy, project }: Intent,
  authority: Asking,
  signal: AbortSignal,
): Promise<void> {
  const { remote } = options;
  if (remote === undefined) return;
  const assertNoSecret = (): void => {
    const [secret] = fixedAccessOf(policy, project.folder, authority.markedAt).sensitive;
    if (secret)
      throw new VitrineError('refused', `${reveal(secret.target)} is sensitive, and a remote is sent no secret.`);
  };
  assertNoSecret();
  if (authority.markedAt === null) return;
  const why = authority.absence() ?? (await ask(authority, remote, signal));
  signal.throwIfAborted();
  // The rules may have changed while the card waited.
  assertNoSecret();
  if (why === null) return authority.record.notice(`You agreed to send this project, which is marked, to ${remote}.`);
  const reason = `A box in this project was given private data, so sending it to ${remote} needs your answer, and ${why}`;
  authority.refuse({ kind: 'send', target: `remote:${remote}` }, reason);
  throw new VitrineError(
    'refused',
    `${reason}. To lift the mark: vitrine clear --project ${shellWord(project.folder)}`,
  );
}

/** What of a plan is sent, where it is for a remote. */
export function planToSend(plan: Plan, { options, profile, policy }: Intent, notice: (text: string) => void): Plan {
  if (options.remote === undefined) return plan;
  // A standing rule was made with this machine in mind.
  const granted = plan.granted?.mounts.map(({ target }) => reveal(target)) ?? [];
  if (granted.length > 0) notice(`What your rules grant is sent to ${options.remote} too: ${granted.join(', ')}`);
  // Someone who is asked whether the project may leave may well deny a part of it first.
  const denied = masksFor([plan.project], policy).filter(({ access }) => access === 'none');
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
    mounts: plan.mounts.filter((mount) => !signIn.includes(mount)),
    masks: strictestMasks([...plan.masks, ...denied]),
  };
}
