import { GIT_CONTROL_NAMES, GIT_REVIEWED_FILES } from '../../policy/git-files.ts';
import type { Project } from '../../system/project.ts';

/** In a git folder: what can name a program, or send git to another folder that does. */
const steersGit = (inner: string): boolean =>
  GIT_CONTROL_NAMES.includes(inner.split('/')[0] ?? '') || GIT_REVIEWED_FILES.includes(inner);
/** Plain data, in a repository's own folder or in that of one of its submodules. */
const INERT =
  /^(modules\/.+\/)?(objects\/([0-9a-f]{2}\/[0-9a-f]+|pack\/[\w.-]+|info\/(packs|commit-graph.*))|(refs|logs|lfs\/objects)\/.+|hooks\/[\w-]+\.sample|info\/(exclude|refs)|(ORIG_|FETCH_)?HEAD|index|packed-refs|shallow|description|COMMIT_EDITMSG)$/s;

/**
 * The part of the project's own `.git` that is never compared file by file. Commits travel through git, which checks
 * them; settings, hooks, submodules and large-file storage remain files.
 */
export function isManagedByGit(project: Project, path: string): boolean {
  if (project.git === null || !path.startsWith('.git/')) return false;
  const inner = path.slice('.git/'.length);
  return !steersGit(inner) && !/^(info|lfs|lfs\/objects(\/.*)?|modules(\/.*)?)$/s.test(inner);
}

/** The path inside the nearest `.git`, in any spelling that some file system takes for it; null outside one. */
export function insideGitFolder(path: string): string | null {
  return /^(?:.*\/)?\.git(?:\/(.*))?$/is.exec(path)?.map((part) => part ?? '')[1] ?? null;
}

/** Bookkeeping of a nested repository: it goes along with the files, and is not listed. */
export function isInertGitData(inner: string): boolean {
  // `modules/x/hooks/refs/…` is harmless, but `modules/refs/config` is a submodule's settings.
  const path = inner.toLowerCase().replace(/\/hooks\/[^/.]+$/, '/hooks');
  const steers =
    inner.startsWith('modules/') &&
    [...GIT_CONTROL_NAMES, ...GIT_REVIEWED_FILES].some((name) => path.endsWith(`/${name}`));
  return !steers && INERT.test(inner);
}

/** A file that is named after its content, so that no honest program changes it. */
export function isGitObject(inner: string): boolean {
  return /^(modules\/.+\/)?(lfs\/objects\/.+|objects\/([0-9a-f]{2}\/[0-9a-f]+|pack\/pack-[0-9a-f]+\.\w+))$/s.test(
    inner,
  );
}
