// Stand-ins for the hosted providers, on the test host's loopback. Each speaks to its real SDK, and gives every sandbox
// namespaces in which the real helper starts as root.
import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from 'node:http';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer, json } from 'node:stream/consumers';
import { compileFunction } from 'node:vm';
import { providerSdks } from '../../../scripts/setup/remotes.js';
import type { Machine } from '../machine.ts';
import { fromTestHost } from './offers.ts';

export type ProviderName = keyof typeof STAND_INS;

const KEY = 'e2b_0123456789abcdef0123456789abcdef01234567';
const load = createRequire(join(providerSdks, 'package.json'));

interface Sandbox {
  id: string;
  labels: Record<string, string>;
  /** What the SDK asked for. */
  seconds: number;
  isBlocked: boolean;
  shell?: ChildProcessWithoutNullStreams;
}

/** What the three have in common. */
class Service {
  readonly sandboxes = new Map<string, Sandbox>();
  /** Every one there has been. */
  readonly made: Sandbox[] = [];
  /** HTTP statuses with which the next requests for a sandbox are turned away. */
  readonly refusals: number[] = [];
  /** The answer to each request for a sandbox waits for this. */
  ready: Promise<void> = Promise.resolve();
  readonly #users: string;

  constructor(users: string) {
    this.#users = users;
  }

  create(asked: Omit<Sandbox, 'id'>) {
    const sandbox = { id: `sb-${randomUUID()}`, ...asked };
    this.sandboxes.set(sandbox.id, sandbox);
    this.made.push(sandbox);
    return sandbox;
  }

  start(id: string, command: string[]) {
    const system = ['bin', 'lib', 'lib64', 'sbin'].flatMap((name) => ['--symlink', `usr/${name}`, `/${name}`]);
    const tree = [
      '--ro-bind',
      '/usr',
      '/usr',
      ...system,
      '--dev',
      '/dev',
      '--proc',
      '/proc',
      '--dir',
      '/etc',
      '--chdir',
      '/',
    ];
    const bwrap = [
      'bwrap',
      '--unshare-pid',
      '--unshare-net',
      '--die-with-parent',
      '--cap-add',
      'ALL',
      ...tree,
      ...command,
    ];
    const shell = spawn('nsenter', ['--target', this.#users, '--user', ...bwrap], { env: { PATH: '/usr/bin:/bin' } });
    shell.stdin.on('error', () => {});
    shell.stderr.pipe(process.stderr, { end: false });
    return (this.sandboxes.get(id)!.shell = shell);
  }

  remove(id: string) {
    this.sandboxes.get(id)?.shell?.kill('SIGKILL');
    this.sandboxes.delete(id);
  }

  having(labels: Record<string, string>) {
    return [...this.sandboxes.values()].filter((each) =>
      Object.entries(labels).every(([key, value]) => each.labels[key] === value),
    );
  }
}

const reply = (response: ServerResponse, status: number, body: unknown) =>
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));

async function listen(machine: Machine, listener: (...args: Parameters<RequestListener>) => unknown) {
  const server = createServer((request, response) => void listener(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  machine.defer(() => server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

const urlOf = (request: IncomingMessage) => new URL(request.url!, 'http://stand-in');

async function e2b(service: Service, machine: Machine) {
  const described = ({ id, labels }: Sandbox) => ({
    sandboxID: id,
    metadata: labels,
    envdVersion: '0.5.0',
    envdAccessToken: id,
  });
  /** A message of Connect's streams. */
  const envelope = (flags: number, message: object) => {
    const bytes = Buffer.from(`12345${JSON.stringify(message)}`);
    bytes.writeUInt32BE(bytes.length - 5, bytes.writeUInt8(flags));
    return bytes;
  };
  const { url } = await listen(machine, async (request, response) => {
    const { pathname, searchParams } = urlOf(request);
    const id = String(request.headers['e2b-sandbox-id']);
    if (pathname.startsWith('/process.Process/')) {
      const sandbox = service.sandboxes.get(id);
      if (!sandbox || request.headers['x-access-token'] !== id)
        return reply(response, 502, { message: 'sandbox not found' });
      if (pathname.endsWith('/SendInput')) {
        const { input } = (await json(request)) as any;
        return sandbox.shell!.stdin.write(Buffer.from(input.stdin, 'base64'), () => reply(response, 200, {}));
      }
      if (request.headers.authorization !== `Basic ${btoa('root:')}`)
        return reply(response, 401, { message: 'not root' });
      const { cmd, args } = JSON.parse((await buffer(request)).subarray(5).toString()).process;
      const shell = service.start(id, [cmd, ...args]);
      const send = (event: object) => response.write(envelope(0, { event }));
      response.writeHead(200, { 'content-type': 'application/connect+json' });
      send({ start: { pid: 7 } });
      shell.stdout.on('data', (bytes) => send({ data: { stdout: bytes.toString('base64') } }));
      const [exitCode] = await once(shell, 'close');
      if (exitCode === null) return response.destroy();
      send({ end: { exitCode, exited: true } });
      return response.end(envelope(2, {}));
    }
    const refusal = request.headers['x-api-key'] === KEY ? request.method === 'POST' && service.refusals.shift() : 401;
    if (refusal) return reply(response, refusal, { code: refusal, message: 'turned away' });
    if (request.method === 'GET')
      return reply(
        response,
        200,
        service.having(Object.fromEntries(new URLSearchParams(searchParams.get('metadata')!))).map(described),
      );
    if (request.method === 'DELETE')
      return (service.remove(pathname.split('/').at(-1)!), response.writeHead(204).end());
    const { metadata, timeout, allow_internet_access: isOpen } = (await json(request)) as any;
    const sandbox = service.create({ labels: metadata, seconds: timeout, isBlocked: isOpen === false });
    await service.ready;
    reply(response, 201, described(sandbox));
  });
  return { E2B_API_URL: url, E2B_SANDBOX_URL: url, E2B_API_KEY: KEY };
}

async function daytona(service: Service, machine: Machine) {
  const described = ({ id, labels }: Sandbox) => ({ id, labels, state: 'started', toolboxProxyUrl: `${url}/toolbox` });
  const { server, url } = await listen(machine, async (request, response) => {
    const { pathname, searchParams } = urlOf(request);
    const refusal =
      request.headers.authorization === `Bearer ${KEY}` ? request.method === 'POST' && service.refusals.shift() : 401;
    if (refusal) return reply(response, refusal, { statusCode: refusal, message: 'turned away' });
    if (request.method === 'GET')
      return reply(response, 200, { items: service.having(JSON.parse(searchParams.get('labels')!)).map(described) });
    if (request.method === 'DELETE') return (service.remove(pathname.split('/').at(-1)!), response.end());
    const { labels, ttlMinutes, networkBlockAll } = (await json(request)) as any;
    const sandbox = service.create({ labels, seconds: ttlMinutes * 60, isBlocked: networkBlockAll });
    await service.ready;
    reply(response, 200, described(sandbox));
  });
  new (load('ws').WebSocketServer)({ server }).on('connection', (socket: any, request: IncomingMessage) => {
    // A real terminal, with an interactive shell on it.
    const shell = service.start(urlOf(request).pathname.split('/')[2]!, [
      'socat',
      '-',
      'EXEC:bash -i,pty,setsid,ctty,stderr',
    ]);
    socket.on('error', () => {}).on('message', (bytes: Buffer) => shell.stdin.write(bytes));
    socket.send(JSON.stringify({ type: 'control', status: 'connected' }));
    shell.stdout.on('data', (bytes) => socket.send(bytes));
    shell.on('close', (exitCode) =>
      exitCode === null ? socket.terminate() : socket.close(1000, JSON.stringify({ exitCode })),
    );
  });
  return { DAYTONA_API_URL: url, DAYTONA_API_KEY: KEY };
}

/** Modal's package has the definitions of its services, and does not export them. */
function modalServices() {
  const file = load.resolve('modal');
  const source = `${readFileSync(file, 'utf8')}\nreturn [ModalClientDefinition, TaskCommandRouterDefinition];`;
  return compileFunction(source, ['require', 'module', 'exports'])(createRequire(file), {}, {}) as {
    methods: object;
  }[];
}

async function modal(service: Service, machine: Machine) {
  const { createServer: createGrpcServer, ServerError, Status } = load('nice-grpc');
  const tagsOf = (tags: any[]) => Object.fromEntries(tags.map(({ tagName, tagValue }) => [tagName, tagValue]));
  const calls: Record<string, (request: any, context: any) => unknown> = {
    authTokenGet: async () => ({ token: 'token' }),
    appGetOrCreate: async (_, { metadata }) => {
      if (metadata.get('x-modal-token-secret') !== KEY) throw new ServerError(Status.UNAUTHENTICATED, 'turned away');
      return { appId: 'ap-1' };
    },
    environmentGetOrCreate: async () => ({ metadata: { settings: { imageBuilderVersion: '2025.06' } } }),
    imageGetOrCreate: async () => ({ imageId: 'im-1', result: { status: 1 } }),
    sandboxCreateV2: async ({ tags, definition }) => {
      if (service.refusals.shift()) throw new ServerError(Status.RESOURCE_EXHAUSTED, 'turned away');
      const BLOCKED = 2;
      const isBlocked = definition.networkAccess?.networkAccessType === BLOCKED;
      const { id } = service.create({ labels: tagsOf(tags), seconds: definition.timeoutSecs, isBlocked });
      await service.ready;
      return { sandboxId: id, taskId: id, commandRouterAccess: { url: `https://127.0.0.1:${port}`, jwt: 'token' } };
    },
    sandboxListV2: async ({ tags, beforeTimestamp }) => ({
      sandboxes: beforeTimestamp ? [] : service.having(tagsOf(tags)).map(({ id }) => ({ id, createdAt: 1 })),
    }),
    sandboxTagsGetV2: async ({ sandboxId }) => ({
      tags: Object.entries(service.sandboxes.get(sandboxId)!.labels).map(([tagName, tagValue]) => ({
        tagName,
        tagValue,
      })),
    }),
    sandboxTerminateV2: async ({ sandboxId }) => (service.remove(sandboxId), {}),
    taskExecStart: async ({ taskId, commandArgs }) => (service.start(taskId, commandArgs), {}),
    taskExecStdinWrite: ({ taskId, data }) =>
      new Promise((resolve) => service.sandboxes.get(taskId)!.shell!.stdin.write(data, () => resolve({}))),
    async *taskExecStdioRead({ taskId }) {
      for await (const data of service.sandboxes.get(taskId)?.shell?.stdout ?? []) yield { data };
    },
  };
  const server = createGrpcServer();
  for (const definition of modalServices()) {
    const methods = Object.fromEntries(Object.entries(definition.methods).filter(([name]) => name in calls));
    server.add({ ...definition, methods }, calls);
  }
  const port: number = await server.listen('127.0.0.1:0');
  machine.defer(() => server.forceShutdown());
  return { MODAL_SERVER_URL: `http://127.0.0.1:${port}`, MODAL_TOKEN_ID: 'ak-test', MODAL_TOKEN_SECRET: KEY };
}

const STAND_INS = { e2b, modal, daytona };

/** Makes a stand-in the machine's remote `cloud`. Modal's SDK takes its address from the broker, so use `machine.serve()`. */
export async function addProviderRemote(machine: Machine, name: ProviderName) {
  const users = await fromTestHost('users');
  machine.defer(() => users[Symbol.asyncDispose]());
  const service = new Service(users.line);
  machine.defer(() => service.made.forEach(({ id }) => service.remove(id)));
  Object.assign(machine.env, await STAND_INS[name](service, machine));
  const broker = await machine.serve();
  await machine.ok(['remote', 'add', 'cloud', name, '--sdk', providerSdks, '--image', 'test-image']);
  return { service, broker };
}
