import type { SecureContext } from 'node:tls';
import { trustedCertificates, trustStamp } from './trust/roots.ts';

type Env = Record<string, string | undefined>;

const PROXY_VARIABLE = /^(https?|all)_proxy$/i;
const TRUST_VARIABLE = /^(NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|(REQUESTS|CURL)_CA_BUNDLE)$/;

/** Parsing the roots takes tens of milliseconds, and nearly every box has the same ones. */
let lastContext: { stamp: string; context: SecureContext } | undefined;

/**
 * How one box's connections leave this machine: through which company proxy, trusting which certificates. These are its
 * client's settings. For a client that has none, they are those that the app or `vitrine serve` was started with; a broker
 * that was started on demand has none of its own.
 */
export class Uplink {
  readonly proxyEnv: Env;
  readonly trustEnv: Env;
  #context: SecureContext | undefined;

  constructor(clientEnv: Env) {
    const sets = (pattern: RegExp): boolean => Object.keys(clientEnv).some((name) => pattern.test(name));
    this.proxyEnv = sets(PROXY_VARIABLE) ? clientEnv : process.env;
    this.trustEnv = sets(TRUST_VARIABLE) ? clientEnv : process.env;
  }

  async secureContext(): Promise<SecureContext> {
    if (this.#context) return this.#context;
    const tls = await import('node:tls');
    const stamp = trustStamp(this.trustEnv);
    if (lastContext?.stamp !== stamp) {
      const ca = [...tls.rootCertificates, ...trustedCertificates(this.trustEnv).all];
      lastContext = { stamp, context: tls.createSecureContext({ ca }) };
    }
    return (this.#context = lastContext.context);
  }
}
