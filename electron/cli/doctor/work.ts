// The second half of the self-test. The first tries a box's walls; this tries everyday work in ordinary boxes, with the
// person's own tools and set-up. A failure here is a warning, and refuses nothing.
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Client } from '../../contract/api.ts';
import type { BackendReport } from '../../contract/backends.ts';
import { messageOf } from '../../contract/errors.ts';
import { clientEnvironment } from '../../control/connect.ts';
import { run } from '../../sdk/run.ts';
import { removeTree } from '../../system/files/remove-tree.ts';
import { openSite, SITE, type Site } from './site.ts';

export interface WorkResult {
  work: string;
  /** `not-tried` is for a tool that the box does not have. */
  outcome: 'works' | 'broken' | 'not-tried';
  /** What went wrong and the remedy, or empty. */
  detail: string;
}

interface Task {
  work: string;
  command: string[];
  /** It has worked if it asked the site for this path, whatever it made of the empty answer. Otherwise its status tells. */
  visits?: string;
  /** How the tool says that it is not installed, where its program is. */
  missing?: RegExp;
  /** The person has it, so a box that cannot find it or its interpreter is at fault. */
  isInstalled?: boolean;
  remedy: string;
}

const NOT_FOUND = 127;
const LONGEST_LINE = 200;
const PATIENCE_SECONDS = 90;
const OTHER_BACK_END = 'Try another back end with --backend, and attach `vitrine doctor --report` to a bug report.';
const PYTHON = process.platform === 'win32' ? 'python' : 'python3';

const FILES = {
  'script.cjs': "require('fs').writeFileSync('written', require('os').homedir() + require('os').uptime());",
  'fetch.cjs': `fetch('https://${SITE}/node').catch((error) => { console.error(String(error.cause)); process.exit(1); });`,
  'watch.cjs': `const fs = require('fs');
    fs.mkdirSync('watched', { recursive: true });
    fs.watch('watched', () => process.exit(0));
    setInterval(() => fs.writeFileSync('watched/file', String(Date.now())), 100);
    setTimeout(() => { console.error('No change was reported in ten seconds.'); process.exit(1); }, 10000);`,
  'script.py': 'import tempfile\ntempfile.TemporaryFile().write(b"x")\n',
};

const overTls = (name: string, command: string[], remedy: string): Task => ({
  work: `${name} reaches a site over TLS, through the gateway`,
  command,
  visits: name.toLowerCase(),
  remedy,
});

const TOOLS: Task[] = [
  { work: 'A Node script runs', command: ['node', 'script.cjs'], remedy: OTHER_BACK_END },
  {
    work: 'A file watcher sees a change',
    command: ['node', 'watch.cjs'],
    remedy: 'Have watchers poll, with --env CHOKIDAR_USEPOLLING=1 --env WATCHPACK_POLLING=true.',
  },
  { work: 'Git makes a repository', command: ['git', 'init', '--quiet', '--bare', 'made'], remedy: OTHER_BACK_END },
  { work: 'A Python script runs', command: [PYTHON, 'script.py'], remedy: OTHER_BACK_END },
  overTls('curl', ['curl', '-sS', `https://${SITE}/curl`], 'Use a curl that reads CURL_CA_BUNDLE.'),
  overTls('Node', ['node', 'fetch.cjs'], 'Use Node 24 or later, whose fetch can follow the proxy variables.'),
  overTls(
    'Git',
    ['git', 'ls-remote', `https://${SITE}/git/`],
    'Use a git that reads GIT_SSL_CAINFO. On Windows: git config --global http.sslBackend openssl',
  ),
  {
    ...overTls(
      'pip',
      [
        PYTHON,
        '-m',
        'pip',
        'download',
        '--retries=0',
        '--disable-pip-version-check',
        `--index-url=https://${SITE}/pip/`,
        'x',
      ],
      'Give pip --use-deprecated=legacy-certs, or use uv.',
    ),
    missing: /No module named pip/,
  },
];

async function agentTasks(client: Client): Promise<Task[]> {
  const profiles = await client.call('profiles.list', { clientEnv: clientEnvironment() });
  return profiles.flatMap(({ title, agent, installed, trial }) =>
    agent && installed && trial
      ? [{ work: `${title} starts`, command: trial, isInstalled: true, remedy: OTHER_BACK_END }]
      : [],
  );
}

/** Cut at the end, and between words: the report could not recognise half of a secret, or a path without its start. */
const shortened = (line: string): string =>
  line.length > LONGEST_LINE ? line.slice(0, LONGEST_LINE).replace(/\S*$/, '…') : line;

async function attempt(
  client: Client,
  report: BackendReport,
  project: string,
  site: Site,
  task: Task,
): Promise<WorkResult> {
  const { work, command, visits, missing, isInstalled, remedy } = task;
  try {
    const { boxId, exitCode, stdout, stderr } = await run(client, {
      ...{ command, project, cwd: project, backend: report.backend, timeout: PATIENCE_SECONDS },
      ...{ allowNet: SITE, ask: false, freshHome: true, maxOutputBytes: 65_536 },
    });
    await client.call('boxes.remove', { box: boxId, force: true });
    if (visits === undefined ? exitCode === 0 : site.visited.has(visits)) return { work, outcome: 'works', detail: '' };
    if ((exitCode === NOT_FOUND && !isInstalled) || missing?.test(stderr))
      return { work, outcome: 'not-tried', detail: 'The box does not have this tool.' };
    const said = (stderr.trim() || stdout.trim()).split('\n').slice(-3).map(shortened).join(' / ');
    return {
      work,
      outcome: 'broken',
      detail: `It ended with status ${String(exitCode)}${said && `: ${said}`}\n${remedy}`,
    };
  } catch (error) {
    return { work, outcome: 'broken', detail: messageOf(error) };
  }
}

export async function tryWork(client: Client, report: BackendReport): Promise<WorkResult[]> {
  if (!report.capabilities.enforcedNetwork) {
    return [{ work: 'Everyday work', outcome: 'not-tried', detail: 'Its boxes would have an open network.' }];
  }
  const folder = realpathSync.native(mkdtempSync(join(tmpdir(), 'vitrine-self-test-')));
  try {
    const project = join(folder, 'project');
    mkdirSync(project);
    for (const [name, text] of Object.entries(FILES)) writeFileSync(join(project, name), text);
    using site = await openSite(folder);
    const results: WorkResult[] = [];
    for (const task of [...(await agentTasks(client)), ...TOOLS])
      results.push(await attempt(client, report, project, site, task));
    return results;
  } finally {
    await removeTree(folder);
  }
}
