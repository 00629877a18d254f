import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import type { Duplex } from 'node:stream';
import type { Places } from '../system/places.ts';
import type { BoxGateway, GatewaySubject } from './box-gateway.ts';
import type { Entrances } from './entrances.ts';
import { Passages, type Passage } from './passage.ts';
import { Bindings } from './secrets/bindings.ts';
import { Vault } from './secrets/vault.ts';
import { BoxTrust } from './trust/box-trust.ts';
import { Uplink } from './uplink.ts';

function agentSocketOf({ SSH_AUTH_SOCK: socket }: Record<string, string>): string | null {
  return socket && isAbsolute(socket) && existsSync(socket) ? socket : null;
}

/** The broker's only way out to the network. */
export class Gateway {
  readonly vault: Vault;
  readonly #places: Places;
  readonly #trust: BoxTrust;
  readonly #boxes = new Set<BoxGateway>();
  readonly #bindings = new Map<string, Bindings>();

  constructor({ places }: { places: Places }) {
    this.#places = places;
    this.#trust = new BoxTrust(places.state);
    this.vault = new Vault(places.state);
  }

  /** Rejects where a secret named at launch does not exist. */
  async forBox(subject: GatewaySubject): Promise<BoxGateway> {
    const uplink = new Uplink(subject.clientEnv);
    const { ca, ...trust } = await this.#trust.forBox(uplink.env);
    const bindings = new Bindings(subject, this.vault, ca.cert);
    const signers = { agentSocket: agentSocketOf(subject.clientEnv), openPgp: subject.openPgp ?? null };
    const canSign = signers.agentSocket !== null || signers.openPgp !== null;
    const passages = new Passages(subject.authority, uplink);
    let entrances: Promise<Entrances> | undefined;

    const enter = (
      stream: Duplex,
      via: string | undefined,
      serve: (ways: Entrances, passage: Passage) => unknown,
    ): void => {
      const passage = passages.admit(stream, via);
      if (!passage) return;
      entrances ??= import('./entrances.ts').then(
        ({ Entrances }) => new Entrances(this.#places, bindings, ca, subject.logins ?? []),
      );
      entrances.then((ways) => serve(ways, passage)).catch(() => passage.cut());
    };
    const box: BoxGateway = {
      env: { ...trust.env, ...bindings.env },
      mounts: [trust.mount],
      canSign,
      proxied: (stream, via, ownServer) => enter(stream, via, (ways, passage) => ways.proxied(passage, ownServer)),
      captured: (stream, destination, via) =>
        enter(stream, via, (ways, passage) => ways.captured(passage, destination)),
      signing: (stream) =>
        enter(stream, undefined, (ways, passage) => (canSign ? ways.signing(passage, signers) : passage.cut())),
      finish: () => passages.finish(),
      close: () => {
        this.#boxes.delete(box);
        this.#bindings.delete(subject.boxId);
        passages.close();
        entrances?.then((ways) => ways.close()).catch(() => undefined);
      },
    };
    this.#boxes.add(box);
    this.#bindings.set(subject.boxId, bindings);
    return box;
  }

  /** The secrets that a running box can use, by name. */
  secretsOf(boxId: string): ReturnType<Bindings['usable']> {
    return this.#bindings.get(boxId)?.usable() ?? [];
  }

  /** What is weaker on this machine than it could be. */
  async notes(clientEnv: Record<string, string>): Promise<string[]> {
    const { gatewayNotes } = await import('./notes.ts');
    return gatewayNotes(this.#places, this.vault, new Uplink(clientEnv));
  }

  async close(): Promise<void> {
    for (const box of this.#boxes) box.close();
  }
}
