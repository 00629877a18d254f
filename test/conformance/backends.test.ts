// The conformance suite on this machine itself: npm run test:conformance -- BACKEND…
// On Linux, WSL and Apple container run through their stand-ins.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { distributionName, wslTool } from '../../electron/backends/wsl/distribution.ts';
import { BACKEND_NAMES, type BackendName } from '../../electron/contract/backends.ts';
import { findPlaces } from '../../electron/system/places.ts';
import { conformance } from '../support/conformance/index.ts';
import { installStandIn, type Hosted } from '../support/hosted/index.ts';
import type { Machine } from '../support/machine.ts';

const shelf = mkdtempSync(join(tmpdir(), 'vitrine-conformance-'));
afterAll(() => rmSync(shelf, { recursive: true }));

async function provide(machine: Machine, name: Hosted) {
  if (process.platform === 'linux') await installStandIn(machine, name);
}

async function setUpContainer(machine: Machine) {
  await provide(machine, 'apple-container');
  await machine.ok(['setup', 'apple-container']);
}

/** Each state folder has a distribution of its own. The first is built, and the others are imported from it. */
async function setUpWsl(machine: Machine) {
  const archive = join(shelf, 'distribution.tar');
  const isBuilt = existsSync(archive);
  await provide(machine, 'wsl');
  machine.adoptEnv();
  const [wsl, name] = [wslTool().path, distributionName(findPlaces())];
  machine.defer(() => spawnSync(wsl, ['--unregister', name]));
  await machine.ok(['setup', 'wsl', ...(isBuilt ? ['--from', archive] : [])]);
  if (isBuilt) return;
  const { code, stdout } = await machine.exec([wsl, '--export', name, archive]);
  if (code !== 0) throw new Error(`wsl --export failed: ${stdout.replaceAll('\0', '')}`);
}

const OPTIONS: Partial<Record<BackendName, Parameters<typeof conformance>[1]>> = {
  wsl: { prepare: setUpWsl },
  'apple-container': { prepare: setUpContainer },
  'mxc-session': { traits: { keepsGrantWrites: false, diesWithBroker: false } },
};

const WITH_AGENTS: BackendName[] = ['bubblewrap', 'seatbelt', 'apple-container', 'wsl', 'mxc-process'];

for (const word of process.env.VITRINE_TEST_BACKENDS?.split(' ') ?? []) {
  const name = BACKEND_NAMES.find((each) => each === word);
  if (!name) throw new Error(`${word} is not one of ${BACKEND_NAMES.join(', ')}`);
  conformance(name, { withAgents: WITH_AGENTS.includes(name), ...OPTIONS[name] });
}
