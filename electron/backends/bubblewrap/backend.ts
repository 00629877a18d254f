import type { Places } from '../../system/places.ts';
import type { Backend } from '../backend.ts';
import { sweepLimits } from '../linux/limits.ts';
import { Builder, FULL_CAPABILITIES } from './builder.ts';

export function createBackend(places: Places): Backend {
  const builder = new Builder(places);
  return {
    name: 'bubblewrap',
    showsDevices: true,
    declared: FULL_CAPABILITIES,
    probe: async () => (await import('./probe.ts')).probe(builder, places),
    launch: async (plan, host) => (await builder.build(plan, host)).box,
    holdsFiles: () => builder.holdsFiles(),
    expect: () => builder.expect(),
    sweep: sweepLimits,
    close: () => builder.close(),
  };
}
