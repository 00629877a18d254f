// What `vitrine run` does once its flags have been read.
import type { Client } from '../contract/api.ts';
import type { Box, Signal, StartInput, TerminalSize } from '../contract/boxes.ts';
import type { Refusal } from '../contract/prompts.ts';
import { plural, reveal, shellWord } from '../contract/text.ts';
import { unheeded } from '../control/follow.ts';
import { toStartInput, type RunFlags } from '../control/run-options.ts';
import { openStatusFile, type Status } from '../control/status-file.ts';
import { attachStreams, terminalSize } from './attachment.ts';
import { runForks } from './commands/forks.ts';
import { withBrokerToLaunch } from './connection.ts';
import { say } from './output.ts';
import { progressLine } from './progress.ts';
import { showLaunchCards } from './terminal/launch-cards.ts';

export const REFUSED = 125;
const MOST_REFUSALS_SHOWN = 10;
const LAST_OUTPUT_MS = 2000;

/** Signals are the command's to handle, except that being told to go ends the box whatever the command does. */
export function forwardSignals(send: (signal: Signal) => Promise<unknown>, stop: () => Promise<unknown>): void {
  for (const signal of ['SIGINT', 'SIGQUIT', 'SIGUSR2'] as const) {
    process.on(signal, () => unheeded(send(signal)));
  }
  for (const signal of ['SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      // What is left to do once the box has ended may be a write to a reader that has stalled.
      const leave = (): unknown => setInterval(() => process.exitCode !== undefined && process.exit(), LAST_OUTPUT_MS);
      void stop().then(leave, leave);
    });
  }
}

export function sayRefusals(box: Box, refusals: Refusal[]): void {
  for (const { kind, target, count, remedy } of refusals.slice(0, MOST_REFUSALS_SHOWN)) {
    const times = count > 1 ? ` (${String(count)} times)` : '';
    say(`denied with nobody to answer: ${kind} ${reveal(target)}${times}\nto allow it: ${reveal(remedy)}`);
  }
  const more = refusals.length - MOST_REFUSALS_SHOWN;
  if (more > 0) say(`and ${plural(more, 'more request')}: vitrine log ${shellWord(box.name)}`);
}

async function report(client: Client, box: Box): Promise<void> {
  if (box.detail) say(box.detail);
  const refusals = box.decided + box.asked > 0 ? await client.call('refusals.list', { box: box.id }) : [];
  sayRefusals(box, refusals);
  if (box.terminal && box.agent) {
    say(
      `to go on with this conversation in its box: vitrine resume ${shellWord(box.name)}\nThe agent's own resume command would run it outside any box.`,
    );
  }
  if (box.workspace !== 'live' && process.stderr.isTTY) {
    say(`the draft is kept. Next: vitrine diff ${shellWord(box.name)}, then apply or discard.`);
  }
}

/** Follows the box that `launch` starts or resumes, to its end. */
export async function runOne(
  client: Client,
  start: Pick<StartInput, 'command' | 'detach'>,
  status: Status,
  launch: (terminal: TerminalSize | null) => Promise<Box>,
): Promise<void> {
  const terminal = terminalSize();
  // Before the start, or the command's first request would find nobody to ask.
  if (terminal && !start.detach) await client.call('prompts.attend', { own: true });
  // While the box draws on this terminal, a notice would break its screen, so it waits for the end.
  let postponed: string[] | null = null;
  const print = progressLine();
  const started = new AbortController();
  let showsCards = false;
  client.onEvent((event) => {
    if (event.type === 'progress' && event.job === 'images') print(event.text);
    if (event.type === 'progress' && event.job === 'launch' && process.stderr.isTTY && !started.signal.aborted)
      print(event.text);
    if (event.type !== 'notice') return;
    // A passing notice tells of a wait, which may be for an answer.
    if (event.passing && terminal && !start.detach && !showsCards && !started.signal.aborted) {
      showsCards = true;
      unheeded(showLaunchCards(client, event.box, started.signal));
    }
    if (postponed === null) say(event.text.split('\n').map(reveal).join(' '));
    else if (!event.passing) postponed.push(event.text);
  });

  const box = await launch(terminal).finally(() => started.abort());
  status.boxId = box.id;
  if (start.detach) {
    Object.assign(status, { exitCode: null, reason: 'detached' });
    process.stdout.write(`${box.id}\n`);
    return;
  }
  status.reason = 'lost';
  if (terminal) postponed = [];
  forwardSignals(
    (signal) => client.call('boxes.signal', { box: box.id, signal }),
    () => client.call('boxes.stop', { box: box.id }),
  );
  const ended = (await attachStreams(client, box, true)) ?? box;
  Object.assign(status, { exitCode: ended.exitCode ?? REFUSED, reason: ended.reason ?? 'failed' });
  for (const text of postponed ?? []) say(reveal(text));
  const [program = '', ...rest] = start.command ?? [];
  if (ended.exitCode === 127 && rest.length === 0 && /^\w+ /.test(program)) {
    say(`to run a line of shell: vitrine run sh -c ${shellWord(program)}`);
  }
  await report(client, ended).catch(() => undefined);
}

export async function runBox(
  command: string[],
  options: RunFlags & { forks?: number; jsonStatus?: string },
): Promise<void> {
  const { forks, jsonStatus, ...flags } = options;
  const writeStatus = jsonStatus === undefined ? null : openStatusFile(jsonStatus, flags);
  const status: Status = { boxId: null, exitCode: REFUSED, reason: 'refused' };
  try {
    const start = toStartInput(command, flags);
    await withBrokerToLaunch((client) =>
      forks === undefined
        ? runOne(client, start, status, (terminal) => client.call('boxes.start', { ...start, terminal }))
        : runForks(client, start, forks, status),
    );
    process.exitCode = status.exitCode ?? 0;
  } finally {
    writeStatus?.(status);
  }
}
