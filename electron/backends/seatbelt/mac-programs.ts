// What ordinary programs on a Mac need, beyond the plan.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { profilesFolder } from '../../system/installation.ts';
import { realPathOrNull } from '../../system/paths.ts';
import type { Opening } from '../in-place/plan.ts';

/** The variables to lay over the plan's. The box can read `own`, and write to `temporary`. */
export function macVariables(env: Record<string, string>, own: string, temporary: string): Record<string, string> {
  const bin = join(own, 'bin');
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(bin, 'mktemp'), readFileSync(join(profilesFolder(), 'seatbelt', 'mktemp')), { mode: 0o700 });
  return {
    TMPDIR: temporary,
    // These three pass over TMPDIR.
    TMPPREFIX: join(temporary, 'zsh'),
    CLAUDE_CODE_TMPDIR: temporary,
    xcrun_db: join(temporary, 'xcrun_db'),
    ...env,
    PATH: [bin, ...(env.PATH ? [env.PATH] : [])].join(':'),
    // The default of a client with no language, as from the Dock. Not every macOS has it.
    ...(env.LANG === 'C.UTF-8' && { LANG: 'en_US.UTF-8' }),
  };
}

/**
 * `/usr/bin/git` and the compilers only start their namesakes in the Xcode that `xcode-select` chose, which may have
 * any name. Only root can change `link`.
 */
export function chosenXcode(link: string): Opening[] {
  const [, bundle] = /^(.+\.app)\/Contents\/Developer$/.exec(realPathOrNull(link) ?? '') ?? [];
  return bundle === undefined ? [] : [{ path: bundle, access: 'read', isFolder: true }];
}
