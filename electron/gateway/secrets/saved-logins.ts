// A server refuses a request, and the person has a login for it. One card offers that login, which never enters the box.
import { buffer } from 'node:stream/consumers';
import { LOGIN_PLACEHOLDER } from '../../contract/secrets.ts';
import { LOGIN_PREFIX } from '../../contract/window.ts';
import type { SavedLogin, SavedLogins } from '../box-gateway.ts';
import type { Destination } from '../destination.ts';
import type { Exchange, Onward } from '../http/exchange.ts';
import { hasBody, valuesOf, without, type Header } from '../http/headers.ts';
import { MAX_QUERY_BYTES } from '../limits.ts';
import type { Passage } from '../passage.ts';
import type { Binding } from './bindings.ts';
import { fitsInHeader } from './checks.ts';

/** One try at a request. */
export interface Attempt extends Pick<Onward, 'body' | 'withholds'> {
  headers: Header[];
  bindings: Binding[];
}

const isPlaceholder = (value: string): boolean =>
  value.endsWith(` ${LOGIN_PLACEHOLDER}`) || Buffer.from(value.slice(6), 'base64').includes(LOGIN_PLACEHOLDER);

/** Some tools send nothing at all unless they believe that they are signed in, so their settings hold a placeholder. */
export const withoutLoginPlaceholder = (headers: Header[]): Header[] =>
  valuesOf(headers, 'authorization').some(isPlaceholder) ? without(headers, 'authorization') : headers;

function withLogin(headers: Header[], { source, scheme, value, secrets }: SavedLogin, target: string): Attempt {
  const binding: Binding = {
    name: `login from ${source}`,
    variable: '',
    placeholder: LOGIN_PLACEHOLDER,
    header: 'authorization',
    targets: [target],
    plainTargets: [],
    asksToSend: true,
    value: () => Promise.resolve(value),
    toConceal: () => Promise.resolve([value, ...secrets]),
  };
  return { headers: [...headers, ['Authorization', `${scheme} ${LOGIN_PLACEHOLDER}`]], bindings: [binding] };
}

/** The saved logins of one box's person. */
export class LoginOffers {
  readonly #saved: SavedLogins[];
  /** The hosts that have wanted a login. Git sends a push only once, so it must go with the login from the start. */
  readonly #wanting = new Set<string>();

  constructor(saved: SavedLogins[]) {
    this.#saved = saved;
  }

  /** Whether this connection is worth looking into. A box can forge `via`, and gains only a card by it. */
  mayApply({ via, authority }: Passage, destination: Destination): boolean {
    return (
      this.#saved.some((saved) => saved.mayHave(destination.target, via)) &&
      authority.peek({ kind: 'sign', target: LOGIN_PREFIX + destination.target }).effect !== 'deny'
    );
  }

  /** Sends a request over TLS as it came, and again with the login if the server wants one and the person agrees. */
  async forward(
    { passage, destination: { target } }: { passage: Passage; destination: Destination },
    { request, upgrade }: Exchange,
    path: string,
    received: Header[],
    send: (attempt: Attempt) => Promise<void>,
  ): Promise<void> {
    const headers = withoutLoginPlaceholder(received);
    const plain = { headers, bindings: [] };
    if (upgrade || valuesOf(headers, 'authorization').length > 0) return send(plain);
    const expectsLogin = headers !== received;
    const canRepeat = !hasBody(request) || Number(request.headers['content-length']) <= MAX_QUERY_BYTES;

    const obtain = async (): Promise<Attempt | null> => {
      const login = await this.#find(target, path, passage.via);
      if (!login) return null;
      const asked = passage.require({
        kind: 'sign',
        target: LOGIN_PREFIX + target,
        detail: `Saved in ${login.source}`,
      });
      if (!(await asked.catch(() => null))) return null;
      this.#wanting.add(target);
      return withLogin(headers, login, target);
    };
    if (this.#wanting.has(target) || (expectsLogin && !canRepeat)) return send((await obtain()) ?? plain);
    if (!canRepeat) return send(plain);

    const body = hasBody(request) ? await buffer(request) : undefined;
    const again: Attempt[] = [];
    const withholds = async (status: number): Promise<boolean> => {
      // Registries and forges deny that a private thing exists.
      const attempt = status === 401 || (expectsLogin && [403, 404].includes(status)) ? await obtain() : null;
      return attempt !== null && again.push(attempt) > 0;
    };
    await send({ ...plain, body, withholds });
    if (again[0]) await send({ ...again[0], body });
  }

  async #find(target: string, path: string, via: string | undefined): Promise<SavedLogin | null> {
    for (const saved of this.#saved.filter((each) => each.mayHave(target, via))) {
      const login = await saved.find(target, path);
      if (login && fitsInHeader(login.value)) return login;
    }
    return null;
  }
}
