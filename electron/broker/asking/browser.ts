import { messageOf } from '../../contract/errors.ts';
import { loopbackPort } from '../../contract/loopback.ts';
import type { Request } from '../../contract/requests.ts';
import type { Authority } from '../../policy/decision.ts';
import { Allowance } from './allowance.ts';
import type { Ports } from '../boxes/ports.ts';

/** How long a sign-in's callback port stays published. */
const CALLBACK_MS = 10 * 60_000;

/** Opens a checked http or https URL in the person's browser. Electron and plain Node do this differently. */
export type OpenUrl = (url: string) => Promise<void>;

interface Means {
  authority: Authority;
  openUrl: OpenUrl;
  ports: Ports;
  listeningPorts(): Promise<number[]>;
}

/** Returns the function that opens a box's URLs in the person's browser. It resolves to null, or to why not. */
export function browserFor(means: Means): (text: string, via?: string) => Promise<string | null> {
  const { authority, openUrl, ports } = means;
  const allowance = new Allowance(10, 0.2);

  /** A sign-in ends with the browser calling a port that the agent opened inside the box. */
  async function callbackPort(url: URL): Promise<number | null> {
    const port = loopbackPort(URL.parse(url.searchParams.get('redirect_uri') ?? ''));
    return port !== null && ports.hostPortOf(port) !== port && (await means.listeningPorts()).includes(port)
      ? port
      : null;
  }

  async function publishCallback(port: number, url: URL, asking: Pick<Request, 'agreed' | 'via'>): Promise<void> {
    await ports.publish(port, port, { ...asking, detail: `For ten minutes, to finish a sign-in at ${url.host}` });
    setTimeout(() => {
      ports.unpublish(port);
    }, CALLBACK_MS).unref();
  }

  return async (text, via) => {
    const url = URL.parse(text);
    const request: Request = { kind: 'open-url', target: url?.href ?? text, via };
    const refuse = (reason: string): string => {
      authority.refuse(request, reason);
      return reason;
    };
    if (url === null || !/^https?:$/.test(url.protocol)) return refuse('only http and https URLs are opened');
    if (url.username || url.password) return refuse('a URL with a user name can pass for another host');
    if (!allowance.take()) return refuse('the box has opened too many URLs; it may open one every 5 s');
    // In the person's browser, `localhost` is the host. A box may only point it at a server of its own.
    const own = loopbackPort(url);
    if (own !== null && !(await means.listeningPorts()).includes(own)) {
      return refuse(`nothing in the box listens on port ${String(own)}`);
    }

    const callback = own === null ? await callbackPort(url) : null;
    if (callback !== null)
      request.detail = `It also publishes port ${String(callback)} of the box on this computer, for ten minutes`;
    if (own !== null) request.detail = `It also publishes port ${String(own)} of the box on this computer`;

    const verdict = await authority.request(request);
    if (verdict.effect === 'deny') return verdict.reason + (verdict.remedy ? `. To allow it: ${verdict.remedy}` : '');
    try {
      // A rule for the page says nothing of a port, nor does an answer to another card, so then the port asks for itself.
      if (callback !== null) await publishCallback(callback, url, { agreed: verdict.answered, via });
      if (own !== null)
        url.host = `127.0.0.1:${String((await ports.publish(own, undefined, { agreed: true, via })).hostPort)}`;
      await openUrl(url.href);
      return null;
    } catch (error) {
      return messageOf(error);
    }
  };
}
