// One HTTP request and its response, carried from one connection to another. The broker and the inspector share it.
import { Agent, createServer, request as send, ServerResponse, type IncomingMessage, type Server } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex, Readable } from 'node:stream';
import { pipeBulk } from '../bulk.ts';
import { MAX_HEAD_BYTES } from '../limits.ts';
import { Refusal, responseOf } from '../refusal.ts';
import { pour } from '../relay.ts';
import { endToEnd, hasBody, type Header } from './headers.ts';

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  /** The client asks to leave HTTP, as for a WebSocket. */
  upgrade: boolean;
}

/** Changes what comes back. Either function may throw, and then none of it is delivered. */
export interface ResponseFilter {
  text(text: string): string;
  /** `stages` are what the body passes through. */
  body(reply: IncomingMessage, headers: Header[], empty: boolean): { headers: Header[]; stages: Duplex[] };
  upgraded(): Duplex;
}

export interface Onward {
  agent: Agent;
  path: string;
  headers: Header[];
  /** The body, where it has been read already. */
  body?: Buffer;
  filter?: ResponseFilter;
  /** Resolves to true where a response of this status is to be dropped, because the request will be made again. */
  withholds?: (status: number) => Promise<boolean>;
}

/** A server that never listens: it is handed its connections. */
export function exchangeServer(halfOpen: boolean, handle: (exchange: Exchange) => void): Server {
  const options = {
    maxHeaderSize: MAX_HEAD_BYTES,
    insecureHTTPParser: false,
    requireHostHeader: false,
    keepAliveTimeout: 0,
    // Clients offer HTTP/2 this way and do without it.
    shouldUpgradeCallback: ({ headers }: IncomingMessage) => headers.upgrade !== 'h2c',
  };
  const server = createServer(options, (request, response) => handle({ request, response, upgrade: false }));
  server.on('upgrade', (request, socket, early) => {
    if (early.length > 0) socket.unshift(early);
    const response = new ServerResponse(request);
    response.shouldKeepAlive = false;
    try {
      response.assignSocket(socket as Socket);
    } catch {
      // It was sent ahead of an earlier response's end.
      socket.destroy();
      return;
    }
    socket.on('drain', () => response.emit('drain'));
    response.once('finish', () => socket.end(() => socket.destroy()));
    handle({ request, response, upgrade: true });
  });
  // Past its default count, Node would hide headers from the checks.
  return Object.assign(server, { httpAllowHalfOpen: halfOpen, maxHeadersCount: 0 });
}

/** Keeps one connection alive, and opens another when it has gone. */
export function agentOver(open: () => Promise<Duplex>): Agent {
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  agent.createConnection = (_options, done) => {
    const settle = done as (error: unknown, stream?: Duplex) => void;
    open().then((stream) => settle(null, stream), settle);
    return undefined;
  };
  return agent;
}

export function refuse({ request, response }: Exchange, refusal: Refusal): void {
  if (response.headersSent) return void response.destroy();
  const { headers, body } = responseOf(refusal);
  response.writeHead(refusal.status, headers).end(body);
  request.unpipe().resume();
}

/** The length of the body, and the wish to upgrade, said afresh for the next connection. */
function framing({ request, upgrade }: Exchange): Header[] {
  const { headers, method = '' } = request;
  const coding = headers['transfer-encoding']?.toLowerCase();
  if ((coding !== undefined && coding !== 'chunked') || (upgrade && hasBody(request))) {
    throw new Refusal(400, 'Vitrine cannot tell where the body of this request ends.');
  }
  if (upgrade) return Object.entries({ Connection: 'Upgrade', Upgrade: headers.upgrade ?? '' });
  if (coding) return [['Transfer-Encoding', 'chunked']];
  const expectsBody = !['GET', 'HEAD', 'DELETE', 'OPTIONS', 'TRACE'].includes(method);
  return expectsBody && headers['content-length'] === undefined ? [['Content-Length', '0']] : [];
}

function headOf(reply: IncomingMessage, filter: ResponseFilter | undefined): { message: string; headers: Header[] } {
  const clean = (text: string): string => filter?.text(text) ?? text;
  return {
    message: clean(reply.statusMessage ?? ''),
    headers: endToEnd(reply).map(([name, value]) => [clean(name), clean(value)]),
  };
}

function deliver({ request, response }: Exchange, reply: IncomingMessage, filter: ResponseFilter | undefined): void {
  const status = reply.statusCode ?? 502;
  const head = headOf(reply, filter);
  const empty =
    request.method === 'HEAD' || status === 204 || status === 304 || reply.headers['content-length'] === '0';
  const { headers, stages } = filter?.body(reply, head.headers, empty) ?? { headers: head.headers, stages: [] };
  response.sendDate = false;
  response.writeHead(status, head.message, headers.flat());
  // A body that was cut short must not look whole.
  for (const stream of [reply, ...stages]) stream.on('error', () => response.destroy());
  response.once('close', () => stages.forEach((stage) => stage.destroy()));
  const body = stages.reduce<Readable>((from, to) => from.pipe(to), reply);
  if (body === reply) pipeBulk(reply, response);
  else body.pipe(response);
  // A stream of events may be silent for long after its head.
  setImmediate(() => body.readableDidRead || response.writableEnded || response.destroyed || response.flushHeaders());
}

function switchProtocols(
  client: Duplex,
  reply: IncomingMessage,
  origin: Duplex,
  filter: ResponseFilter | undefined,
): void {
  const protocol = reply.headers.upgrade ?? '';
  const headers = [
    ...headOf(reply, filter).headers,
    ['Connection', 'Upgrade'],
    ['Upgrade', filter?.text(protocol) ?? protocol],
  ];
  const lines = headers.map((header) => `${header.join(': ')}\r\n`).join('');
  client.write(`HTTP/1.1 101 Switching Protocols\r\n${lines}\r\n`, 'latin1');
  pour(client, origin);
  if (!filter) return pour(origin, client);
  const stage = filter.upgraded().on('error', () => client.destroy());
  pour(origin, stage);
  pour(stage, client);
}

/** Settles when the response is over. It rejects only while a refusal can still be written. */
export function carry(exchange: Exchange, onward: Onward): Promise<void> {
  const { agent, path, headers, body, filter, withholds } = onward;
  const { request, response, upgrade } = exchange;
  return new Promise((resolve, reject) => {
    if (request.socket.destroyed) return resolve();
    const all = [...headers, ...framing(exchange)].flat();
    const options = {
      agent,
      path,
      method: request.method,
      headers: all,
      setHost: false,
      maxHeaderSize: 4 * MAX_HEAD_BYTES,
    };
    const outgoing = send(options);
    let received: IncomingMessage | undefined;
    const guarded = (step: () => void): void => {
      try {
        step();
      } catch (error) {
        reject(error);
        outgoing.destroy();
      }
    };
    let isHeld = false;
    outgoing.on('error', (error) => {
      if (isHeld) return;
      // Node takes a reset for the end of a body that has no stated length.
      if (received && !received.complete) return void response.destroy();
      if (response.headersSent) return void request.unpipe().resume();
      // The origin closed an idle connection just as it was used. Clients know to retry when they see the same.
      if (outgoing.reusedSocket) response.destroy();
      else reject(error);
    });
    outgoing.on('response', (reply) => {
      received = reply;
      const pass = (): void => guarded(() => deliver(exchange, reply, filter));
      if (!withholds) return pass();
      isHeld = true;
      reply.on('error', () => undefined);
      withholds(reply.statusCode ?? 502).then((dropped) => {
        if (dropped) outgoing.destroy();
        if (dropped) resolve();
        else if (reply.errored) reject(reply.errored);
        else pass();
      }, reject);
    });
    outgoing.on('upgrade', (reply, origin, early) => {
      guarded(() => {
        if (!upgrade) throw new Refusal(502, 'The server switched protocols unasked.');
        if (early.length > 0) origin.unshift(early);
        switchProtocols(request.socket, reply, origin, filter);
      });
    });
    response.once('close', () => {
      if (!response.writableFinished) outgoing.destroy();
      resolve();
    });
    if (body !== undefined || !hasBody(request)) outgoing.end(body);
    else request.pipe(outgoing.once('close', () => request.resume()));
  });
}
