// Finds the credentials in a request to a bound host. Pure.
import type { Header } from '../http/headers.ts';
import { queryOf } from '../http/reading.ts';

interface Slot {
  /** In lower case. */
  header: string;
  placeholder: string;
}

export interface Use<Bound extends Slot> {
  binding: Bound;
  /** The index of the header. */
  at: number;
  /** The header with the real value in it, and any new spelling of the value that this made. */
  fill(value: string): { header: string; encodings: string[] };
}

const CREDENTIAL_HEADER =
  /authorization|authentication|cookie|secret|passw|credential|(api|app|application|access|auth|license|subscription|functions)-?key|(^|-)(auth|jwt|bearer)$|token$/;
/** Paging and retry markers, which only look like credentials. */
const HARMLESS_HEADER = /(page|next|continuation|idempotency|client|sync)-?token$/;
const CREDENTIAL_QUERY_KEY =
  /^\$?(key|auth|jwt|sig|token|password|authorization|client-?secret|(api|access|subscription|x-api|x-goog-api)-?key|(access|auth|api|bearer|oauth|private|job|id)-?token|x-(amz|goog)-(signature|credential))$/;
/** `Bearer `, or `Token token=`. Anything longer could hold a second credential in front of ours. */
const SCHEME = /^(?:[a-z-]{1,24} +(?:[a-z_]{1,12}=)?)?$/i;

/** `?key=name` picks a field or an entry, and is too short to be anyone's key. No client disguises that name. */
const isPlainKey = (path: string, name: string, text: string): boolean =>
  name === 'key' && text.length < 16 && /[?&]key=/.test(path);

function filler(text: string, placeholder: string): Use<Slot>['fill'] | null {
  const scheme = text.slice(0, -placeholder.length);
  if (text.endsWith(placeholder) && SCHEME.test(scheme)) return (value) => ({ header: scheme + value, encodings: [] });

  const basic = /^basic +([a-z\d+/]+=*)$/i.exec(text)?.[1];
  const [, user, password] = /^([^:]*):(.*)$/s.exec(Buffer.from(basic ?? '', 'base64').toString('latin1')) ?? [];
  // Some servers take a token in either half, so the other must be too short to be one, or an e-mail address.
  const innocent = (half = ''): boolean => /^[\w.-]{0,19}$|^[\w.+-]+@[\w.-]+$/.test(half) || half === placeholder;
  if (![user, password].includes(placeholder) || !innocent(user) || !innocent(password)) return null;
  return (value) => {
    const pair = [user, password].map((half) => (half === placeholder ? value : half)).join(':');
    const encoded = Buffer.from(pair, 'latin1').toString('base64');
    return { header: `Basic ${encoded}`, encodings: [encoded] };
  };
}

/**
 * `uses` are the placeholders that sit in their own header. `foreign` names the first place that holds some other
 * credential, with which the box could upload to someone else's account.
 */
export function findCredentials<Bound extends Slot>(
  bindings: Bound[],
  headers: Header[],
  path: string,
): { uses: Use<Bound>[]; foreign: string | null } {
  const uses: Use<Bound>[] = [];
  const isOurs = (text: string): boolean =>
    /^(bearer)?\s*$/i.test(text) || bindings.some(({ placeholder }) => filler(text, placeholder));
  for (const [at, [name, text]] of headers.entries()) {
    const lower = name.toLowerCase();
    const own = bindings.filter(({ header }) => header === lower);
    const use = own.flatMap((binding) => {
      const fill = filler(text, binding.placeholder);
      return fill ? [{ binding, at, fill }] : [];
    })[0];
    // Many servers read `_` as `-`.
    const dashed = lower.replaceAll('_', '-');
    const carriesOne =
      bindings.some(({ header }) => header.replaceAll('_', '-') === dashed) ||
      (CREDENTIAL_HEADER.test(dashed) && !HARMLESS_HEADER.test(dashed)) ||
      (dashed === 'sec-websocket-protocol' && /api-?key|bearer|token/i.test(text));
    if (use) uses.push(use);
    else if (carriesOne && !isOurs(text)) return { uses: [], foreign: `the ${lower.slice(0, 64)} header` };
  }
  const key = queryOf(path).find(
    ([name, text]) =>
      CREDENTIAL_QUERY_KEY.test(name.replaceAll('_', '-')) && !isOurs(text) && !isPlainKey(path, name, text),
  )?.[0];
  return key === undefined ? { uses, foreign: null } : { uses: [], foreign: `the query parameter ${key}` };
}
