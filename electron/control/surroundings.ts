// What a broker inherits from the process that starts it, and so cannot take from each of its clients.
import { readFileSync, readlinkSync } from 'node:fs';
import { getPriority, homedir } from 'node:os';
import { outlivesClients } from './control-group.ts';

/** The facts are only compared with another process's, but for `umask`, which a client's boxes are given. */
export type Surroundings = Record<string, string>;

const DESKTOP = /^(BROWSER|DISPLAY|WAYLAND_DISPLAY|DBUS_SESSION_BUS_ADDRESS)$/;

/** The facts that change what a box does, in the words that tell the person so. */
const FELT_IN_A_BOX = {
  home: 'home folder',
  switches: 'VITRINE_ variables',
  namespaces: 'mounts or network',
  limits: 'limits, priority or groups',
  controlGroup: 'control group (they end with it)',
};

/** Empty where there is no such file, as on other systems than Linux. */
function ofThisProcess(name: string, read = (path: string): string => readFileSync(path, 'latin1')): string {
  try {
    return read(`/proc/self/${name}`);
  } catch {
    return '';
  }
}

function ownUmask(): number {
  const listed = /^Umask:\s*(\d+)/m.exec(ofThisProcess('status'))?.[1];
  return listed === undefined ? process.umask() : parseInt(listed, 8);
}

export function ownSurroundings(): Surroundings {
  const variables = (names: RegExp): string =>
    JSON.stringify(
      Object.entries(process.env)
        .flatMap((entry) => (names.test(entry[0]) ? entry.join('=') : []))
        .sort(),
    );
  return {
    home: homedir(),
    switches: variables(/^VITRINE_(?!HOME$)/),
    namespaces: ['mnt', 'net', 'user'].map((kind) => ofThisProcess(`ns/${kind}`, readlinkSync)).join(),
    limits: JSON.stringify([
      // Node raises the soft limit on open files by itself.
      ofThisProcess('limits').replace(/^Max open files +\S+ +/m, ''),
      ofThisProcess('status').match(/^(Groups|Cpus_allowed):.*/gm),
      getPriority(),
    ]),
    controlGroup: ofThisProcess('cgroup'),
    desktop: variables(DESKTOP),
    umask: String(ownUmask()),
  };
}

export function differences(client: Surroundings, broker: Surroundings): string[] {
  // Every terminal has its own control group, so the broker's matters only where it may end with another client.
  const isSafe = broker.controlGroup === undefined || outlivesClients(broker.controlGroup);
  return Object.keys(client).filter((fact) => client[fact] !== broker[fact] && !(fact === 'controlGroup' && isSafe));
}

/** Of those differences, the ones that a box would notice, in words. */
export function feltInABox(facts: string[]): string[] {
  return Object.entries(FELT_IN_A_BOX).flatMap(([fact, words]) => (facts.includes(fact) ? words : []));
}
