import * as z from 'zod';
import { environment, id, path, returning } from './method.ts';
import { formatBytes, reveal } from './text.ts';

/** In place of an image's name: the project's own `devcontainer.json`, and this machine's own system. */
export const DEV_CONTAINER = 'devcontainer';
export const NO_IMAGE = 'none';
/** What is offered to somebody who has not named one. */
export const SUGGESTED_IMAGE = 'debian:12';

/** An image on this machine's disk. */
export interface StoredImage {
  /** Of its manifest, as `sha256:…`. */
  digest: string;
  /** The references and archives that lead to it now. */
  names: string[];
  bytes: number;
  pulled: string;
  /** The projects that have installed something on top of it, and how much in all. */
  projects: string[];
  installedBytes: number;
  /** Why pruning leaves it. */
  kept: 'running' | 'installed' | null;
}

/** What a draft has changed in the system of one image. No review lists it. */
export interface DraftSystem {
  digest: string;
  name: string;
  bytes: number;
  /** The top-level folders and files that have changes. A box chose these names. */
  places: string[];
}

export const describeSystems = (systems: DraftSystem[]): string =>
  systems
    .map(({ name, bytes, places }) => `${reveal(name)} (${formatBytes(bytes)}, in ${places.map(reveal).join(', ')})`)
    .join(' and ');

/** What a person must see before a project's dev container is used. All of it is text that a box could have written. */
export interface DevContainerReview {
  /** Names the content that an approval is bound to. */
  digest: string;
  approved: boolean;
  /** Its build reads the whole project, so an approval allows only one. */
  isForOneBuild: boolean;
  /** What using it does outside the box, in whole sentences. */
  does: string[];
  /** What the file asks for and does not get. */
  leftOut: string[];
  /** By their paths in the project. `text` is null for a file that is not text. */
  files: { path: string; text: string | null }[];
}

const where = { cwd: path, project: path.optional() };

export const imageMethods = {
  'images.list': returning<StoredImage[]>()({}),
  /** Fetches or builds it again, even if it is kept. Reports progress as the job `images`. */
  'images.pull': returning<{ digest: string; replaced: string | null }>()(() => ({
    ...where,
    image: path,
    clientEnv: environment.optional(),
  })),
  /** By a name, or the start of a digest. `force` also removes what projects have installed on top of it. */
  'images.remove': returning<{ bytes: number }>()(() => ({ image: path, force: z.boolean().default(false) })),
  'images.prune': returning<{ removed: number; bytes: number }>()({}),
  /** Null where the project has no dev container. */
  'images.review': returning<DevContainerReview | null>()(where),
  'images.approve': returning<null>()({ ...where, digest: id }),
};
