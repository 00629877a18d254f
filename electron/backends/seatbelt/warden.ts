// macOS has no container for processes. `vitrine-warden`, outside the box, knows them by their profile.
import { execFile, spawn, type ChildProcessByStdio } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import type { Usage } from '../../contract/boxes.ts';

export interface BoxSocket {
  address: string;
  port: number;
  /** The address at the other end. A listener has none. */
  peer: string | undefined;
}

export class Warden {
  /** The Mach service that the box's profile must allow. It does not exist. */
  readonly mark: string;
  /** Resolves when it has ended all that it could find. */
  readonly gone: Promise<void>;
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #replies: ((line: string) => void)[] = [];
  #isLeaving = false;

  /** Start it before the command, so that no moment has a box and no warden. */
  constructor(program: string) {
    const id = randomUUID();
    this.mark = `app.vitrine.${id}.in.box`;
    this.#child = spawn(program, [this.mark, `app.vitrine.${id}.no.box`], {
      env: {},
      cwd: '/',
      stdio: ['pipe', 'pipe', 'ignore'],
      detached: true,
    });
    this.#child.stdin.on('error', () => undefined);
    createInterface(this.#child.stdout).on('line', (line) => this.#replies.shift()?.(line));
    this.gone = new Promise<unknown>((resolve) => this.#child.on('exit', resolve).on('error', resolve)).then(() => {
      this.#isLeaving = true;
      for (const reply of this.#replies.splice(0)) reply('');
    });
  }

  /** Whether it has started and answers. */
  async isReady(): Promise<boolean> {
    await this.#ask('group 0');
    return !this.#isLeaving;
  }

  watch(leader: number): void {
    void this.#ask(`group ${leader}`);
  }

  endSession(leader: number): void {
    void this.#ask(`end ${leader}`);
  }

  async setFrozen(frozen: boolean): Promise<void> {
    await this.#ask(frozen ? 'freeze' : 'thaw');
  }

  /** The box's TCP listeners, and its connections whose other end has the port `peerPort`. */
  async sockets(peerPort = 0): Promise<BoxSocket[]> {
    return (await this.#ask(`sockets ${peerPort}`)).map((word) => {
      const [address = '', port, peer] = word.split(',');
      return { address, port: Number(port), peer };
    });
  }

  async usage(): Promise<Usage | null> {
    const pids = await this.#ask('members');
    if (pids.length === 0) return null;
    const listing = await new Promise<string>((resolve) =>
      execFile('/bin/ps', ['-o', 'rss=', '-o', '%cpu=', '-p', pids.join()], { env: {} }, (_, out) => resolve(out)),
    );
    const rows = [...listing.matchAll(/(\d+) +([\d.]+)/g)];
    const sum = (column: number): number => rows.reduce((total, row) => total + Number(row[column]), 0);
    return rows.length === 0 ? null : { memoryBytes: sum(1) * 1024, cpuPercent: sum(2) };
  }

  endAll(): Promise<void> {
    this.#isLeaving = true;
    this.#child.stdin.end();
    return this.gone;
  }

  /** The words of its answer, or none once it is leaving. */
  async #ask(order: string): Promise<string[]> {
    if (this.#isLeaving) return [];
    this.#child.stdin.write(`${order}\n`);
    return (await new Promise<string>((resolve) => this.#replies.push(resolve))).split(' ').filter(Boolean);
  }
}
