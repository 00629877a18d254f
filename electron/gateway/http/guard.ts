import { buffer } from 'node:stream/consumers';
import type { Request } from '../../contract/requests.ts';
import { parseAuthority, type Destination } from '../destination.ts';
import { MAX_QUERY_BYTES } from '../limits.ts';
import type { Passage } from '../passage.ts';
import type { Binding } from '../secrets/bindings.ts';
import { findCredentials } from '../secrets/credentials.ts';
import { echoFilterFor } from '../secrets/echo-filter.ts';
import type { Exchange, Onward } from './exchange.ts';
import { hasBody, valuesOf, without, type Header } from './headers.ts';
import { whyNotPublicPage } from './public-page.ts';
import { describeSending, mayBeGraphQl, readsWithBody, type Asked } from './reading.ts';

export interface Guarded {
  passage: Passage;
  destination: Destination;
  secure: boolean;
  readOnly: boolean;
  /** The box's secrets that are bound to this destination. */
  bindings: Binding[];
}

/** One address often serves many sites, and `Host` chooses among them. */
function checkHost({ passage, destination }: Guarded, headers: Header[]): void {
  const other = valuesOf(headers, 'host').find(
    (host) => parseAuthority(host, destination.port)?.target !== destination.target,
  );
  if (other === undefined) return;
  const reason = `the request's Host is ${other.slice(0, 260)}, which is not the name that was allowed`;
  throw passage.refuse({ kind: 'connect', target: destination.target }, reason);
}

/** Everything that a read-only grant or a secret asks of one request. Returns what is to be sent, or throws. */
export async function guard(
  guarded: Guarded,
  { request, upgrade }: Exchange,
  path: string,
  { headers, body: read }: Pick<Onward, 'headers' | 'body'>,
): Promise<Pick<Onward, 'headers' | 'body' | 'filter'>> {
  const { passage, destination, secure, readOnly, bindings } = guarded;
  const { target } = destination;
  const asked: Asked = { method: request.method ?? '', path, headers, hasBody: hasBody(request), upgrade };
  const refusal = (reason: string): Error =>
    passage.refuse({ kind: 'send', target, http: { method: asked.method, path: path.replace(/\?.*/s, '') } }, reason);
  checkHost(guarded, headers);

  const { uses, foreign } =
    bindings.length > 0 ? findCredentials(bindings, headers, path) : { uses: [], foreign: null };
  if (foreign !== null) throw refusal(`${foreign} carries a credential that Vitrine did not give this box`);
  if (bindings.length > 0 && upgrade && request.headers.upgrade?.toLowerCase() !== 'websocket') {
    throw refusal('a host that is given a secret can be reached by HTTP and WebSocket only');
  }
  for (const { binding } of uses) {
    if (!secure && !binding.plainTargets.includes(target)) throw refusal(`${binding.name} is never sent without TLS`);
  }

  const asking = uses.filter(({ binding }) => binding.asksToSend).map(({ binding }) => binding.name);
  let body = read;
  if (readOnly || asking.length > 0) {
    const small = Number(request.headers['content-length']) <= MAX_QUERY_BYTES;
    const query = small && !upgrade && mayBeGraphQl(asked) ? (body ??= await buffer(request)) : undefined;
    const http = describeSending(asked, query);
    const sending: Request | null = http && { kind: 'send', target, http };
    if (sending && http && asking.length > 0 && !readsWithBody(http, headers)) {
      await passage.require({ ...sending, concern: 'credential', detail: `With your ${asking.join(' and ')}` });
    } else if (sending && readOnly) await passage.require(sending);
    else if (passage.isForPublicPage(target)) {
      const detail = uses.length > 0 ? 'It would be sent with a secret of yours' : whyNotPublicPage(asked);
      const page = { method: asked.method, path: path.replace(/\?.*/s, '').slice(0, 1024) };
      if (detail !== null) await passage.require({ kind: 'send', target, http: page, detail });
    }
  }
  if (bindings.length === 0) return { headers, body };

  // Read after any wait for a person, who may have withdrawn the secret meanwhile.
  const sent = [...headers];
  const injected: string[] = [];
  for (const { binding, at, fill } of uses) {
    const value = await binding.value();
    if (typeof value !== 'string') throw refusal(value.missing);
    const filled = fill(value);
    sent[at] = [binding.header, filled.header];
    injected.push(...filled.encodings);
  }
  const values = await Promise.all(bindings.map((binding) => binding.toConceal()));
  return {
    // A compressed echo could not be found without unpacking it.
    headers: [...without(sent, 'accept-encoding', 'sec-websocket-extensions'), ['Accept-Encoding', 'identity']],
    body,
    filter: echoFilterFor(passage, values.flat(), injected),
  };
}
