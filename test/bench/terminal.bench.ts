// The terminal path through a broker in its own process, as the window uses it.
import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import headless from '@xterm/headless';
import type { Client } from '../../electron/contract/api.ts';
import { SCROLLBACK_LINES } from '../../electron/contract/flow.ts';
import { connectToBroker } from '../../electron/control/connect.ts';
import { followBox } from '../../electron/control/follow.ts';
import { until } from '../support/wait.ts';
import { interleaved, percentile, time, type Bench } from './harness/index.ts';

const terminal = { cols: 120, rows: 40 };
const LINE = `\x1b[32mok\x1b[0m ${'the quick brown fox jumps over the lazy dog '.repeat(2)}\n`;

/** The emulator alone, fed as a terminal would be: in pieces, a bounded way ahead. */
async function parseAlone(bytes: Buffer) {
  const emulator = new headless.Terminal({ ...terminal, scrollback: SCROLLBACK_LINES });
  for (let at = 0; at < bytes.length; at += 1 << 22) {
    const slice = bytes.subarray(at, at + (1 << 22));
    for (let piece = 0; piece < slice.length; piece += 65_536) emulator.write(slice.subarray(piece, piece + 65_536));
    await new Promise<void>((resolve) => emulator.write('', resolve));
  }
  emulator.dispose();
}

export default async ({ quick, machine, origin, report }: Bench) => {
  const { process: broker } = await machine.serve();
  machine.adoptEnv();
  const session = async () => {
    const client = await connectToBroker();
    machine.defer(() => client.close());
    return client;
  };
  const watch = async (client: Client, script: string, onOutput = (_: Uint8Array) => {}, options = {}) => {
    const start = {
      command: ['sh', '-c', script],
      cwd: machine.project.path,
      clientEnv: machine.env,
      terminal,
      ...options,
    };
    const { id } = await client.call('boxes.start', start);
    const ended = followBox(client, id, { replay() {}, output: (_, data, consumed) => (onOutput(data), consumed()) });
    ended.catch(() => {});
    return { id, ended };
  };
  const client = await session();

  const text = LINE.repeat(quick ? 100_000 : 600_000);
  await machine.project.write('flood', text);
  const onTerminal = Buffer.from(text.replaceAll('\n', '\r\n'));
  const flood = async (times = 1) => {
    let received = 0;
    await (
      await watch(client, 'cat flood; '.repeat(times), (data) => (received += data.length))
    ).ended;
    if (received !== onTerminal.length * times) throw new Error(`received ${received} bytes`);
  };
  const ms = await interleaved(
    { alone: () => parseAlone(onTerminal), boxed: () => flood() },
    { rounds: quick ? 1 : 3 },
  );
  const rate = (milliseconds: number) => onTerminal.length / 1000 / milliseconds;
  const alone = { name: 'headless xterm alone', value: rate(ms.alone) };
  report({ measure: 'Terminal flood', value: rate(ms.boxed), unit: 'MB/s', against: alone, atLeast: 0.6 });
  const peak = () => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${broker.pid}/status`, 'utf8'))![1]) / 1024;
  const before = { name: 'after the short ones', value: peak() };
  await flood(5);
  report({
    measure: 'Peak memory after a flood 5 times as long',
    value: peak(),
    unit: 'MiB',
    against: before,
    atMost: 1.2,
  });

  // One box echoes each key. Given a line, it connects to that host with no program to start first.
  let onEcho = () => {};
  let onPrompt = (_: string) => {};
  const typist = await watch(client, 'cat', () => onEcho());
  const asker = await watch(client, `bash -c 'while read host; do exec 3<>/dev/tcp/$host/80; exec 3>&-; done'`);
  client.onEvent((event) => event.type === 'prompt' && onPrompt(event.prompt.id));
  await client.call('events.watch', {});
  const type = (box: string, keys: string) => client.call('terminal.input', { box, data: Buffer.from(keys) });
  let hosts = 0;
  const latencies = async () => {
    const [echoes, prompts] = [[] as number[], [] as number[]];
    for (let count = 0; count < (quick ? 30 : 200); count++) {
      echoes.push(
        await time(() => Promise.all([new Promise<void>((heard) => (onEcho = heard)), type(typist.id, 'x')])),
      );
      const raised = new Promise<string>((heard) => (onPrompt = heard));
      prompts.push(await time(() => Promise.all([raised, type(asker.id, `h${hosts++}.example.net\r`)])));
      await client.call('prompts.answer', { prompt: await raised, effect: 'deny' });
    }
    return { 'Keystroke echo': percentile(echoes, 0.99), 'Prompt delivery': percentile(prompts, 0.99) };
  };

  // From the key that makes a box report to the event that the window draws from.
  const report7501 = String.raw`while read state; do printf '\033]7501;state=%s\033\\' $state; done`;
  const agent = await watch(client, `seq 20000; ${report7501}`);
  let onActivity = (_: string | null) => {};
  client.onEvent((event) => event.type === 'box' && event.box.id === agent.id && onActivity(event.box.activity));
  const reportStatus = async (measure: string) => {
    const times = [];
    for (let count = 0; count < (quick ? 8 : 40); count++) {
      const state = count % 2 ? 'done' : 'working';
      const shown = new Promise<void>((heard) => (onActivity = (activity) => void (activity === state && heard())));
      times.push(await time(() => Promise.all([shown, type(agent.id, `${state}\r`)])));
      await delay(150);
    }
    report({ measure, value: percentile(times, 0.95), unit: 'ms', atMost: 200 });
  };
  await until(async () => (await client.call('terminal.text', { box: agent.id })).includes('20000'));
  await reportStatus("An agent's report to the window's event: p95");

  const idle = await latencies();
  const source = await origin.http('flood.example.com', (_, response) => response.end(onTerminal));
  const noise = `(while :; do curl -sf -o /dev/null ${source.url} || exit; done) & while :; do cat flood; done`;
  const beside = async (what: string, script: string) => {
    const flooding = Promise.withResolvers<void>();
    const { id, ended } = await watch(await session(), script, () => flooding.resolve(), { allowNet: [source.host] });
    await flooding.promise;
    const busy = await latencies();
    await reportStatus(`An agent's report to the window's event beside ${what}: p95`);
    await client.call('boxes.stop', { box: id });
    await ended;
    for (const measure of ['Keystroke echo', 'Prompt delivery'] as const) {
      report({
        measure: `${measure} beside ${what}: p99 over idle (${idle[measure].toFixed(1)} ms)`,
        value: busy[measure] - idle[measure],
        unit: 'ms',
        atMost: 50,
      });
    }
  };
  await beside('a flood', noise);
  if (source.requests.length === 0) throw new Error('the network was not flooded');
  await machine.project.write('resets', '\x1bc'.repeat(20_000));
  await beside('a flood of resets', 'while :; do cat resets; done');
};
