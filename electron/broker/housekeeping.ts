import type { Parts } from './parts.ts';
import { signInOffer } from './launch/sign-in.ts';

/** Another broker's rules and marks must take effect here within a second. */
const FOLLOW_MS = 250;
const LOOK_MS = 1000;
const TIDY_MS = 60_000;
const ENDED_BOX_DAYS = 7;
const ENDED_BOXES = 200;

function follow({ store, rulebook, marks, peers, emit }: Parts): void {
  rulebook.refresh();
  if (!store.changedElsewhere()) return;
  marks.refresh();
  peers.announce();
  emit({ type: 'changed', topic: 'log' });
}

async function look(parts: Parts): Promise<void> {
  await parts.peers.sweep();
  for (const box of parts.boxes.running) {
    await box.lookForServers();
    const offer = box.record.box.state === 'running' && signInOffer(parts, box.intent);
    if (offer && box.authority.absence() === null) parts.prompts.offer(box.authority, offer);
  }
}

/** Applies the retention limits. An unapplied draft never ages out. */
export async function tidy({ store, boxes, workspaces, peers }: Parts): Promise<void> {
  const now = Date.now();
  store.log.prune(now);
  for (const owner of store.owners.sweep()) peers.removeSocket(owner);
  for (const id of store.boxes.aged(now - ENDED_BOX_DAYS * 86_400_000, ENDED_BOXES)) {
    if (await workspaces.hasUnappliedChanges(id)) store.boxes.keep(id);
    else await boxes.remove(id, false);
  }
}

/** Starts the broker's periodic work, and returns the function that stops it. */
export function startHousekeeping(parts: Parts): () => Promise<void> {
  const busy = new Map<unknown, Promise<void>>();
  const every = (ms: number, chore: (parts: Parts) => unknown): NodeJS.Timeout =>
    setInterval(() => {
      if (busy.has(chore)) return;
      // A chore that fails, as on a full disk, runs again at its next turn.
      const done = (): void => void busy.delete(chore);
      busy.set(chore, Promise.resolve(parts).then(chore).then(done, done));
    }, ms).unref();
  const timers = [every(FOLLOW_MS, follow), every(LOOK_MS, look), every(TIDY_MS, tidy)];
  return async () => {
    timers.forEach(clearInterval);
    await Promise.all(busy.values());
  };
}
