// The entry of `dist/broker.cjs`: a program for clients to start, and a module for the two commands that are no clients.
import { runOnDemand } from './on-demand.ts';

export { Resident } from './resident.ts';
export { setUpBackend } from './set-up.ts';

if (process.argv[1] === import.meta.filename) void runOnDemand(process.argv.includes('--set-aside'));
