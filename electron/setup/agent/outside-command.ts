// Commands that print a key. They run outside the box, so that the box never has what they print.
// eslint-disable-next-line no-restricted-imports -- The person wrote the command for a shell, and nothing is added to it.
import { exec } from 'node:child_process';
import type { BroughtSecret } from '../../gateway/box-gateway.ts';
import { isWithin } from '../../system/paths.ts';
import { digestOf } from '../../system/short-names.ts';
import type { Launch } from '../contribution.ts';
import { exposedIn, variablesOutside } from '../exposure.ts';
import { shortPath, type Findings } from '../findings.ts';
import { readText } from './references.ts';

const TIME_LIMIT_MS = 30_000;
/** Tokens from such commands last an hour or so, and Claude Code itself asks again after five minutes. */
const FRESH_MS = 5 * 60_000;
/** A box must not be able to run a failing command over and over. */
const RETRY_MS = 5000;

/** Lists why a command may not run, if a box could have written part of it. Returns a check to make before each run. */
function vet(name: string, command: string, launch: Launch, findings: Findings): () => boolean {
  const exposed = exposedIn(command, launch);
  if (exposed.length === 0) return () => true;
  const where = exposed.map((path) => shortPath(path, launch.home)).join(', ');
  if (exposed.some((path) => isWithin(path, launch.project.folder) || readText(path) === null)) {
    const advice = 'Keep what it runs outside your projects.';
    findings.list('blocked', name, `It would run outside the box, but boxes can write ${where}.`, { advice });
    return () => false;
  }
  const consentNow = (): string =>
    `run:${name}:${digestOf(JSON.stringify([command, exposedIn(command, launch).map(readText)]), 16)}`;
  const consent = consentNow();
  if (launch.allowed.has(consent)) findings.list('brought', name, `It runs ${where}, as you allowed.`, null, consent);
  else {
    const detail = `It would run ${where} outside the box, and a box could have changed that. Read it before you allow it.`;
    findings.list('blocked', name, detail, { consent, label: 'Run it outside' });
  }
  return () => launch.allowed.has(consentNow());
}

/** The value that one of the person's own commands prints, fetched in their home when the gateway first needs it. */
export function valueFromCommand(
  name: string,
  command: string,
  launch: Launch,
  findings: Findings,
): BroughtSecret['value'] {
  const mayRun = vet(name, command, launch, findings);
  let last: { until: number; value: ReturnType<BroughtSecret['value']> } | undefined;
  const run = (): ReturnType<BroughtSecret['value']> => {
    if (!mayRun()) return Promise.resolve({ missing: `what ${name} runs has changed since you allowed it` });
    const options = { cwd: launch.home, env: variablesOutside(launch), timeout: TIME_LIMIT_MS };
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
