import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Backend } from '../../../electron/backends/backend.ts';
import { isRemoteKind, type AnyBackendName, type Capabilities } from '../../../electron/contract/backends.ts';
import type { Machine } from '../machine.ts';
import type { RunOptions } from '../process.ts';

const PRELUDE = readFileSync(join(import.meta.dirname, 'prelude.cjs'), 'utf8');

export interface Traits extends Capabilities {
  /** Its boxes have a POSIX shell. The others run each test's JavaScript. */
  shell: boolean;
  /** Its boxes are Linux and the host is not: they have none of the host's programs, and no denial in a shared folder. */
  foreign: boolean;
  /** What a box writes to a granted folder reaches the host. */
  keepsGrantWrites: boolean;
  /** Its boxes run on an image, whose system they can write to. */
  onImage?: boolean;
  /** Its boxes end when their broker is killed, and not only at the next one's sweep. */
  diesWithBroker: boolean;
  /** Its boxes are on another machine, which is sent none of the host's programs and no secret. */
  remote: boolean;
}

export async function traitsOf(backend: Backend<AnyBackendName>): Promise<Traits> {
  const { available, reason, capabilities } = await backend.probe();
  if (!available) throw new Error(`${backend.name} is unavailable: ${reason}`);
  return {
    ...capabilities,
    shell: backend.translateProbes === undefined,
    foreign: (capabilities.ownKernel || isRemoteKind(backend.name)) && process.platform !== 'linux',
    keepsGrantWrites: true,
    diesWithBroker: true,
    remote: isRemoteKind(backend.name),
  };
}

/** The same steps in both languages. The JavaScript has what `prelude.cjs` defines, and may `await`. */
export interface Script {
  sh: string;
  js: string;
}

/** One back end on one test's machine. */
export class Subject {
  readonly name: AnyBackendName;
  readonly traits: Traits;
  readonly #machine: Machine;

  constructor(name: AnyBackendName, traits: Traits, machine: Machine) {
    this.name = name;
    this.traits = traits;
    this.#machine = machine;
  }

  /** The SDK's options that choose this back end. */
  get options() {
    return { backend: this.name, openNetwork: !this.traits.enforcedNetwork };
  }

  /** The arguments of `vitrine` that run a command in a box. */
  arguments(command: string[], flags: string[] = []) {
    const consent = this.traits.enforcedNetwork ? [] : ['--open-network'];
    return ['run', '--backend', this.name, ...consent, ...flags, '--', ...command];
  }

  /** JavaScript travels in a variable, since cmd.exe cannot pass on a line break. */
  argumentsFor({ sh, js }: Script, flags: string[] = [], shell = 'sh') {
    if (this.traits.shell) return this.arguments([shell, '-c', sh], flags);
    const source = `${PRELUDE}\n(async () => {\n${js}\n})();`;
    return this.arguments(['node', '-e', 'eval(process.env.SCRIPT)'], [...flags, '--env', `SCRIPT=${source}`]);
  }

  run(script: Script, flags?: string[], options?: RunOptions) {
    return this.#machine.vitrine(this.argumentsFor(script, flags), options);
  }

  start(script: Script, flags?: string[], options?: RunOptions) {
    return this.#machine.spawn(this.argumentsFor(script, flags), options);
  }

  /** Brings the work of an ended box into the project, where it is not there already. */
  async keep(box: string) {
    if (!this.traits.live) await this.#machine.ok(['apply', box]);
  }
}
