// Reads a box's own view of the repository's index. Git runs in a box that has the repository and not the project:
// a draft can write the settings that it obeys, and must not be able to make it print a hidden file.
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import type { GitFolders, Mount, Plan } from '../../backends/plan.ts';
import type { StagedEntry, StagedFiles } from '../../gate/host.ts';
import { layersOf } from '../../gate/layers.ts';
import { readSmallFile } from '../../system/files/content.ts';
import { Root } from '../../system/files/root.ts';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import type { RunTool } from '../../workspace/prepared.ts';

const MOST_BYTES = 1 << 20;
const TIMEOUT_SECONDS = 20;

const bind = (path: string): Mount => ({
  source: { kind: 'bind', path },
  target: path,
  access: 'read',
  isFolder: true,
});

function versionOf(file: string): string {
  const stats = lstatSync(file, { throwIfNoEntry: false, bigint: true });
  return stats ? [file, stats.ino, stats.ctimeNs, stats.size].join() : '';
}

export function stagedFilesOf(plan: Plan, { commonDir, gitDir }: GitFolders, runTool: RunTool): StagedFiles {
  const holder = [plan.project, ...plan.mounts].findLast(({ target }) => isWithin(commonDir, target));
  /** The real folders that make up the repository in the box, topmost first. */
  const layers = (): string[] =>
    (holder ? layersOf(holder.source).map((layer) => layer + commonDir.slice(holder.target.length)) : []).filter(
      (folder) => realPathOrNull(folder) === folder,
    );
  const own = (layer: string): string => layer + gitDir.slice(commonDir.length);
  const index = (): string | undefined =>
    layers()
      .map((layer) => join(own(layer), 'index'))
      .find(versionOf);

  async function git(words: string[]): Promise<Buffer | null> {
    const [base, ...above] = layers().reverse();
    if (base === undefined) return null;
    const { exitCode, stdout } = await runTool({
      box: plan.boxId,
      command: ['git', '-c', 'core.fsmonitor=false', ...words],
      folder: bind(base),
      mounts: above.map(bind),
      env: ({ delimiter }) => ({
        GIT_DIR: own(base),
        GIT_WORK_TREE: base,
        GIT_INDEX_FILE: index() ?? '',
        GIT_ALTERNATE_OBJECT_DIRECTORIES: above.map((layer) => JSON.stringify(join(layer, 'objects'))).join(delimiter),
      }),
      timeoutSeconds: TIMEOUT_SECONDS,
    });
    return exitCode === 0 ? stdout : null;
  }

  async function list(paths: string[]): Promise<Map<string, StagedEntry>> {
    const listed = await git(['ls-files', '--stage', '-z', '--', ...paths.map((path) => `:(top,literal)${path}`)]);
    const lines = (listed ?? '').toString().matchAll(/(?<=^|\0)100(644|755) ([0-9a-f]+) 0\t([^\0]+)/g);
    return new Map([...lines].map(([, mode = '', id = '', path = '']) => [path, { id, mode: parseInt(mode, 8) }]));
  }

  let last: { key: string; entries: Promise<Map<string, StagedEntry>> } | undefined;
  return {
    excludeFile: join(commonDir, 'info', 'exclude'),
    excludes() {
      for (const layer of layers()) {
        using root = new Root(layer);
        const bytes = readSmallFile(root, 'info/exclude');
        if (bytes) return bytes.toString();
      }
      return '';
    },
    entries(paths) {
      const key = JSON.stringify([versionOf(index() ?? commonDir), paths]);
      if (last?.key !== key) last = { key, entries: list(paths) };
      return last.entries;
    },
    async content(id) {
      const bytes = await git(['cat-file', 'blob', id]);
      return bytes && bytes.length <= MOST_BYTES ? bytes : null;
    },
  };
}
