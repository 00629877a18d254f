import { BACKEND_NAMES, type BackendName, type BackendReport, type ProbeResult } from '../contract/backends.ts';
import { VitrineError } from '../contract/errors.ts';
import type { Places } from '../system/places.ts';
import type { Backend } from './backend.ts';
import { assertTested, runSelfTest } from './first-use.ts';

type Load = () => Promise<{ createBackend(places: Places): Backend }>;

/** Each is loaded when first used, so a box pays only for its own back end. */
const LOADERS: Partial<Record<BackendName, Load>> = {
  bubblewrap: () => import('./bubblewrap/backend.ts'),
  runc: () => import('./runc/backend.ts'),
  gvisor: () => import('./gvisor/backend.ts'),
  qemu: () => import('./qemu/backend.ts'),
  firecracker: () => import('./firecracker/backend.ts'),
  'apple-container': () => import('./apple-container/backend.ts'),
  wsl: () => import('./wsl/backend.ts'),
  seatbelt: () => import('./seatbelt/backend.ts'),
  'mxc-process': () => import('./mxc/process.ts'),
  'mxc-session': () => import('./mxc/session.ts'),
};

const DEFAULTS: Partial<Record<NodeJS.Platform, BackendName>> = { darwin: 'seatbelt', win32: 'mxc-process' };

const notBuilt = (name: BackendName): string => `This release of Vitrine has no ${name} back end.`;

function absent(backend: BackendName): BackendReport {
  return {
    backend,
    available: false,
    reason: notBuilt(backend),
    capabilities: {
      heldFiles: false,
      transparentNetwork: false,
      enforcedNetwork: false,
      live: false,
      drafts: false,
      limits: [],
      ports: false,
      ownKernel: false,
    },
    warnings: [],
    version: null,
    startMs: null,
    verified: 'Not built.',
  };
}

export class Backends {
  /** One for each platform. Another is never picked in its place: it could be weaker. */
  readonly defaultName: BackendName = DEFAULTS[process.platform] ?? 'bubblewrap';
  readonly #places: Places;
  readonly #loaded = new Map<BackendName, Promise<Backend>>();
  readonly #reports = new Map<BackendName, Promise<BackendReport>>();
  readonly #tests = new Map<BackendName, Promise<void>>();

  constructor(places: Places) {
    this.#places = places;
  }

  async get(name: BackendName): Promise<Backend> {
    const load = LOADERS[name];
    if (!load) throw new VitrineError('unavailable', notBuilt(name));
    let backend = this.#loaded.get(name);
    if (!backend) this.#loaded.set(name, (backend = load().then((module) => module.createBackend(this.#places))));
    return backend;
  }

  /** The last probe's result while it says available; otherwise, or when `fresh`, a new probe's. */
  async report(name: BackendName, fresh = false): Promise<BackendReport> {
    if (!LOADERS[name]) return absent(name);
    const known = fresh ? undefined : this.#reports.get(name);
    if (known && (await known).available) return known;
    const report = this.get(name).then((backend) => backend.probe());
    this.#reports.set(name, report);
    return report;
  }

  /** Resolves once the back end may be used here. Launches that come at once share one self-test. */
  async tested(name: BackendName): Promise<void> {
    let test = this.#tests.get(name);
    if (!test) this.#tests.set(name, (test = this.get(name).then((backend) => assertTested(backend, this.#places))));
    await test.catch((error: unknown) => {
      this.#tests.delete(name);
      throw error;
    });
  }

  async selfTest(name: BackendName): Promise<ProbeResult[]> {
    this.#tests.delete(name);
    return runSelfTest(await this.get(name), this.#places);
  }

  /** One at a time, so that each one's start is timed alone. */
  async probeAll(): Promise<BackendReport[]> {
    const reports: BackendReport[] = [];
    for (const name of BACKEND_NAMES) reports.push(await this.report(name, true));
    return reports;
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#loaded.values()].map(async (backend) => (await backend).close?.()));
  }
}
