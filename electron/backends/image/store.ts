// The guest image in the state folder. `current.json` names one build, and is replaced only once that build is whole.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { errnoOf, VitrineError } from '../../contract/errors.ts';
import type { GuestImage } from '../../contract/ladder.ts';
import type { Places } from '../../system/places.ts';

export const IMAGE_FORMAT = 1;

const manifest = z.object({
  format: z.literal(IMAGE_FORMAT),
  build: z.string().regex(/^[\w-]+$/),
  /** Equal for two builds from the same inputs. */
  inputs: z.string(),
  source: z.string(),
  kernel: z.string(),
  built: z.string(),
  bytes: z.number(),
  /** Whether it holds Docker, and the modules that Docker needs. */
  hasEngine: z.boolean().default(false),
});
export type Manifest = z.infer<typeof manifest>;

export const imageFolder = (places: Places): string => join(places.state, 'image');
export const manifestFile = (places: Places): string => join(imageFolder(places), 'current.json');

export interface ImageFiles {
  kernel: string;
  /** The modules. The helper is appended at launch. */
  initramfs: string;
  root: string;
}

export function filesIn(folder: string): ImageFiles {
  return { kernel: join(folder, 'vmlinux'), initramfs: join(folder, 'initramfs'), root: join(folder, 'root.erofs') };
}

/** Null where there is no whole image. One in a newer format is refused, so that nothing replaces it. */
export function readManifest(places: Places): Manifest | null {
  let stored: unknown;
  try {
    stored = JSON.parse(readFileSync(manifestFile(places), 'utf8'));
  } catch (error) {
    if (error instanceof SyntaxError || errnoOf(error) === 'ENOENT') return null;
    throw error;
  }
  if (z.object({ format: z.number().gt(IMAGE_FORMAT) }).safeParse(stored).success)
    throw new VitrineError(
      'store',
      `The guest image in ${imageFolder(places)} is from a newer Vitrine. Update Vitrine.`,
    );
  const { data } = manifest.safeParse(stored);
  const files = data && filesIn(join(imageFolder(places), data.build));
  return data && files && [files.kernel, files.initramfs, files.root].every(existsSync) ? data : null;
}

export function describeImage({ source, kernel, built, bytes }: Manifest): GuestImage {
  return { source, kernel, built, bytes };
}

export function requireImage(places: Places): ImageFiles & Pick<Manifest, 'hasEngine'> {
  const found = readManifest(places);
  if (!found) throw new VitrineError('unavailable', 'The guest image has not been built. Run: vitrine image');
  return { ...filesIn(realpathSync(join(imageFolder(places), found.build))), hasEngine: found.hasEngine };
}
