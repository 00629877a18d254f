import { join } from 'node:path';
import { messageOf } from '../../contract/errors.ts';
import { openGate, type Gate } from '../../gate/gate.ts';
import { nativeHelper } from '../../system/installation.ts';
import { stagedArguments } from './arguments.ts';
import { describeErrno } from './causes.ts';
import { Helper } from './helper.ts';
import { socketOf, type Launcher } from './launcher.ts';
import { isTurnedOff, UID } from './machine.ts';
import type { Step } from '../linux/steps.ts';

const NO_CAPTURE = 'Programs that ignore proxy variables cannot reach the network';
const NO_GATE = "File access is fixed at launch, and git's hooks and settings are only mounted read-only";

export interface EmptyBoxRequest {
  bwrap: string;
  /** An existing folder, which is covered inside the outer namespace. */
  stage: string;
  steps: readonly Step[];
  /** Set for a box on an image, which it can write to: the ids that its user has there. */
  onImage?: { uid: number; gid: number };
}

/**
 * A running box with the system's programs and no plan yet. Its project and home arrive later, by mount propagation,
 * so one can be built before anybody asks. Each is used once.
 */
export class EmptyBox {
  readonly helper: Helper;
  /** Where the outer namespace has the gate's tree. */
  readonly gateMount: string;
  /** Rejects with a `HelperFailure`. */
  readonly ready: Promise<void>;
  /** What this machine lacks, and how to get it. Complete once ready, as are the fields below. */
  readonly warnings: string[] = [];
  isReady = false;
  captures = false;
  gate: Gate | null = null;

  constructor(launcher: Launcher, { bwrap, stage, steps, onImage }: EmptyBoxRequest, wantsGate: boolean) {
    const capture = !isTurnedOff('capture');
    const gate = wantsGate && !isTurnedOff('gate') ? nativeHelper('vitrine-gate') : null;
    this.gateMount = join(stage, 'gate');
    this.helper = new Helper(launcher, {
      outer: { stage, steps, gate, capture },
      bwrap: [bwrap, ...stagedArguments(stage, UID, onImage)],
      sources: [],
    });
    this.helper.listener = ({ event }, handle) => {
      // The launcher keeps the broker running for as long as a box needs it.
      if (event === 'gate' && handle) this.gate = openGate(socketOf(handle, {}).unref());
      else handle?.close();
    };
    void this.helper.gone.then(() => this.gate?.close());
    this.ready = this.#prepare(capture);
    // Nobody is waiting for a spare.
    this.ready.catch(() => undefined);
  }

  discard(): void {
    this.helper.kill();
  }

  async #prepare(capture: boolean): Promise<void> {
    await this.helper.when('ready');
    const errno = capture ? (await this.helper.when('capture')).number : null;
    this.captures = errno === 0;
    if (errno === null) {
      this.warnings.push(`${NO_CAPTURE}: VITRINE_WITHOUT turns the capture off.`);
    } else if (errno !== 0) {
      const remedy = 'Load it with: sudo modprobe -a nf_tables nft_tproxy';
      this.warnings.push(`${NO_CAPTURE}: nftables refused the capture (${describeErrno(errno)}). ${remedy}`);
    }
    if (isTurnedOff('gate')) this.warnings.push(`${NO_GATE}: VITRINE_WITHOUT turns the gate off.`);
    await this.gate?.ready.catch((error: unknown) => {
      this.gate?.close();
      this.gate = null;
      this.warnings.push(`${NO_GATE}. ${messageOf(error)}`);
    });
    if (this.helper.failure) throw this.helper.failure;
    this.isReady = true;
  }
}
