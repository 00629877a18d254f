// A denial hides a file, and not the copies that git keeps of it. The person is told where that matters.
import { relative, sep } from 'node:path';
import { Root } from '../system/files/root.ts';
import { isWithin } from '../system/paths.ts';
import { describeProject } from '../system/project.ts';
import { readIndex, type GitIndex } from '../system/git/index-file.ts';
import { worktreeFolder } from '../system/git/refs.ts';

function indexOf(project: string): GitIndex | null {
  const { git } = describeProject(project);
  if (git === null) return null;
  try {
    using repository = new Root(git.commonDir);
    return readIndex(repository, worktreeFolder(git));
  } catch {
    // What cannot be read here, a box cannot read either.
    return null;
  }
}

/** Says whether git tracks a path of the project, or anything beneath it. The index is read at most once. */
export function trackedIn(project: string): (path: string) => boolean {
  let index: GitIndex | null | undefined;
  return (path) => {
    if (path === project || !isWithin(path, project)) return false;
    if (index === undefined) index = indexOf(project);
    const inner = relative(project, path).replaceAll(sep, '/');
    const slash = inner.lastIndexOf('/');
    const isFile = index?.filesIn(inner.slice(0, Math.max(0, slash))).has(inner.slice(slash + 1));
    return isFile === true || index?.hasFolder(inner) === true;
  };
}
