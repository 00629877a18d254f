import type { resumeMethods } from '../../contract/resume.ts';
import { profileNamed } from '../../profiles/catalog.ts';
import type { Rulebook } from '../../rules/rulebook.ts';
import type { BoxTable } from '../../store/boxes.ts';
import type { Places } from '../../system/places.ts';
import { findProject } from '../../system/project.ts';
import type { Boxes } from '../boxes/boxes.ts';
import type { Resumer } from '../boxes/resumer.ts';
import { shippingOptions } from '../boxes/shipping.ts';
import { titleFrom } from '../boxes/title.ts';
import type { Handlers } from '../caller.ts';
import { listOutside } from '../conversations/outside.ts';
import { newBoxId } from '../launch/intent.ts';

interface Needs {
  boxes: Boxes;
  resumer: Resumer;
  table: BoxTable;
  places: Places;
  rulebook: Rulebook;
}

export function resumeHandlers({ boxes, resumer, table, places, rulebook }: Needs): Handlers<typeof resumeMethods> {
  return {
    'boxes.resume': (options, caller) => resumer.resume(options, caller),
    'boxes.resumeObstacle': ({ box, clientEnv }, caller) => resumer.obstacle(box, clientEnv ?? caller.env),
    'boxes.interrupt': () => boxes.interrupt().then(() => null),
    'boxes.dismissInterrupted': () => {
      for (const { id, interrupted } of boxes.list()) if (interrupted) boxes.amend(id, { interrupted: false });
      return null;
    },
    'boxes.rename': ({ box, title }) => boxes.amend(box, { title: titleFrom(title) }),
    'boxes.ship': (asked, caller) => {
      const box = boxes.get(asked.box);
      const clientEnv = asked.clientEnv ?? caller.env;
      const { options, title } = shippingOptions(box, table.launchOf(box.id), { ...asked, clientEnv });
      const id = newBoxId();
      rulebook.copyDenials(box.id, id);
      return boxes.start(options, caller, { id, title: `${title}: ${box.title ?? box.name}` });
    },
    'conversations.list': ({ cwd, project, profile, clientEnv }, caller) =>
      listOutside({
        profile: profileNamed(profile),
        home: places.home,
        env: clientEnv ?? caller.env,
        cwd: findProject(places, cwd, project).folder,
      }),
  };
}
