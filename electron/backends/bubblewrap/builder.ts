import { lstatSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import type { Capabilities, LimitName } from '../../contract/backends.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { Places } from '../../system/places.ts';
import type { BoxHost } from '../backend.ts';
import { NO_GRANTS, type FixedAccess, type Plan } from '../plan.ts';
import { explain, namespaceRemedy } from './causes.ts';
import { prepareDirect } from './direct.ts';
import { EmptyBox, type EmptyBoxRequest } from './empty-box.ts';
import { Helper, HelperFailure } from './helper.ts';
import { HostListeners } from '../linux/host-listeners.ts';
import { SOCKETS } from '../linux/inside.ts';
import { Launcher } from './launcher.ts';
import { planSteps, type Surroundings } from '../linux/layout.ts';
import { DEFAULT_TMP_BYTES, enforceableLimits, findBwrap, isTurnedOff } from './machine.ts';
import { BubblewrapBox } from './running.ts';
import { stepFields, type Step } from '../linux/steps.ts';
import { imageSteps, systemMasks, systemStamp, systemSteps } from '../linux/system.ts';

export const FULL_CAPABILITIES: Capabilities = {
  heldFiles: true,
  transparentNetwork: true,
  enforcedNetwork: true,
  live: true,
  drafts: true,
  limits: ['memory', 'cpus', 'pids', 'tmp'],
  ports: true,
  exec: true,
  images: true,
  ownKernel: false,
};

const NO_NAMESPACES =
  'File access is fixed at launch, drafts are copies, and programs that ignore proxy variables cannot reach the network';

const SOCKET_FOLDER: Step = { kind: 'tmpfs', target: SOCKETS, bytes: 64 * 1024 };

export interface Built {
  box: BubblewrapBox;
  /** What this box lacks, and how to get it. */
  warnings: string[];
}

interface System extends EmptyBoxRequest {
  stamp: string;
  limits: LimitName[];
}

function withImage(system: System, { system: layers, user }: Plan): System {
  return layers
    ? { ...system, steps: [...imageSteps(layers), { ...SOCKET_FOLDER, create: true }], onImage: user }
    : system;
}

/** Builds boxes in the best way that the machine allows, and keeps one empty box ready. */
export class Builder {
  readonly #places: Places;
  readonly #listeners = new HostListeners();
  #launcher: Launcher | undefined;
  #system: System | undefined;
  #spare: EmptyBox | undefined;
  /** Kept only while it is yes, so that a machine that has been put right is noticed. */
  #holdsFiles: Promise<boolean> | undefined;
  #building = 0;
  #built = 0;
  #closed = false;

  constructor(places: Places) {
    this.#places = places;
  }

  async build(plan: Plan, host: BoxHost): Promise<Built> {
    let release: (() => void) | undefined;
    this.#building++;
    try {
      const system = withImage(this.#currentSystem(), plan);
      const launcher = this.#liveLauncher();
      release = launcher.hold();
      const empty = isTurnedOff('namespaces') ? null : await this.#emptyBox(launcher, system, plan.holdFiles);
      const built = await (empty ? this.#fill(empty, plan, host, system) : this.#direct(launcher, plan, host, system));
      void built.box.exited.then(release);
      // A broker that was started for one command would only pay for a spare.
      if (empty && !plan.system && ++this.#built > 1) setImmediate(() => this.#prepareSpare()).unref();
      return built;
    } catch (error) {
      release?.();
      throw explain(error);
    } finally {
      this.#building--;
    }
  }

  /** Only an empty box can tell whether the gate starts. It is kept for the launch that follows. */
  holdsFiles(): Promise<boolean> {
    if (isTurnedOff('namespaces') || isTurnedOff('gate')) return Promise.resolve(false);
    return (this.#holdsFiles ??= this.#tryGate());
  }

  async #tryGate(): Promise<boolean> {
    // The answer is forgotten below, which must come after it has been stored.
    await Promise.resolve();
    let release: (() => void) | undefined;
    let hasGate = false;
    try {
      const system = this.#currentSystem();
      const launcher = this.#liveLauncher();
      release = launcher.hold();
      const empty = await this.#emptyBox(launcher, system, true);
      this.#dropSpare();
      this.#spare = empty ?? undefined;
      return (hasGate = Boolean(empty?.gate));
    } catch (error) {
      throw explain(error);
    } finally {
      if (!hasGate) this.#holdsFiles = undefined;
      release?.();
    }
  }

  /** For a box without the gate. A plan that counted on the gate would run without its grants, and so is refused. */
  #granted({ granted, holdFiles }: Plan): FixedAccess {
    if (granted ?? !holdFiles) return granted ?? NO_GRANTS;
    this.#holdsFiles = undefined;
    throw new VitrineError(
      'unavailable',
      'The file gate has stopped working. Start the box again to run without it; `vitrine doctor` names the cause.',
    );
  }

  /** Begins the first box, which the helper then builds while the broker plans. Later ones find a spare. */
  expect(): void {
    if (this.#built > 0 || this.#closed || isTurnedOff('namespaces')) return;
    try {
      this.#currentSystem();
      this.#liveLauncher();
      this.#prepareSpare();
    } catch {
      // `build` meets the same failure, and explains it.
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#dropSpare();
    await Promise.all([this.#launcher?.close(), this.#listeners.close()]);
  }

  #currentSystem(): System {
    const stamp = systemStamp();
    if (this.#system?.stamp !== stamp) {
      this.#dropSpare();
      this.#system = {
        stamp,
        stage: this.#places.runtime,
        bwrap: findBwrap(),
        steps: [...systemSteps(), SOCKET_FOLDER],
        limits: enforceableLimits(),
      };
    }
    return this.#system;
  }

  #liveLauncher(): Launcher {
    // Where the host's mounts do not propagate, a spare would show the empty folder beneath a disk mounted since.
    if (!this.#launcher?.alive) this.#launcher = new Launcher(() => this.#dropSpare());
    return this.#launcher;
  }

  #dropSpare(): void {
    this.#spare?.discard();
    this.#spare = undefined;
  }

  #prepareSpare(): void {
    if (this.#closed || this.#spare || this.#building > 0 || !this.#system || !this.#launcher?.alive) return;
    this.#spare = new EmptyBox(this.#launcher, this.#system, true);
  }

  /** Null where the machine forbids the outer namespaces, or bwrap cannot work inside them. */
  async #emptyBox(launcher: Launcher, system: System, wantsGate: boolean): Promise<EmptyBox | null> {
    if (this.#spare?.helper.failure) this.#dropSpare();
    // A spare has this machine's own system.
    const empty = (system.onImage ? undefined : this.#spare) ?? new EmptyBox(launcher, system, wantsGate);
    if (empty === this.#spare) {
      // Boxes are being started faster than they are built, so the next one cannot wait for this one.
      const isBehind = !empty.isReady && this.#built > 1;
      this.#spare = isBehind ? new EmptyBox(launcher, system, true) : undefined;
    }
    try {
      await empty.ready;
      return empty;
    } catch (error) {
      empty.discard();
      if (error instanceof HelperFailure && (error.text === 'namespaces' || error.text.startsWith('bwrap:')))
        return null;
      throw error;
    }
  }

  async #fill(empty: EmptyBox, plan: Plan, host: BoxHost, system: System): Promise<Built> {
    const gate = plan.holdFiles ? empty.gate : null;
    const found = { limits: system.limits, heldFiles: gate !== null, transparentNetwork: empty.captures };
    const bind = (target: string): void => {
      const source = empty.gateMount + target;
      const step: Step = { kind: 'bind', source, target, writable: true, create: true, optional: true };
      empty.helper.send(['steps', ...stepFields([step])]);
    };
    const box = await BubblewrapBox.start(
      empty.helper,
      plan,
      host,
      { ...FULL_CAPABILITIES, ...found },
      async () => {
        const files = gate ? { gate: empty.gateMount, ...(await gate.serve(plan, host, bind)) } : this.#granted(plan);
        return this.#steps(plan, host, system, files);
      },
      this.#listeners,
    );
    // The gate's questions must stop with the box, which can be a moment before its helper has gone.
    void box.exited.then(() => gate?.close());
    return { box, warnings: empty.warnings };
  }

  async #direct(launcher: Launcher, plan: Plan, host: BoxHost, system: System): Promise<Built> {
    if (plan.system) throw new VitrineError('unavailable', `This box cannot run on an image. ${namespaceRemedy()}`);
    if (plan.devices?.length)
      throw new VitrineError('unavailable', `This box cannot have a device. ${namespaceRemedy()}`);
    const steps = [...system.steps, ...this.#steps(plan, host, system, this.#granted(plan))];
    const direct = prepareDirect(steps, plan);
    const helper = new Helper(launcher, {
      outer: null,
      bwrap: [system.bwrap, ...direct.arguments],
      sources: direct.sources,
    });
    await helper.when('ready');
    const lacking = {
      heldFiles: false,
      transparentNetwork: false,
      drafts: false,
      images: false,
      limits: system.limits,
    };
    const why = isTurnedOff('namespaces') ? 'VITRINE_WITHOUT turns the outer namespaces off.' : namespaceRemedy();
    const box = await BubblewrapBox.start(helper, plan, host, { ...FULL_CAPABILITIES, ...lacking }, () =>
      Promise.resolve([]),
    );
    return { box, warnings: [`${NO_NAMESPACES}. ${why}`] };
  }

  #steps(plan: Plan, host: BoxHost, system: System, files: Surroundings['files']): Step[] {
    const tmpBytes = Math.min(plan.limits.memoryBytes ?? Infinity, DEFAULT_TMP_BYTES);
    const hooks = 'gate' in files || !plan.git ? null : join(plan.git.commonDir, 'hooks');
    if (hooks !== null && lstatSync(hooks, { throwIfNoEntry: false })?.isSymbolicLink()) {
      host.notice(`${hooks} is a link, which only the file gate can protect: this box can change your git hooks.`);
    }
    const masks = systemMasks(this.#places, host, system.steps);
    return [
      { kind: 'tmpfs', target: '/dev/shm', bytes: tmpBytes, create: true },
      ...planSteps(plan, { hostname: hostname(), tmpBytes, systemMasks: masks, files }),
    ];
  }
}
