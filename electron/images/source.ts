import { basename, dirname, join, resolve } from 'node:path';
import { VitrineError } from '../contract/errors.ts';
import { DEV_CONTAINER, NO_IMAGE } from '../contract/images.ts';
import { reveal } from '../contract/text.ts';
import { realPathSoFar } from '../system/paths.ts';

/** Only its spelling makes a name a file. Otherwise a box could take the place of `debian` by making a file of that name. */
const ARCHIVE = /^(\.{1,2}|~)?\/|\.(tar(\.\w+)?|tgz)$/;
const REFERENCE = /^([\w.-]+(:\d+)?\/)?[a-z\d][a-z\d._/-]*(:\w[\w.-]{0,127})?(@sha256:[a-f\d]{64})?$/;

export const isArchive = (name: string): boolean => name.startsWith('/');

/** The one spelling of what a person typed: an archive's absolute path, a reference with its tag, or a word of ours. */
export function imageName(typed: string, cwd: string, home: string): string {
  const text = typed.trim().replace(/^docker:\/\//, '');
  if (text === DEV_CONTAINER || text === NO_IMAGE) return text;
  if (ARCHIVE.test(text)) {
    const path = resolve(cwd, text.replace(/^~\//, `${home}/`));
    return join(realPathSoFar(dirname(path)), basename(path));
  }
  if (!REFERENCE.test(text)) {
    throw new VitrineError(
      'usage',
      `"${reveal(text)}" is not an image. Give a reference such as debian:12, an archive such as ./image.tar, ${DEV_CONTAINER} or ${NO_IMAGE}.`,
    );
  }
  // A digest says all, and skopeo refuses a tag beside one.
  if (text.includes('@')) return text.replace(/:[^:/@]+@/, '@');
  return /:[^/]+$/.test(text) ? text : `${text}:latest`;
}
