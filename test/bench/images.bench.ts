// A box on a kept image against one on this machine's own system and against rootless podman; and a first pull of each.
import { setTimeout } from 'node:timers/promises';
import { debian } from '../support/debian.ts';
import { busybox, startRegistry } from '../support/images.ts';
import { interleavedValues, time, type Bench } from './harness/index.ts';
import { warmSdk } from './harness/warm-sdk.ts';

/** The pause lets a broker build its spare, which only a box on this machine's own system can use. */
const afterPause = (work: () => Promise<unknown>) => () => setTimeout(100).then(() => time(work));

export default async ({ quick, machine, report }: Bench) => {
  const registry = await startRegistry(machine);
  const large = (await registry.push('debian:12', { layers: debian() })).reference;
  const small = (await registry.push('tiny:1', { layers: [busybox()] })).reference;
  await machine.home.write(
    '.config/containers/registries.conf',
    `[[registry]]\nlocation = "${registry.host}"\ninsecure = true\n`,
  );
  // The test host has one user id, so podman cannot keep owners either.
  const options = [
    '--storage-driver=overlay',
    '--storage-opt=ignore_chown_errors=true',
    '--runtime=runc',
    '--cgroup-manager=cgroupfs',
    '--events-backend=none',
  ];
  const podman = async (...words: string[]) => {
    const { code, stderr } = await machine.exec(['podman', ...options, ...words]);
    if (code !== 0) throw new Error(`podman ${words.join(' ')}: ${stderr}`);
  };
  await machine.serve();

  const pulls = await interleavedValues(
    {
      vitrine: () => machine.ok(['images', 'prune']).then(() => time(() => machine.ok(['images', 'pull', large]))),
      podman: () => podman('rmi', '--all').then(() => time(() => podman('pull', large))),
    },
    { rounds: quick ? 1 : 3, warmUp: 0 },
  );
  report({
    measure: 'first pull and unpack of Debian',
    value: pulls.vitrine,
    unit: 'ms',
    against: { name: 'podman pull', value: pulls.podman },
    atMost: 1.5,
  });

  const compare = (measure: string, value: number, name: string, other: number, atMost: number) =>
    report({ measure, value, unit: 'ms', against: { name, value: other }, atMost });
  // With no network, which is its fastest. A box has the gate and the gateway.
  const podmanRun = () => podman('run', '--rm', '--network=none', large, 'true');
  const sdk = await warmSdk(machine);
  const ways = {
    'Warm SDK': { start: (image: string) => sdk(machine.project.path, ['true'], image), rounds: 30 },
    'vitrine run': { start: (image: string) => machine.ok(['run', '--image', image, 'true']), rounds: 15 },
  };
  for (const [way, { start, rounds }] of Object.entries(ways)) {
    const each = { rounds: quick ? 5 : rounds, warmUp: 2 };
    const boxOn = (image: string) => afterPause(() => start(image));
    const ms = await interleavedValues({ own: boxOn('none'), large: boxOn(large), small: boxOn(small) }, each);
    compare(`${way}, on Debian`, ms.large, "this machine's own system", ms.own, 1.5);
    compare(`${way}, on BusyBox`, ms.small, "this machine's own system", ms.own, 1.5);
    const peer = await interleavedValues({ box: boxOn(large), podman: afterPause(podmanRun) }, each);
    compare(`${way}, on Debian`, peer.box, 'podman run', peer.podman, 1 / 5);
  }
};
