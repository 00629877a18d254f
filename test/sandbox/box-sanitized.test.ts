import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../support/checkout.ts';
import { descendants, MODES, NO_PROXY_VARIABLES } from '../support/linux.ts';
import { expect, test } from '../support/sandbox.ts';

// A sanitizer's finding ends the helper, and so the box, with status 125.
test.for(MODES)(
  "the helpers do a whole day's work under sanitizers, $mode",
  async ({ env }, { machine, origin, project, vitrine }) => {
    await project.gitInit({ 'config/.env': 'secret', 'index.html': 'served' });
    const [site, database] = [
      await origin.http('example.com', 'fetched\n'),
      await origin.http('127.0.0.1', 'local\n', { port: 8123 }),
    ];
    const broker = await machine.serve({ env: { ...env, VITRINE_NATIVE: join(root, 'dist/native-sanitized') } });
    const flags = [
      '--allow-net',
      site.host,
      '--allow-net',
      database.target,
      '--deny-read',
      'config/.env',
      '--publish',
      '8124',
      '--no-ask',
    ];
    const script = `curl -s ${site.url}; (${NO_PROXY_VARIABLES} curl -s ${site.url} ${database.url}); xdg-open https://example.org/é
    cat config/.env; seq 5000; python3 -u -m http.server 8124 & read word; stty size; exit $word`;
    const terminal = await vitrine.terminal(['run', ...flags, '--', 'sh', '-c', script]);
    await terminal.waitFor('Serving');
    const helper = descendants(broker.process.pid).find(({ name }) => name === 'vitrine-box')!;
    expect(readFileSync(`/proc/${helper.pid}/cmdline`, 'utf8')).toContain('native-sanitized');
    terminal.resize(80, 24);
    expect(await (await fetch('http://127.0.0.1:8124/')).text()).toBe('served');
    const [{ id }] = await vitrine.json(['ls']);
    const further = await vitrine.terminal(['exec', id, 'sh', '-c', 'seq 5000; exit 5']);
    expect((await further.done).code).toBe(5);
    expect((await vitrine(['exec', id, 'cat'], { stdin: 'piped' })).stdout).toBe('piped');
    await vitrine.ok(['panic']);
    await vitrine.ok(['panic', 'thaw']);
    terminal.type('7\r');
    expect((await terminal.done).code, terminal.text.slice(-500)).toBe(7);
    expect(terminal.output).toContain('fetched');
    expect(terminal.output).toContain('24 80');
    expect(terminal.output).not.toContain('secret');
  },
);
