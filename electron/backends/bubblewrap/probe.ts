import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync } from 'node:fs';
import { rm, rmdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import type { BackendReport } from '../../contract/backends.ts';
import { messageOf } from '../../contract/errors.ts';
import type { Places } from '../../system/places.ts';
import { closedHost } from '../closed-host.ts';
import { CGROUP_REMEDY } from '../linux/limits.ts';
import { versionWarnings } from '../minimum-versions.ts';
import { NO_GRANTS, type Plan, type Source } from '../plan.ts';
import { FULL_CAPABILITIES, type Builder, type Built } from './builder.ts';
import { findBwrap } from './machine.ts';

async function runTrivialBox(builder: Builder, places: Places, folder: string, draft: boolean): Promise<Built> {
  const made = (name: string): string => {
    mkdirSync(join(folder, name), { recursive: true });
    return join(folder, name);
  };
  const source: Source = draft
    ? { kind: 'overlay', lower: [made('project')], upper: made('upper'), work: made('work') }
    : { kind: 'bind', path: made('project') };
  const plan: Plan = {
    boxId: basename(folder),
    command: ['/bin/sh', '-c', ': > written'],
    cwd: '/tmp/probe',
    env: {},
    terminal: null,
    user: { name: 'probe', uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 },
    home: { source: { kind: 'bind', path: made('home') }, target: places.home },
    project: { source, target: '/tmp/probe', access: 'write', isFolder: true },
    git: null,
    mounts: [],
    links: [],
    masks: [],
    granted: NO_GRANTS,
    holdFiles: !draft,
    signing: false,
    nestedUserNamespaces: false,
    limits: {},
    runtimeDir: made('runtime'),
    scratchDir: folder,
  };
  const built = await builder.build(plan, closedHost);
  const { io, exited } = built.box;
  let said = '';
  io.output.resume();
  if (io.kind === 'pipes') io.errors.on('data', (chunk: Buffer) => (said += chunk.toString()));
  const { code, cause } = await exited;
  if (code !== 0) throw new Error(`A trivial box ended with status ${code}. ${cause?.detail ?? said}`.trim());
  return built;
}

async function bwrapVersion(): Promise<string | null> {
  const { stdout } = await promisify(execFile)(findBwrap(), ['--version'], { env: {}, timeout: 10_000 });
  return /\d+(\.\d+)+/.exec(stdout)?.[0] ?? null;
}

async function measure(builder: Builder, places: Places, folder: string): Promise<Partial<BackendReport>> {
  const began = performance.now();
  const { box, warnings } = await runTrivialBox(builder, places, folder, false);
  const startMs = Math.round(performance.now() - began);
  const capabilities = { ...box.capabilities };
  if (capabilities.drafts) {
    // Whether an overlay works depends on the file system of the state folder, so only trying tells.
    await runTrivialBox(builder, places, folder, true).catch((error: unknown) => {
      capabilities.drafts = capabilities.images = false;
      warnings.push(
        `Drafts are full copies and images cannot be used, because overlays do not work in ${places.state}. ${messageOf(error)} Set VITRINE_HOME to a folder on a local disk.`,
      );
    });
  }
  const missing = FULL_CAPABILITIES.limits.filter((name) => !capabilities.limits.includes(name));
  if (missing.length > 0)
    warnings.push(
      `A box that asks for ${missing.map((name) => `--${name}`).join(' or ')} is refused. ${CGROUP_REMEDY}`,
    );
  return { available: true, capabilities, warnings, startMs };
}

export async function probe(builder: Builder, places: Places): Promise<BackendReport> {
  const report: BackendReport = {
    backend: 'bubblewrap',
    available: false,
    reason: null,
    capabilities: FULL_CAPABILITIES,
    warnings: [],
    version: null,
    startMs: null,
    verified: 'Tested with real bubblewrap on Linux x64; its AppArmor profile has not been run.',
  };
  let folder: string | undefined;
  try {
    report.version = await bwrapVersion();
    folder = mkdtempSync(join(places.state, 'probe-'));
    Object.assign(report, await measure(builder, places, folder));
    report.warnings.push(...versionWarnings('bubblewrap', report.version));
  } catch (error) {
    report.reason = messageOf(error);
  }
  if (folder !== undefined) {
    // An overlay leaves a folder that cannot be listed, only removed.
    await rmdir(join(folder, 'work', 'work')).catch(() => undefined);
    await rm(folder, { recursive: true, force: true }).catch(() => undefined);
  }
  return report;
}
