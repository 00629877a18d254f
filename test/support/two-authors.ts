// A person and a box work on one repository in random order. What the box does is also done on a plain copy of the
// project, and what Vitrine merges is also merged by git. Every line that is written is unique.
import * as fc from 'fast-check';
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { brokerOf } from './drafts.ts';
import { removeTree, type Folder } from './folder.ts';
import type { Machine } from './machine.ts';
import { numberedLines } from './trees.ts';

const NAMES = ['a', 'b', 'c'];
const GIT = 'git -c user.name=Someone -c user.email=someone@example.com';
const SEEN =
  'git status --short; git branch --show-current; git log --format=%s; git stash list --format=%s | wc -l; tail -n+1 a b c 2>&1';

type Files = Record<string, string | null>;
type Vitrine = Awaited<ReturnType<Machine['sdk']>>;
type Client = Awaited<ReturnType<typeof brokerOf>>;

const edit = fc.record({ name: fc.constantFrom(...NAMES), line: fc.integer({ min: 1, max: 24 }) });
const action = fc.record({
  does: fc.constantFrom('edit', 'edit', 'commit', 'commit', 'stash', 'switch', 'remove'),
  edit,
});
const step = fc.oneof(
  { weight: 4, arbitrary: fc.record({ by: fc.constant('person' as const), action }) },
  {
    weight: 4,
    arbitrary: fc.record({
      by: fc.constant('draft' as const),
      actions: fc.array(action, { minLength: 1, maxLength: 3 }),
    }),
  },
  { weight: 1, arbitrary: fc.record({ by: fc.constant('pull' as const), edit }) },
  { weight: 1, arbitrary: fc.record({ by: fc.constant('update' as const) }) },
  { weight: 2, arbitrary: fc.record({ by: fc.constant('apply' as const), isUndone: fc.boolean() }) },
  { weight: 1, arbitrary: fc.record({ by: fc.constant('live' as const), edits: fc.tuple(edit, edit) }) },
);
type Value<T> = T extends fc.Arbitrary<infer Inner> ? Inner : never;

const filesOf = (folder: Folder): Files =>
  Object.fromEntries(
    NAMES.map((name) => [name, existsSync(folder.join(name)) ? readFileSync(folder.join(name), 'utf8') : null]),
  );
const lines = (text: string) => text.split('\n').filter(Boolean);
/** Every commit that a branch, a tag or a stash holds. */
const reachable = (folder: Folder) =>
  lines(folder.git('rev-list', '--all', ...lines(folder.git('stash', 'list', '--format=%H'))));
const shell = (folder: Folder, script: string) =>
  spawnSync('sh', ['-c', script], {
    cwd: folder.path,
    encoding: 'utf8',
    env: { PATH: process.env.PATH, HOME: folder.path },
  }).stdout;

class Story {
  readonly #vitrine: Vitrine;
  readonly #client: Client;
  readonly #folder: Folder;
  readonly #project: Folder;
  #draft: { box: string; base: Files; plain: Folder; commits: string[] } | null = null;
  #count = 0;

  constructor(vitrine: Vitrine, client: Client, folder: Folder) {
    this.#vitrine = vitrine;
    this.#client = client;
    this.#folder = folder;
    this.#project = folder.folder('project');
  }

  async run(steps: Value<typeof step>[], workspace: string) {
    await this.#project.gitInit({ a: numberedLines(24), b: numberedLines(24) });
    for (const next of [...steps, { by: 'apply', isUndone: false } as const]) {
      const commits = reachable(this.#project);
      if (next.by === 'person') shell(this.#project, this.#script(next.action));
      else if (next.by === 'pull') this.#pull(next.edit);
      else if (next.by === 'draft') await this.#work(next.actions, workspace);
      else if (next.by === 'update') await this.#update();
      else if (next.by === 'live') await this.#live(next.edits);
      else await this.#apply(next.isUndone);
      expect(reachable(this.#project)).toEqual(expect.arrayContaining(commits));
    }
    this.#project.git('fsck', '--strict');
  }

  #edit({ name, line }: Value<typeof edit>) {
    const text = `text-${++this.#count}`;
    return `test -e ${name} || seq -f '${text} %g' 24 > ${name}; sed -i '${line}s/.*/${text}/' ${name}`;
  }

  /** It may fail, and then fails alike everywhere. */
  #script({ does, edit }: Value<typeof action>) {
    if (does === 'switch')
      return (
        'if [ "$(git branch --show-current)" = main ]; then git switch -qc ' +
        `side-${++this.#count}; else git switch -q main; fi`
      );
    if (does === 'remove') return `rm -f ${edit.name}`;
    const then = { commit: `git add -A; ${GIT} commit -qm commit-${this.#count + 1}`, stash: `${GIT} stash -qu` }[
      does as string
    ];
    return `${this.#edit(edit)}; ${then ?? 'true'}`;
  }

  #copyOfProject() {
    const copy = this.#folder.folder(`copy-${++this.#count}`);
    execFileSync('cp', ['-a', `${this.#project.path}/.`, copy.path]);
    return copy;
  }

  #pull(change: Value<typeof edit>) {
    const remote = this.#copyOfProject();
    shell(remote, `git reset -q --hard; ${this.#script({ does: 'commit', edit: change })}`);
    shell(this.#project, `git pull -q --ff-only ${remote.path}`);
  }

  /** What git makes of two sides. Null where it finds a conflict. */
  #merged(base: Files, ours: Files, theirs: Files): Files | null {
    const merged: Files = {};
    for (const name of NAMES) {
      const sides = [ours[name]!, base[name]!, theirs[name]!];
      if (sides[0] === sides[1] || sides[0] === sides[2]) merged[name] = sides[2]!;
      else if (sides[1] === sides[2]) merged[name] = sides[0]!;
      else if (sides.some((side) => side === null)) return null;
      else {
        const paths = sides.map(
          (side, at) => (writeFileSync(this.#folder.join(`side-${at}`), side), this.#folder.join(`side-${at}`)),
        );
        const { status, stdout } = spawnSync('git', ['merge-file', '-p', ...paths], { encoding: 'utf8' });
        if (status !== 0) return null;
        merged[name] = stdout;
      }
    }
    return merged;
  }

  async #inDraft(script: string, options: object) {
    const result = await this.#vitrine.run({ command: ['sh', '-c', script], project: this.#project.path, ...options });
    if (this.#draft) this.#draft.box = result.boxId;
    return result;
  }

  /** Each call after the first stops and resumes the draft. */
  async #work(actions: Value<typeof action>[], workspace: string) {
    const script = `${actions.map((each) => this.#script(each)).join('\n')}\n${SEEN}`;
    const options = this.#draft ? { resume: this.#draft.box } : { workspace };
    this.#draft ??= {
      box: '',
      base: filesOf(this.#project),
      plain: this.#copyOfProject(),
      commits: reachable(this.#project),
    };
    expect((await this.#inDraft(script, options)).stdout).toBe(shell(this.#draft.plain, script));
  }

  async #update() {
    if (!this.#draft) return;
    const { box, base, plain } = this.#draft;
    const before = filesOf(this.#project);
    const expected = this.#merged(base, before, filesOf(plain));
    const updating = this.#vitrine.update(box);
    if (expected === null) return expect(updating).rejects.toMatchObject({ code: 'conflict' });
    await updating;
    const fresh = this.#folder.folder(`copy-${++this.#count}`);
    const { stdout } = await this.#inDraft('tar c . | base64', { resume: box });
    execFileSync('tar', ['x'], { cwd: fresh.path, input: Buffer.from(stdout, 'base64') });
    expect([filesOf(fresh), filesOf(this.#project)]).toEqual([expected, before]);
    fresh.git('fsck', '--strict');
    Object.assign(this.#draft, { base: before, plain: fresh, commits: reachable(this.#project) });
  }

  async #apply(isUndone: boolean) {
    if (!this.#draft) return;
    const { box, base, plain, commits } = this.#draft;
    const project = this.#project;
    const [before, had] = [filesOf(project), reachable(project)];
    const shown = await this.#client.call('changes.list', { box });
    const { newBranch } = shown.destination!;
    const expected = newBranch === null ? this.#merged(base, before, filesOf(plain)) : before;
    if (newBranch === null) expect(shown.conflicts.length > 0).toBe(expected === null);
    if (expected === null) {
      await expect(this.#vitrine.apply(box)).rejects.toMatchObject({ code: 'conflict' });
      return expect(filesOf(project)).toEqual(before);
    }
    await this.#vitrine.apply(box);
    expect(filesOf(project)).toEqual(expected);

    const arrived = reachable(project).filter((id) => !had.includes(id));
    const changedBy = (id: string) =>
      lines(project.git('show', '--format=', '--name-only', '--no-renames', '--diff-merges=first-parent', id));
    for (const id of arrived) {
      const commit = shown.commits.find((each) => each.id === id);
      if (commit) expect(changedBy(id)).toEqual(commit.files);
      else expect(project.git('log', '-1', '--format=%D', id).trim()).toBe(newBranch);
    }
    const trees = (folder: Folder, ids: string[]) => ids.map((id) => folder.git('rev-parse', `${id}^{tree}`));
    // The same steps at another moment give other commits, with the same content.
    const made = reachable(plain).filter((id) => !commits.includes(id));
    expect(trees(project, reachable(project))).toEqual(expect.arrayContaining(trees(plain, made)));

    if (isUndone && (await this.#client.call('changes.list', { box })).canTakeBack) {
      await this.#vitrine.undo(box);
      expect([filesOf(project), reachable(project).sort()]).toEqual([before, had.sort()]);
    } else {
      await this.#vitrine.rm(box, { force: newBranch !== null });
      this.#draft = null;
    }
  }

  async #live([its, theirs]: [Value<typeof edit>, Value<typeof edit>]) {
    const project = this.#project;
    const before = filesOf(project);
    const { boxId } = await this.#vitrine.run({
      command: ['sh', '-c', this.#edit(its)],
      project: project.path,
      workspace: 'live',
      profile: 'shell',
    });
    const after = filesOf(project);
    shell(project, this.#edit(theirs));
    const edited = filesOf(project);
    const expected = this.#merged(after, edited, before);
    if (expected === null) await expect(this.#vitrine.undo(boxId)).rejects.toMatchObject({ code: 'conflict' });
    else {
      await this.#vitrine.undo(boxId);
      expect(filesOf(project)).toEqual(expected);
      await this.#vitrine.restore(boxId);
    }
    expect(filesOf(project)).toEqual(edited);
  }
}

export async function checkAgainstGit(machine: Machine, workspace: string, options: { seed: number; numRuns: number }) {
  const [vitrine, client] = [await machine.sdk(), await brokerOf(machine)];
  let count = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 16 }), async (steps) => {
    const folder = machine.home.folder(`story-${++count}`);
    await new Story(vitrine, client, folder).run(steps, workspace);
    removeTree(folder.path);
  });
  await fc.assert(property, { ...options, endOnFailure: true, includeErrorInReport: true });
}
