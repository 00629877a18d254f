import { existsSync, readFileSync } from 'node:fs';
import { release } from 'node:os';
import { join } from 'node:path';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { nativeHelper, profilesFolder } from '../../system/installation.ts';
import type { Places } from '../../system/places.ts';
import type { Backend } from '../backend.ts';
import { reportOn, tryBox } from '../self-test/trial.ts';
import type { BaseProfile } from './profile.ts';
import { CAPABILITIES, SeatbeltBox, type Mac } from './running.ts';

const MAC: Mac = {
  sandboxExec: '/usr/bin/sandbox-exec',
  log: '/usr/bin/log',
  warden: nativeHelper('vitrine-warden'),
  xcodeLink: '/private/var/db/xcode_select_link',
};
const VERIFIED =
  'It has never run on macOS. On Linux its profiles are parsed and checked, and its launcher runs against stand-ins ' +
  'that enforce nothing.';
const WARNINGS = [
  "A box's server that listens on every address can be reached from your network, as it could unboxed.",
  "A box's programs reach its own servers only through the proxy variables.",
  'File watchers need FSEvents, through which a box may learn the names of files that change outside it.',
];

export function baseProfile(): BaseProfile {
  const read = (name: string): string => readFileSync(join(profilesFolder(), 'seatbelt', `${name}.sb`), 'utf8');
  return { defaults: read('defaults'), allowed: read('allowed'), denied: read('denied') };
}

/** `mac` is null anywhere but on macOS. */
export function seatbeltOn(places: Places, mac: Mac | null): Backend {
  const ready = (): Mac => {
    if (!mac) throw new VitrineError('unavailable', 'Seatbelt is part of macOS, and this is not a Mac.');
    if (existsSync(mac.sandboxExec)) return mac;
    throw new VitrineError('unavailable', `This macOS has no ${mac.sandboxExec}. Use --backend apple-container.`);
  };
  const backend: Backend = {
    name: 'seatbelt',
    declared: CAPABILITIES,
    inPlace: true,
    assertReady: () => void ready(),
    translateProbes(plan) {
      const { warden } = ready();
      const source = { kind: 'bind', path: warden } as const;
      const mounts = [...plan.mounts, { source, target: warden, access: 'read', isFolder: false } as const];
      return { ...plan, mounts, env: { ...plan.env, ARGUMENTS_OF: warden } };
    },
    launch: async (plan, host) =>
      SeatbeltBox.start({ mac: ready(), base: baseProfile(), hidden: places.hidden }, plan, host),
    probe: () =>
      reportOn(backend, VERIFIED, async (report) => {
        ready();
        report.version = `Darwin ${release()}`;
        report.warnings = WARNINGS;
        return tryBox(places, (plan, host) => backend.launch(plan, host)).catch((error: unknown) => {
          if (!messageOf(error).includes('sandbox_apply')) throw error;
          throw new VitrineError(
            'unavailable',
            'Vitrine is itself in a Seatbelt sandbox, and those do not nest. Start it outside.',
          );
        });
      }),
  };
  return backend;
}

export function createBackend(places: Places): Backend {
  return seatbeltOn(places, process.platform === 'darwin' ? MAC : null);
}
