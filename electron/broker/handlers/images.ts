import { VitrineError } from '../../contract/errors.ts';
import type { Emit } from '../../contract/events.ts';
import { DEV_CONTAINER, NO_IMAGE, type imageMethods } from '../../contract/images.ts';
import { reveal } from '../../contract/text.ts';
import type { Images } from '../../images/images.ts';
import { imageName } from '../../images/source.ts';
import { hexOf, type Image } from '../../images/store.ts';
import type { Store } from '../../store/store.ts';
import { isRedirected } from '../../system/links.ts';
import type { Places } from '../../system/places.ts';
import { findProject } from '../../system/project.ts';
import type { Handlers } from '../caller.ts';
import { getImage } from '../launch/system.ts';

interface Needs {
  images: Images;
  places: Places;
  store: Store;
  emit: Emit;
}

export function imageHandlers({ images, places, store, emit }: Needs): Handlers<typeof imageMethods> {
  const { settings } = store;
  const changing = <Result>(work: Promise<Result>): Promise<Result> =>
    work.finally(() => emit({ type: 'changed', topic: 'images' }));
  const devContainers = (): Promise<typeof import('../../images/dev-container/dev-container.ts')> =>
    import('../../images/dev-container/dev-container.ts');

  function find(text: string): Image {
    const start = /^(?:sha256:)?([a-f\d]{6,})$/.exec(text)?.[1];
    const matches = images.store.all().filter(({ digest }) => start !== undefined && hexOf(digest).startsWith(start));
    const image = matches.length === 1 ? matches[0] : images.store.kept({ name: imageName(text, '/', places.home) });
    if (image) return image;
    throw new VitrineError('not-found', `There is no image ${reveal(text)}. \`vitrine images\` lists them.`);
  }

  return {
    'images.list': () => images.list(),
    'images.pull': async ({ cwd, project: named, image: typed, clientEnv }, caller) => {
      const name = imageName(typed, cwd, places.home);
      if (name === NO_IMAGE) throw new VitrineError('usage', `${NO_IMAGE} is this machine's own system.`);
      const project = findProject(places, cwd, named);
      const isPlanted = (path: string): boolean =>
        isRedirected(path, () => new Set([project.folder, ...store.boxes.projectFolders()]));
      const before = name === DEV_CONTAINER ? null : images.store.kept({ name });
      const cancel = new AbortController();
      const progress = (text: string): void => caller.send({ type: 'progress', job: 'images', text, fraction: null });
      const asker = { env: clientEnv ?? caller.env, signal: cancel.signal, progress };
      const getting = changing(getImage({ images, settings }, { name, project, isPlanted, again: true }, asker));
      const withdraw = caller.onClose(async () => {
        cancel.abort(new VitrineError('cancelled', 'Cancelled.'));
        await getting.catch(() => undefined);
      });
      const { digest } = (await getting.finally(withdraw)).image;
      return { digest, replaced: before && before.digest !== digest ? before.digest : null };
    },
    'images.remove': async ({ image, force }) => ({ bytes: await changing(images.remove(find(image), force)) }),
    'images.prune': () => changing(images.prune()),
    'images.review': async ({ cwd, project }) =>
      (await devContainers()).DevContainer.find(findProject(places, cwd, project), images.store, settings)?.review() ??
      null,
    'images.approve': async ({ cwd, project, digest }) => {
      (await devContainers()).DevContainer.of(findProject(places, cwd, project), images.store, settings).approve(
        digest,
      );
      emit({ type: 'changed', topic: 'images' });
      return null;
    },
  };
}
