import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Answer, BoxRules } from '../../electron/rules/box-rules.ts';
import { imaginedBox } from '../../electron/rules/explain.ts';
import { importRules } from '../../electron/rules/import.ts';
import { reviewRule } from '../../electron/rules/review.ts';
import { Rulebook } from '../../electron/rules/rulebook.ts';
import { ruleTarget } from '../../electron/rules/written-rules.ts';
import { startSchema, type StartInput } from '../../electron/contract/boxes.ts';
import type { Effect, Kind, Request } from '../../electron/contract/requests.ts';
import type { NewRule } from '../../electron/store/rules.ts';
import { Store } from '../../electron/store/store.ts';

/** The real rules over a real store and a throw-away home, with no boxes: the test makes their requests. */
export class Desk {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'vitrine-rules-')));
  readonly home = join(this.root, 'home');
  readonly state = join(this.home, '.local/state/vitrine');
  readonly project = join(this.home, 'code/app');
  readonly adminFile = join(this.root, 'admin/policy.json');
  readonly policies: Rulebook;
  readonly #cleanUp = new DisposableStack();
  #boxes = 0;

  constructor() {
    this.#cleanUp.defer(() => rmSync(this.root, { recursive: true }));
    for (const folder of [this.state, join(this.project, '.git')]) mkdirSync(folder, { recursive: true });
    this.policies = this.broker();
  }

  /** The rules as a broker that starts now would find them. */
  broker(adminOwner = process.getuid!()) {
    const store = new Store(this.state);
    const places = { home: this.home, state: this.state, runtime: join(this.root, 'run'), hidden: [this.state] };
    const policies = new Rulebook({ places, store, emit() {}, admin: { file: this.adminFile, owner: adminOwner } });
    this.#cleanUp.defer(() => store.close());
    return policies;
  }

  path = (text: string) => text.replace(/^~/, this.home);

  write(name: string, content: string | Uint8Array = '') {
    const path = this.path(name);
    mkdirSync(dirname(path), { recursive: true, mode: 0o755 });
    writeFileSync(path, content, { mode: 0o644 });
    return path;
  }

  rule(effect: Effect, kind: Kind, written: string, more: Partial<NewRule> = {}): NewRule {
    const target = ruleTarget(
      { effect, kind, target: written, scope: more.scope ?? 'project' },
      this.project,
      this.home,
    );
    const project = more.scope === 'everywhere' ? null : this.project;
    return { effect, kind, target, scope: 'project', project, box: null, readOnly: false, origin: 'added', ...more };
  }

  add(...rule: Parameters<Desk['rule']>) {
    return this.policies.records.addOne(this.rule(...rule));
  }

  import(content: string, scope: 'project' | 'everywhere' = 'project') {
    const project = { folder: this.project, repository: this.project };
    const { setting } = this.policies.hypothetical(imaginedBox(project));
    const { home, policies } = this;
    const review = (rule: NewRule) => reviewRule(rule, setting);
    return importRules(this.write('~/import.json', content), {
      records: policies.records,
      home,
      scope,
      project: () => project,
      review,
    });
  }

  box(options: Partial<StartInput> = {}, policies = this.policies) {
    const folder = this.path(options.project ?? this.project);
    const boxId = `box${++this.#boxes}`;
    const subject = imaginedBox({ folder, repository: folder }, { ...options, boxId });
    policies.refresh();
    const started = { ...subject, backend: options.backend ?? subject.backend };
    return new DeskBox(
      this,
      boxId,
      policies.forBox({ ...started, options: startSchema.parse({ cwd: folder, ...options }) }),
    );
  }

  [Symbol.dispose]() {
    this.#cleanUp.dispose();
  }
}

class DeskBox {
  readonly id: string;
  readonly policy: BoxRules;
  markedAt: number | null = null;
  readonly #desk: Desk;

  constructor(desk: Desk, id: string, policy: BoxRules) {
    this.#desk = desk;
    this.id = id;
    this.policy = policy;
  }

  decide(kind: Kind, target: string, more: Partial<Request> = {}) {
    return this.policy.decide({ kind, target: this.#desk.path(target), ...more }, this.markedAt);
  }

  /** `allow`, `deny`, `ask`, or `absent` for a quiet denial. */
  effect(...request: Parameters<DeskBox['decide']>) {
    const decision = this.decide(...request);
    return decision.effect === 'deny' && decision.quiet ? 'absent' : decision.effect;
  }

  card(kind: Kind, target: string, more: Partial<Request> = {}) {
    const request = { kind, target: this.#desk.path(target), ...more };
    const decision = this.policy.decide(request, this.markedAt);
    if (decision.effect !== 'ask') throw new Error(`${kind} ${target} does not ask: ${decision.reason}`);
    const offer = this.policy.offer(request, decision);
    const answer = (given: Answer) => this.policy.record(request, decision, given);
    return {
      ...offer,
      suggested: offer.suggestion.target.replace(this.#desk.home, '~'),
      allow: (change: Partial<Answer> = {}) => answer({ effect: 'allow', ...offer.suggestion, ...change }),
      deny: () => answer({ effect: 'deny', target: request.target, scope: 'box' }),
    };
  }
}
