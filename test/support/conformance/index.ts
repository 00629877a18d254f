// The promises and ordinary use, for any back end on any platform. No test here reads a back end's name.
import { describe, test } from 'vitest';
import { Backends } from '../../../electron/backends/registry.ts';
import { createRemoteBackend } from '../../../electron/backends/remote/backend.ts';
import { isRemoteKind, type AnyBackendName } from '../../../electron/contract/backends.ts';
import { createPlaces, findPlaces } from '../../../electron/system/places.ts';
import { accountInTestHost, accountOnThisMachine } from '../account.ts';
import { isTestHost } from '../checkout.ts';
import type { Folder } from '../folder.ts';
import { Machine } from '../machine.ts';
import { realAgents } from './agents.ts';
import { furtherCommands } from './further-commands.ts';
import { changes } from './changes.ts';
import { ordinaryUse } from './ordinary-use.ts';
import { promises } from './promises.ts';
import { Sites } from './sites.ts';
import { standingBox } from './standing-box.ts';
import { Subject, traitsOf, type Traits } from './subject.ts';

interface Options {
  /** Why it cannot be tested from this checkout. */
  skipped?: string | null;
  /** Also runs the real agents, which need a live project and the gateway. */
  withAgents?: boolean;
  /** Gives each test's machine what the back end needs. Start a broker with `machine.serve()`, after it. */
  prepare?: (machine: Machine) => unknown;
  /** Where the back end's page says that it differs, in a way that no capability does. */
  traits?: Partial<Traits>;
}

/** The back end itself, in this process. */
export async function backendOn(machine: Machine, name: AnyBackendName) {
  machine.adoptEnv();
  const places = findPlaces();
  createPlaces(places);
  if (isRemoteKind(name)) {
    const [{ name: named, ...remote }] = await machine.json(['remote', 'list']);
    await machine.stopBroker();
    return {
      backend: createRemoteBackend(places, { name: named, remote, env: machine.env, openNetwork: false }),
      places,
    };
  }
  const backends = new Backends(places);
  machine.defer(() => backends.close());
  return { backend: await backends.get(name), places };
}

function testsFor(name: AnyBackendName, { skipped, prepare, traits: differences }: Options) {
  let traits: Traits | undefined;
  return test.extend<{ machine: Machine; home: Folder; project: Folder; sites: Sites; subject: Subject }>({
    machine: async ({}, use) => {
      const machine = new Machine(isTestHost ? accountInTestHost() : accountOnThisMachine());
      await use(machine);
      await machine.close();
    },
    home: async ({ machine }, use) => use(machine.home),
    project: async ({ machine }, use) => use(machine.project),
    sites: async ({ machine }, use) => use(new Sites(machine)),
    subject: async ({ machine, skip }, use) => {
      if (skipped) skip(skipped);
      await prepare?.(machine);
      traits ??= { ...(await traitsOf((await backendOn(machine, name)).backend)), ...differences };
      await use(new Subject(name, traits, machine));
    },
  });
}

export type ConformanceTest = ReturnType<typeof testsFor>;

export function conformance(name: AnyBackendName, options: Options = {}) {
  describe(name, () => {
    const tests = testsFor(name, options);
    promises(tests, backendOn);
    changes(tests);
    ordinaryUse(tests);
    furtherCommands(tests);
    standingBox(tests);
    if (options.withAgents) realAgents(tests, ['--backend', name]);
  });
}
