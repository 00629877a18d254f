// Git believes an object's name, and may read a box's copy before a sound one. So what a live box has stored is hashed
// again when it ends. Any earlier, the box could still change the file through a descriptor or a second name.
import { createHash } from 'node:crypto';
import { inflateSync } from 'node:zlib';
import { errnoOf } from '../../contract/errors.ts';
import { plural, reveal } from '../../contract/text.ts';
import { readSmallFile } from '../../system/files/content.ts';
import { pace } from '../../system/files/pace.ts';
import type { Root } from '../../system/files/root.ts';
import type { RunTool } from '../prepared.ts';

/** The box's exit waits for the check, so it is bounded. */
const MOST_FILES = 10_000;
const MOST_BYTES = 64 << 20;
const MOST_MS = 15_000;
const MOST_NAMED = 3;
/** The most that deflate can shrink anything by. */
const MOST_RATIO = 1032;
/** How git ends when it has found a fault. Any other status means that it did not run, or not to its end. */
const GIT_FAULTS = [1, 128];
const STORED = /^((worktrees\/[^/]+\/)?modules\/.+\/)?objects\/([0-9a-f]{2}\/[0-9a-f]{38,62}|pack\/[^/]+\.pack)$/is;

const UNCHECKED =
  'Vitrine has not checked all that the box stored in the repository: it stops at 64 MiB, 10,000 files or 15 s. If you distrust the box, run `git fsck` before your next `git gc`.';

type Verdict = 'sound' | 'unsound' | 'unchecked';

export class NewObjects {
  readonly #root: Root;
  readonly #paths = new Set<string>();
  #bytesLeft = MOST_BYTES;
  #isCut = false;

  constructor(root: Root) {
    this.#root = root;
  }

  /** The box is about to write this path of the repository. */
  note(written: string): void {
    const path = written.replace(/\.idx$/i, '.pack');
    if (!STORED.test(path)) return;
    if (this.#paths.size < MOST_FILES) this.#paths.add(path);
    else this.#isCut = true;
  }

  #judgeLoose(path: string): Verdict {
    const id = path.split('/').slice(-2).join('').toLowerCase();
    const packed = readSmallFile(this.#root, path, MOST_BYTES) ?? Buffer.of();
    try {
      const content = inflateSync(packed, { maxOutputLength: this.#bytesLeft });
      this.#bytesLeft -= content.length;
      const hash = createHash(id.length === 40 ? 'sha1' : 'sha256').update(content);
      return hash.digest('hex') === id ? 'sound' : 'unsound';
    } catch (error) {
      this.#bytesLeft -= packed.length * MOST_RATIO;
      return errnoOf(error) === 'ERR_BUFFER_TOO_LARGE' ? 'unchecked' : 'unsound';
    }
  }

  async #judgePack(path: string, box: string, runTool: RunTool, timeoutSeconds: number): Promise<Verdict> {
    const folder = this.#root.path;
    const format = /[0-9a-f]{64}\.pack$/.test(path) ? ['--object-format=sha256'] : [];
    const { exitCode } = await runTool({
      box,
      command: ['git', 'index-pack', '--verify', ...format, path],
      folder: { source: { kind: 'bind', path: folder }, target: folder, access: 'read', isFolder: true },
      // Outside any repository, git reads nothing else that the box wrote.
      env: () => ({ GIT_DIR: '/dev/null' }),
      input: Buffer.of(),
      timeoutSeconds,
    });
    if (exitCode === 0) return 'sound';
    return GIT_FAULTS.includes(exitCode) ? 'unsound' : 'unchecked';
  }

  async #judge(path: string, box: string, runTool: RunTool, deadline: number): Promise<Verdict> {
    const stats = this.#root.stat(path);
    if (stats === null) return 'sound';
    if (!stats.isFile()) return 'unsound';
    const seconds = (deadline - performance.now()) / 1000;
    if (stats.size >= this.#bytesLeft || seconds <= 0) return 'unchecked';
    const isPack = /\.pack$/i.test(path);
    if (isPack) this.#bytesLeft -= stats.size;
    const verdict = isPack ? await this.#judgePack(path, box, runTool, seconds) : this.#judgeLoose(path);
    // The person's own `git gc` may have removed it meanwhile.
    return verdict !== 'sound' && this.#root.stat(path) === null ? 'sound' : verdict;
  }

  /** Returns what to tell the person. Nothing is removed: a damaged pack may hold the only copy of other objects. */
  async check(box: string, runTool: RunTool): Promise<string[]> {
    const deadline = performance.now() + MOST_MS;
    const unsound: string[] = [];
    for (const path of this.#paths) {
      await pace();
      const verdict = await this.#judge(path, box, runTool, deadline).catch(() => 'unchecked');
      if (verdict === 'unsound') unsound.push(reveal(path));
      if (verdict === 'unchecked') this.#isCut = true;
    }
    const named = [...unsound.slice(0, MOST_NAMED), ...(unsound.length > MOST_NAMED ? ['more'] : [])].join(', ');
    const warning =
      `The box left ${plural(unsound.length, 'damaged or forged file')} among the objects of ${reveal(this.#root.path)}: ${named}. ` +
      'Your git may believe such a file. Before your next commit or `git gc`, run `git fsck` and move away what it calls corrupt.';
    return [...(unsound.length > 0 ? [warning] : []), ...(this.#isCut ? [UNCHECKED] : [])];
  }
}
