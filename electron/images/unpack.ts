// A layer is hostile input. Each is unpacked by a confined `tar` into an empty folder of its own, so it can write nowhere
// else, and cannot follow a link that a lower layer left. The folders are then merged, following no link.
import { mkdirSync } from 'node:fs';
import { lstat, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { formatBytes } from '../contract/text.ts';
import { mostBytes, runTool, tooLarge, toolPath, type Job } from './job.ts';

const AT_ONCE = 4;
const PROGRESS_EVERY_MS = 250;
/** `tar` prints a dot for each hundred of its records. */
const BYTES_PER_DOT = 100 * 10_240;
const WHITEOUT = '.wh.';
const OPAQUE = '.wh..wh..opq';

/** Root may use a file whatever its mode says. A box's root has no such power, so the owner gets it from the mode. */
const EXTRACT = `"$0" --extract --file /layer --directory /out --no-same-owner --same-permissions --anchored \
  --exclude='dev/*' --exclude='./dev/*' --exclude='/dev/*' --checkpoint=100 --checkpoint-action=dot &&
  chmod -R u+rwX,ug-s /out && chmod 755 /out`;

/** Names are bytes, which need not be UTF-8. Latin-1 carries each byte unchanged. */
const bytesOf = (path: string): Buffer => Buffer.from(path, 'latin1');
const remove = (path: string): Promise<void> => rm(bytesOf(path), { recursive: true, force: true });

/** Moves what is in `upper` into `lower`. Both are real folders that no other process is using. */
async function merge(upper: string, lower: string): Promise<void> {
  const names = await readdir(bytesOf(upper), 'latin1');
  const hidden = names.filter((name) => name.startsWith(WHITEOUT)).map((name) => name.slice(WHITEOUT.length));
  // Only what the folder lists is removed, so a whiteout for `..` names nothing.
  for (const name of hidden.length > 0 ? await readdir(bytesOf(lower), 'latin1') : []) {
    if (names.includes(OPAQUE) || hidden.includes(name)) await remove(`${lower}/${name}`);
  }
  for (const name of names.filter((each) => !each.startsWith(WHITEOUT))) {
    const [from, to] = [`${upper}/${name}`, `${lower}/${name}`];
    const there = await lstat(bytesOf(to)).catch(() => null);
    if (there?.isDirectory() && (await lstat(bytesOf(from))).isDirectory()) await merge(from, to);
    else {
      if (there) await remove(to);
      await rename(bytesOf(from), bytesOf(to));
    }
  }
}

/** Fills `root`, and returns how much of the disk it takes. */
export async function unpack(job: Job, layers: string[], root: string): Promise<number> {
  const stop = new AbortController();
  const signal = AbortSignal.any([job.signal, stop.signal]);
  let [bytes, told] = [0, 0];
  const count = (dots: Buffer): void => {
    if ((bytes += dots.length * BYTES_PER_DOT) > mostBytes()) stop.abort(tooLarge());
    if (performance.now() - told < PROGRESS_EVERY_MS) return;
    told = performance.now();
    job.progress(`Unpacking the image: ${formatBytes(bytes)}`);
  };
  const folderOf = (index: number): string => join(job.work, `layer-${index}`);
  const waiting = layers.entries();
  const work = async (): Promise<void> => {
    for (const [index, layer] of waiting) {
      mkdirSync(folderOf(index));
      const bindings = [
        { path: layer, at: '/layer', access: 'read' as const },
        { path: folderOf(index), at: '/out', access: 'write' as const },
      ];
      const command = ['/bin/sh', '-c', EXTRACT, toolPath('tar')];
      await runTool({ ...job, signal }, `unpack its layer ${index + 1}`, { command, bindings }, count);
    }
  };
  // All must have ended before anything is cleared away.
  await Promise.all(Array.from({ length: AT_ONCE }, () => work().catch((error: unknown) => stop.abort(error))));
  signal.throwIfAborted();

  mkdirSync(root, { mode: 0o755 });
  const asBytes = (path: string): string => Buffer.from(path).toString('latin1');
  for (const index of layers.keys()) await merge(asBytes(folderOf(index)), asBytes(root));

  // A folder that was moved whole still has its whiteouts, which had nothing to hide.
  const finish = `find /out -name '${WHITEOUT}*' -prune -exec rm -rf {} + && du -sk /out`;
  let said = '';
  await runTool(
    job,
    'finish it',
    { command: ['/bin/sh', '-c', finish], bindings: [{ path: root, at: '/out', access: 'write' }] },
    (text) => (said += text.toString()),
  );
  // A folder or a tiny file takes more of the disk than of the archive, which is all that the dots count.
  const taken = parseInt(said) * 1024;
  if (taken > mostBytes()) throw tooLarge();
  return taken;
}
