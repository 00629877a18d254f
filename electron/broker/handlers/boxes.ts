import { existsSync, readdirSync } from 'node:fs';
import type { boxMethods } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { Emit } from '../../contract/events.ts';
import { secretsFor } from '../../gateway/secrets/bindings.ts';
import type { Vault } from '../../gateway/secrets/vault.ts';
import type { Images } from '../../images/images.ts';
import type { Store } from '../../store/store.ts';
import type { Places } from '../../system/places.ts';
import { findProject } from '../../system/project.ts';
import { removeTree } from '../../system/files/remove-tree.ts';
import { coveringMarks } from '../asking/box-marks.ts';
import type { MarkClearing } from '../asking/clearing.ts';
import type { Marks } from '../asking/marks.ts';
import type { Boxes } from '../boxes/boxes.ts';
import type { LiveBox } from '../boxes/live-box.ts';
import type { Handlers } from '../caller.ts';
import { summariseProfiles } from '../launch/command.ts';
import type { Planner } from '../launch/intent.ts';
import { previewOf } from '../launch/preview.ts';
import { homesOf } from '../launch/private-home.ts';
import { forgetSharedSignIns } from '../launch/sign-in.ts';

type PanicAction = 'freeze' | 'thaw' | 'stop';

const panic = (box: LiveBox, action: PanicAction): Promise<unknown> =>
  action === 'stop' ? box.stop(0) : box.setFrozen(action === 'freeze');

interface Needs {
  emit: Emit;
  boxes: Boxes;
  plan: Planner;
  marks: Marks;
  places: Places;
  store: Store;
  clearing: MarkClearing;
  vault: Vault;
  images: Images;
}

export function boxHandlers({
  boxes,
  plan,
  marks,
  places,
  store,
  clearing,
  vault,
  images,
  emit,
}: Needs): Handlers<typeof boxMethods> {
  const clearMarks = (matches: (key: string) => boolean): null => {
    clearing.clear(matches);
    return null;
  };

  return {
    'boxes.start': (options, caller) => boxes.start(options, caller),
    'boxes.fork': ({ box, name }, caller) => boxes.fork(box, name, caller),
    'boxes.preview': async (options, caller) => {
      const intent = await plan(options, caller.env);
      const secrets = secretsFor(vault, intent.project.repository, intent.options.secret);
      return previewOf(intent, marks.markedAt(coveringMarks(marks, places, intent)), secrets);
    },
    'boxes.list': async () => {
      await Promise.all(boxes.running.map((box) => box.lookForServers()));
      return boxes.list();
    },
    'boxes.get': ({ box }) => boxes.get(box),
    'boxes.stop': ({ box }) => boxes.stop(box),
    'boxes.signal': ({ box, signal }) => {
      boxes.liveOrNull(box)?.signal(signal);
      return null;
    },
    'boxes.remove': ({ box, force }) => boxes.remove(box, force).then(() => null),
    'boxes.usage': async ({ box }) => {
      const live = boxes.liveOrNull(box);
      return live && live.record.box.state !== 'starting' ? live.running.usage() : null;
    },
    'boxes.lights': ({ box }) => {
      const { markKeys, untrustedInput, wayOut } = boxes.row(box).trifecta;
      return { privateData: marks.events(markKeys), untrustedInput, wayOut };
    },
    'boxes.clearMark': ({ box }) => clearMarks(clearing.ofBox(box)),
    'boxes.panic': async ({ action, box }) => {
      await Promise.all((box === undefined ? boxes.running : [boxes.live(box)]).map((each) => panic(each, action)));
      return null;
    },
    'ports.publish': ({ box, port, hostPort }) => boxes.live(box).publish(port, hostPort),
    'ports.unpublish': ({ box, port }) => {
      boxes.live(box).ports.unpublish(port);
      return null;
    },
    'profiles.list': ({ clientEnv }, caller) => summariseProfiles(clientEnv ?? caller.env, places.home),
    'profiles.forgetSignIns': () => {
      forgetSharedSignIns(places);
      return null;
    },
    'projects.recent': () => store.boxes.recentProjects(12).filter(({ project }) => existsSync(project)),
    'projects.clearMark': ({ cwd, project }) =>
      clearMarks(clearing.ofProject(places, findProject(places, cwd, project))),
    'projects.reset': async ({ cwd, project }) => {
      const { repository } = findProject(places, cwd, project);
      const busy = boxes.list().find((box) => box.repository === repository && box.state !== 'ended');
      if (busy) throw new VitrineError('conflict', `${busy.name} is running in this project. Stop it first.`);
      const homes = homesOf(places, repository);
      const removed = existsSync(homes) ? readdirSync(homes).length : 0;
      if (removed > 0) await removeTree(homes);
      clearMarks(clearing.ofHomes(places, repository));
      const system = await images.reset(repository);
      if (system) emit({ type: 'changed', topic: 'images' });
      return { project: repository, removed, system };
    },
  };
}
