// What of a plan goes to a remote, and where its changes land.
import { posix } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { isUnder } from '../../system/files/names.ts';
import type { Step } from '../guest/ways-out.ts';
import { withoutHostPrograms } from '../hosted/foreign-host.ts';
import { linuxCommand, linuxPath } from '../hosted/linux-paths.ts';
import { NO_GRANTS, type Plan } from '../plan.ts';
import { itemsOf, type Item } from '../vm/layout.ts';
import type { Placed } from './layouts.ts';
import type { Objects, StoredObject } from './objects.ts';

/** A command is never root there, where root is the helper. */
const SOMEONE = 1000;

export interface Contents {
  /** As the remote sees it. */
  plan: Plan;
  items: Item[];
  placed: Placed[];
  tops: StoredObject[];
  /** Follow the changes of the writable items, in their order. */
  tracking: Step[];
}

/** `tools` are folders of the remote's own that the box is shown. */
export async function gatherContents(given: Plan, tools: string[], objects: Objects): Promise<Contents> {
  const own = withoutHostPrograms(given);
  const items = itemsOf(own, own.granted ?? NO_GRANTS);
  const single = items.find(({ access, isFolder }) => access === 'write' && !isFolder);
  if (single) throw new VitrineError('unavailable', `It cannot write the one file ${single.target}. Grant its folder.`);
  const { uid, gid, name } = own.user;
  const plan = {
    ...linuxCommand(own),
    user: { name, uid: uid > 0 ? uid : SOMEONE, gid: gid > 0 ? gid : SOMEONE },
    links: own.links.map(({ path, target }) => ({ path: linuxPath(path), target: linuxPath(target) })),
  };
  const places = [...items.map(({ target }) => linuxPath(target)), ...plan.links.map(({ path }) => path), ...tools];
  const contents: Contents = { plan, items, placed: [], tops: [], tracking: [] };
  for (const item of items) {
    const target = linuxPath(item.target);
    const taken = places
      .filter((path) => path !== target && isUnder(path, target))
      .map((path) => path.slice(target.length + 1));
    const top = await objects.add(item, posix.basename(target), taken);
    contents.tops.push(top);
    contents.placed.push({ target, isFolder: item.isFolder, isWritable: item.access === 'write', digest: top.digest });
    if (item.access === 'write')
      contents.tracking.push(['track', target, ''], ...taken.map((path): Step => ['untrack', path]));
  }
  return contents;
}
