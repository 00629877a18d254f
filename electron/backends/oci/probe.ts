import type { BackendReport } from '../../contract/backends.ts';
import type { Places } from '../../system/places.ts';
import type { Backend } from '../backend.ts';
import { CGROUP_REMEDY, cgroupLimits } from '../linux/limits.ts';
import { tryBox, type Trial } from '../self-test/trial.ts';

function asDraft({ plan, made }: Trial): void {
  plan.project.source = { kind: 'overlay', lower: [plan.project.target], upper: made('upper'), work: made('work') };
}

/** Tries a box, and adds to the report's warnings what holds for every OCI runtime. */
export async function probeRuntime(
  places: Places,
  backend: Backend,
  { warnings }: BackendReport,
): ReturnType<typeof tryBox> {
  backend.assertReady?.();
  const found = await tryBox(places, backend.launch, asDraft).catch(async () => {
    const plain = await tryBox(places, backend.launch);
    warnings.push(
      'Drafts are full copies, and images cannot be used: both need bubblewrap 0.11 and Linux 5.11, or later.',
    );
    return { ...plain, capabilities: { ...plain.capabilities, drafts: false, images: false } };
  });
  warnings.push(
    "In a live project, git's hooks and settings are read-only, which is advisory. A draft protects them fully.",
  );
  if (cgroupLimits().length < 3) warnings.push(`Some limits cannot be enforced. ${CGROUP_REMEDY}`);
  return found;
}
