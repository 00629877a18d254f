// `true` in a box, from start to exit, with the plain profile.
import { cli } from '../support/checkout.ts';
import { Machine } from '../support/machine.ts';
import { interleaved, interleavedValues, syntheticTree, time, type Bench } from './harness/index.ts';
import * as peers from './harness/peers.ts';
import { warmSdk } from './harness/warm-sdk.ts';

export default async ({ quick, machine, report }: Bench) => {
  const many = quick ? 2000 : 100_000;
  const small = await syntheticTree(100, { git: true });
  const projects = [
    { label: '', project: small },
    { label: `, ${many.toLocaleString('en')} files`, project: await syntheticTree(many, { git: true }) },
  ];
  const boxed = await warmSdk(machine);
  const compare = (measure: string, value: number, name: string, other: number, atMost: number) =>
    report({ measure, value, unit: 'ms', against: { name, value: other }, atMost });

  // Before the peers are loaded: a larger heap makes Node slower to spawn, which would flatter Vitrine.
  for (const { label, project } of projects) {
    const ms = await interleaved(
      { vitrine: () => boxed(project, ['true']), bare: () => peers.bareBubblewrap(machine, project, ['true']) },
      { rounds: quick ? 10 : 100, warmUp: quick ? 3 : 20 },
    );
    compare(`Warm SDK${label}`, ms.vitrine, 'bare bubblewrap', ms.bare, 1.5);
  }

  // Taking turns gives the broker time to build its spare box. With no pause between boxes it has none.
  const inARow = (start: () => Promise<unknown>) => async () => {
    for (let count = 0; count < 20; count++) await start();
  };
  const rows = await interleaved(
    {
      vitrine: inARow(() => boxed(small, ['true'])),
      bare: inARow(() => peers.bareBubblewrap(machine, small, ['true'])),
    },
    { rounds: quick ? 1 : 7 },
  );
  compare('Warm SDK, back to back', rows.vitrine / 20, 'bare bubblewrap', rows.bare / 20, 1.5);

  const libraries = {
    MXC: await peers.mxc(),
    "Codex's sandbox": peers.codexSandbox(machine),
    "sandbox-runtime's library": await peers.sandboxRuntimeLibrary(machine),
  };
  for (const { label, project } of projects) {
    for (const [name, peer] of Object.entries(libraries)) {
      const ms = await interleaved(
        { vitrine: () => boxed(project, ['true']), peer: () => peer(project, 'true') },
        { rounds: quick ? 3 : 30, warmUp: quick ? 1 : 3 },
      );
      compare(`Warm SDK${label}`, ms.vitrine, name, ms.peer, 1);
    }
  }

  const [served, alone] = [new Machine(), new Machine()];
  machine.defer(() => Promise.all([served.close(), alone.close()]));
  await served.serve();
  const srt = await peers.sandboxRuntimeCommandLine(machine);
  const run = ({ env }: Machine) => peers.runToEnd([process.execPath, cli, 'run', '--', 'true'], small, env);
  const ms = await interleavedValues(
    {
      served: () => time(() => run(served)),
      alone: () => time(() => run(alone)).finally(() => alone.stopBroker()),
      srt: () => time(() => srt(small, 'true')),
    },
    { rounds: quick ? 3 : 20, warmUp: 2 },
  );
  compare('vitrine run, broker running', ms.served, "sandbox-runtime's command line", ms.srt, 0.3);
  compare('vitrine run, starting a broker', ms.alone, "sandbox-runtime's command line", ms.srt, 0.8);
};
