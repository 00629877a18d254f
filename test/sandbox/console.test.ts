import { PassThrough } from 'node:stream';
import headless from '@xterm/headless';
import { expect, test } from 'vitest';
import { Console } from '../../electron/broker/terminal/console.ts';
import { MOST_IN_A_CELL } from '../../electron/contract/combining.ts';
import { PAUSE_ABOVE } from '../../electron/contract/flow.ts';
import { until } from '../support/wait.ts';

const size = { cols: 40, rows: 10 };

function viewer() {
  const events: any[] = [];
  const bytes = (type: string) =>
    Buffer.concat(events.filter((event) => event.type === type).map((event) => event.data));
  return { env: {}, send: (event: unknown) => void events.push(event), onClose: () => () => {}, events, bytes };
}

async function onTerminal(owner: ReturnType<typeof viewer> | null = null, cells = size, titles = {}) {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const console = new Console('box', cells, owner, { titles });
  void console.connect({ kind: 'terminal', input, output, resize() {} });
  return { console, input, output };
}

async function drawn(...pieces: (string | Buffer)[]) {
  const terminal = new headless.Terminal({ ...size, scrollback: 10_000, allowProposedApi: true });
  for (const piece of pieces) await new Promise<void>((resolve) => terminal.write(piece, resolve));
  const { active } = terminal.buffer;
  const lines = Array.from({ length: active.length }, (_, row) => active.getLine(row)!.translateToString(true));
  return { lines, cursor: [active.cursorX, active.cursorY], screen: active.type, modes: terminal.modes };
}

test('a late viewer sees what an early one does, scroll region and modes included', async () => {
  const { console, output } = await onTerminal();
  const before = 'history\r\n\x1b[?1049h\x1b[?25l\x1b[?1002;1006h\x1b[?2004h\x1b[1;1Htop\x1b[2;4r\x1b[4;1Hready';
  const after = '\r\none\r\ntwo\r\nthree';
  output.write(before);
  await until(async () => (await console.text()).includes('ready'));
  const late = viewer();
  console.attach(late, { answersQueries: false });
  output.write(after);
  await until(() => late.bytes('output').length === after.length);

  expect(await drawn(late.bytes('replay'), late.bytes('output'))).toEqual(await drawn(before, after));
  expect(String(late.bytes('replay'))).toContain('\x1b[?25l\x1b[?1006h');
});

test('the broker answers a query only while no real terminal is attached', async () => {
  const { console, input, output } = await onTerminal();
  output.write('\x1b[6nfirst');
  await until(async () => (await console.text()).includes('first'));
  expect(String(input.read())).toBe('\x1b[1;1R');
  console.attach(viewer(), { answersQueries: true });
  output.write('\x1b[6nsecond');
  await until(async () => (await console.text()).includes('second'));
  expect(input.read()).toBeNull();
});

test("a box waits for its owner's acknowledgements, and loses nothing", async () => {
  const owner = viewer();
  const { console, output } = await onTerminal(owner);
  const chunks = 40;
  for (let count = 0; count < chunks; count++) output.write(Buffer.alloc(PAUSE_ABOVE / 8, 'x'));
  console.attach(owner, { answersQueries: false });
  await until(() => owner.bytes('output').length > PAUSE_ABOVE && output.isPaused());
  expect(owner.bytes('output').length).toBeLessThan((chunks * PAUSE_ABOVE) / 8);
  await until(() => {
    console.acknowledge(owner, PAUSE_ABOVE);
    return owner.bytes('output').length === (chunks * PAUSE_ABOVE) / 8;
  });
});

test('a watcher that stops reading does not stall the box, and is caught up when it returns', async () => {
  const { console, output } = await onTerminal();
  const stuck = viewer();
  console.attach(stuck, { answersQueries: false });
  for (let count = 0; count < 40; count++) output.write(Buffer.alloc(PAUSE_ABOVE / 8, 'x'));
  output.write('\r\nthe end');
  await until(async () => (await console.text()).endsWith('the end'));
  expect(String(stuck.bytes('output'))).not.toContain('the end');
  console.acknowledge(stuck, stuck.bytes('output').length);
  await until(() => String(stuck.bytes('replay')).includes('the end'));
});

test('a count of two thousand million does not hold up the emulator, and still has its effect', async () => {
  const { console, output } = await onTerminal();
  output.write(`gone\r\n${[...'bIZLMST'].map((final) => `a\x1b[2000000000${final}`).join('')}\x1b[Hx\x1b[2b`);
  await until(async () => (await console.text()).endsWith('xxx'));
  expect((await console.text()).split('\n').at(-1)).toBe('xxx');
});

test.each(['\x1b#8', 'x\u009b999999b'])('another terminal goes on beside costly sequences: %j', async (costly) => {
  const busy = await onTerminal(null, { cols: 200, rows: 200 });
  const other = await onTerminal();
  busy.output.write(`\x1b[5n`);
  await until(() => busy.input.read());
  busy.output.write(`${costly.repeat(100_000)}\x1b[5n`);
  other.output.write('meanwhile');
  await until(async () => (await other.console.text()) === 'meanwhile');
  expect(busy.input.read()).toBeNull();
  busy.console.drain();
  await busy.console.text();
});

test('a stopped box ends though its output would take hours to draw', async () => {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const console = new Console('box', { cols: 500, rows: 500 }, null);
  const ended = console.connect({ kind: 'terminal', input, output, resize() {} });
  output.end(`${'\x1b#8'.repeat(1_000_000)}\x1bcthe end`);
  console.drain();
  await ended;
  expect(await console.text()).toMatch(/^E+\n/);
});

test('a cell holds real clusters whole, and only the start of a flood of combining characters', async () => {
  const { console, output } = await onTerminal();
  const real = 'e\u0323\u0302 \u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}';
  output.write(`${real}\r\na${'\u0301'.repeat(100_000)}b\r\n`);
  // With wrapping off, a wide character that does not fit is left out, and what follows joins the same cell again.
  output.write(`\x1b[?7l${'x'.repeat(size.cols)}${'漢\u0301'.repeat(1000)}\r\nthe end`);
  await until(async () => (await console.text()).endsWith('the end'));
  const [first, second, third] = (await console.text()).split('\n');
  expect([first, second]).toEqual([real, `a${'\u0301'.repeat(MOST_IN_A_CELL - 1)}b`]);
  expect(third!.match(/\u0301/g)!.length).toBeLessThanOrEqual(MOST_IN_A_CELL);
});

test('output that something else holds open is closed once the box has gone, with nothing lost', async () => {
  const [input, output, errors] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const owner = viewer();
  const console = new Console('box', null, owner);
  const ended = console.connect({ kind: 'pipes', input, output, errors });
  output.write('last words');
  console.linger();
  console.attach(owner, { answersQueries: false });
  await ended;
  await console.close({} as any);
  expect(String(owner.bytes('output'))).toBe('last words');
});

test('a stopped box ends though its owner has stopped reading', async () => {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const owner = viewer();
  const console = new Console('box', null, owner);
  const ended = console.connect({ kind: 'pipes', input, output, errors: new PassThrough().end() });
  console.attach(owner, { answersQueries: false });
  console.drain();
  console.acknowledge(owner, 1);
  for (let count = 0; count < 16; count++) output.write(Buffer.alloc(PAUSE_ABOVE / 4));
  output.end();
  await ended;
  expect(owner.bytes('output').length).toBe(4 * PAUSE_ABOVE);
});

test('every viewer gets the same long history, however it grew between their visits', async () => {
  const { console, output } = await onTerminal();
  let written = '';
  const lines = (count: number) =>
    Array.from(
      { length: count },
      (_, n) => `\x1b[3${n % 8}m${n} ${'wrapped '.repeat(n % 9)}.\r\n${n % 7 ? '' : '\r\n'}`,
    ).join('');
  for (const more of [
    lines(600),
    lines(3),
    `${lines(400)}\x1b[2J\x1b[Htop`,
    `\x1b[3J${lines(300)}`,
    `\x1bc${lines(300)}`,
    '\x1b[?1049hfull',
  ]) {
    written += more;
    output.write(`${more}\x1b[5n`);
    const late = viewer();
    await until(() => output.readableLength === 0);
    console.attach(late, { answersQueries: false });
    await until(() => late.events.length > 0);
    await new Promise((resolve) => setTimeout(resolve, 10));
    expect(await drawn(late.bytes('replay'), late.bytes('output'), '\x1b[?1047l')).toEqual(
      await drawn(written, '\x1b[?1047l'),
    );
  }
});

const status = (pairs: string) => `\x1b]7501;${pairs}\x1b\\`;

async function activities(titles = {}) {
  const { console, output, input } = await onTerminal(null, size, titles);
  const seen: any[] = [];
  console.onActivity((report) => seen.push(report));
  const after = async (text: string) => {
    const before = seen.length;
    output.write(text);
    await until(() => seen.length > before);
    return seen.at(-1);
  };
  return { console, output, input, seen, after };
}

test("an agent's reports give its activity, and outrank its title", async () => {
  const { after } = await activities({ '✦': 'working', '◇': 'idle' });
  expect((await after('\x1b]0;◇ Ready\x07')).activity).toBe('idle');
  expect((await after('\x1b]0;✦ Working\x07')).activity).toBe('working');
  expect((await after('\x1b]0;◇ Ready\x07')).activity).toBe('done');
  expect(await after(`${status(`state=blocked:kind=question:msg=${btoa('Which one?')}`)}\x1b]0;✦\x07`)).toEqual({
    activity: 'needs-you',
    activityMessage: 'Which one?',
  });
  expect(await after(status('state=idle') + status('state=constructor'))).toEqual({
    activity: 'idle',
    activityMessage: null,
  });
});

test("an agent's message is one short line of text, and a flood of reports is thinned", async () => {
  const { after, output, seen } = await activities();
  const message = Buffer.from(`a\n\x1b[2J\u202eb${'c'.repeat(1000)}`).toString('base64');
  expect((await after(status(`state=working:msg=${message}`))).activityMessage).toBe(
    `a \ufffd[2J\ufffdb`.padEnd(200, 'c'),
  );
  output.write((status('state=idle') + status('state=working')).repeat(10_000) + status('state=done'));
  await until(() => seen.at(-1).activity === 'done');
  expect(seen.length).toBeLessThan(100);
});

test('an agent that asks whether its reports are understood is answered first, even on a real terminal', async () => {
  const { console, output, input } = await activities();
  console.attach(viewer(), { answersQueries: true });
  output.write('\x1b]75');
  await new Promise(setImmediate);
  output.write('01;?\x1b\\\x1b[c');
  expect(String(await until(() => input.read()))).toBe(status('?'));
});
