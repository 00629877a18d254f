import type { Emit } from '../../contract/events.ts';
import type { promptMethods } from '../../contract/prompts.ts';
import { loadPublicSuffixes } from '../../rules/surroundings.ts';
import type { Store } from '../../store/store.ts';
import type { Prompts } from '../asking/prompts.ts';
import type { Remedies } from '../asking/remedies.ts';
import type { Boxes } from '../boxes/boxes.ts';
import type { Handlers } from '../caller.ts';

interface Needs {
  prompts: Prompts;
  remedies: Remedies;
  boxes: Boxes;
  store: Store;
  emit: Emit;
}

export function promptHandlers({ prompts, remedies, boxes, store, emit }: Needs): Handlers<typeof promptMethods> {
  const idOf = (box: string | undefined): string | undefined => (box === undefined ? undefined : boxes.get(box).id);
  return {
    'prompts.list': () => prompts.list(),
    'prompts.attend': ({ box, own }, caller) => {
      const id = idOf(box);
      // Only cards need the list. Should it fail to load, they offer no wildcard, which is the safe way to be wrong.
      loadPublicSuffixes().catch(() => undefined);
      prompts.attend(caller, (record) => (own ? record.starter === caller : id === undefined || record.box.id === id));
      return null;
    },
    'prompts.answer': (answer) => {
      prompts.answer(answer);
      return null;
    },
    'away.set': ({ away, box }) => {
      if (box === undefined) store.settings.setValue('away', away);
      for (const live of box === undefined ? boxes.running : [boxes.live(box)]) live.setAway(away);
      emit({ type: 'changed', topic: 'away' });
      return null;
    },
    'away.get': () => ({ away: boxes.away }),
    'refusals.list': ({ box }) => store.refusals.list(idOf(box)),
    'refusals.remedy': (refused) => loadPublicSuffixes().then(() => remedies.describe(refused)),
    'refusals.allow': ({ choice, scope, confirmed, ...refused }) =>
      remedies.allow(refused, { choice, scope, confirmed }),
    'refusals.dismiss': ({ box, kind, target }) => {
      // The box may have been removed since.
      store.refusals.dismiss(box === undefined ? undefined : (store.boxes.find(box)?.box.id ?? box), target, kind);
      emit({ type: 'changed', topic: 'refusals' });
      return null;
    },
  };
}
