import type { Socket } from 'node:net';
import { constants } from 'node:os';
import type { Capabilities } from '../../contract/backends.ts';
import type { Signal, Usage } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { KILLED, type BoxHost, type BoxIo, type Exit, type RunningBox, type RunningCommand } from '../backend.ts';
import { readOrEmpty } from '../linux/cgroups.ts';
import type { Field } from '../linux/frames.ts';
import { cgroupLimits, confine, processBreach, type Confinement } from '../linux/limits.ts';
import type { HostListeners } from '../linux/host-listeners.ts';
import { listeningPorts } from '../linux/listening.ts';
import { childrenOf, UsageMeter } from '../linux/usage.ts';
import type { Command, Plan } from '../plan.ts';
import { explain } from './causes.ts';
import { FurtherCommands, ioOf, runFrame } from './commands.ts';
import { isAboutFurtherCommand, MAIN_COMMAND, type Helper } from './helper.ts';
import { CAPTURE_PORT, PROXY_PORT } from '../linux/inside.ts';
import { socketOf, type Handle, type Report } from './launcher.ts';
import { COUNTS_PROCESSES_PER_BOX } from './machine.ts';
import { stepFields, type Step } from '../linux/steps.ts';
import { CONNECTION_WINDOW, Traffic } from './traffic.ts';

/** Threads count too. Far above a large parallel build, and far below what would stall the machine. */
const DEFAULT_PROCESSES = 8192;

/** A box from the moment its helper is ready. */
export class BubblewrapBox implements RunningBox {
  readonly capabilities: Capabilities;
  readonly io: BoxIo;
  readonly exited: Promise<Exit>;

  readonly #helper: Helper;
  readonly #plan: Plan;
  readonly #host: BoxHost;
  readonly #traffic: Traffic;
  readonly #further: FurtherCommands;
  readonly #began = performance.now();
  readonly #ended = Promise.withResolvers<Exit>();
  readonly #replies = new Map<number, (report: Report | null, handle?: Handle) => void>();
  #nextRequest = 0;
  #init: number | undefined;
  #meter: UsageMeter | undefined;
  #confinement: Confinement | undefined;
  /** Set once the box is on its way out. */
  #exit: Exit | undefined;

  /** Applies the limits and the steps, and starts the command. If it rejects, nothing of the box is left. */
  static async start(
    helper: Helper,
    plan: Plan,
    host: BoxHost,
    capabilities: Capabilities,
    steps: () => Promise<Step[]>,
    listeners?: HostListeners,
  ): Promise<BubblewrapBox> {
    let box: BubblewrapBox | undefined;
    try {
      box = new BubblewrapBox(helper, plan, host, capabilities);
      await box.#run(steps, listeners);
      return box;
    } catch (error) {
      helper.kill();
      await helper.gone;
      if (box) await box.#abandon();
      throw error;
    }
  }

  private constructor(helper: Helper, plan: Plan, host: BoxHost, capabilities: Capabilities) {
    this.capabilities = capabilities;
    this.exited = this.#ended.promise;
    this.#helper = helper;
    this.#plan = plan;
    this.#host = host;
    this.#traffic = new Traffic(helper, host, plan.signing, (port) => this.dial(port));
    this.#further = new FurtherCommands(helper, plan);
    this.io = ioOf(helper, MAIN_COMMAND, plan, (name) => helper.takeStream(name));
    helper.listener = (report, handle) => this.#hear(report, handle);
    void helper.gone.then(() => this.#onGone());
  }

  async #run(steps: () => Promise<Step[]>, listeners: HostListeners | undefined): Promise<void> {
    const { boxId, limits, nestedUserNamespaces, umask } = this.#plan;
    // Only a cgroup remembers that it refused a thread, so it goes first where there is one, and the rlimit stays behind it.
    const cgroupCounts = limits.pids !== undefined && (!COUNTS_PROCESSES_PER_BOX || cgroupLimits().includes('pids'));
    const inCgroup = { ...limits, pids: cgroupCounts ? limits.pids : undefined };
    if (Object.values(inCgroup).some((amount) => amount !== undefined)) {
      this.#confinement = await confine(boxId, await this.#initPid(), inCgroup, 1);
    }
    if (this.capabilities.transparentNetwork) {
      this.#traffic.updateHostPorts();
      await listeners?.watch((ports) => this.#traffic.noteHostListeners(ports), this.exited);
      void this.exited.then(this.#host.authority.onChange(() => this.#traffic.updateHostPorts()));
    }
    const withInit = (limits.pids ?? DEFAULT_PROCESSES) + 1;
    const processes = COUNTS_PROCESSES_PER_BOX ? Math.min(withInit + Number(cgroupCounts), 2 ** 30) : 0;
    this.#helper.send(
      ['steps', ...stepFields(await steps())],
      ['confine', Number(nestedUserNamespaces), processes, Number(umask !== undefined), umask ?? 0],
      runFrame(MAIN_COMMAND, this.#plan, this.#plan),
      ['credit', CONNECTION_WINDOW],
    );
    await this.#helper.when('started');
  }

  /** Nobody will read the streams of a box whose start failed. */
  async #abandon(): Promise<void> {
    this.io.output.destroy();
    if (this.io.kind === 'pipes') this.io.errors.destroy();
    await this.exited;
    await this.#confinement?.release();
  }

  signal(signal: Signal): void {
    this.#helper.send(['signal', MAIN_COMMAND, constants.signals[signal]]);
  }

  async exec(command: Command): Promise<RunningCommand> {
    if (this.#exit) throw new VitrineError('conflict', 'The box has ended.');
    return this.#further.start({ ...command, command: [...(this.#plan.system?.enter ?? []), ...command.command] });
  }

  kill(): void {
    // After the command's own exit only its last output is left, which killing would lose.
    if (this.#exit) return;
    this.#exit = { code: KILLED };
    this.#helper.kill();
  }

  /** Ends the box because something that it depends on has failed. */
  #fail(detail: string): void {
    if (this.#exit) return;
    this.#exit = { code: 125, cause: { reason: 'failed', detail } };
    this.#helper.kill();
  }

  async setFrozen(frozen: boolean): Promise<void> {
    const { report } = await this.#ask('freeze', Number(frozen));
    if (report?.event === 'refused') throw new VitrineError('failed', 'The box could not be frozen. Stop it instead.');
  }

  async listeningPorts(): Promise<number[]> {
    // /proc walks every connection on the machine, so the helper is asked wherever it can see the box's sockets.
    const { report } = await this.#ask('ports');
    if (!report) return [];
    const ports =
      report.event === 'done'
        ? report.text.split(' ').filter(Boolean).map(Number)
        : await this.#initPid().then(listeningPorts, () => []);
    return [...new Set(ports)].filter((port) => port !== PROXY_PORT && port !== CAPTURE_PORT).sort((a, b) => a - b);
  }

  async dial(port: number): Promise<Socket> {
    const { handle } = await this.#ask('dial', port);
    if (!handle) throw new VitrineError('not-found', `Nothing in the box listens on port ${port}.`);
    return socketOf(handle, { allowHalfOpen: true }).setNoDelay();
  }

  async usage(): Promise<Usage | null> {
    const pid = await this.#initPid().catch(() => null);
    return pid === null ? null : (this.#meter ??= new UsageMeter(pid, this.#began)).read();
  }

  async #initPid(): Promise<number> {
    const helper = (await this.#helper.when('spawned')).number;
    this.#init ??= childrenOf(helper)
      .filter((pid) => readOrEmpty(`/proc/${pid}/comm`) === 'bwrap\n')
      .flatMap((pid) => childrenOf(pid))[0];
    if (this.#exit || this.#init === undefined) throw new VitrineError('failed', 'The box has no processes.');
    return this.#init;
  }

  /** The report is null if the box ends first. */
  #ask(verb: string, ...fields: Field[]): Promise<{ report: Report | null; handle?: Handle }> {
    if (this.#exit) return Promise.resolve({ report: null });
    const request = (this.#nextRequest = (this.#nextRequest + 1) % 2 ** 31);
    this.#helper.send([verb, request, ...fields]);
    return new Promise((resolve) => this.#replies.set(request, (report, handle) => resolve({ report, handle })));
  }

  #hear(report: Report, handle?: Handle): void {
    if (isAboutFurtherCommand(report)) {
      this.#further.hear(report, handle);
    } else if (report.event === 'exited') {
      const [code = KILLED, processesLeft = 0] = report.text.split(' ').map(Number);
      this.#onExited(code, processesLeft);
    } else if (report.event === 'gate-died') {
      if (this.capabilities.heldFiles) this.#fail("The box's file gate stopped.");
    } else if (['dialled', 'done', 'refused'].includes(report.event)) {
      const reply = this.#replies.get(report.number);
      this.#replies.delete(report.number);
      if (reply) reply(report, handle);
      else handle?.close();
    } else if (handle) {
      if (this.#exit) handle.close();
      else this.#traffic.accept(report, handle);
    }
  }

  #onExited(code: number, processesLeft: number): void {
    if (this.#exit) return;
    const { limits, home, project, mounts } = this.#plan;
    const full = limits.pids !== undefined && processesLeft > 0 && processesLeft + 1 >= limits.pids;
    const detail = code === 0 ? null : (this.#confinement?.breach() ?? (full ? processBreach(limits.pids ?? 0) : null));
    this.#exit = detail === null ? { code } : { code, cause: { reason: 'limit', detail } };
    this.#helper.send(['release']);
    // The box's processes are gone. Its namespaces take the kernel a while longer, which matters only to an overlay,
    // whose folders must not be used again while it is mounted, and to a cgroup, which must be empty to be removed.
    const hasOverlay = [home, project, ...mounts].some(({ source }) => source.kind === 'overlay');
    if (!hasOverlay && !this.#plan.system && !this.#confinement) this.#finish(this.#exit);
  }

  async #onGone(): Promise<void> {
    if (!this.#exit) {
      const breach = this.#confinement?.breach();
      const { failure } = this.#helper;
      const detail = failure?.event === 'failed' ? explain(failure).message : "The box's helper was killed.";
      this.#exit = breach
        ? { code: KILLED, cause: { reason: 'limit', detail: breach } }
        : { code: 125, cause: { reason: 'failed', detail } };
    }
    await this.#confinement?.release();
    this.#finish(this.#exit);
  }

  #finish(exit: Exit): void {
    this.io.input.destroy();
    this.#further.close();
    for (const reply of this.#replies.values()) reply(null);
    this.#replies.clear();
    this.#ended.resolve(exit);
  }
}
