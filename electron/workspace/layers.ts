// A draft has one layer for the project and, where its repository lies outside it, one for that.
import { chmodSync, existsSync, mkdirSync, readFileSync, statfsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Source } from '../backends/plan.ts';
import { Root } from '../system/files/root.ts';
import { isWithin } from '../system/paths.ts';
import type { Project } from '../system/project.ts';
import type { PreparedWorkspace } from './prepared.ts';

export interface Layer {
  /** Its folder in the workspace's. */
  name: 'tree' | 'git';
  real: string;
}

/** File systems that cannot hold an overlay's upper layer: overlay, NFS, FUSE, eCryptfs, CIFS, SMB2, 9p. */
const NO_UPPER = [0x794c7630, 0x6969, 0x65735546, 0xf15f, 0xff534d42, 0xfe534d42, 0x01021997];

/** Between an overlay and the project: the files, and git's state, as they were when the draft began. */
export const BASE = 'base';
export const BASE_GIT = 'base-git';

export function hasOutsideRepository({ git, folder }: Project): boolean {
  return git !== null && !isWithin(git.commonDir, folder);
}

export function layersOf(project: Project): Layer[] {
  const tree: Layer = { name: 'tree', real: project.folder };
  return project.git && hasOutsideRepository(project) ? [tree, { name: 'git', real: project.git.commonDir }] : [tree];
}

/** Where the base has the repository's common folder. */
export function baseGitFolder(folder: string, project: Project): string {
  return join(folder, BASE_GIT, hasOutsideRepository(project) ? '' : '.git');
}

/** What lies beneath a layer of the overlay in `folder`, topmost first. */
export function lowerLayers(folder: string, project: Project, { name, real }: Layer): string[] {
  const own = name === 'git' ? [BASE_GIT] : hasOutsideRepository(project) ? [BASE] : [BASE, BASE_GIT];
  return [...own.map((each) => join(folder, each)).filter(existsSync), real];
}

function mountPoints(): string[] {
  const unescape = (field: string): string =>
    field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));
  return readFileSync('/proc/self/mountinfo', 'utf8')
    .split('\n')
    .map((line) => unescape(line.split(' ')[4] ?? ''));
}

/** Why an overlay cannot serve this project, as far as can be told without scanning it. */
export function overlayObstacle(project: Project, state: string): string | null {
  if (NO_UPPER.includes(statfsSync(state).type)) return `the file system of ${state} cannot hold an overlay`;
  const mounts = mountPoints();
  for (const { real } of layersOf(project)) {
    if (isWithin(state, real)) return "the project contains Vitrine's state folder";
    const inside = mounts.find((point) => point !== real && isWithin(point, real));
    if (inside !== undefined) return `${inside} is a mount point`;
    const { uid, gid } = statSync(real);
    if (uid !== process.getuid?.() || gid !== process.getgid?.()) return `${real} belongs to another user or group`;
  }
  return null;
}

export function makeUpperLayers(folder: string, project: Project): void {
  for (const { name, real } of layersOf(project)) {
    mkdirSync(join(folder, name));
    mkdirSync(join(folder, `${name}-work`));
    // The top of an overlay shows the upper folder's mode.
    chmodSync(join(folder, name), statSync(real).mode & 0o777);
  }
}

/** Whether anything was written to the overlay in `folder`. */
export function hasWritten(folder: string, project: Project): boolean {
  return layersOf(project).some(({ name }) => {
    using layer = new Root(join(folder, name));
    return layer.names('').length > 0;
  });
}

/** What the box mounts. Without `lowerOf`, the layers in `folder` are whole copies. */
export function mountsOf(
  folder: string,
  project: Project,
  lowerOf?: (layer: Layer) => string[],
): Pick<PreparedWorkspace, 'source' | 'mounts'> {
  const sourceOf = (layer: Layer): Source => {
    const own = join(folder, layer.name);
    return lowerOf
      ? { kind: 'overlay', lower: lowerOf(layer), upper: own, work: `${own}-work` }
      : { kind: 'bind', path: own };
  };
  return {
    source: sourceOf({ name: 'tree', real: project.folder }),
    mounts: layersOf(project)
      .slice(1)
      .map((layer) => ({ source: sourceOf(layer), target: layer.real, access: 'write', isFolder: true })),
  };
}
