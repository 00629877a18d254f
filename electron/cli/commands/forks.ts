import type { Client } from '../../contract/api.ts';
import type { Box, StartInput } from '../../contract/boxes.ts';
import type { Fork } from '../../contract/changes.ts';
import type { Channel } from '../../contract/terminal.ts';
import { plural, reveal, shellWord } from '../../contract/text.ts';
import { followBox, unheeded } from '../../control/follow.ts';
import type { Status } from '../../control/status-file.ts';
import { outputOf } from '../attachment.ts';
import { say } from '../output.ts';
import { progressLine } from '../progress.ts';

const LONGEST_LINE = 65_536;
const NEWLINE = Buffer.from('\n');

export function describeSize({ totals, problem, applied }: Fork): string {
  if (totals === null) return problem ?? 'discarded';
  if (totals.files === 0) return applied ? 'applied' : 'no changes';
  return `${plural(totals.files, 'file')}, +${totals.linesAdded} -${totals.linesRemoved}`;
}

/** Passes a fork's output on in whole lines, each after the fork's name, so that forks do not cut into each other. */
async function follow(client: Client, { id, name }: Box): Promise<Box> {
  const label = Buffer.from(`${name} | `);
  const { write, assertWhole } = outputOf(client, id);
  const pending: Record<Channel, Buffer> = { stdout: Buffer.alloc(0), stderr: Buffer.alloc(0) };
  const pass = (channel: Channel, data: Uint8Array, done?: () => void): void => {
    let rest = Buffer.concat([pending[channel], data]);
    if (rest.length > LONGEST_LINE && !rest.includes(NEWLINE)) rest = Buffer.concat([rest, NEWLINE]);
    const lines: Buffer[] = [];
    for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
      lines.push(label, rest.subarray(0, end + 1));
      rest = rest.subarray(end + 1);
    }
    pending[channel] = rest;
    write(channel, Buffer.concat(lines), done);
  };
  const ending = followBox(client, id, { replay: (data) => pass('stdout', data), output: pass });
  unheeded(client.call('terminal.endInput', { box: id }));
  const ended = await ending;
  for (const channel of ['stdout', 'stderr'] as const) if (pending[channel].length > 0) pass(channel, NEWLINE);
  assertWhole();
  return ended;
}

/** Fills in `status`: 0 if every fork exited so, else the status and reason of the first that did not. */
export async function runForks(client: Client, start: StartInput, count: number, status: Status): Promise<void> {
  const said = new Set<string>();
  let print = progressLine();
  client.onEvent((event) => {
    if (event.type === 'progress' && event.job === 'forks') print(event.text);
    if (event.type !== 'notice' || said.has(event.text)) return;
    said.add(event.text);
    // The next count must not be drawn over this.
    print = progressLine();
    say(reveal(event.text));
  });
  const { group, boxes } = await client.call('forks.start', { ...start, count });
  if (start.detach) {
    Object.assign(status, { exitCode: null, reason: 'detached' });
    process.stdout.write(boxes.map(({ id }) => `${id}\n`).join(''));
    return;
  }
  status.reason = 'lost';
  process.on('SIGINT', () =>
    boxes.forEach(({ id }) => unheeded(client.call('boxes.signal', { box: id, signal: 'SIGINT' }))),
  );
  for (const signal of ['SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => boxes.forEach(({ id }) => unheeded(client.call('boxes.stop', { box: id }))));
  }
  const ended = await Promise.all(boxes.map((box) => follow(client, box)));

  for (const fork of await client.call('forks.compare', { group })) {
    const { name, exitCode, detail } = fork.box;
    say(`${name} exited ${exitCode ?? 'abnormally'}${detail === null ? '' : ` (${detail})`}: ${describeSize(fork)}`);
  }
  const remedies = new Set<string>();
  for (const { id, decided, asked } of ended) {
    const refusals = decided + asked > 0 ? await client.call('refusals.list', { box: id }) : [];
    for (const { kind, target, remedy } of refusals) {
      remedies.add(`denied with nobody to answer: ${kind} ${reveal(target)}\nto allow it: ${reveal(remedy)}`);
    }
  }
  [...remedies].slice(0, 10).forEach(say);
  say(`next: vitrine compare ${shellWord(boxes[0]?.name ?? '')} -- CHECK…, then vitrine keep FORK`);
  const { exitCode, reason } = ended.find((fork) => fork.exitCode !== 0) ?? { exitCode: 0, reason: 'exited' };
  Object.assign(status, { exitCode: exitCode ?? 125, reason: reason ?? 'failed' });
}
