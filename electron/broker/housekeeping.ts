import { pruneGenerated } from '../setup/generated-files.ts';
import type { Store } from '../store/store.ts';
import type { Places } from '../system/places.ts';
import type { Workspaces } from '../workspace/workspaces.ts';
import type { Boxes } from './boxes/boxes.ts';
import { signInOffer } from './launch/sign-in.ts';

const ENDED_BOX_DAYS = 7;
const ENDED_BOXES = 200;

/** Notices what running boxes do without asking: starting a server, and signing in. */
export async function lookAtBoxes(boxes: Boxes, places: Places, store: Store): Promise<void> {
  // All at once: a remote box's answer takes a round trip, and one that has gone silent takes seconds.
  await Promise.all(boxes.running.map((box) => box.lookForServers()));
  for (const box of boxes.running) {
    const offer =
      box.record.box.state === 'running' &&
      signInOffer(places, store, box.intent, () => box.authority.markedAt !== null);
    if (offer) box.authority.offer(offer);
  }
}

/** A draft in which the person only talked has no changes, but it holds the one copy of that conversation. */
function holdsConversation(id: string, workspaces: Workspaces, { boxes }: Store): boolean {
  const [{ box }, launch] = [boxes.get(id), boxes.launchOf(id)];
  const hasDraft = box.terminal && box.workspace !== 'live' && workspaces.find(id) !== null;
  return hasDraft && launch?.conversation?.begun === true && !launch.applied;
}

/** Applies the retention limits. An unapplied draft never ages out. */
export async function tidy(boxes: Boxes, workspaces: Workspaces, store: Store, { state }: Places): Promise<void> {
  const now = Date.now();
  const oldest = now - ENDED_BOX_DAYS * 86_400_000;
  store.log.prune(now);
  for (const id of store.boxes.aged(oldest, ENDED_BOXES)) {
    if (holdsConversation(id, workspaces, store) || (await workspaces.whyKept(id)) !== null) store.boxes.keep(id);
    else await boxes.remove(id, false);
  }
  if (boxes.running.length === 0) pruneGenerated(state, oldest);
}

/** Repeats a chore, never two turns at once, and returns the function that stops it. */
export function repeat(ms: number, chore: () => unknown): () => Promise<void> {
  let turn: Promise<void> | null = null;
  // A chore that fails, as on a full disk, runs again at its next turn.
  const done = (): void => void (turn = null);
  const timer = setInterval(() => void (turn ??= Promise.resolve().then(chore).then(done, done)), ms).unref();
  return async () => {
    clearInterval(timer);
    await turn;
  };
}
