// What a machine does before a box can run on an image. Pure. An overlay cannot write to a shared folder, so what the box
// installs goes on a disk, which is a file in one.
import { basename, dirname } from 'node:path';
import { LAYER_BYTES } from '../../system/files/disk-file.ts';
import { asOwner, quoted, type Kit } from '../hosted/kit.ts';
import { layerAt, STAGE, WRITTEN, type Share } from '../hosted/tree.ts';
import type { System } from '../plan.ts';

const DISK_FOLDER = `${STAGE}/disk`;

export const diskShare = ({ disks }: System): Share => ({ path: dirname(disks[0]), at: DISK_FOLDER, writable: true });

/** bubblewrap may follow a link on the way to a mount, and only this machine can look for one on the disk. */
const refuseLinks = (layers: string[]): string => `mkdir -p ${WRITTEN}/upper ${WRITTEN}/work
for path; do for layer in ${layers.join(' ')}; do
  if [ -L "$layer$path" ]; then
    echo "$path is a link in the image, where the box needs a folder. If a box made it, vitrine reset clears it." >&2; exit 1
  fi
  [ ! -e "$layer$path" ] || break
done; done`;

/** Shell lines for root. */
export function mountDisk({ disks, lower }: System, { owner, folders }: Pick<Kit, 'owner' | 'folders'>): string[] {
  const disk = `${DISK_FOLDER}/${basename(disks[0])}`;
  const layout = `root_owner=${owner.uid}:${owner.gid},nodiscard,lazy_journal_init=1`;
  const layers = [`${WRITTEN}/upper`, ...Array.from({ length: lower.length + 1 }, (_, index) => layerAt(index))];
  const old = 'This machine has no mkfs.ext4, which images need. Run: vitrine setup apple-container --force';
  return [
    `if [ ! -e ${disk} ]; then`,
    `  command -v mkfs.ext4 >/dev/null || { echo ${quoted(old)} >&2; exit 1; }`,
    `  rm -f ${disk}.partial; truncate -s ${LAYER_BYTES} ${disk}.partial`,
    `  mkfs.ext4 -q -m 0 -E ${layout} ${disk}.partial; mv ${disk}.partial ${disk}`,
    'fi',
    `mkdir ${WRITTEN}; mount -o loop,noinit_itable ${disk} ${WRITTEN}`,
    `${asOwner(owner)} sh -ec ${[refuseLinks(layers), 'check', ...folders].map(quoted).join(' ')}`,
  ];
}
