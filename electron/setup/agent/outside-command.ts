import { exec } from 'node:child_process';
import { delimiter, isAbsolute } from 'node:path';
import type { BroughtSecret } from '../../gateway/box-gateway.ts';
import { realPathSoFar } from '../../system/paths.ts';
import { DEFAULT_PATH } from '../../system/search-path.ts';
import type { Launch } from '../contribution.ts';

const TIME_LIMIT_MS = 30_000;
/** Tokens from such commands last an hour or so, and Claude Code itself asks again after five minutes. */
const FRESH_MS = 5 * 60_000;
/** A box must not be able to run a failing command over and over. */
const RETRY_MS = 5000;

type Setting = Pick<Launch, 'home' | 'clientEnv' | 'projectHolding'>;

/**
 * The value that one of the person's own commands prints, fetched outside the box when the gateway first needs it. It
 * runs in home, and finds no program in a folder that a box can write to.
 */
export function valueFromCommand(name: string, command: string, setting: Setting): BroughtSecret['value'] {
  const { home, clientEnv, projectHolding } = setting;
  let last: { until: number; value: ReturnType<BroughtSecret['value']> } | undefined;
  const run = (): ReturnType<BroughtSecret['value']> => {
    const folders = (clientEnv.PATH ?? DEFAULT_PATH).split(delimiter);
    const PATH = folders.filter((each) => isAbsolute(each) && !projectHolding(realPathSoFar(each))).join(delimiter);
    const options = { cwd: home, env: { ...clientEnv, PATH: PATH || DEFAULT_PATH }, timeout: TIME_LIMIT_MS };
    return new Promise((resolve) => {
      exec(command, { ...options, maxBuffer: 65_536, windowsHide: true }, (error, output) => {
        const failed = error !== null || output.trim() === '';
        if (last) last.until = Date.now() + (failed ? RETRY_MS : FRESH_MS);
        resolve(failed ? { missing: `${name} gave no key when it was run outside the box` } : output.trim());
      }).stdin?.end();
    });
  };
  return () => {
    if (!last || last.until < Date.now()) last = { until: Infinity, value: run() };
    return last.value;
  };
}
