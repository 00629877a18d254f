// `vitrine run` in the person's own terminal, with no window open.
import { cli } from '../support/checkout.ts';
import { expect, test } from '../support/sandbox.ts';
import type { Terminal } from '../support/terminal.ts';
import { until } from '../support/wait.ts';

const HOT_KEY = '\x1c';
const BANNER = 'Press Ctrl-\\ to answer';

/** A key that comes too soon after a card appears is ignored, so a person presses it again. */
function pressUntil(terminal: Terminal, key: string, shown: (text: string) => boolean) {
  return expect.poll(() => shown(terminal.text) || (terminal.type(key), false), { interval: 300 }).toBe(true);
}

async function allow(terminal: Terminal) {
  await pressUntil(terminal, 'a', (text) => text.includes('Allow this?'));
  terminal.type('\r');
}

test('a card is shown and answered behind the hot key, and the screen comes back as it was', async ({
  vitrine,
  origin,
}) => {
  const [site, other] = [await origin.http('example.com', 'hello'), await origin.http('example.org', 'never')];
  const script = `echo before; curl -s ${site.url}; echo; read _; curl -s -o /dev/null -w '%{http_code}\n' ${other.url}; read _`;
  const terminal = await vitrine.terminal(['run', '--name', 'b', 'sh', '-c', script]);
  await terminal.waitFor(`${BANNER}: b wants to connect to example.com:`);
  terminal.type(HOT_KEY);
  await terminal.waitFor('Allow makes the rule');
  expect(terminal.text).not.toContain('before');
  await allow(terminal);
  await expect.poll(() => terminal.text).toBe('before\nhello');

  terminal.type('\r');
  await terminal.waitFor(`${BANNER}: b wants to connect to example.org:`);
  terminal.type(HOT_KEY);
  await terminal.waitFor('Allow makes the rule');
  await pressUntil(terminal, 'd', (text) => !text.includes('Allow makes the rule'));
  await expect.poll(() => terminal.text).toMatch(/^before\nhello\n\n(403|000)$/);
  expect(other.requests).toEqual([]);
});

test('a full-screen program with its own keyboard protocol gets its screen and modes back, also when attached to', async ({
  vitrine,
  origin,
}) => {
  const site = await origin.http('example.com', 'hello');
  const script = String.raw`printf '\033[?1049h\033[>1u\033[?1002;1006h\033[Htop\033[30Hfooter\033[3H'; read _; curl -s ${site.url}; read _`;
  await vitrine.ok(['run', '--detach', '--name', 'b', 'sh', '-c', script]);
  const terminal = await vitrine.terminal(['attach', 'b'], { cols: 120, rows: 40 });
  await terminal.waitFor('footer');
  terminal.resize(120, 30);
  terminal.type('\r');
  await terminal.waitFor(BANNER);
  terminal.type('\x1b[92;5u');
  await terminal.waitFor('Allow makes the rule');
  const before = terminal.output.length;
  await allow(terminal);
  await expect.poll(() => terminal.text).toMatch(/^top\n+hello\n+footer$/);
  expect(terminal.output.slice(before)).toContain('\x1b[?1002h\x1b[?1006h\x1b[=1u');
});

test('a box that forges a card, prints the keys and makes the terminal type gets nothing allowed', async ({
  vitrine,
  origin,
  project,
}) => {
  const site = await origin.http('example.com', 'hello');
  await project.write(
    'forge.sh',
    String.raw`stty raw -echo; curl -s ${site.url} > got &
    cat < /dev/tty > typed &
    while :; do printf '\033[H FORGED Allow this?\034a\r\033[92;5u\033[6n\033[c\033]11;?\007\005\033[?7l\033(0\033[8m'; sleep 0.05; done`,
  );
  const terminal = await vitrine.terminal(['run', 'sh', 'forge.sh']);
  await until(async () => (await vitrine.json(['prompts'])).length === 1);
  // What a person would press at the forged card.
  terminal.type('a');
  await until(async () => (await project.read('typed').catch(() => '')).includes('a'));
  terminal.type('\r');
  await until(async () => (await project.read('typed')).includes('\r'));

  terminal.type(HOT_KEY);
  await terminal.waitFor('wants to connect to example.com:');
  await terminal.waitFor('Allow makes the rule');
  const opened = terminal.output.length;
  await pressUntil(terminal, 'a', (text) => text.includes('Allow this?'));
  terminal.type('\x1b[200~a\r\x1b[201~');
  expect(await vitrine.json(['prompts'])).toHaveLength(1);
  expect(terminal.output.slice(opened)).not.toContain('FORGED');
  expect(site.requests).toEqual([]);
  expect(await vitrine.json(['rules', 'list'])).toEqual([]);

  terminal.type('\r');
  await expect.poll(() => project.read('got')).toBe('hello');
  expect(await project.read('typed')).not.toContain(HOT_KEY);
});

test('with nothing waiting the hot key says so, and a second press reaches the box', async ({ vitrine }) => {
  const terminal = await vitrine.terminal(['run', 'sh', '-c', 'stty raw -echo; echo ready; head -c1 | od -An -tx1']);
  await terminal.waitFor('ready');
  terminal.type(HOT_KEY);
  await terminal.waitFor('Nothing is waiting');
  terminal.type(HOT_KEY);
  await terminal.waitFor('1c');
});

test('Ctrl-Z gives the shell back and freezes the box, and fg brings both back', async ({ machine, vitrine }) => {
  const shell = await machine.terminalOf(['bash', '--norc', '-i'], { env: { PS1: 'host$ ' }, cols: 200 });
  const script = String.raw`printf "\033[?1049h\033[Hdrawn $((6 * 7))\n"; read word; echo "got $word"; read _`;
  shell.type(`${process.execPath} ${cli} run --name b sh -c '${script}'\r`);
  await shell.waitFor('drawn 42');
  shell.type('\x1a');
  await shell.waitFor(/b is frozen[^]*Stopped[^]*host\$$/);
  expect(await vitrine.json(['ls'])).toMatchObject([{ state: 'frozen' }]);
  shell.type('fg\r');
  await expect.poll(() => shell.text).toBe('drawn 42');
  shell.type('this\r');
  await shell.waitFor('got this');
});

test("in a shell, Ctrl-Z is for that shell's own jobs", async ({ vitrine }) => {
  const terminal = await vitrine.terminal(['run', 'bash', '--norc']);
  terminal.type('sh -c "echo started $((6 * 7)); sleep 600"\r');
  await terminal.waitFor('started 42');
  terminal.type('\x1a');
  await terminal.waitFor('Stopped');
  expect(await vitrine.json(['ls'])).toMatchObject([{ state: 'running' }]);
});

test('a program that reaches for the clipboard is never met with silence, unless the display is its own', async ({
  vitrine,
  project,
}) => {
  await project.write('bin/xclip', '#!/bin/sh\necho "the real one, on $DISPLAY"\n', 0o755);
  const script = `PATH=\${PATH%%:*}:$PWD/bin:$PATH; DISPLAY=:7 xclip -o; read _; xclip -o 2>/dev/null; read _; wl-paste`;
  const terminal = await vitrine.terminal(['run', '--name', 'b', 'sh', '-c', script], { cols: 120 });
  await terminal.waitFor('the real one, on :7');
  expect(terminal.text).not.toContain('clipboard');
  terminal.type('\r');
  await terminal.waitFor('A box cannot use your clipboard.');
  terminal.type('\r');
  expect((await terminal.done).code).toBe(1);
  expect(terminal.text).toContain('vitrine: A box cannot use the clipboard.');
  expect(terminal.text).toContain('b tried to use your clipboard');
  expect(terminal.output).not.toContain('\x1b]52');
});
