import { existsSync, readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import { root } from '../checkout.ts';
import type { Machine } from '../machine.ts';

/** Firecracker's own `firecracker.yaml`. It is not part of this repository. */
const CONTRACT = process.env.VITRINE_TEST_FIRECRACKER_API ?? join(root, '../shared/contracts/firecracker.yaml');

/** Why the tests that need the stand-in are skipped, or null where they can run. */
export const WITHOUT_STAND_IN = existsSync(CONTRACT)
  ? null
  : "Firecracker's API definition is missing: set VITRINE_TEST_FIRECRACKER_API to its src/firecracker/swagger/firecracker.yaml";

/** Gives the machine a `firecracker`. It is one file, definition included, since it runs confined like the real one. */
export async function installStandIn(machine: Machine) {
  const contract = JSON.stringify(JSON.stringify(parse(readFileSync(CONTRACT, 'utf8'))));
  const source = readFileSync(join(import.meta.dirname, 'stand_in.py'), 'utf8');
  const program = source.replace('json.loads("{}")', () => `json.loads(${contract})`);
  // One path for the whole run: another would count as another installation, and be self-tested again.
  const path = join(tmpdir(), 'firecracker-stand-in');
  await writeFile(path, program, { mode: 0o755 });
  return (machine.env.VITRINE_FIRECRACKER = path);
}
