// Gathers the person's set-up for a launch, and holds it to the box's policy.
import { join } from 'node:path';
import type { Mount } from '../../backends/plan.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { SetupItem } from '../../contract/setup.ts';
import { shellWord } from '../../contract/text.ts';
import type { Profile } from '../../profiles/schema.ts';
import type { BoxRules } from '../../rules/box-rules.ts';
import { bringAgent, bringManagedOf, type BroughtAgent } from '../../setup/agent/agent-setup.ts';
import { shortPath } from '../../setup/findings.ts';
import { combine, type Contribution, type Launch, type Shown } from '../../setup/contribution.ts';
import { PIECES } from '../../setup/pieces.ts';
import { realPathOrNull } from '../../system/paths.ts';
import { mountOf } from './file-access.ts';

export type Setup = Required<Contribution> & Omit<BroughtAgent, 'contribution'>;

/** Each of these is the person's to decide, and the agent would work differently without saying why. */
function leftOutNotice({ items = [] }: Contribution): string[] {
  const all = items.flatMap((item) =>
    item.state === 'left-out' && item.remedy && 'consent' in item.remedy ? item.name : [],
  );
  const names = [...new Set(all)];
  if (names.length === 0) return [];
  const listed = [...names.slice(0, 4), ...(names.length > 4 ? ['more'] : [])].join(', ');
  return [`Left out of the box: ${listed}. New box and \`vitrine brought\` say why, and how to bring each.`];
}

/** `canMove`: the back end can show one file in the place of another. */
export async function gatherSetup(launch: Launch, profiles: Profile[], canMove: boolean): Promise<Setup> {
  const pieces = Promise.all(PIECES.map(async (piece) => piece(launch)));
  // The pieces' programs run meanwhile. If the agent's part throws, their failure must not go unhandled.
  pieces.catch(() => undefined);
  const { contribution, ...agent } = bringAgent(launch, canMove);
  const managed = launch.profile.agent ? {} : bringManagedOf(profiles, launch, canMove);
  const tools = combine(await pieces);
  const all = combine([contribution, managed, tools, { notices: leftOutNotice(combine([contribution, tools])) }]);
  // The agent's placeholders win over a variable of the same name that another piece passes on.
  return { ...all, env: { ...all.env, ...contribution.env }, ...agent };
}

/** Why the policy keeps one of the person's files from the box, or null where it does not. */
function refusalOf({ path, isAgentState }: Shown, policy: BoxRules): Pick<SetupItem, 'detail' | 'remedy'> | null {
  const decision = policy.decide({ kind: 'read', target: path }, null);
  const detail = `${decision.reason}.`;
  if (decision.effect === 'deny' && decision.rule !== 'quiet') {
    const advice = decision.rule === 'administrator' ? 'Ask your administrator.' : 'Remove that rule.';
    return { detail, remedy: { advice } };
  }
  if (isAgentState || (decision.effect === 'allow' && !decision.sensitive)) return null;
  return { detail, remedy: { advice: 'If it is no secret, move it to an ordinary folder.' } };
}

/** Takes out of `setup` what a rule or the sensitive list keeps from the box, and returns the mounts for the rest. */
export function admitSetup(setup: Setup, policy: BoxRules, home: string): Mount[] {
  const admits = (shown: Shown): boolean => {
    const refusal = refusalOf(shown, policy);
    if (refusal === null) return true;
    const name = shortPath(shown.path, home);
    const names = [name, shortPath(shown.target ?? shown.path, home)];
    const isAbout = (item: SetupItem): boolean => names.includes(item.name) || names.includes(item.detail);
    setup.items = [
      ...setup.items.filter((item) => item.state !== 'brought' || !isAbout(item)),
      { group: 'Files', name, state: shown.required ? 'blocked' : 'left-out', ...refusal },
    ];
    return false;
  };
  for (const [name, path] of setup.sources) {
    // Settings come without their secrets, so only a rule keeps them out.
    if (admits({ path, target: join(home, name), why: '', isAgentState: true })) continue;
    Reflect.deleteProperty(setup.settings, name);
    policy.notices.push(`A rule denies ${shortPath(path, home)}, so the agent runs without those settings.`);
  }
  setup.files = setup.files.filter(
    ({ copyOf, target }) =>
      copyOf === undefined || admits({ path: copyOf, target, why: '', isAgentState: copyOf === target }),
  );
  // A copy must not get round a denial of its original, nor hide an original that the person has granted.
  setup.homeFiles = setup.homeFiles.filter(({ path, from }) =>
    from.every((source) => {
      const real = realPathOrNull(source) ?? source;
      const decision = policy.decide({ kind: 'read', target: real }, null);
      if (decision.effect === 'allow') return !decision.sensitive || source !== join(home, path);
      return (
        decision.effect === 'ask' ||
        decision.rule === 'probe' ||
        admits({ path: real, target: source, why: '', isAgentState: true })
      );
    }),
  );
  const mounts = setup.shown.filter(admits).flatMap(({ path, target }) => mountOf({ kind: 'read', path }, target));
  return [...new Map(mounts.map((mount) => [mount.target, mount])).values()];
}

export function assertNotBlocked(items: SetupItem[]): void {
  const blocked = items.find(({ state }) => state === 'blocked');
  if (!blocked) return;
  const { group, name, detail, remedy } = blocked;
  const how =
    remedy &&
    ('advice' in remedy ? remedy.advice : `To allow it: vitrine brought --allow ${shellWord(remedy.consent)}`);
  throw new VitrineError('refused', `${group} was not started. ${name}: ${detail.trim()} ${how ?? ''}`.trim());
}
