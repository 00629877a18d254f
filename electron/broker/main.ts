// The entry of `dist/broker.cjs`: a program for clients to start, and a module for the commands that need its code.
import type * as Certificates from '../gateway/trust/certificates.ts';
import { runOnDemand } from './on-demand.ts';

export { Resident } from './resident.ts';
export { setUpBackend } from './set-up.ts';
export const loadCertificates = (): Promise<typeof Certificates> => import('../gateway/trust/certificates.ts');

if (process.argv[1] === import.meta.filename) void runOnDemand(process.argv.includes('--set-aside'));
