// A denial keeps a file from a remote, but a repository that is sent may hold that file too. This finds out.
import { createHash } from 'node:crypto';
import { join, relative, sep } from 'node:path';
import type { Mount } from '../../backends/plan.ts';
import { messageOf } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import type { BoxRules } from '../../rules/box-rules.ts';
import { fileContent, ifReadable, type Content } from '../../system/files/content.ts';
import { entryFrom, type Entry } from '../../system/files/entry.ts';
import { Root } from '../../system/files/root.ts';
import { scan } from '../../system/files/scan.ts';
import { isWithin } from '../../system/paths.ts';
import type { RunTool } from '../../workspace/prepared.ts';
import { masksFor } from './file-access.ts';
import { sentRepositories, sourceOf, type SentRepository } from './sent-repositories.ts';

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
  project: Mount;
  /** Null where the project is no repository. */
  gitDir: string | null;
  /** The granted folders, and the project's repository where that lies outside it. */
  others: Mount[];
  policy: BoxRules;
  runTool: RunTool;
  signal: AbortSignal;
  progress(text: string): void;
}

/** A denied file or folder that exists. */
interface Hidden {
  mount: Mount;
  path: string;
}

function readOnly(mount: Mount): Mount {
  const path = sourceOf(mount, mount.target);
  return { source: { kind: 'bind', path }, target: path, access: 'read', isFolder: true };
}

/** Narrows git's search beneath `top`. These match more than the denials do, and the policy has the last word. */
function pathspecs(policy: BoxRules, top: string): string[] {
  // A submodule's history is kept outside its folder, so denying the folder does not keep it here.
  if (policy.decide({ kind: 'read', target: top }, null).effect === 'deny') return ['.'];
  const names = policy.patternsBeneath('read', top).map(({ names }) => (names.at(-1) ?? '').replace(/[?[\\]/g, '\\$&'));
  return [
    ...policy
      .exceptionsBeneath('read', top)
      .map((path) => `:(literal,icase)${relative(top, path).replaceAll(sep, '/')}`),
    ...names.flatMap((name) => [`:(glob,icase)**/${name}`, `:(glob,icase)**/${name}/**`]),
  ];
}

async function blobId(algorithm: string, size: number, content: Content): Promise<string> {
  const hash = createHash(algorithm).update(`blob ${size}\0`);
  for await (const chunk of content) hash.update(chunk);
  return hash.digest('hex');
}

/**
 * The denied files of which git has a copy, each with that copy's id. `git add` leaves one that no commit names. A denied
 * folder may be huge, so a file is read only if git has something of its size.
 */
async function storedCopies(objects: string, hidden: Hidden[], signal: AbortSignal): Promise<[string, string][]> {
  const sizes = new Map<string, number>();
  for (const [, id = '', size] of objects.matchAll(/^(\w+) blob ([1-9]\d*)$/gm)) sizes.set(id, Number(size));
  const known = new Set(sizes.values());
  const algorithm = sizes.keys().next().value?.length === 64 ? 'sha256' : 'sha1';
  const copies: [string, string][] = [];
  for (const { mount, path } of hidden) {
    using root = new Root(sourceOf(mount, mount.target));
    const visit = async (file: string, entry: Entry): Promise<void> => {
      signal.throwIfAborted();
      if (entry.type !== 'file' || !known.has(entry.size)) return;
      const id = await ifReadable(blobId(algorithm, entry.size, fileContent(root, file, entry)));
      if (id !== null && sizes.has(id)) copies.push([join(mount.target, file), id]);
    };
    const start = relative(mount.target, path).replaceAll(sep, '/');
    const stats = root.stat(start);
    if (stats?.isDirectory()) await scan(root, start, { visit, unreadable: () => undefined });
    else if (stats) await visit(start, entryFrom(root, start, stats));
  }
  return copies;
}

async function deniedIn(sent: Sent, { gitDir, top, mount }: SentRepository, allHidden: Hidden[]): Promise<string[]> {
  const { boxId, project, policy, runTool, signal } = sent;
  const specs = pathspecs(policy, top);
  if (specs.length === 0) return [];
  sent.progress("Looking for denied files in git's history");
  const git = async (...words: string[]): Promise<string> => {
    const { exitCode, stdout, stderr } = await runTool({
      box: boxId,
      command: ['git', '--no-replace-objects', '-c', 'core.fsmonitor=false', '-c', 'log.follow=false', ...words],
      folder: readOnly(project),
      mounts: mount === project ? [] : [readOnly(mount)],
      // Only names are read, so any folder will do as the top of the work tree.
      env: ({ path }) => ({ GIT_DIR: path(sourceOf(mount, gitDir)), GIT_WORK_TREE: '.' }),
      timeoutSeconds: TIMEOUT_SECONDS,
      signal,
    });
    if (exitCode === 0) return stdout.toString();
    throw new Error(reveal(stderr.trim().split('\n').at(-1) ?? '').slice(0, 200) || 'git took too long');
  };
  const hidden = allHidden.filter(
    ({ path }) => isWithin(path, top) && !relative(top, path).split(sep).includes('.git'),
  );
  const [committed, staged, objects] = await Promise.all([
    git(...LOG.split(' '), '--', ...specs),
    git('ls-files', '-z', '--', ...specs),
    hidden.length === 0 ? '' : git('cat-file', '--batch-check', '--batch-all-objects', '--unordered'),
  ]);
  const named = [...new Set(`${committed}\0${staged}`.split('\0'))].filter(Boolean).map((name) => join(top, name));
  const copies = await storedCopies(objects, hidden, signal);
  const indexed = new Set(copies.length === 0 ? [] : (await git('ls-files', '--stage', '-z')).split(' '));
  return [
    ...named.filter((target) => policy.decide({ kind: 'read', target }, null).effect !== 'allow'),
    // What the index has under another name, as a .env that is a plain copy of its example, is sent in any case.
    ...copies.flatMap(([path, id]) => (indexed.has(id) ? [] : [path])),
  ];
}

/** Looks in every repository that would be sent. With no denial it runs nothing. */
export async function deniedInHistory(sent: Sent): Promise<DeniedInHistory[]> {
  const { project, gitDir, policy, signal } = sent;
  const mounts = [project, ...sent.others].filter(
    ({ isFolder, target }) => isFolder && policy.decide({ kind: 'read', target }, null).effect !== 'deny',
  );
  if (mounts.every(({ target }) => pathspecs(policy, target).length === 0)) return [];
  const hidden = mounts.flatMap((mount) =>
    masksFor([mount], policy).flatMap(({ path, access }) => (access === 'none' ? [{ mount, path }] : [])),
  );
  const own = gitDir === null ? null : { top: project.target, gitDir };
  const found = new Map<string, DeniedInHistory>();
  for (const each of await sentRepositories(mounts, own, new Set(hidden.map(({ path }) => path)), signal)) {
    const history = found.get(each.commonDir) ?? { repository: each.commonDir, paths: [] };
    found.set(each.commonDir, history);
    try {
      history.paths = [...new Set([...history.paths, ...(await deniedIn(sent, each, hidden))])].sort();
    } catch (error) {
      history.problem = messageOf(error);
    }
    signal.throwIfAborted();
  }
  return [...found.values()].filter(({ paths, problem }) => paths.length > 0 || problem !== undefined);
}
