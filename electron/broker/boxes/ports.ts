import { createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Port } from '../../contract/boxes.ts';
import { errnoOf, messageOf, VitrineError } from '../../contract/errors.ts';
import type { Request } from '../../contract/requests.ts';
import type { Authority } from '../../policy/decision.ts';

const MOST_CONNECTIONS = 1024;
const MOST_LISTED = 64;

interface Forward {
  hostPort: number;
  servers: Server[];
  sockets: Set<Socket>;
}

function shut({ servers, sockets }: Forward): void {
  for (const server of servers) server.close();
  for (const socket of sockets) socket.destroy();
}

/** One box's servers, and the ports on the host's loopback that lead to them. */
export class Ports {
  readonly #authority: Authority;
  readonly #dial: (port: number) => Promise<Duplex>;
  readonly #onChange: (ports: Port[]) => void;
  readonly #forwards = new Map<number, Forward>();
  #listening: number[] = [];
  /** The published ports at which a server has been seen. */
  #served = new Set<number>();
  #listed = '[]';
  /** How often every port has been closed. One that was being opened at the time must not open afterwards. */
  #closings = 0;

  constructor(authority: Authority, dial: (port: number) => Promise<Duplex>, onChange: (ports: Port[]) => void) {
    this.#authority = authority;
    authority.onChange(() => {
      for (const port of [...this.#forwards.keys()]) {
        if (authority.peek({ kind: 'publish', target: String(port), agreed: true }).effect === 'deny')
          this.unpublish(port);
      }
    });
    this.#dial = dial;
    this.#onChange = onChange;
  }

  noticed(listening: number[]): void {
    this.#listening = listening.slice(0, MOST_LISTED);
    this.#served = new Set(this.#forwards.keys().filter((port) => this.#served.has(port) || listening.includes(port)));
    const hasStopped = (port: number): boolean => this.#served.has(port) && !listening.includes(port);
    const ports = [...new Set([...this.#listening, ...this.#forwards.keys()])]
      .sort((a, b) => a - b)
      .map((port) => ({
        port,
        hostPort: this.#forwards.get(port)?.hostPort ?? null,
        ...(hasStopped(port) && { stopped: true as const }),
      }));
    if (JSON.stringify(ports) === this.#listed) return;
    this.#listed = JSON.stringify(ports);
    this.#onChange(ports);
  }

  hostPortOf(port: number): number | undefined {
    return this.#forwards.get(port)?.hostPort;
  }

  /** Without `hostPort` it takes the same number, or any free one where that is in use. */
  async publish(
    port: number,
    hostPort: number | undefined,
    asking: Pick<Request, 'agreed' | 'detail' | 'via'>,
  ): Promise<Port> {
    const existing = this.hostPortOf(port);
    if (existing !== undefined && (hostPort ?? existing) === existing) return { port, hostPort: existing };
    const verdict = await this.#authority.request({ kind: 'publish', target: String(port), ...asking });
    if (verdict.effect === 'deny') {
      throw new VitrineError('refused', `Port ${String(port)} was not published. ${verdict.reason}.`);
    }
    const closings = this.#closings;
    const sockets = new Set<Socket>();
    const listen = (address: string, number: number): Promise<Server> => this.#listen(address, number, port, sockets);
    const server = await listen('127.0.0.1', hostPort ?? port).catch((error: unknown) => {
      if (hostPort === undefined) return listen('127.0.0.1', 0);
      const why = errnoOf(error) === 'EADDRINUSE' ? 'another program is using it' : messageOf(error);
      throw new VitrineError(
        'conflict',
        `Cannot publish on port ${String(hostPort)}: ${why}. Choose another host port.`,
      );
    });
    const taken = (server.address() as AddressInfo).port;
    // `localhost` may mean either address, and a host may have no IPv6.
    const six = await listen('::1', taken).catch(() => null);
    const forward = { hostPort: taken, servers: six ? [server, six] : [server], sockets };
    if (closings !== this.#closings) {
      shut(forward);
      throw new VitrineError('cancelled', "The box's ports were closed meanwhile: it has ended, or has private data.");
    }
    this.unpublish(port);
    this.#forwards.set(port, forward);
    this.noticed(this.#listening);
    return { port, hostPort: taken };
  }

  #listen(address: string, hostPort: number, port: number, sockets: Set<Socket>): Promise<Server> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (outside) => {
      sockets.add(outside);
      outside.on('error', () => undefined).once('close', () => sockets.delete(outside));
      this.#dial(port).then(
        (inside) => {
          inside.on('error', () => outside.destroy()).once('close', () => outside.destroySoon());
          if (outside.destroyed) inside.destroy();
          else
            outside
              .once('close', () => inside.destroy())
              .pipe(inside)
              .pipe(outside);
        },
        () => outside.destroy(),
      );
    });
    server.maxConnections = MOST_CONNECTIONS;
    return new Promise((resolve, reject) =>
      server.on('error', reject).listen(hostPort, address, () => resolve(server)),
    );
  }

  unpublish(port: number): void {
    const forward = this.#forwards.get(port);
    if (!forward) return;
    this.#forwards.delete(port);
    shut(forward);
    this.noticed(this.#listening);
  }

  /** Returns whether any port was published. */
  unpublishAll(): boolean {
    this.#closings++;
    const published = [...this.#forwards.keys()];
    for (const port of published) this.unpublish(port);
    return published.length > 0;
  }
}
