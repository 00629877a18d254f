import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Mount } from '../../backends/plan.ts';
import { BOX_RUNTIME } from '../../system/places.ts';
import { digestOf } from '../../system/short-names.ts';
import { readVersioned } from '../versioned-file.ts';
import type { Identity } from './identity.ts';
import { trustedCertificates, trustStamp } from './roots.ts';

const IN_BOX = `${BOX_RUNTIME}/trust`;
/** A bundle that no box has started with for this long is removed. */
const UNUSED_MS = 60 * 86_400_000;
const BUNDLE_VARIABLES = [
  'SSL_CERT_FILE',
  'CURL_CA_BUNDLE',
  'REQUESTS_CA_BUNDLE',
  'GIT_SSL_CAINFO',
  'PIP_CERT',
  'CARGO_HTTP_CAINFO',
  'AWS_CA_BUNDLE',
  'NIX_SSL_CERT_FILE',
  'HEX_CACERTS_PATH',
  'GRPC_DEFAULT_SSL_ROOTS_FILE_PATH',
];

const TRUST_ENV: Record<string, string> = {
  ...Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, `${IN_BOX}/bundle.pem`])),
  // These add to roots of their own, and parsing the whole bundle would slow every start of Node.
  NODE_EXTRA_CA_CERTS: `${IN_BOX}/extra.pem`,
  DENO_CERT: `${IN_BOX}/extra.pem`,
  SYSTEM_WGETRC: `${IN_BOX}/wgetrc`,
};

const caFile = z.object({ format: z.literal(1), key: z.string(), cert: z.string() });

/** The state folder's CA, and the files that make a box trust it. Nothing outside a box is ever told to. */
export class BoxTrust {
  readonly #folder: string;
  #ca: Promise<Identity> | undefined;

  constructor(state: string) {
    this.#folder = join(state, 'trust');
  }

  /** Certificates only: the folder that is mounted never holds the key. */
  async forBox(env: NodeJS.ProcessEnv): Promise<{ ca: Identity; env: Record<string, string>; mount: Mount }> {
    const ca = await (this.#ca ??= this.#openCa().catch((error: unknown) => {
      this.#ca = undefined;
      throw error;
    }));
    const name = digestOf(ca.cert + trustStamp(env), 16);
    const path = join(this.#folder, `public-${name}`);
    if (existsSync(path)) utimesSync(path, new Date(), new Date());
    else this.#writePublic(path, ca, env);
    return {
      ca,
      env: TRUST_ENV,
      mount: { source: { kind: 'bind', path }, target: IN_BOX, access: 'read', isFolder: true },
    };
  }

  async #openCa(): Promise<Identity> {
    const file = join(this.#folder, 'ca.json');
    const stored = readVersioned(file, caFile, 'Remove it, and Vitrine will make another.');
    if (stored) return stored;
    const made = await (await import('./certificates.ts')).createCa();
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    writeFileSync(`${file}.partial`, JSON.stringify({ format: 1, ...made }), { mode: 0o600, flush: true });
    renameSync(`${file}.partial`, file);
    return made;
  }

  #writePublic(path: string, ca: Identity, env: NodeJS.ProcessEnv): void {
    for (const name of readdirSync(this.#folder).filter((each) => each.startsWith('public-'))) {
      const used = statSync(join(this.#folder, name), { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
      if (Date.now() - used > UNUSED_MS) rmSync(join(this.#folder, name), { recursive: true, force: true });
    }
    const { all, company } = trustedCertificates(env);
    const draft = mkdtempSync(`${path}.`);
    try {
      writeFileSync(join(draft, 'bundle.pem'), [...all, ca.cert].join('\n'), { flush: true });
      writeFileSync(join(draft, 'extra.pem'), [...company, ca.cert].join('\n'), { flush: true });
      writeFileSync(join(draft, 'wgetrc'), `ca_certificate = ${IN_BOX}/bundle.pem\n`);
      renameSync(draft, path);
    } catch (error) {
      rmSync(draft, { recursive: true, force: true });
      throw error;
    }
  }
}
