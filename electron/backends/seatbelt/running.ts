import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough, type Duplex, type Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Capabilities } from '../../contract/backends.ts';
import type { Signal, TerminalSize, Usage } from '../../contract/boxes.ts';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import {
  KILLED,
  type BoxHost,
  type BoxIo,
  type DialOwnServer,
  type Exit,
  type RunningBox,
  type RunningCommand,
} from '../backend.ts';
import type { InPlacePlan } from '../in-place/plan.ts';
import { openProxyPort, proxyVariables, type ProxyPort } from '../in-place/proxy-port.ts';
import { settle } from '../in-place/settle.ts';
import type { Command, Plan } from '../plan.ts';
import { FurtherCommands } from './commands.ts';
import { watchDenials } from './denials.ts';
import { openDoors, type Doors } from './doors.ts';
import { Grants } from './grants.ts';
import { chosenXcode, macVariables } from './mac-programs.ts';
import { seatbeltProfile, type BaseProfile } from './profile.ts';
import { startRun, startScript, type Run } from './run.ts';
import { dialOwnServer, exposedPort } from './servers.ts';
import { Warden } from './warden.ts';

/** An agent gets this long to save its conversation before a restart. */
const SAVE_MS = 3000;
const LOG_START_MS = 1000;
const SERVERS_MS = 2000;

const ENDED_BY_RESTART: Exit = {
  code: 125,
  cause: { reason: 'failed', detail: 'The box was restarted to change its file access, which ended this command.' },
};

const REBUILD = 'Run `xcode-select --install`, then build or install Vitrine again.';

export const CAPABILITIES: Capabilities = {
  heldFiles: false,
  transparentNetwork: false,
  enforcedNetwork: true,
  live: true,
  drafts: false,
  limits: [],
  ports: false,
  exec: true,
  ownKernel: false,
};

/** All that is macOS's own. */
export interface Mac {
  sandboxExec: string;
  log: string;
  warden: string;
  /** The link that `xcode-select` sets. */
  xcodeLink: string;
}

export interface Setting {
  mac: Mac;
  base: BaseProfile;
  hidden: string[];
}

/** One start of the main command, under one profile. */
interface Start {
  run: Run;
  warden: Warden;
  further: FurtherCommands;
}

function made(...parts: string[]): string {
  mkdirSync(join(...parts), { recursive: true, mode: 0o700 });
  return join(...parts);
}

/** One box, whose streams outlast each start of its command. */
export class SeatbeltBox implements RunningBox {
  readonly capabilities: Capabilities = CAPABILITIES;
  readonly io: BoxIo;
  readonly exited: Promise<Exit>;

  readonly #setting: Setting;
  readonly #plan: Plan;
  readonly #host: BoxHost;
  readonly #grants: Grants;
  readonly #tag = `vitrine-${randomUUID()}`;
  readonly #input = new PassThrough();
  readonly #output = new PassThrough();
  readonly #errors = new PassThrough();
  readonly #ended = Promise.withResolvers<Exit>();
  readonly #closing = new AbortController();
  readonly #drained: Promise<unknown>[] = [];
  #size: TerminalSize | null;
  #current: Start | null = null;
  /** Why the command is being ended, where that is Vitrine's doing. */
  #ending: 'restart' | 'kill' | null = null;

  /** If it rejects, the command has not run and nothing of the box is left. */
  static async start(setting: Setting, plan: Plan, host: BoxHost): Promise<SeatbeltBox> {
    const box = new SeatbeltBox(setting, plan, host);
    try {
      await box.#open();
      return box;
    } catch (error) {
      box.#closing.abort();
      throw error;
    }
  }

  private constructor(setting: Setting, plan: Plan, host: BoxHost) {
    this.#setting = setting;
    this.#plan = plan;
    this.#host = host;
    this.#size = plan.terminal;
    this.#grants = new Grants(plan, host, (why) => this.#outdated(why));
    this.exited = this.#ended.promise;
    const streams = { input: this.#input, output: this.#output };
    const resize = (size: TerminalSize): void => {
      this.#size = size;
      this.#current?.run.resize(size);
    };
    this.io = plan.terminal
      ? { kind: 'terminal', ...streams, resize }
      : { kind: 'pipes', ...streams, errors: this.#errors };
  }

  #atEnd(undo: () => void): void {
    this.#closing.signal.addEventListener('abort', undo);
  }

  async #open(): Promise<void> {
    const [plan, host] = [this.#plan, this.#host];
    const ownServer: DialOwnServer = async (port) => this.#current && dialOwnServer(this.#current.warden, port);
    const proxy = await openProxyPort((stream) => host.proxied(stream, undefined, ownServer));
    this.#atEnd(() => proxy.close());
    const doors = await openDoors(host, plan.signing, made(plan.runtimeDir), made(plan.runtimeDir, 'own'));
    this.#atEnd(() => doors.close());
    if (plan.holdFiles) {
      const watch = watchDenials(this.#setting.mac.log, this.#tag, {
        denied: (request) => void this.#grants.denied(request, this.#closing.signal).catch(() => undefined),
        lost: () =>
          host.notice(
            'The system log cannot be read, so a refused file raises no card. Use --allow-read or --allow-write.',
          ),
      });
      this.#atEnd(() => watch.close());
      await Promise.race([watch.ready, sleep(LOG_START_MS, null, { ref: false })]);
    }
    const first = await this.#start(plan.command, proxy, doors);
    this.#atEnd(host.authority.onChange(() => this.#grants.rulesChanged()));
    void this.#live(first, proxy, doors);
    this.#warnOfExposure().catch(() => undefined);
  }

  /** A profile cannot keep a listener to loopback, so the person is told of the first that is not. */
  async #warnOfExposure(): Promise<void> {
    let port: number | undefined;
    while (port === undefined) {
      await sleep(SERVERS_MS, null, { ref: false, signal: this.#closing.signal });
      if (this.#current) port = await exposedPort(this.#current.warden);
    }
    this.#host.notice(
      `Your network can reach this box's server on port ${port}, and Seatbelt cannot prevent that. ` +
        'Have it listen on localhost, or use --backend apple-container.',
    );
  }

  /** The in-place plan with what Seatbelt adds: `/tmp` is everyone's, so the box gets a folder of its own. */
  #settle(command: string[], proxy: ProxyPort, doors: Doors): InPlacePlan & { own: string; temporary: string } {
    const plan = this.#plan;
    const [own, temporary] = [made(plan.runtimeDir, 'own'), made(plan.runtimeDir, 'tmp')];
    const settled = settle({ ...plan, command }, this.#grants.current(), this.#setting.hidden, own, this.#host);
    const proxies = proxyVariables(proxy);
    const lowerCase = Object.entries(proxies).filter(([name]) => /^(HTTPS?|ALL)_/.test(name));
    const given = {
      ...proxies,
      ...Object.fromEntries(lowerCase.map(([name, value]) => [name.toLowerCase(), value])),
      ...doors.env,
      ...settled.env,
    };
    const env = macVariables(given, own, temporary);
    settled.open.push(
      { path: own, access: 'read', isFolder: true },
      { path: temporary, access: 'write', isFolder: true },
      ...chosenXcode(this.#setting.mac.xcodeLink),
    );
    return { ...settled, env, own, temporary };
  }

  async #start(command: string[], proxy: ProxyPort, doors: Doors): Promise<Start> {
    const { mac, base } = this.#setting;
    const settled = this.#settle(command, proxy, doors);
    const { text, parameters } = seatbeltProfile(base, {
      ...settled,
      ...this.#grants.around(),
      proxyPort: proxy.port,
      sockets: doors.sockets,
      socketFolders: [settled.temporary],
      repository: this.#plan.git?.commonDir ?? null,
      tag: this.#tag,
    });
    const [profileFile, scriptFile] = [join(this.#plan.runtimeDir, 'profile.sb'), join(settled.own, 'start')];
    writeFileSync(profileFile, text);
    writeFileSync(scriptFile, startScript(settled.command, settled.cwd, settled.env), { mode: 0o600 });
    const warden = new Warden(mac.warden);
    try {
      if (!(await warden.isReady())) throw new VitrineError('unavailable', `${mac.warden} does not start. ${REBUILD}`);
      const launch = {
        sandboxExec: mac.sandboxExec,
        profileFile,
        parameters: { ...parameters, MARK: warden.mark },
        scriptFile,
        umask: this.#plan.umask,
      };
      const run = await startRun(launch, this.#size);
      warden.watch(run.pid);
      this.#grants.applied(settled);
      return (this.#current = { run, warden, further: new FurtherCommands(launch, warden, this.#plan, settled.env) });
    } catch (error) {
      await warden.endAll();
      throw error;
    }
  }

  /** Carries one run's streams until it and all that it started have gone. */
  async #attend({ run, warden, further }: Start): Promise<number> {
    const carry = (from: Readable | null, to: PassThrough): Promise<unknown> | null => {
      from?.pipe(to, { end: false });
      return from && finished(from).catch(() => undefined);
    };
    this.#input.pipe(run.input);
    this.#drained.push(Promise.all([carry(run.output, this.#output), carry(run.errors, this.#errors)]));
    // Without a warden nothing would end the box if the broker died.
    void warden.gone.then(() => run.signal('SIGKILL'));
    if (this.#ending === 'kill') void warden.endAll();
    const code = await run.exited;
    this.#input.unpipe(run.input);
    further.close(this.#ending === 'restart' ? ENDED_BY_RESTART : this.exited.then(() => ({ code: KILLED })));
    await warden.endAll();
    this.#current = null;
    run.finish();
    return code;
  }

  async #live(first: Start, proxy: ProxyPort, doors: Doors): Promise<void> {
    let exit: Exit;
    try {
      let code = await this.#attend(first);
      while (this.#ending === 'restart' && this.#host.commandAgain) {
        this.#ending = null;
        code = await this.#attend(await this.#start(this.#host.commandAgain(), proxy, doors));
      }
      exit = { code };
    } catch (error) {
      exit = { code: 125, cause: { reason: 'failed', detail: `The box could not be restarted: ${messageOf(error)}` } };
    }
    this.#closing.abort();
    this.#input.destroy();
    void Promise.all(this.#drained).then(() => [this.#output.end(), this.#errors.end()]);
    this.#ended.resolve(exit);
  }

  #outdated(why: string): void {
    if (!this.#host.commandAgain) {
      this.#host.notice(`${why} Seatbelt cannot change a running box: start it again for that to apply.`);
      return;
    }
    const current = this.#current;
    if (!current || this.#ending !== null) return;
    this.#ending = 'restart';
    this.#host.notice(`${why} The agent was restarted for that, with its conversation resumed.`);
    current.run.signal('SIGTERM');
    const timer = setTimeout(() => void current.warden.endAll(), SAVE_MS);
    void current.run.exited.then(() => clearTimeout(timer));
  }

  restartFor(why: string): boolean {
    if (this.#host.commandAgain) this.#outdated(why);
    return this.#host.commandAgain !== undefined;
  }

  signal(signal: Signal): void {
    // Whoever signals a box between two starts means it to end, not to come back.
    if (this.#ending === 'restart' || !this.#current) this.kill();
    else this.#current.run.signal(signal);
  }

  async exec(command: Command): Promise<RunningCommand> {
    if (!this.#current || this.#ending) throw new VitrineError('conflict', 'The box is ending or being restarted.');
    return this.#current.further.start(command);
  }

  kill(): void {
    this.#ending = 'kill';
    void this.#current?.warden.endAll();
  }

  async setFrozen(frozen: boolean): Promise<void> {
    await this.#current?.warden.setFrozen(frozen);
  }

  /** Its servers are on the host's own loopback already. */
  listeningPorts(): Promise<number[]> {
    return Promise.resolve([]);
  }

  dial(port: number): Promise<Duplex> {
    return Promise.reject(new VitrineError('unavailable', `A Seatbelt box's server is at localhost:${port} already.`));
  }

  async usage(): Promise<Usage | null> {
    return (await this.#current?.warden.usage()) ?? null;
  }
}
