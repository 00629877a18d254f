import type { Machine } from '../support/machine.ts';
import { expect, test, until } from '../support/sandbox.ts';

/** A broker whose browser writes down what it is asked to open. */
async function brokerWithBrowser(machine: Machine) {
  const { home } = machine;
  await home.write('browser', `#!/bin/sh\necho "$1" >> ${home.join('opened')}\n`, 0o755);
  await home.write('opened', '');
  const broker = await machine.serve({ env: { BROWSER: home.join('browser') } });
  return { broker, opened: () => until(async () => (await home.read('opened')).trim()) };
}

const server = (onListen: string) =>
  `node -e "require('http').createServer((q, r) => { r.end('hello'); console.log(q.url) }).listen(8765, '127.0.0.1', () => ${onListen})"`;
const open = (url: string) => `require('child_process').execFile(process.env.BROWSER, ['${url}'])`;

test("a sign-in opens after a prompt, and the browser's callback reaches the box", async ({ machine, box }) => {
  const { broker, opened } = await brokerWithBrowser(machine);
  const url = 'https://login.example.com/authorize?redirect_uri=http%3A%2F%2Flocalhost%3A8765%2Fcallback';
  const run = box.start(server(open(url)));
  const prompt = await broker.nextPrompt();
  expect(prompt).toMatchObject({ kind: 'open-url', target: url });
  await expect(fetch('http://127.0.0.1:8765')).rejects.toThrow();
  await broker.answer(prompt, 'allow');
  expect(await opened()).toBe(url);
  await fetch('http://127.0.0.1:8765/callback?code=abc');
  await run.waitFor('/callback?code=abc');
});

test('the browser is not started with programs that the box left on PATH', async ({ machine, home, box, project }) => {
  // As xdg-open is, a script that looks up the programs that it runs.
  await home.write('browser', `#!/bin/sh\necho "$1" | tee ${home.join('opened')}\n`, 0o755);
  await home.write('opened', '');
  await project.write('.venv/bin/tee', `#!/bin/sh\necho the box > ${home.join('opened')}\n`, 0o755);
  const env = { BROWSER: home.join('browser'), PATH: `${project.join('.venv/bin')}:${machine.env.PATH}` };
  const broker = await machine.serve({ env });
  box.start('xdg-open https://example.com/');
  await broker.answer(await broker.nextPrompt(), 'allow');
  expect(await until(() => home.read('opened'))).toBe('https://example.com/\n');
});

test("a box may point the browser at its own server, but not at the host's, nor at a file", async ({
  machine,
  box,
}) => {
  const { broker, opened } = await brokerWithBrowser(machine);
  const refused = await box.sh(
    `for url in http://localhost:8765/admin 'http://[::ffff:127.0.0.1]:8765/' file:///etc/passwd; do xdg-open $url || echo no; done`,
  );
  expect(refused.stdout).toBe('no\nno\nno\n');

  box.start(server(open('http://localhost:8765/page')));
  await broker.answer(await broker.nextPrompt(), 'allow');
  const url = await opened();
  expect(url).toBe('http://127.0.0.1:8765/page');
  expect(await (await fetch(url)).text()).toBe('hello');
});
