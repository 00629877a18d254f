// `true` as a further command in a running box, against `true` in a new box. Both go through one warm session.
import type { Exec } from '../../electron/contract/exec.ts';
import { connectToBroker } from '../../electron/control/connect.ts';
import { followBox } from '../../electron/control/follow.ts';
import { interleaved, syntheticTree, type Bench } from './harness/index.ts';

export default async ({ quick, machine, report }: Bench) => {
  const cwd = await syntheticTree(100, { git: true });
  await machine.serve();
  machine.adoptEnv();
  const client = await connectToBroker();
  machine.defer(() => client.close());
  const toEnd = async ({ id }: { id: string }) => {
    const ended = await followBox<Exec>(client, id, { replay: () => undefined, output: (_, __, done) => done() });
    if (ended.exitCode !== 0) throw new Error(`true ended with status ${ended.exitCode}`);
  };
  const host = await client.call('boxes.start', { command: ['cat'], cwd });
  const ms = await interleaved(
    {
      exec: async () => toEnd(await client.call('boxes.exec', { box: host.id, command: ['true'] })),
      box: async () => toEnd(await client.call('boxes.start', { command: ['true'], cwd })),
    },
    { rounds: quick ? 10 : 100, warmUp: quick ? 3 : 20 },
  );
  report({
    measure: 'exec in a running box',
    value: ms.exec,
    unit: 'ms',
    against: { name: 'a new box', value: ms.box },
    atMost: 1,
  });
};
