// The command line of `container run`. Pure.
import { VitrineError } from '../../contract/errors.ts';
import { ENTER } from '../hosted/kit.ts';
import { KIT, STAGE, type Share } from '../hosted/tree.ts';
import { BOX_LABEL, IMAGE } from './service.ts';

export const SOCKET_IN_MACHINE = `${STAGE}/socket`;

export interface Machine {
  boxId: string;
  kit: string;
  socket: string;
  shares: Share[];
  cpus: number;
  memoryMib: number;
}

export const machineName = (boxId: string): string => `vitrine-${boxId}`;

function volume({ path, at, writable }: Share): string[] {
  if (path.includes(':'))
    throw new VitrineError('unavailable', `container cannot share ${path}, which has a colon in it. Rename it.`);
  return ['--volume', `${path}:${at}${writable ? '' : ':ro'}`];
}

/** For a shell that is given `words`, and sees nothing of the Mac but `shares`. */
export function toolArguments(name: string, shares: Share[], words: string[]): string[] {
  return [
    ...['run', '--rm', '--name', name, '--progress', 'none', '--network', 'none', '--no-dns'],
    ...['--user', '0:0', '--workdir', '/', '--entrypoint', '/bin/sh', ...shares.flatMap(volume), IMAGE, ...words],
  ];
}

export function runArguments({ boxId, kit, socket, shares, cpus, memoryMib }: Machine): string[] {
  return [
    ...['run', '--rm', '--name', machineName(boxId), '--label', `${BOX_LABEL}=${boxId}`, '--progress', 'none'],
    // An "internal" network would still reach the host. This attaches no interface.
    ...['--network', 'none', '--no-dns'],
    ...['--cpus', String(cpus), '--memory', `${memoryMib}M`],
    // Root only mounts a /proc, and gives everything up before bubblewrap starts.
    ...['--user', '0:0', '--cap-add', 'CAP_SYS_ADMIN', '--workdir', '/', '--entrypoint', '/bin/sh'],
    ...volume({ path: kit, at: KIT, writable: false }),
    ...volume({ path: socket, at: SOCKET_IN_MACHINE, writable: true }),
    ...shares.flatMap(volume),
    ...[IMAGE, ENTER],
  ];
}
