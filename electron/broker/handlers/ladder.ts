import type { Emit } from '../../contract/events.ts';
import type { ladderMethods } from '../../contract/ladder.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { Places } from '../../system/places.ts';
import type { Handlers } from '../caller.ts';

const PROGRESS_EVERY_MS = 200;

export function ladderHandlers(places: Places, emit: Emit): Handlers<typeof ladderMethods> {
  let building: AbortController | null = null;
  let last = { text: '', at: 0 };
  const progress = (text: string, fraction: number | null): void => {
    if (text === last.text && Date.now() - last.at < PROGRESS_EVERY_MS) return;
    last = { text, at: Date.now() };
    emit({ type: 'progress', job: 'image', text, fraction });
  };

  return {
    'image.status': async () => {
      const { describeImage, readManifest } = await import('../../backends/image/store.ts');
      const manifest = readManifest(places);
      return { image: manifest && describeImage(manifest), step: building && last.text };
    },
    'image.build': async ({ clientEnv, ...request }, caller) => {
      if (building)
        throw new VitrineError('conflict', 'The guest image is already being built. Wait for that to finish.');
      const { signal } = (building = new AbortController());
      progress('Starting', null);
      const built = import('../../backends/image/build.ts').then(({ buildImage }) =>
        buildImage(places, { ...request, env: clientEnv ?? caller.env, signal, progress }),
      );
      const withdraw = caller.onClose(async () => {
        building?.abort();
        await built.catch(() => undefined);
      });
      try {
        return await built;
      } finally {
        withdraw();
        building = null;
        emit({ type: 'changed', topic: 'backends' });
      }
    },
    'image.cancel': () => {
      building?.abort();
      return null;
    },
  };
}
