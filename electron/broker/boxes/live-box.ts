import { setTimeout as pause } from 'node:timers/promises';
import type { BoxHost, Exit, RunningBox } from '../../backends/backend.ts';
import type { FixedAccess } from '../../backends/plan.ts';
import type { Box, EndReason, Port, Signal } from '../../contract/boxes.ts';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import type { BoxGateway } from '../../gateway/box-gateway.ts';
import type { RunTool } from '../../workspace/prepared.ts';
import type { BoxAuthority } from '../asking/authority.ts';
import { browserFor, type OpenUrl } from '../asking/browser.ts';
import { restartsFor } from '../asking/fixed-grants.ts';
import type { Conversations } from '../conversations/conversations.ts';
import { withFlags } from '../launch/command.ts';
import { fixedAccessOf } from '../launch/file-access.ts';
import { withHints } from '../launch/hints.ts';
import type { Intent } from '../launch/intent.ts';
import { assertMayLeave, planToSend } from '../launch/leaving.ts';
import { seedHome, type Launch, type Prepared } from '../launch/prepare.ts';
import { MARKED_NOTICE } from '../launch/preview.ts';
import type { BoxRecord } from './box-record.ts';
import { Ports } from './ports.ts';
import { Restarts } from './restarts.ts';
import { Console } from '../terminal/console.ts';
import type { StoredScreens } from '../terminal/stored-screens.ts';

/** How long a command has to end by itself once asked. */
const GRACE_MS = 2000;
const PROGRESS_MS = 1000;
const TIMED_OUT = 124;
export const REFUSED = 125;
const NOT_FOUND = 127;

interface Needs {
  prepare: (launch: Launch) => Promise<Prepared>;
  runTool: RunTool;
  openUrl: OpenUrl;
  conversations: Pick<Conversations, 'restart'>;
  screens: StoredScreens;
}

/** One box, from its launch to its end. */
export class LiveBox {
  readonly intent: Intent;
  readonly record: BoxRecord;
  readonly authority: BoxAuthority;
  readonly console: Console;
  readonly ports: Ports;
  /** Resolves once everything of the box has been cleared away. */
  readonly ended: Promise<void>;
  readonly #needs: Needs;
  readonly #finish: () => void;
  readonly #cleanUp: (() => unknown)[] = [];
  readonly #cancel = new AbortController();
  readonly #gone = Promise.withResolvers<void>();
  readonly #restarts: Restarts | null;
  readonly #agreedToSend = new Set<string>();
  /** Copies of its files are made one after another. */
  #copying: Promise<unknown> = Promise.resolve();
  #running: RunningBox | null = null;
  #freezeAtStart = false;
  /** From a run's failure until the next is handed to the back end. */
  #isBetweenRuns = false;
  /** Lets a restart go on that a freeze has held up. */
  #wake = (): void => undefined;
  #gateway: BoxGateway | null = null;
  #endedBy: EndReason | null = null;
  #markedAt: number | null = null;

  constructor(needs: Needs, intent: Intent, record: BoxRecord, authority: BoxAuthority) {
    const { options } = intent;
    const { starter } = record;
    this.#needs = needs;
    this.intent = intent;
    this.record = record;
    this.authority = authority;
    this.#restarts = options.restart === 'on-failure' && options.detach ? new Restarts() : null;
    this.console = new Console(intent.boxId, options.terminal, options.detach ? null : starter, {
      screens: needs.screens,
      titles: intent.profile.activityTitles,
      earlierText: intent.earlierText,
    });
    this.console.onActivity((report) => record.box.state === 'ended' || record.update(report));
    this.ports = new Ports(
      authority,
      async (port) => this.running.dial(port),
      (ports) => {
        this.record.update({ ports });
      },
    );
    ({ promise: this.ended, resolve: this.#finish } = Promise.withResolvers<void>());
    if (options.detach) return;
    this.#cleanUp.push(
      starter.onClose(async () => {
        this.console.detach(starter);
        await this.stop(0);
      }),
    );
  }

  get running(): RunningBox {
    if (this.#running) return this.#running;
    throw new VitrineError('conflict', `${this.record.box.name} is not running.`);
  }

  /** Resolves when the command has started. If it rejects, the command has not run and the box is cleared away. */
  async start(): Promise<void> {
    const { intent, record, authority } = this;
    const { publish, timeout } = intent.options;
    const later = [...publish];
    for (const notice of intent.notices) record.notice(notice);
    await this.#launch(intent, async (forwarded) => {
      if (this.#markedAt !== null) record.notice(MARKED_NOTICE);
      // A marked box must ask first, and its start does not wait for the answer.
      else for (const { port, hostPort } of later.splice(0)) await this.publish(port, hostPort ?? port);
      // A dev container's port that is taken does not refuse the launch.
      later.push(...forwarded.filter((port) => !publish.some((each) => each.port === port)).map((port) => ({ port })));
    });
    if (timeout !== undefined) {
      const timer = setTimeout(() => void this.stop(GRACE_MS / 4, 'timeout'), timeout * 1000);
      void this.#gone.promise.then(() => clearTimeout(timer));
    }
    for (const { port, hostPort } of later) {
      this.publish(port, hostPort ?? port).catch((error: unknown) => record.notice(messageOf(error)));
    }
    if (this.authority.absence() !== null || record.box.state === 'ended') return;
    for (const offer of [...intent.policy.launchOffers(), ...intent.setupOffers]) authority.offer(offer);
  }

  /** One run of the command. If it cannot start, the box ends. */
  async #launch(intent: Intent, whenPrepared?: (ports: number[]) => Promise<void>): Promise<void> {
    const { record, authority } = this;
    let resume: string | null;
    try {
      this.policyChanged();
      const { repository, plan, gateway, hasWorkspace, ports } = await this.#needs.prepare({
        intent,
        record,
        authority,
        signal: this.#cancel.signal,
        cleanUp: this.#cleanUp,
      });
      this.#gateway = gateway;
      resume = hasWorkspace ? intent.boxId : null;
      await whenPrepared?.(ports);
      await assertMayLeave({
        intent,
        plan,
        authority,
        runTool: this.#needs.runTool,
        signal: this.#cancel.signal,
        agreed: this.#agreedToSend,
      });
      const holdsFiles = await intent.backend.holdsFiles?.();
      this.#cancel.signal.throwIfAborted();
      const granted = holdsFiles ? undefined : this.#grantFixedAccess();
      const sent = planToSend({ ...plan, granted }, intent, (text) => record.notice(text));
      this.#running = await intent.backend.launch(
        { ...sent, umask: record.starter.umask },
        { ...this.#host(gateway, plan.env), ...repository },
      );
    } catch (error) {
      await this.#end({ code: REFUSED, cause: { reason: 'failed', detail: messageOf(error) } });
      throw error;
    }
    record.update({ state: 'running', detail: null, capabilities: this.#running.capabilities });
    if (this.#cancel.signal.aborted) this.#running.kill();
    this.#restarts?.began();
    const output = this.console.connect(this.#running.io);
    void this.#running.exited.then((exit) => this.#exited(exit, output, { ...intent, resume, forkOf: undefined }));
    this.#obey();
    if (this.#freezeAtStart) await this.setFrozen(true).catch(() => this.stop(0));
  }

  /** A box that is restarted keeps its ports, terminal and rules, and gets all else afresh. */
  async #exited(exit: Exit, output: Promise<void>, again: Intent): Promise<void> {
    const mayRestart = this.#endedBy === null && !again.backend.isSpent?.();
    const { pauseMs = null, notice = null } = (mayRestart ? this.#restarts?.after(exit) : null) ?? {};
    if (notice !== null) this.record.notice(notice);
    if (pauseMs === null) return this.#end(exit, output);
    this.#running = null;
    this.#isBetweenRuns = true;
    this.record.update({ state: this.#freezeAtStart ? 'frozen' : 'starting', detail: notice });
    this.console.linger();
    await this.#clearUp([() => output]);
    await pause(pauseMs, undefined, { signal: this.#cancel.signal }).catch(() => undefined);
    await this.#untilThawed();
    if (this.#cancel.signal.aborted) return this.#end(exit);
    const whenPrepared = async (): Promise<void> => {
      await this.#untilThawed();
      this.#isBetweenRuns = false;
    };
    // The box's record has the cause.
    await this.#launch(again, whenPrepared).catch(() => undefined);
  }

  /** Freezing a run once it has started would come too late for what it does first. */
  async #untilThawed(): Promise<void> {
    while (this.#freezeAtStart && !this.#cancel.signal.aborted) await new Promise<void>((wake) => (this.#wake = wake));
  }

  #host(gateway: BoxGateway, env: Record<string, string>): BoxHost {
    const { authority, ports, record, intent } = this;
    const { profile, project, options } = intent;
    // Only a session on a terminal is restarted: a script's pipes have already carried part of the first run.
    const canRestart =
      options.terminal !== null &&
      profile.resumeArguments.length > 0 &&
      profile.matches.includes(intent.command[0] ?? '');
    const commandAgain = (): string[] =>
      withFlags(profile, this.#needs.conversations.restart(intent, record.box), {
        env,
        project: project.folder,
        task: undefined,
      });
    const listeningPorts = async (): Promise<number[]> => this.running.listeningPorts();
    let progressAt = performance.now();
    return {
      authority,
      proxied: gateway.proxied.bind(gateway),
      captured: gateway.captured.bind(gateway),
      signing: gateway.signing.bind(gateway),
      openUrl: withHints(browserFor({ authority, openUrl: this.#needs.openUrl, ports, listeningPorts }), record),
      hostLoopbackPorts: () => intent.policy.hostLoopbackPorts(),
      seed: (home, project) => seedHome(this, gateway, home, project),
      notice: record.notice.bind(record),
      progress: (text, isNews) => {
        if (isNews && text !== record.box.detail) record.tellStarter(text);
        record.progress(text);
        if (isNews || options.remote === undefined || performance.now() - progressAt < PROGRESS_MS) return;
        progressAt = performance.now();
        record.starter.send({ type: 'progress', job: 'launch', text, fraction: null });
      },
      signal: this.#cancel.signal,
      grantAgain: () => this.#grantFixedAccess(),
      ...(canRestart && { commandAgain }),
    };
  }

  /** A box that cannot ask is given its files all at once, so its mark cannot wait for a read. */
  #grantFixedAccess(): FixedAccess {
    const { intent, authority } = this;
    const { sensitive, ...access } = fixedAccessOf(intent.policy, intent.project.folder, authority.markedAt);
    for (const request of sensitive) authority.mark(request);
    authority.fix(access);
    return access;
  }

  async publish(port: number, hostPort?: number): Promise<Port> {
    if (!this.record.box.capabilities.ports) {
      throw new VitrineError('unavailable', `${this.record.box.backend} cannot publish ports.`);
    }
    const published = await this.ports.publish(port, hostPort, { agreed: true });
    this.record.light('wayOut', { kind: 'send', target: `127.0.0.1:${String(published.hostPort)}` });
    return published;
  }

  async lookForServers(): Promise<void> {
    const listening = await this.#running?.listeningPorts().catch(() => null);
    if (listening && this.#running) this.ports.noticed(listening);
  }

  /** Rules or marks have changed. */
  policyChanged(): void {
    const { markedAt } = this.authority;
    if (markedAt !== this.#markedAt) {
      const isNew = markedAt !== null && markedAt > (this.#markedAt ?? 0);
      if (isNew && this.ports.unpublishAll())
        this.record.notice('Its published ports were closed: it has private data.');
      this.#markedAt = markedAt;
      this.record.update({ lights: { ...this.record.box.lights, privateData: markedAt !== null } });
    }
    this.authority.changed();
    this.#obey();
  }

  /** A box whose folders are fixed must not keep what it has lost. Private data may be on its way, so there is no grace. */
  #obey(): void {
    const running = this.#running;
    const why = running && this.#endedBy === null ? this.authority.disobeys() : null;
    if (!running || why === null || restartsFor(running, why)) return;
    this.record.notice(`${why} Its back end cannot change a running box, so it was stopped. Resume it to carry on.`);
    running.kill();
    void this.stop(0);
  }

  setAway(away: boolean): void {
    this.record.update({ away });
    this.authority.withdrawIfAbsent();
  }

  async setFrozen(frozen: boolean): Promise<void> {
    this.#freezeAtStart = frozen;
    await this.#running?.setFrozen(frozen);
    if (this.#running) this.record.update({ state: frozen ? 'frozen' : 'running' });
    else if (this.#isBetweenRuns) this.record.update({ state: frozen ? 'frozen' : 'starting' });
    this.#wake();
    this.authority.frozenChanged();
  }

  /** Resolves when the host has the box's files as they are now. */
  async saveChanges(): Promise<void> {
    if (this.record.box.state !== 'frozen') await this.#running?.saveChanges?.();
  }

  /** Runs `copy` while no program of the box runs. */
  whileStill<T>(copy: () => Promise<T>): Promise<T> {
    const copied = this.#copying.then(async () => {
      if (this.record.box.state !== 'frozen') await this.#running?.saveSystem?.();
      await this.saveChanges();
      await this.#running?.setFrozen(true);
      return copy().finally(() => this.#running?.setFrozen(this.#freezeAtStart));
    });
    this.#copying = copied.catch(() => undefined);
    return copied;
  }

  signal(signal: Signal): void {
    if (signal === 'SIGKILL') this.#running?.kill();
    else this.#running?.signal(signal);
  }

  /** Asks the command to end, and kills the box when the grace is up. */
  async stop(graceMs = GRACE_MS, reason: EndReason = 'stopped'): Promise<Box> {
    const running = this.#running;
    if (running || this.#isBetweenRuns || this.record.box.state === 'starting') this.#endedBy ??= reason;
    this.#cancel.abort(new VitrineError('cancelled', 'The box was stopped before it had started.'));
    this.#wake();
    // Not sooner: a box that ignores the signal could flood its viewers. A time limit leaves its output to the owner.
    if (reason !== 'timeout') void this.#gone.promise.then(() => this.console.drain());
    this.console.keepFullScreen();
    const patient = graceMs > 0 && this.record.box.state !== 'frozen';
    if (patient) running?.signal(this.intent.profile.stopSignal);
    const timer = setTimeout(() => this.#running?.kill(), patient ? graceMs : 0);
    await this.ended;
    clearTimeout(timer);
    return this.record.box;
  }

  #outcome({ code, cause }: Exit): Pick<Box, 'exitCode' | 'reason' | 'detail'> {
    const { timeout } = this.intent.options;
    if (this.#endedBy === 'timeout') {
      return { exitCode: TIMED_OUT, reason: 'timeout', detail: `It reached its time limit of ${String(timeout)} s.` };
    }
    if (cause && this.#endedBy === null) return { exitCode: cause.reason === 'failed' ? REFUSED : code, ...cause };
    const install = code === NOT_FOUND ? this.intent.install : undefined;
    const reason = this.#endedBy ?? (code > 128 && code <= 128 + 64 ? 'signal' : 'exited');
    return { exitCode: code, reason, detail: install ? `Install it with: ${install}` : null };
  }

  /** One step's failure must not keep the others from running, nor the box from ending. */
  async #clearUp(steps: (() => unknown)[]): Promise<void> {
    for (const step of [...steps, ...this.#cleanUp.splice(0).reverse()]) {
      try {
        await step();
      } catch (error) {
        this.record.notice(`Clearing up after the box failed: ${messageOf(error)}`);
      }
    }
  }

  async #end(exit: Exit, output?: Promise<void>): Promise<void> {
    this.#running = null;
    this.#isBetweenRuns = false;
    this.#gone.resolve();
    this.console.linger();
    await this.#clearUp([
      () => this.ports.unpublishAll(),
      () => this.ports.noticed([]),
      () => (this.#endedBy === null ? this.#gateway?.finish() : undefined),
      () => this.authority.close(),
      () => output,
    ]);
    const ended = new Date().toISOString();
    this.record.update({ state: 'ended', ended, activity: null, activityMessage: null, ...this.#outcome(exit) });
    await this.console.close(this.record.box);
    this.#finish();
  }
}
