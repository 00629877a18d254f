// Commit, push and open a pull request. Each runs in a box of its own, since a repository's hooks and settings are programs.
import type { Box, StartOptions } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { ShipOptions } from '../../contract/resume.ts';
import type { Launch } from '../../store/boxes.ts';
import { restoredOptions } from './stored-options.ts';

/** To the branch's own remote if it has one, else to `origin`. */
const PUSH =
  'if git rev-parse --verify --quiet "@{upstream}" >/dev/null; then git push; else git push --set-upstream origin HEAD; fi';
const NEEDS_GH =
  'command -v gh >/dev/null || { echo "A pull request needs gh, the GitHub command line." >&2; exit 1; }';

/** What the person wrote arrives as `$1` and `$2`, and is never part of a script. */
const STEPS: Record<ShipOptions['step'], { title: string; script: string }> = {
  commit: { title: 'Commit', script: 'git add --all && git commit --message "$1" --message "$2"' },
  push: { title: 'Push', script: PUSH },
  'pull-request': { title: 'Pull request', script: `${NEEDS_GH}; ${PUSH} && gh pr create --title "$1" --body "$2"` },
};

/** It has the grants, denials and secrets of the box whose work it ships: what was hidden there is hidden from hooks. */
export function shippingOptions(
  box: Box,
  launch: Launch | null,
  { step, subject, body, ...client }: ShipOptions & { clientEnv: Record<string, string> },
): { options: StartOptions; title: string } {
  if (box.workspace !== 'live') throw new VitrineError('usage', `${box.name} works on a draft. Apply it first.`);
  if (step !== 'push' && subject.trim() === '') throw new VitrineError('usage', 'Write a first line for the message.');
  const { title, script } = STEPS[step];
  const options: StartOptions = {
    ...restoredOptions(box, launch, client),
    cwd: box.project,
    command: ['sh', '-c', script, 'sh', subject, body],
    name: undefined,
    group: undefined,
    timeout: undefined,
    publish: [],
    ask: true,
  };
  return { options, title };
}
