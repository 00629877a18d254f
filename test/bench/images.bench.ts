// A box on a kept image against one on this machine's own system and against rootless podman; and a first pull of each.
import { debian } from '../support/debian.ts';
import { busybox, startRegistry } from '../support/images.ts';
import { interleaved, interleavedValues, time, type Bench } from './harness/index.ts';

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

  const boxOn = (image: string) => () => machine.ok(['run', '--image', image, 'true']);
  const rounds = { rounds: quick ? 5 : 30, warmUp: 2 };
  const ms = await interleaved({ own: boxOn('none'), large: boxOn(large), small: boxOn(small) }, rounds);
  const against = { name: "this machine's own system", value: ms.own };
  report({ measure: 'start on Debian', value: ms.large, unit: 'ms', against, atMost: 1.5 });
  report({ measure: 'start on BusyBox', value: ms.small, unit: 'ms', against, atMost: 1.5 });

  const peer = await interleaved(
    { box: boxOn(large), podman: () => podman('run', '--rm', '--network=none', large, 'true') },
    rounds,
  );
  report({
    measure: 'start on Debian',
    value: peer.box,
    unit: 'ms',
    against: { name: 'podman run', value: peer.podman },
    atMost: 1 / 5,
  });
};
