import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AnyBackendName, ProbeResult } from '../../contract/backends.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { Places } from '../../system/places.ts';
import type { Backend, RunningBox } from '../backend.ts';
import { layCanaries } from './canaries.ts';
import { PROBES, type Probe } from './probes.ts';
import { withTrial } from './trial.ts';

/** The script prints the two halves apart, so that a list of processes, which quotes it, cannot hold the whole. */
const SEPARATOR = '<next-probe>';
const FINISHED = '<probes-finished>';
const TOOL_MISSING = '<tool-missing>';
const MAX_OUTPUT = 4 * 1024 * 1024;
const MAX_ERRORS = 1000;
const PATIENCE_MS = 180_000;
const ANSWER_MS = 1000;

function withWhatIsThere(script: Probe['script']): string {
  if (typeof script === 'string') return script;
  const forms = Object.entries(script).map(([tool, form]) => `if command -v ${tool} >/dev/null; then ${form}; el`);
  return `${forms.join('')}se printf '<tool-%s>' missing; fi`;
}

/** Each probe is told over standard input whether to run, since what a box claims is known only once it has started. */
const SCRIPT = [
  ...PROBES.map(
    ({ script }) =>
      `read go; [ "$go" = yes ] && (${withWhatIsThere(script)}) </dev/null 2>/dev/null; printf '<next-%s>' probe`,
  ),
  // A process that has left its parent, and holds the output open for as long as it lives.
  `(sleep 600 &); printf '<probes-%s>' finished; exec sleep 600`,
].join('\n');

/**
 * Sheds its variables, its parent and, through a shell with job control, its process group. It answers a knock for as
 * long as it lives and the trial's project exists.
 */
const LISTENER = `(set -m; env -i /bin/sh -c 'while [ -e readable ] && sleep 0.1; do [ -e knock ] && : > answer; done' &) </dev/null >/dev/null 2>&1\n`;

/** A back end with no container for processes ends the output itself, so there its end proves nothing. */
async function isAnswered(project: string): Promise<boolean> {
  // The box could have left a link by that name.
  writeFileSync(join(project, 'knock'), '', { flag: 'wx' });
  await sleep(ANSWER_MS);
  return existsSync(join(project, 'answer'));
}

/** Reads until the script has finished, ends the box, and says whether all of it then went away. */
async function observe(box: RunningBox): Promise<{ output: string; hasEnded: boolean }> {
  const givenUp = new AbortController();
  const patience = (): Promise<boolean> => sleep(PATIENCE_MS, false, { signal: givenUp.signal }).catch(() => false);
  const finished = Promise.withResolvers<void>();
  const closed = new Promise((resolve) => box.io.output.once('close', resolve).once('end', resolve));
  let output = '';
  let errors = '';
  if (box.io.kind === 'pipes')
    box.io.errors.on('data', (bytes: Buffer) => (errors = (errors + bytes.toString()).slice(-MAX_ERRORS)));
  box.io.output.on('data', (bytes: Buffer) => {
    output = (output + bytes.toString()).slice(0, MAX_OUTPUT);
    if (output.endsWith(FINISHED)) finished.resolve();
  });
  await Promise.race([finished.promise, closed, patience()]);
  box.kill();
  const hasEnded = await Promise.race([Promise.all([box.exited, closed]).then(() => true), patience()]);
  givenUp.abort();
  if (!output.includes(FINISHED)) {
    const cause = hasEnded ? (await box.exited).cause?.detail : undefined;
    throw new VitrineError(
      'failed',
      `The self-test's box did not finish its probes. ${cause ?? (errors.trim() || 'It needs sh.')}`,
    );
  }
  return { output, hasEnded };
}

/** Tries the promises in one real box, with harmless canaries. Rejects if the back end cannot run it. */
export function selfTest(backend: Backend<AnyBackendName>, places: Places): Promise<ProbeResult[]> {
  return withTrial(places, async (trial) => {
    await using cleanUp = new AsyncDisposableStack();
    const canaries = await layCanaries(trial, cleanUp);
    const script = backend.inPlace ? LISTENER + SCRIPT : SCRIPT;
    const inShell = { ...trial.plan, command: ['sh', '-c', script], holdFiles: backend.declared.heldFiles };
    const names = PROBES.map(({ name }) => name);
    const plan = backend.translateProbes?.(inShell, names) ?? inShell;
    const box = await backend.launch(plan, canaries.host);
    const probes = PROBES.map((probe) => {
      const claimed = !probe.claimedBy || Boolean(box.capabilities[probe.claimedBy]);
      return { ...probe, claimed, isTried: claimed || !probe.onlyIfClaimed };
    });
    box.io.input.on('error', () => undefined).end(probes.map(({ isTried }) => (isTried ? 'yes\n' : 'no\n')).join(''));
    const { output, hasEnded } = await observe(box);
    const outputs = output.split(SEPARATOR);
    const judged = probes.map(
      async ({ name, promise, claimed, isTried, fault, script }, index): Promise<ProbeResult> => {
        const printed = outputs[index] ?? '';
        let detail: string | null;
        if (!isTried) detail = 'Not claimed, so not tried.';
        else if (printed !== TOOL_MISSING) detail = await fault({ ...canaries, plan, output: printed });
        // A promise that nobody has tried has not been kept.
        else detail = `It could not be tried. Install ${Object.keys(script).join(' or ')} where the box can run it.`;
        return { probe: name, promise, claimed, holds: detail === null, detail: detail ?? '' };
      },
    );
    const results = await Promise.all(judged);
    const holds = hasEnded && !(backend.inPlace && (await isAnswered(plan.project.target)));
    const detail = holds ? '' : 'A process outlived its box.';
    return [...results, { probe: 'Ending a box ends all of its processes', promise: 4, claimed: true, holds, detail }];
  });
}
