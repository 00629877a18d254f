import { spawn, type ChildProcessByStdio } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { nativeHelper } from '../../system/installation.ts';

const LOOK_EVERY_MS = 1000;

type Watcher = (ports: number[]) => void;
type Helper = ChildProcessByStdio<Writable, Readable, null>;

/** Which ports of the host's loopback have a server. A box that connects to one of them gets a card, not a refusal. */
export class HostListeners {
  readonly #waiting: Watcher[] = [];
  readonly #watchers = new Set<Watcher>();
  #helper: Helper | undefined;
  #timer: NodeJS.Timeout | undefined;

  /** Tells `watcher` the ports now, and again each second until `until` settles. Resolves after the first time. */
  async watch(watcher: Watcher, until: Promise<unknown>): Promise<void> {
    this.#watchers.add(watcher);
    this.#timer ??= setInterval(() => {
      if (this.#waiting.length === 0) void this.#look().then((ports) => this.#watchers.forEach((each) => each(ports)));
    }, LOOK_EVERY_MS).unref();
    void until.then(() => {
      this.#watchers.delete(watcher);
      if (this.#watchers.size > 0) return;
      clearInterval(this.#timer);
      this.#timer = undefined;
    });
    watcher(await this.#look());
  }

  async close(): Promise<void> {
    const helper = this.#helper;
    if (!helper) return;
    helper.ref();
    helper.kill();
    await once(helper, 'exit').catch(() => undefined);
  }

  #look(): Promise<number[]> {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      (this.#helper ??= this.#start()).stdin.write('?');
    });
  }

  /** One helper serves every box, and ends when its input does. Where it cannot run, no port is found. */
  #start(): Helper {
    const helper = spawn(nativeHelper('vitrine-listeners'), { stdio: ['pipe', 'pipe', 'ignore'], env: {} });
    const lost = (): void => {
      this.#helper = undefined;
      for (const resolve of this.#waiting.splice(0)) resolve([]);
    };
    helper.on('error', lost).on('exit', lost).unref();
    for (const pipe of [helper.stdin, helper.stdout]) (pipe as Socket).on('error', () => undefined).unref();
    createInterface(helper.stdout).on('line', (line) =>
      this.#waiting.shift()?.(line.split(' ').filter(Boolean).map(Number)),
    );
    return helper;
  }
}
