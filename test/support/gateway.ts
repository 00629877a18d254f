// One box's gateway in the test's own process, behind a scripted authority: for what needs exact bytes and timing.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import net from 'node:net';
import { join } from 'node:path';
import tls from 'node:tls';
import type { Request } from '../../electron/contract/requests.ts';
import type { GatewaySubject } from '../../electron/gateway/box-gateway.ts';
import { Gateway } from '../../electron/gateway/gateway.ts';
import type { Authority, Decision, Verdict } from '../../electron/policy/decision.ts';
import { createPlaces, findPlaces } from '../../electron/system/places.ts';
import type { Machine } from './machine.ts';
import { until } from './wait.ts';

type Rule = 'allow' | 'read-only' | 'wildcard' | 'ask';

/** Rules are keyed by `KIND TARGET`, and `KIND TARGET CONCERN`. Whatever has none is denied. */
export class ScriptedAuthority implements Authority {
  readonly requests: Request[] = [];
  readonly refusals: string[] = [];
  readonly held = new Set<() => void>();
  readonly #rules = new Map<string, Rule>();
  readonly #listeners = new Set<() => void>();

  set(key: string, rule: Rule | null) {
    if (rule) this.#rules.set(key, rule);
    else this.#rules.delete(key);
    for (const listener of [...this.#listeners, ...this.held]) listener();
  }

  peek(request: Request): Decision {
    const rule = this.#rules.get([request.kind, request.target, request.concern].join(' ').trim());
    if (rule === 'ask') return { effect: 'ask', reason: 'no rule', sensitive: false, afterMark: false };
    if (!rule) return { effect: 'deny', rule: null, reason: 'the test says no', remedy: 'ask the test', quiet: false };
    const grant: any = { ...request, readOnly: rule === 'read-only', byWildcard: rule === 'wildcard' };
    return { effect: 'allow', grant, rule: 'test', reason: 'the test says yes', sensitive: false };
  }

  request(request: Request, signal?: AbortSignal) {
    this.requests.push(request);
    return new Promise<Verdict>((resolve) => {
      const look = () => {
        const decision = this.peek(signal?.aborted ? { kind: 'read', target: '' } : request);
        if (decision.effect === 'ask') return void this.held.add(look);
        this.held.delete(look);
        resolve(decision);
      };
      signal?.addEventListener('abort', look);
      look();
    });
  }

  refuse(_request: Request, reason: string) {
    this.refusals.push(reason);
  }

  fileGrants() {
    return [];
  }

  patternsBeneath() {
    return [];
  }

  exceptionsBeneath() {
    return [];
  }

  onChange(listener: () => void) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

/** The box's end of a connection. */
export class Wire {
  readonly socket: net.Socket;
  /** Resolves to everything received, once the other side has ended or gone. */
  readonly ended: Promise<string>;
  text = '';

  constructor(socket: net.Socket) {
    this.socket = socket.on('error', () => {}).on('data', (chunk) => (this.text += chunk.toString('latin1')));
    this.ended = new Promise((resolve) =>
      ['end', 'close'].forEach((event) => socket.on(event, () => resolve(this.text))),
    );
  }

  send(bytes: string | Buffer) {
    this.socket.write(bytes, 'latin1');
    return this;
  }

  async sees(text: string) {
    await until(() => this.text.includes(text));
    return this.text;
  }
}

export async function startGateway(machine: Machine, subject: Partial<GatewaySubject> = {}) {
  machine.adoptEnv();
  const places = findPlaces();
  createPlaces(places);
  const gateway = new Gateway({ places });
  const authority = new ScriptedAuthority();
  const defaults = { boxId: 'box', repository: machine.project.path, modelKeys: [], secrets: [] };
  const clientEnv = { ...machine.env, ...subject.clientEnv };
  const box = await gateway.forBox({ ...defaults, authority, ...subject, clientEnv });
  machine.defer(() => gateway.close());
  const ca = readFileSync(join((box.mounts[0]!.source as { path: string }).path, 'extra.pem'));
  /** The gateway's ends of every connection. */
  const inner: net.Socket[] = [];

  let made = 0;
  const entrance = async (enter: (stream: net.Socket) => void) => {
    const path = join(places.runtime, `test-${made++}.sock`);
    const server = net.createServer({ allowHalfOpen: true }, (socket) => void (inner.push(socket), enter(socket)));
    await once(server.listen({ path, backlog: 4096 }), 'listening');
    machine.defer(() => void server.close());
    return () => net.connect({ path, allowHalfOpen: true });
  };
  const proxy = await entrance((stream) => box.proxied(stream));
  const capture = async ({ host, port }: { host: string; port: number }) =>
    (await entrance((stream) => box.captured(stream, { host, port })))();

  return {
    gateway,
    box,
    authority,
    inner,
    capture,
    proxied: () => new Wire(proxy()),
    captured: async (to: { host: string; port: number }) => new Wire(await capture(to)),
    signing: async () => new Wire((await entrance((stream) => box.signing(stream)))()),
    secured: async (to: { host: string; port: number }, options: tls.ConnectionOptions = {}) =>
      tls.connect({ socket: await capture(to), servername: to.host, ca, ...options }),
  };
}
