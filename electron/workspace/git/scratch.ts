import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Mount } from '../../backends/plan.ts';
import { VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { readSmallFile } from '../../system/files/content.ts';
import { nameFromBytes } from '../../system/files/names.ts';
import { Root } from '../../system/files/root.ts';
import { removeTree } from '../../system/files/remove-tree.ts';
import { baseGitFolder } from '../layers.ts';
import { quotePath } from '../review/quote.ts';
import type { Workspace } from '../workspace.ts';

const PACK_HEADER_AND_TRAILER = 44;

function bind(path: string, access: Mount['access']): Mount {
  return { source: { kind: 'bind', path }, target: path, access, isFolder: true };
}

export function revisions(tips: string[], have: string[]): string {
  return [...tips, ...[...new Set(have)].map((id) => `^${id}`), ''].join('\n');
}

/**
 * An empty repository of our own that borrows objects from the real one and from the draft. Git runs here, in a box,
 * so it reads no settings, hooks or attributes that anyone else wrote, and the real repository is never writable.
 */
export class ScratchRepository {
  readonly root: Root;
  readonly #workspace: Workspace;

  private constructor(workspace: Workspace, root: Root) {
    this.#workspace = workspace;
    this.root = root;
  }

  /** `sampleId` is any object id of the repository: its length tells the hash function. */
  static async create(workspace: Workspace, sampleId: string): Promise<ScratchRepository> {
    const folder = join(workspace.folder, 'scratch');
    await removeTree(folder);
    for (const inner of ['refs', 'objects/pack', 'out', 'files']) mkdirSync(join(folder, inner), { recursive: true });
    const format = sampleId.length === 64 ? 'repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n' : '';
    const settings = `[core]\nbare = true\ncommitGraph = false\nmultiPackIndex = false\n${format}`;
    writeFileSync(join(folder, 'config'), settings);
    writeFileSync(join(folder, 'HEAD'), 'ref: refs/heads/none\n');
    const shallow = readSmallFile(workspace.repository, 'shallow');
    if (shallow) writeFileSync(join(folder, 'shallow'), shallow);
    return new ScratchRepository(workspace, new Root(folder));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.root.close();
    await removeTree(this.root.path);
  }

  async attempt(
    args: string[],
    { input, env, withDraft }: { input?: string | Buffer; env?: Record<string, string>; withDraft?: boolean } = {},
  ): Promise<{ exitCode: number; stdout: Buffer; stderr: string }> {
    const { repository, runTool, record, id, folder } = this.#workspace;
    const own = withDraft && record.kind !== 'live' ? [this.#workspace.draftRepository] : [];
    const borrowed = [{ root: repository, folder: '' }, ...own];
    const linked = [folder, baseGitFolder(folder, record.project)].map((each) => join(each, 'objects'));
    const kept = withDraft ? linked.filter(existsSync) : [];
    const alternates = [...borrowed.map((each) => join(each.root.path, each.folder, 'objects')), ...kept];
    return runTool({
      box: record.boxes.at(-1) ?? id,
      command: ['git', ...args],
      folder: bind(this.root.path, 'write'),
      mounts: [...borrowed.map(({ root }) => root.path), ...kept].map((path) => bind(path, 'read')),
      env: ({ path, delimiter }) => ({
        GIT_DIR: path(this.root.path),
        GIT_ALTERNATE_OBJECT_DIRECTORIES: alternates.map((each) => quotePath(path(each), true)).join(delimiter),
        GIT_CONFIG_NOSYSTEM: '1',
        GIT_CONFIG_GLOBAL: '/dev/null',
        ...env,
      }),
      input: Buffer.from(input ?? ''),
      timeoutSeconds: 600,
    });
  }

  async run(...[args, options]: Parameters<ScratchRepository['attempt']>): Promise<Buffer> {
    const { exitCode, stdout, stderr } = await this.attempt(args, options);
    if (exitCode === 0) return stdout;
    const cause = reveal(stderr.trim().split('\n').at(-1) ?? '').slice(0, 300);
    throw new VitrineError('failed', `git ${args[0]} failed (${cause}). The project and the draft are unchanged.`);
  }

  async line(...call: Parameters<ScratchRepository['attempt']>): Promise<string> {
    return (await this.run(...call)).toString().trim();
  }

  async isAncestor(older: string, newer: string): Promise<boolean> {
    return (await this.attempt(['merge-base', '--is-ancestor', older, newer])).exitCode === 0;
  }

  /** Every path that the commits of `tips` beyond `have` add or change. They must have been packed. */
  async pathsIn(tips: string[], have: string[]): Promise<string[]> {
    if (tips.length === 0) return [];
    const args = ['log', '--stdin', '--format=', '--name-only', '-z', '-c', '--no-renames', '--diff-filter=d'];
    const names = nameFromBytes(await this.run(args, { input: revisions(tips, have) })).split('\0');
    return [...new Set(names)].filter((name) => name !== '');
  }

  /** The paths that differ between two commits. Null stands for none. */
  async pathsBetween(from: string | null, to: string): Promise<string[]> {
    const args =
      from === null
        ? ['ls-tree', '-r', '-z', '--name-only', to]
        : ['diff-tree', '-r', '-z', '--name-only', '-M100%', from, to];
    return nameFromBytes(await this.run(args))
      .split('\0')
      .slice(0, -1);
  }

  /**
   * Packs what `tips` need beyond `have`, and returns the pack's files. A draft can store anything under any object's
   * name, so the pack is indexed afresh without the draft: every name is recomputed and every link checked. Git does
   * not check names when it shows or compares commits, so that too is done from this pack and never from the draft.
   */
  async pack(tips: string[], have: string[], withDraft: boolean): Promise<string[]> {
    const input = revisions(tips, have);
    const id = await this.line(['pack-objects', '--revs', '--quiet', 'out/new'], { input, withDraft });
    if (!/^[0-9a-f]+$/.test(id)) throw new VitrineError('failed', "Git could not pack the draft's commits.");
    if ((this.root.stat(`out/new-${id}.pack`)?.size ?? 0) <= PACK_HEADER_AND_TRAILER) return [];
    const name = `objects/pack/pack-${id}`;
    if (this.root.stat(`${name}.idx`) === null) {
      this.root.rename(`out/new-${id}.pack`, `${name}.pack`);
      await this.run(['index-pack', '--strict', `${name}.pack`]);
    }
    // The index last: git takes a pack into use when that appears.
    return [`${name}.pack`, `${name}.idx`];
  }
}
