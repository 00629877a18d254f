// Commit, push and open a pull request. Each runs in a box of its own, since a repository's hooks and settings are programs.
import type { Box, StartOptions } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { ShipOptions } from '../../contract/resume.ts';
import type { Launch } from '../../store/boxes.ts';
import { restoredOptions } from './stored-options.ts';

const ON_BRANCH =
  '[ "$(git symbolic-ref --quiet HEAD)" = "refs/heads/$3" ] || { echo "The branch $3 is no longer checked out." >&2; exit 1; }';
/**
 * To the branch's own remote if it has one, else to `origin`. Both ends are spelled out, because the box may have written
 * settings that would send it to another branch, force it, or take other branches and tags along.
 */
const PUSH =
  'remote=$(git for-each-ref --format="%(push:remotename)" "refs/heads/$3" | grep -vxF .); ' +
  'git push --set-upstream --no-follow-tags -- "${remote:-origin}" "refs/heads/$3:refs/heads/$3"';
const NEEDS_GH =
  'command -v gh >/dev/null || { echo "A pull request needs gh, the GitHub command line." >&2; exit 1; }';

/** What the person wrote arrives as `$1` and `$2`, and the branch as `$3`. None is ever part of a script. */
const STEPS: Record<ShipOptions['step'], { title: string; script: string }> = {
  commit: { title: 'Commit', script: 'git add --all && git commit --message "$1" --message "$2"' },
  push: { title: 'Push', script: PUSH },
  'pull-request': { title: 'Pull request', script: `${NEEDS_GH}; ${PUSH} && gh pr create --title "$1" --body "$2"` },
};

/**
 * It has the grants, denials and secrets of the box whose work it ships: what was hidden there is hidden from hooks. It
 * starts in the same folder too, since the paths in those options are relative to it.
 */
export function shippingOptions(
  box: Box,
  launch: Launch | null,
  {
    step,
    subject,
    body,
    branch = box.branch ?? undefined,
    ...client
  }: ShipOptions & { clientEnv: Record<string, string> },
): { options: StartOptions; title: string } {
  if (box.workspace !== 'live') throw new VitrineError('usage', `${box.name} works on a draft. Apply it first.`);
  if (branch === undefined) throw new VitrineError('usage', `${box.name} is not on a branch.`);
  if (step !== 'push' && subject.trim() === '') throw new VitrineError('usage', 'Write a first line for the message.');
  const { title, script } = STEPS[step];
  const options: StartOptions = {
    ...restoredOptions(box, launch, client),
    command: ['sh', '-c', `${ON_BRANCH}; ${script}`, 'sh', subject, body, branch],
    name: undefined,
    group: undefined,
    timeout: undefined,
    publish: [],
    ask: true,
  };
  return { options, title };
}
