// A Mac's disk takes `PAM.7` and `pam.7` for one name, and most images have such pairs. So there the images are kept on a
// volume of their own that tells them apart. It needs no root, and takes only the space that is in use.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf, VitrineError } from '../contract/errors.ts';

/** Mounts the volume at `folder`, and returns whether it is there. Only with `mayCreate` is a missing one made. */
export function mountVolume(folder: string, mayCreate: boolean): boolean {
  const bundle = `${folder}.sparsebundle`;
  const hdiutil = (...words: string[]): unknown =>
    execFileSync(process.env.VITRINE_HDIUTIL ?? '/usr/bin/hdiutil', words, { stdio: 'pipe', timeout: 60_000 });
  if (!mayCreate && !existsSync(bundle)) return false;
  try {
    if (!existsSync(bundle))
      hdiutil(
        'create',
        '-size',
        '1t',
        '-type',
        'SPARSEBUNDLE',
        '-fs',
        'Case-sensitive APFS',
        '-volname',
        'Vitrine',
        bundle,
      );
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (statSync(folder).dev === statSync(dirname(folder)).dev)
      hdiutil('attach', '-nobrowse', '-mountpoint', folder, bundle);
    return true;
  } catch (error) {
    throw new VitrineError('failed', `Cannot open ${bundle}, the volume that holds images: ${messageOf(error)}`);
  }
}
