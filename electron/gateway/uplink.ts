import type { SecureContext } from 'node:tls';
import { trustedCertificates, trustStamp } from './trust/roots.ts';

type Env = Record<string, string | undefined>;

/** Parsing the roots takes tens of milliseconds, and nearly every box has the same ones. */
let lastContext: { stamp: string; context: SecureContext } | undefined;

/**
 * How one box's connections leave this machine: through which company proxy, trusting which certificates. These are always
 * its client's settings, never the broker's. The window is a client too, and brings those of the app.
 */
export class Uplink {
  readonly env: Env;
  #context: SecureContext | undefined;

  constructor(clientEnv: Env) {
    this.env = clientEnv;
  }

  async secureContext(): Promise<SecureContext> {
    if (this.#context) return this.#context;
    const tls = await import('node:tls');
    const stamp = trustStamp(this.env);
    if (lastContext?.stamp !== stamp) {
      const ca = [...tls.rootCertificates, ...trustedCertificates(this.env).all];
      lastContext = { stamp, context: tls.createSecureContext({ ca }) };
    }
    return (this.#context = lastContext.context);
  }
}
