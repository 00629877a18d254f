// A denial hides a file, and not the copies that git keeps of it. The person is told where that matters.
import { join, relative, sep } from 'node:path';
import type { PathPattern } from '../policy/path-pattern.ts';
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

function coversAny(pattern: PathPattern, index: GitIndex, project: string): boolean {
  // Matching is slow beside a search for text, and an import tries many patterns on every tracked file.
  const words =
    pattern.names
      .join('/')
      .toLowerCase()
      .match(/[\w.-]+/g) ?? [];
  const missing = words.filter((word) => !project.toLowerCase().includes(word));
  return index.paths().some((path) => {
    const folded = path.toLowerCase();
    return missing.every((word) => folded.includes(word)) && pattern.covers(join(project, path));
  });
}

/** Says whether git tracks a path of the project, anything beneath it, or a match. The index is read at most once. */
export function trackedIn(project: string): (path: string | PathPattern) => boolean {
  let index: GitIndex | null | undefined;
  return (path) => {
    if (typeof path === 'string' ? path === project || !isWithin(path, project) : !path.reachesInto(project))
      return false;
    if (index === undefined) index = indexOf(project);
    if (typeof path !== 'string') return index !== null && coversAny(path, index, project);
    const inner = relative(project, path).replaceAll(sep, '/');
    const slash = inner.lastIndexOf('/');
    const isFile = index?.filesIn(inner.slice(0, Math.max(0, slash))).has(inner.slice(slash + 1));
    return isFile === true || index?.hasFolder(inner) === true;
  };
}
