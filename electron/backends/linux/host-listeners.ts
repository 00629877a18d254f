// Which ports of the host's loopback have a server. A box that connects to one of them gets a card, not a refusal.
import { spawn, type ChildProcessByStdio } from 'node:child_process';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { nativeHelper } from '../../system/installation.ts';

const LOOK_EVERY_MS = 1000;

type Watcher = (ports: number[]) => void;

let helper: ChildProcessByStdio<Writable, Readable, null> | undefined;
let timer: NodeJS.Timeout | undefined;
const waiting: Watcher[] = [];
const watchers = new Set<Watcher>();

/** One helper serves the broker for life, and ends when its input does. Where it cannot run, no port is found. */
function startHelper(): NonNullable<typeof helper> {
  const child = spawn(nativeHelper('vitrine-listeners'), { stdio: ['pipe', 'pipe', 'ignore'], env: {} });
  const lost = (): void => {
    helper = undefined;
    for (const resolve of waiting.splice(0)) resolve([]);
  };
  child.on('error', lost).on('close', lost).unref();
  for (const pipe of [child.stdin, child.stdout]) (pipe as Socket).on('error', () => undefined).unref();
  createInterface(child.stdout).on('line', (line) => waiting.shift()?.(line.split(' ').filter(Boolean).map(Number)));
  return child;
}

function look(): Promise<number[]> {
  return new Promise((resolve) => {
    waiting.push(resolve);
    (helper ??= startHelper()).stdin.write('?');
  });
}

/** Tells `watcher` the ports now, and again each second until `until` settles. Resolves after the first time. */
export async function watchHostListeners(watcher: Watcher, until: Promise<unknown>): Promise<void> {
  watchers.add(watcher);
  timer ??= setInterval(() => {
    if (waiting.length === 0) void look().then((ports) => watchers.forEach((each) => each(ports)));
  }, LOOK_EVERY_MS).unref();
  void until.then(() => {
    watchers.delete(watcher);
    if (watchers.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  });
  watcher(await look());
}
