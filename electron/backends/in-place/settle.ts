// The files that an in-place box needs on disk before it starts.
import { isUtf8 } from 'node:buffer';
import * as fs from 'node:fs';
import path from 'node:path';
import { messageOf } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { readSmallFile } from '../../system/files/content.ts';
import { ancestorsOf } from '../../system/files/names.ts';
import { Root } from '../../system/files/root.ts';
import type { BoxHost } from '../backend.ts';
import { BOX_RUNTIME } from '../../system/places.ts';
import type { FixedAccess, Mount, Plan } from '../plan.ts';
import { below, inPlace, locate, pathOf, replacePath, type HomeLink, type InPlacePlan } from './plan.ts';

/** Vitrine's own files name each other by their place in a box, so each box gets a copy that names the real place. */
function ownCopy(mount: Mount, folder: string): Mount {
  const rest = below(path, BOX_RUNTIME, mount.target);
  if (rest === null || !mount.isFolder) return mount;
  const [from, to] = [pathOf(mount.source), path.join(folder, rest)];
  fs.mkdirSync(to, { recursive: true });
  for (const entry of fs
    .readdirSync(from, { withFileTypes: true, recursive: true })
    .filter((found) => found.isFile())) {
    const original = path.join(entry.parentPath, entry.name);
    const [bytes, copy] = [fs.readFileSync(original), path.join(to, path.relative(from, original))];
    const content = isUtf8(bytes) ? replacePath(bytes.toString(), mount.target, to.replaceAll(path.sep, '/')) : bytes;
    fs.mkdirSync(path.dirname(copy), { recursive: true });
    fs.writeFileSync(copy, content, { mode: fs.statSync(original).mode });
  }
  return { ...mount, source: { kind: 'bind', path: to } };
}

/** The home is its boxes' to write, so no link that is already there is followed, and no file of theirs is replaced. */
function makeLink(home: Root, { name, to }: HomeLink): void {
  for (const folder of ancestorsOf(name).reverse()) if (!home.stat(folder)) home.makeFolder(folder, 0o700);
  const found = home.stat(name);
  if (found && (!found.isSymbolicLink() || path.resolve(home.readLink(name)) === to.path)) return;
  home.remove(name);
  if (process.platform !== 'win32') home.makeLink(name, to.path);
  // Windows lets anyone make a junction to a folder, but a link to a file only with a privilege.
  else if (to.isFolder) home.at(name, (pinned) => fs.symlinkSync(to.path, pinned, 'junction'));
  else if (to.access === 'write') home.at(name, (pinned) => fs.linkSync(to.path, pinned));
  else home.at(name, (pinned) => fs.copyFileSync(to.path, pinned, fs.constants.COPYFILE_EXCL));
}

/** A copied worktree still points at the real repository. Editing the pointer would show as a change in the draft. */
function worktreeVariables(plan: Plan): Record<string, string> {
  const copy = pathOf(plan.project.source);
  if (copy === plan.project.target) return {};
  using root = new Root(copy);
  const pointer = /^gitdir: (.+)/.exec(readSmallFile(root, '.git', 4096)?.toString() ?? '')?.[1];
  const gitDir = pointer && locate(path, plan.mounts, path.resolve(plan.project.target, pointer));
  return gitDir ? { GIT_DIR: gitDir, GIT_WORK_TREE: copy } : {};
}

function isFile(value: string): boolean {
  try {
    return path.isAbsolute(value) && fs.statSync(value).isFile();
  } catch {
    return false;
  }
}

/** Makes the plan in-place, and puts on disk what that needs. `folder` takes the files that the box may only read. */
export function settle(plan: Plan, granted: FixedAccess, hidden: string[], folder: string, host: BoxHost): InPlacePlan {
  const mounts = plan.mounts.map((mount) => ownCopy(mount, folder));
  const settled = inPlace({ ...plan, mounts }, granted, { paths: path, hidden, isFile });
  using home = new Root(settled.home);
  for (const link of settled.links) {
    try {
      makeLink(home, link);
    } catch (error) {
      host.notice(`The box's home lacks ~/${reveal(link.name)} (${messageOf(error)}). \`vitrine reset\` clears it.`);
    }
  }
  return { ...settled, env: { ...worktreeVariables(plan), ...settled.env } };
}
