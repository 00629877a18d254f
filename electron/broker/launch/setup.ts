// Gathers the person's set-up for a launch, and holds it to the box's policy.
import type { Mount } from '../../backends/plan.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { SetupItem } from '../../contract/setup.ts';
import { shellWord } from '../../contract/text.ts';
import type { Profile } from '../../profiles/schema.ts';
import type { BoxRules } from '../../rules/box-rules.ts';
import { bringAgent, bringManagedOf, type BroughtAgent } from '../../setup/agent/agent-setup.ts';
import { shortPath } from '../../setup/agent/findings.ts';
import { combine, type Contribution, type Launch, type Shown } from '../../setup/contribution.ts';
import { PIECES } from '../../setup/pieces.ts';
import { mountOf } from './file-access.ts';

export type Setup = Required<Contribution> & Omit<BroughtAgent, 'contribution'>;

/** Each of these is the person's to decide, and the agent would work differently without saying why. */
function leftOutNotice({ items = [] }: Contribution, { name }: Profile): string[] {
  const names = items.flatMap((item) =>
    item.state === 'left-out' && item.remedy && 'consent' in item.remedy ? item.name : [],
  );
  if (names.length === 0) return [];
  const listed = [...names.slice(0, 4), ...(names.length > 4 ? ['more'] : [])].join(', ');
  return [`Left out of the box: ${listed}. \`vitrine brought --profile ${name}\` says why, and how to bring each.`];
}

/** `canMove`: the back end can show one file in the place of another. */
export async function gatherSetup(launch: Launch, profiles: Profile[], canMove: boolean): Promise<Setup> {
  const pieces = Promise.all(PIECES.map(async (piece) => piece(launch)));
  // The pieces' programs run meanwhile. If the agent's part throws, their failure must not go unhandled.
  pieces.catch(() => undefined);
  const { contribution, ...agent } = bringAgent(launch, canMove);
  const managed = launch.profile.agent ? {} : bringManagedOf(profiles, launch, canMove);
  const all = combine([
    contribution,
    managed,
    ...(await pieces),
    { notices: leftOutNotice(contribution, launch.profile) },
  ]);
  // The agent's placeholders win over a variable of the same name that another piece passes on.
  return { ...all, env: { ...all.env, ...contribution.env }, ...agent };
}

/** Takes out of `setup` what a rule or the sensitive list keeps from the box, and returns the mounts for the rest. */
export function admitSetup(setup: Setup, policy: BoxRules, home: string): Mount[] {
  const admits = ({ path, target = path, required, isAgentState }: Shown): boolean => {
    const decision = policy.decide({ kind: 'read', target: path }, null);
    if (
      decision.effect === 'allow'
        ? !decision.sensitive
        : isAgentState && (decision.effect === 'ask' || decision.rule === 'quiet')
    ) {
      return true;
    }
    const names = [shortPath(path, home), shortPath(target, home)];
    const advice =
      decision.effect === 'deny' && !decision.quiet ? 'Remove that rule.' : 'Move it to an ordinary folder.';
    setup.items = setup.items.filter(
      (item) => item.state !== 'brought' || !(names.includes(item.name) || names.includes(item.detail)),
    );
    setup.items.push({
      group: 'Files',
      name: shortPath(path, home),
      state: required ? 'blocked' : 'left-out',
      detail: `${decision.reason}.`,
      remedy: { advice },
    });
    return false;
  };
  setup.files = setup.files.filter(({ copyOf, target }) => {
    const isAgentState = copyOf === target;
    return copyOf === undefined || admits({ path: copyOf, target, why: '', isAgentState });
  });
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
