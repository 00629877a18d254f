// A denial keeps a file from a remote, but a repository that is sent may hold that file too. This finds out.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import type { GitFolders, Mount } from '../../backends/plan.ts';
import { messageOf } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import type { BoxRules } from '../../rules/box-rules.ts';
import { readSmallFile } from '../../system/files/content.ts';
import { Root } from '../../system/files/root.ts';
import { isWithin } from '../../system/paths.ts';
import type { RunTool } from '../../workspace/prepared.ts';
import { masksFor } from './file-access.ts';

const TIMEOUT_SECONDS = 300;
/** Every name that any commit, stash or earlier state of a branch has changed. */
const LOG = 'log --all --reflog --full-history --root -m --no-renames --no-show-signature --name-only --format= -z';

export interface DeniedInHistory {
  /** The folder to deny, so that the history stays here. */
  repository: string;
  /** The denied paths that it holds. */
  paths: string[];
  /** Set where git could not say. */
  problem?: string;
}

interface Sent {
  boxId: string;
  /** The project and the granted folders. */
  folders: Mount[];
  /** The project's own repository, and its mount where it lies outside the project. */
  own: { folder: string; git: GitFolders; mounts: Mount[] } | null;
  policy: BoxRules;
  runTool: RunTool;
}

const sourceOf = ({ source, target }: Mount, path: string): string =>
  source.kind === 'bind' ? source.path + path.slice(target.length) : path;

function readOnly(mount: Mount): Mount {
  const path = sourceOf(mount, mount.target);
  return { source: { kind: 'bind', path }, target: path, access: 'read', isFolder: true };
}

/** Narrows git's search beneath `top`. These match more than the denials do, and the policy has the last word. */
function pathspecs(policy: BoxRules, top: string): string[] {
  const names = policy.patternsBeneath('read', top).map(({ names }) => (names.at(-1) ?? '').replace(/[?[\\]/g, '\\$&'));
  return [
    ...policy
      .exceptionsBeneath('read', top)
      .map((path) => `:(literal,icase)${relative(top, path).replaceAll(sep, '/')}`),
    ...names.flatMap((name) => [`:(glob,icase)**/${name}`, `:(glob,icase)**/${name}/**`]),
  ];
}

/** The ids that git would give these files, under either hash function. `git add` leaves a copy that no commit names. */
function blobIds(mount: Mount, files: string[]): Map<string, string> {
  using root = new Root(sourceOf(mount, mount.target));
  const ids = files.flatMap((path): [string, string][] => {
    const bytes = readSmallFile(root, relative(mount.target, path).replaceAll(sep, '/'));
    if (!bytes?.length) return [];
    const idBy = (hash: string): string =>
      createHash(hash).update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
    return ['sha1', 'sha256'].map((hash) => [idBy(hash), path]);
  });
  return new Map(ids);
}

async function searchRepository(sent: Sent, mount: Mount, top: string, files: string[]): Promise<DeniedInHistory[]> {
  const { boxId, policy, runTool } = sent;
  const own = sent.own?.folder === top ? sent.own : null;
  const repository = own?.git.commonDir ?? join(top, '.git');
  const isDenied = (target: string): boolean => policy.decide({ kind: 'read', target }, null).effect !== 'allow';
  const specs = pathspecs(policy, top);
  if (specs.length === 0 || isDenied(join(repository, 'objects'))) return [];
  const outside = own?.mounts ?? [];
  const gitDir = own ? sourceOf(outside[0] ?? mount, own.git.gitDir) : sourceOf(mount, repository);
  const git = async (words: string[], input = ''): Promise<string> => {
    const { exitCode, stdout, stderr } = await runTool({
      box: boxId,
      command: ['git', '-c', 'core.fsmonitor=false', '-c', 'log.follow=false', ...words],
      folder: readOnly(mount),
      mounts: outside.map(readOnly),
      // Only names are read, so any folder will do as the top of the work tree.
      env: ({ path }) => ({ GIT_DIR: path(gitDir), GIT_WORK_TREE: '.' }),
      input: Buffer.from(input),
      timeoutSeconds: TIMEOUT_SECONDS,
    });
    if (exitCode === 0) return stdout.toString();
    throw new Error(reveal(stderr.trim().split('\n').at(-1) ?? '').slice(0, 200) || 'git took too long');
  };
  try {
    const ids = blobIds(mount, files);
    const [committed, staged, stored] = await Promise.all([
      git([...LOG.split(' '), '--', ...specs]),
      git(['ls-files', '-z', '--', ...specs]),
      ids.size === 0 ? '' : git(['cat-file', '--batch-check'], `${[...ids.keys()].join('\n')}\n`),
    ]);
    const named = `${committed}\0${staged}`.split('\0');
    const index = stored.includes(' blob ') ? await git(['ls-files', '--stage', '-z']) : '';
    // What the index has under another name, as a .env that is a plain copy of its example, is sent in any case.
    const copies = [...ids].filter(([id]) => stored.includes(`${id} blob`) && !index.includes(id));
    const paths = [...new Set(named)].filter(Boolean).map((name) => join(top, name));
    const found = new Set([...paths.filter(isDenied), ...copies.map(([, path]) => path)]);
    return found.size === 0 ? [] : [{ repository, paths: [...found].sort() }];
  } catch (error) {
    return [{ repository, paths: [], problem: messageOf(error) }];
  }
}

/** Looks in each folder's own repository, and in any inside it that a denied path belongs to. With no denial it runs nothing. */
export async function deniedInHistory(sent: Sent): Promise<DeniedInHistory[]> {
  const found: DeniedInHistory[] = [];
  for (const mount of sent.folders.filter(({ isFolder }) => isFolder)) {
    const hidden = masksFor([mount], sent.policy).filter(({ access }) => access === 'none');
    const tops = new Set([mount.target]);
    for (const path of [...hidden.map(({ path }) => path), ...sent.policy.exceptionsBeneath('read', mount.target)])
      for (let folder = dirname(path); !isWithin(mount.target, folder); folder = dirname(folder)) tops.add(folder);
    for (const top of tops) {
      if (!existsSync(sourceOf(mount, join(top, '.git')))) continue;
      const files = hidden.flatMap(({ path, isFolder }) => (!isFolder && isWithin(path, top) ? [path] : []));
      found.push(...(await searchRepository(sent, mount, top, files)));
    }
  }
  return found;
}
