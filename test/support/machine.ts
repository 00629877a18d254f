import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { dial } from '../../electron/control/client.ts';
import { findPlaces } from '../../electron/system/places.ts';
import { Broker } from './broker.ts';
import { cli, root } from './checkout.ts';
import { Folder, removeTree } from './folder.ts';
import { accountInTestHost, type Account } from './account.ts';
import { isRunning, jsonLines, Running, type Env, type RunOptions } from './process.ts';
import type { TerminalOptions } from './terminal.ts';
import { until } from './wait.ts';

/** One person's computer: a throw-away home with a project, a state folder, and the built `vitrine` to run. */
export class Machine {
  readonly home: Folder;
  readonly project: Folder;
  /** VITRINE_HOME. Vitrine makes it. */
  readonly stateDir: string;
  /** The whole environment of every program started here. A test may change it. */
  readonly env: Record<string, string>;
  readonly #cleanUp = new AsyncDisposableStack();

  constructor({ home, stateDir, env, leftovers }: Account = accountInTestHost()) {
    this.home = new Folder(home);
    this.project = this.home.folder('project');
    this.stateDir = stateDir;
    this.env = env;
    this.defer(() => [home, ...leftovers].forEach(removeTree));
    this.defer(() => this.stopBroker());
  }

  async whoIsBroker() {
    const client = await dial(findPlaces(this.env));
    // A greeting could make it give way. Without one, it only says who it is.
    const refusal = await client?.call('broker.info', {}).catch(String);
    await client?.close();
    return typeof refusal === 'string' ? refusal : '';
  }

  /** The process of the broker that a command has started, while there is one. */
  async brokerPid() {
    return Number(/A Vitrine broker \(process (\d+)/.exec(await this.whoIsBroker())?.[1]) || null;
  }

  /** Ends the broker that a command has started, as if it had been idle for long enough. */
  async stopBroker(signal: NodeJS.Signals = 'SIGTERM') {
    const pid = await this.brokerPid();
    if (pid === null || !isRunning(pid)) return;
    process.kill(pid, signal);
    await until(() => !isRunning(pid), 'the broker to end');
  }

  /** Runs at `close`, last first. */
  defer(step: () => unknown) {
    this.#cleanUp.defer(async () => void (await step()));
  }

  /** Starts any program outside a box, in the project. Its input stays open unless `stdin` is given. */
  start(command: string[], options: RunOptions = {}) {
    const running = new Running(command, this.#withDefaults(options));
    this.defer(() => running.close());
    return running;
  }

  /** Runs any program outside a box, to its end. */
  exec(command: string[], options: RunOptions = {}) {
    return this.start(command, { stdin: '', ...options }).done;
  }

  spawn(args: string[], options?: RunOptions) {
    return this.start([process.execPath, cli, ...args], options);
  }

  vitrine(args: string[], options?: RunOptions) {
    return this.exec([process.execPath, cli, ...args], options);
  }

  /** Like `vitrine`, for steps that must succeed. */
  async ok(args: string[], options?: RunOptions) {
    const result = await this.vitrine(args, options);
    if (result.code !== 0) throw new Error(`vitrine ${args.join(' ')} exited ${result.code}: ${result.stderr}`);
    return result;
  }

  async json<T = any>(args: string[], options?: RunOptions) {
    return jsonLines<T>((await this.ok([...args, '--json'], options)).stdout);
  }

  readonly box = {
    /** Runs a shell script in a box, to its end. */
    sh: (script: string, flags: string[] = [], options?: RunOptions) =>
      this.vitrine(['run', ...flags, '--', 'sh', '-c', script], options),
    /** Starts it, with its input open. */
    start: (script: string, flags: string[] = [], options?: RunOptions) =>
      this.spawn(['run', ...flags, '--', 'sh', '-c', script], options),
  };

  async serve(options?: RunOptions) {
    const running = this.spawn(['serve'], options);
    await running.waitFor(/^ready$/m);
    return new Broker(this, running);
  }

  /** Runs `vitrine` on a terminal. */
  terminal(args: string[], options?: TerminalOptions) {
    return this.terminalOf([process.execPath, cli, ...args], options);
  }

  async terminalOf(command: string[], options: TerminalOptions = {}) {
    const { Terminal } = await import('./terminal.ts');
    const terminal = new Terminal(command, this.#withDefaults(options));
    this.defer(() => terminal.close());
    return terminal;
  }

  /** Gives this process the machine's environment until `close`, for code that runs in the test itself. */
  adoptEnv() {
    const before = { ...process.env };
    Object.assign(process.env, this.env);
    this.defer(() => {
      for (const name of Object.keys(process.env)) if (!(name in before)) delete process.env[name];
      Object.assign(process.env, before);
    });
  }

  /** Connects the built SDK from this process. */
  async sdk() {
    this.adoptEnv();
    const { connect } = await import(/* @vite-ignore */ pathToFileURL(join(root, 'dist/sdk.js')).href);
    const client = await connect();
    this.defer(() => client.close());
    return client;
  }

  close() {
    return this.#cleanUp.disposeAsync();
  }

  #withDefaults<Options extends { env?: Env; cwd?: string }>(options: Options) {
    return { ...options, cwd: options.cwd ?? this.project.path, env: { ...this.env, ...options.env } };
  }
}
