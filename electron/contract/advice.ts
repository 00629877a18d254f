// Which rung of the ladder a piece of work needs. The app and the command line ask the same questions.
import type { BackendName, BackendReport } from './backends.ts';

export const QUESTIONS = {
  code: {
    text: 'Who wrote the code?',
    options: { mine: 'Me or my team', agent: 'An agent or dependencies', stranger: 'A stranger' },
  },
  reach: {
    text: 'What can it reach on this machine?',
    options: { nothing: 'Nothing of value', personal: 'My files and keys', production: 'Production or customers' },
  },
  runs: { text: 'How many runs?', options: { few: 'A few, watched', many: 'Many, unattended' } },
  network: { text: 'Does it need the network?', options: { no: 'No', yes: 'Yes' } },
} as const;

export type Question = keyof typeof QUESTIONS;
export type Answers = { [Name in Question]: keyof (typeof QUESTIONS)[Name]['options'] };

/** What stands between a box and the host's kernel, weakest first. */
export const WALLS = ['shared-kernel', 'own-kernel', 'virtual-machine'] as const;
export type Wall = (typeof WALLS)[number];

/** Lowest first. Among equals, the faster comes first. */
export const RUNGS: Record<BackendName, { title: string; wall: Wall; platform: string; summary: string }> = {
  bubblewrap: {
    title: 'bubblewrap',
    wall: 'shared-kernel',
    platform: 'linux',
    summary: "Namespaces on this machine's kernel",
  },
  runc: {
    title: 'runc',
    wall: 'shared-kernel',
    platform: 'linux',
    summary: "A rootless container on this machine's kernel",
  },
  seatbelt: { title: 'Seatbelt', wall: 'shared-kernel', platform: 'darwin', summary: "macOS's own sandbox" },
  'mxc-process': {
    title: 'MXC process',
    wall: 'shared-kernel',
    platform: 'win32',
    summary: "Windows' process container",
  },
  'mxc-session': {
    title: 'MXC session',
    wall: 'shared-kernel',
    platform: 'win32',
    summary: 'A separate Windows account and session',
  },
  gvisor: { title: 'gVisor', wall: 'own-kernel', platform: 'linux', summary: 'A second kernel, in user space' },
  wsl: { title: 'WSL', wall: 'own-kernel', platform: 'win32', summary: "bubblewrap in WSL's shared virtual machine" },
  firecracker: {
    title: 'Firecracker',
    wall: 'virtual-machine',
    platform: 'linux',
    summary: 'A virtual machine with a minimal monitor',
  },
  qemu: {
    title: 'QEMU',
    wall: 'virtual-machine',
    platform: 'linux',
    summary: 'A virtual machine, with or without KVM',
  },
  'apple-container': {
    title: 'Apple container',
    wall: 'virtual-machine',
    platform: 'darwin',
    summary: 'A Linux virtual machine',
  },
};

export interface Advice {
  /** The lowest available rung that holds, or null: a weaker one is never recommended in its place. */
  backend: BackendName | null;
  needs: Wall;
  reason: string;
  /** Where `backend` is null: the rungs of this platform that would hold, and why each is unavailable. */
  unavailable: { backend: BackendName; reason: string }[];
}

/** Every rung keeps a box from files and hosts. They differ in what a kernel exploit would get, so that is weighed. */
function wallFor({ code, reach, runs, network }: Answers): { needs: Wall; reason: string } {
  if (code === 'stranger' && reach !== 'nothing')
    return {
      needs: 'virtual-machine',
      reason: 'The code may be built to attack a kernel, and this machine has something to lose.',
    };
  // Unattended and online, it reads text and fetches code that nobody sees.
  const isExposed = runs === 'many' && network === 'yes';
  if (code === 'stranger')
    return isExposed
      ? {
          needs: 'virtual-machine',
          reason: 'Hostile code with many tries and a network can keep fetching new exploits.',
        }
      : { needs: 'own-kernel', reason: "The code may be hostile, so it should not talk to this machine's kernel." };
  if (code === 'agent' && reach === 'production')
    return isExposed
      ? {
          needs: 'virtual-machine',
          reason: 'Unwatched runs take in whatever is online, on a machine that reaches production.',
        }
      : { needs: 'own-kernel', reason: 'Nobody has reviewed the code, and one kernel bug would reach production.' };
  if (isExposed && (code === 'agent' ? reach === 'personal' : reach === 'production'))
    return {
      needs: 'own-kernel',
      reason: 'Unwatched runs take in whatever is online, on a machine with something to lose.',
    };
  return {
    needs: 'shared-kernel',
    reason: 'The risk is a mistake or a leak more than a kernel exploit, and the lowest rung stops those.',
  };
}

/** The reports of one platform's back ends, and of any other that is available, lowest rung first. */
export function ladderOf(reports: BackendReport[], platform: string): BackendReport[] {
  return Object.entries(RUNGS).flatMap(([name, rung]) =>
    reports.filter(({ backend, available }) => backend === name && (available || rung.platform === platform)),
  );
}

export function advise(answers: Answers, reports: BackendReport[], platform: string): Advice {
  const { needs, reason } = wallFor(answers);
  // Code that needs no network must not be handed an open one either.
  const holding = ladderOf(reports, platform).filter(
    ({ backend, capabilities }) =>
      capabilities.enforcedNetwork && WALLS.indexOf(RUNGS[backend].wall) >= WALLS.indexOf(needs),
  );
  const backend = holding.find(({ available }) => available)?.backend ?? null;
  const unavailable = backend
    ? []
    : holding.map((report) => ({ backend: report.backend, reason: report.reason ?? '' }));
  return { backend, needs, reason, unavailable };
}
