// What a client and a broker tell each other first. These messages keep their shape in every version.
import { statSync } from 'node:fs';
import type { BrokerRole } from '../contract/api.ts';
import { VitrineError } from '../contract/errors.ts';
import { builtFile, version } from '../system/installation.ts';
import { differences, feltInABox, ownSurroundings, type Surroundings } from './surroundings.ts';

/** Raised whenever a client and a broker of different versions could misunderstand each other. */
export const PROTOCOL = 1;

export interface Identity {
  protocol: number;
  version: string;
  /** When the broker's code was built. It orders two builds of one version. */
  built: number;
  surroundings: Surroundings;
}

export interface Hello extends Identity {
  /** The app and `vitrine serve` would rather be the broker, so their sessions do not keep one that was started on demand. */
  successor?: boolean;
  /** It has just started a broker, and takes whichever it finds. Two unlike clients would otherwise take turns for ever. */
  settles?: boolean;
  /** Stands in for the client's variables in calls that bring none. */
  env?: Record<string, string>;
}

export interface Welcome extends Identity {
  role: BrokerRole;
  pid: number;
}

export function ownIdentity(): Identity {
  return {
    protocol: PROTOCOL,
    version: version(),
    built: statSync(builtFile('broker.cjs'), { throwIfNoEntry: false })?.mtimeMs ?? 0,
    surroundings: ownSurroundings(),
  };
}

const numbersOf = ({ version, built }: Identity): number[] => [...version.split('.', 3).map((n) => parseInt(n)), built];

/** Whether a broker that was started on demand, and has nothing to do, should leave so that this client starts its own. */
export function displaces(client: Hello, broker: Identity): boolean {
  if (client.successor || client.protocol !== broker.protocol) return true;
  if (client.settles) return false;
  if (differences(client.surroundings, broker.surroundings).length > 0) return true;
  const theirs = numbersOf(broker);
  const difference = numbersOf(client).map((number, at) => number - (theirs[at] ?? 0));
  return (difference.find((each) => each !== 0) ?? 0) > 0;
}

export function describeBroker({ role, pid }: Pick<Welcome, 'role' | 'pid'>): string {
  const name = { app: 'The Vitrine app', serve: '`vitrine serve`', 'on-demand': 'A Vitrine broker' }[role];
  return `${name} (process ${String(pid)})`;
}

/** What to tell a client whose boxes will get something of the broker's in place of its own. Null where they will not. */
export function substitution(client: Identity, broker: Welcome): string | null {
  const facts = differences(client.surroundings, broker.surroundings);
  // The person chose where the app and `vitrine serve` run. One that was started on demand is wherever its first client was.
  const words = feltInABox(broker.role === 'on-demand' ? facts : facts.filter((fact) => fact === 'home'));
  if (words.length === 0) return null;
  return (
    `${describeBroker(broker)} is in use, so boxes get its ${words.join(', and its ')}, which this program does not share. ` +
    'To use your own, set VITRINE_HOME to another folder.'
  );
}

/** The one line for two versions that cannot work together. */
export function mismatch(broker: Pick<Welcome, 'role' | 'pid'>, brokerIsNewer: boolean): VitrineError {
  const wayOut = broker.role === 'on-demand' ? 'Wait for its boxes to end' : 'Quit it';
  return new VitrineError(
    'conflict',
    brokerIsNewer
      ? `${describeBroker(broker)} is newer than this program and uses the same state folder. Upgrade this copy of Vitrine.`
      : `${describeBroker(broker)} is older than this program and uses the same state folder. ${wayOut}, then try again.`,
  );
}
