// A box's files as objects named by their content. A folder's object lists what is in it, so one digest stands for a
// whole tree. native-helpers/guest/upload.c reads them.
import { dirname } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { formatBytes, reveal } from '../../contract/text.ts';
import { fileContent, hashOf, learnHash, type Content } from '../../system/files/content.ts';
import { entryFrom } from '../../system/files/entry.ts';
import { childOf, isUnder, nameToBytes } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { Root } from '../../system/files/root.ts';
import { MAX_ENTRIES, unlessGone } from '../../system/files/scan.ts';
import { atRealPath } from '../linux/confine.ts';
import { inside, leafOf, type Item } from '../vm/layout.ts';

export const MOST_BYTES = 8 * 1024 ** 3;
const MOST_DEPTH = 128;

export interface StoredObject {
  digest: string;
  size: number;
  isListing: boolean;
  content(): Content;
}

interface Source {
  root: Root;
  item: Item;
  /** Whether each denied path is a folder. */
  denied: Map<string, boolean>;
  /** Where something else goes. */
  taken: string[];
}

const line = (facts: (string | number)[], object: string, name: string): Buffer =>
  nameToBytes(`${facts.join(' ')}\0${object}\0${name}\0`);

export class Objects implements Disposable {
  /** By digest. */
  readonly all = new Map<string, StoredObject>();
  readonly #roots: Root[] = [];
  readonly #notice: (text: string) => void;
  #bytes = 0;
  #entries = 0;

  constructor(notice: (text: string) => void) {
    this.#notice = notice;
  }

  [Symbol.dispose](): void {
    for (const root of this.#roots) root.close();
  }

  /** The listing of a folder; for a single file, one that holds only that, as `name`. `taken` is relative to the folder. */
  async add(item: Item, name: string, taken: string[]): Promise<StoredObject> {
    const root = atRealPath(item.isFolder ? item.path : dirname(item.path), (pinned) => new Root(pinned.toString()));
    this.#roots.push(root);
    const masks = item.masks.filter(({ access }) => access === 'none');
    const source = {
      root,
      item,
      taken,
      denied: new Map(masks.map((mask) => [inside(item, mask.path), mask.isFolder])),
    };
    if (item.isFolder) return this.#folder(source, '', 0);
    return this.#listing([await this.#entry(source, leafOf(item), name, 0)]);
  }

  #listing(lines: (Buffer | null)[]): StoredObject {
    const bytes = Buffer.concat(lines.filter((each) => each !== null));
    const object = { digest: hashOf(bytes), size: bytes.length, isListing: true, content: () => [bytes] };
    this.all.set(object.digest, object);
    return object;
  }

  async #folder(source: Source, folder: string, depth: number): Promise<StoredObject> {
    if (depth > MOST_DEPTH)
      throw new VitrineError('limit', `${source.item.target} has folders nested too deeply to send.`);
    const lines = [];
    for (const name of (unlessGone(() => source.root.names(folder)) ?? []).sort())
      lines.push(await this.#entry(source, childOf(folder, name), name, depth));
    return this.#listing(lines);
  }

  async #entry(source: Source, path: string, name: string, depth: number): Promise<Buffer | null> {
    const { root, item, denied, taken } = source;
    await pace();
    // Something empty and closed stands in its place, so that the box meets an error and not a gap.
    if (denied.has(path)) return line([denied.get(path) ? 'd' : 'f', 0, 0, 0], this.#listing([]).digest, name);
    const stats = root.stat(path);
    const entry = stats && unlessGone(() => entryFrom(root, path, stats));
    if (!entry || entry.type === 'special') return null;
    // An earlier run may have left a link here, which the helper would follow as it lays out what goes beneath.
    if (taken.some((other) => other === path || (entry.type !== 'folder' && isUnder(other, path)))) return null;
    this.#count(item, entry.size);
    if (entry.target !== undefined) return line(['l', 0, 0, 0], entry.target, name);
    // What is only for reading may belong to root there.
    const mode = item.access === 'write' ? entry.mode : entry.mode & 0o100 ? 0o755 : 0o644;
    if (entry.type === 'folder') {
      const { digest, size } = await this.#folder(source, path, depth + 1);
      return line(['d', mode, 0, size], digest, name);
    }
    await learnHash(root, path, entry);
    const { hash: digest, size } = entry;
    if (digest === undefined) {
      this.#notice(`${reveal(childOf(item.target, path))} was not sent: it is unreadable, or was being written.`);
      return null;
    }
    if (!this.all.has(digest))
      this.all.set(digest, { digest, size, isListing: false, content: () => fileContent(root, path, entry) });
    return line(['f', mode, Math.max(0, Math.floor(entry.mtime)), size], digest, name);
  }

  #count({ target }: Item, bytes: number): void {
    if ((this.#bytes += bytes) <= MOST_BYTES && ++this.#entries <= MAX_ENTRIES) return;
    const most = `${formatBytes(MOST_BYTES)} in ${MAX_ENTRIES.toLocaleString('en')} files`;
    throw new VitrineError('limit', `A remote box is sent at most ${most}, and ${target} passes that.`);
  }
}
