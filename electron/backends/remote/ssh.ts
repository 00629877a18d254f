import type { RemoteOf } from '../../contract/remotes.ts';
import { clientProgram, linkThrough } from './client-program.ts';
import { ENTRY, type Surroundings, type Transport } from './transport.ts';

/** The rest is the person's configuration. Nobody is there to type a password, and nothing of theirs is forwarded. */
const OPTIONS = [
  'BatchMode=yes',
  'ForwardAgent=no',
  'ForwardX11=no',
  'ClearAllForwardings=yes',
  // A shared connection that is there is used. One that a box owned would take the others with it when the box ends.
  'ControlMaster=no',
  'RemoteCommand=none',
  'EscapeChar=none',
  'ConnectTimeout=30',
  'ServerAliveInterval=15',
  'ServerAliveCountMax=8',
];

export function createTransport({ host }: RemoteOf<'ssh'>, { env }: Surroundings): Transport {
  const ssh = clientProgram('ssh', env);
  const args = ['-T', ...OPTIONS.flatMap((option) => ['-o', option]), '--', host, `sh -c '${ENTRY}'`];
  // The shell there clears the box's folder away as it ends, and those of any that could not.
  return { open: () => Promise.resolve({ ...linkThrough(ssh, args), release: () => Promise.resolve() }) };
}
