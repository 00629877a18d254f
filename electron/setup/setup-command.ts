import { statSync } from 'node:fs';
import { digestOf } from '../system/short-names.ts';

/**
 * `$1` names the record of this run, `$2` is the set-up command, and the rest is the box's own command. The record is in
 * the private home, so a draft's goes with the draft. Standard input and output stay the command's own.
 */
const SCRIPT = `done=$HOME/.config/vitrine-set-up/$1 command=$2; shift 2
if [ ! -e "$done" ]; then
  printf 'vitrine: setting up the project: %s\\n' "$command" >&2
  if (cd "$VITRINE_SET_UP_IN" && sh -c "$command") </dev/null >&2; then mkdir -p "\${done%/*}" && : >"$done"; else
    echo "vitrine: the project's set-up command failed with status $?. It runs again in the next box." >&2
    [ -t 0 ] || exit 125
    printf 'Press Enter to go on without it, or Ctrl-C to stop. ' >&2; read -r _ || exit 125
  fi
fi
unset VITRINE_SET_UP_IN; exec "$@"`;

/** Has a box run the project's set-up command first, unless it has succeeded in this very folder and home. */
export function afterSetup(
  setupCommand: string,
  folder: string,
  { command, env }: { command: string[]; env: Record<string, string> },
): { command: string[]; env: Record<string, string> } {
  // A worktree that was removed and made again has the same path, and none of what the command left there.
  const record = digestOf(JSON.stringify([setupCommand, folder, statSync(folder).birthtimeMs]), 16);
  return {
    command: ['/bin/sh', '-c', SCRIPT, 'vitrine', record, setupCommand, ...command],
    env: { ...env, VITRINE_SET_UP_IN: folder },
  };
}
