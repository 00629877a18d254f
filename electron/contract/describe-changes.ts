// What the window and the command line both say about changes.
import type { Author, Destination } from './changes.ts';

export const AUTHORS: Record<Exclude<Author, 'box'>, string> = {
  outside: 'Changed while the agent was not working',
  'other-box': 'Changed while another box was working',
  both: 'Changed by the box and by someone else',
  unknown: 'Vitrine cannot tell who changed it',
};

/** Where an apply goes, in whole sentences. Commits travel only when `everything` is applied. */
export function describeDestination(
  { folder, branch, switchesTo, newBranch, refs }: Destination,
  everything: boolean,
): string[] {
  const commits = refs.map(({ from, to }) =>
    from === to ? `${to} gets the box's commits.` : `The box's commits on ${from} go to a new branch, ${to}.`,
  );
  if (everything && newBranch !== null) {
    return [
      `Everything goes to a new branch, ${newBranch}, because the project is no longer on the branch that the box committed to. Your files stay as they are.`,
      ...commits,
    ];
  }
  const on =
    everything && switchesTo !== null
      ? `, which switches to the branch ${switchesTo}`
      : branch === null
        ? ''
        : `, on the branch ${branch}`;
  const files = `The files go to ${folder}${on}.`;
  if (!everything)
    return refs.length > 0 || newBranch !== null ? [files, "The box's commits stay in the draft."] : [files];
  return [files, ...commits];
}
