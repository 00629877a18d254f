// Makes the parts of a broker, and gives each the others that it needs.
import { Backends } from '../backends/registry.ts';
import type { BrokerRole, methods } from '../contract/api.ts';
import type { Emit } from '../contract/events.ts';
import { Gateway } from '../gateway/gateway.ts';
import { Images } from '../images/images.ts';
import { useOwnFilesOf } from '../profiles/own-files.ts';
import { Rulebook } from '../rules/rulebook.ts';
import { DamagedStore } from '../store/damage.ts';
import type { Store } from '../store/store.ts';
import { version } from '../system/installation.ts';
import type { Places } from '../system/places.ts';
import { Workspaces } from '../workspace/workspaces.ts';
import { BoxAuthority } from './asking/authority.ts';
import type { OpenUrl } from './asking/browser.ts';
import { coveringMarks } from './asking/box-marks.ts';
import { MarkClearing } from './asking/clearing.ts';
import { Marks } from './asking/marks.ts';
import { Prompts } from './asking/prompts.ts';
import { Remedies } from './asking/remedies.ts';
import { BoxChanges } from './boxes/box-changes.ts';
import { BoxRefs } from './boxes/box-refs.ts';
import type { BoxRecord } from './boxes/box-record.ts';
import { Boxes } from './boxes/boxes.ts';
import { Execs } from './boxes/execs.ts';
import { Forks } from './boxes/forks.ts';
import { LiveBox } from './boxes/live-box.ts';
import { endLostBoxes } from './boxes/lost-boxes.ts';
import { Resumer } from './boxes/resumer.ts';
import { Worktrees } from './boxes/worktrees.ts';
import type { Caller, Handlers } from './caller.ts';
import { Conversations } from './conversations/conversations.ts';
import { accessHandlers } from './handlers/access.ts';
import { boxHandlers } from './handlers/boxes.ts';
import { changeHandlers } from './handlers/changes.ts';
import { execHandlers } from './handlers/exec.ts';
import { imageHandlers } from './handlers/images.ts';
import { ladderHandlers } from './handlers/ladder.ts';
import { doctorHandlers, storeHandlers } from './handlers/machine.ts';
import { promptHandlers } from './handlers/prompts.ts';
import { remoteHandlers } from './handlers/remotes.ts';
import { resumeHandlers } from './handlers/resume.ts';
import { ruleHandlers } from './handlers/rules.ts';
import { secretHandlers } from './handlers/secrets.ts';
import { setupHandlers } from './handlers/setup.ts';
import { terminalHandlers } from './handlers/terminal.ts';
import { lookAtBoxes, repeat, tidy } from './housekeeping.ts';
import { formIntent, type Intent, type Planner } from './launch/intent.ts';
import { prepareBox, type Launch, type Prepared } from './launch/prepare.ts';
import { sweepRemotes } from './launch/remote.ts';
import { toolRunner } from './launch/tool-box.ts';
import { StoredScreens } from './terminal/stored-screens.ts';

/** An edit to a project's or the administrator's policy file must take effect within a second. */
const POLICY_FILES_MS = 250;
const LOOK_MS = 1000;
const TIDY_MS = 60_000;

interface Given {
  role: BrokerRole;
  places: Places;
  store: Store;
  openUrl: OpenUrl;
  /** Takes whatever must be closed with the broker. */
  closing: AsyncDisposableStack;
}

export async function assemble(given: Given): Promise<{ handlers: Handlers<typeof methods>; boxes: Boxes }> {
  const { role, places, store, openUrl, closing } = given;
  const watchers = new Set<Caller>();
  const emit: Emit = (event) => {
    for (const watcher of watchers) watcher.send(event);
  };

  useOwnFilesOf(places.state);
  const rulebook = closing.adopt(new Rulebook({ places, store, emit }), (made) => made.close());
  const backends = closing.adopt(new Backends(places), (made) => made.close());
  const gateway = closing.adopt(new Gateway({ places }), (made) => made.close());
  const runTool = toolRunner({ places, backends, store });
  const workspaces = new Workspaces({ places, runTool, emit });
  const images = new Images(places.state, store.settings, () => workspaces.storage.folders());
  const screens = new StoredScreens(places.state);
  const marks = new Marks(store);
  const prompts = new Prompts(marks, emit);

  const plan: Planner = (options, env, boxId) => formIntent({ places, store, backends, rulebook }, options, env, boxId);
  const prepare = (launch: Launch): Promise<Prepared> =>
    prepareBox({ images, settings: store.settings, places, backends, gateway, workspaces, marks }, launch);
  const makeBox = (intent: Intent, record: BoxRecord): LiveBox => {
    const authority = new BoxAuthority({ store, places, marks, prompts, emit }, intent, record);
    const live = new LiveBox({ prepare, runTool, conversations, openUrl, screens }, intent, record, authority);
    live.console.onActivity(({ activity }) => workspaces.setActivity(intent.boxId, activity));
    return live;
  };
  const conversations = new Conversations(places, store.boxes, workspaces);
  const worktrees = new Worktrees(runTool);
  const boxes = new Boxes({
    conversations,
    worktrees,
    store,
    marks,
    coveringMarks: (intent) => coveringMarks(marks, places, intent),
    workspaces,
    screens,
    emit,
    plan,
    makeBox,
  });
  const execs = new Execs();
  const resumer = new Resumer({ boxes, table: store.boxes, workspaces, conversations, plan });
  const changes = new BoxChanges({ conversations, boxes, images, workspaces, marks, emit });
  const forks = new Forks({ boxes, workspaces, emit }, changes);

  const clearing = new MarkClearing(marks, boxes, rulebook.records, emit);

  const policyChanged = (): void => {
    for (const box of boxes.running) box.policyChanged();
    prompts.reconsider();
  };
  rulebook.onChange(policyChanged);
  marks.onChange(policyChanged);
  store.log.onWritten = () => {
    emit({ type: 'changed', topic: 'log' });
  };

  await rulebook.administrator.ready();
  void sweepRemotes({ places, store }, store.boxes.unended());
  await endLostBoxes(places, store.boxes, backends);
  await workspaces.recover();
  await tidy(boxes, workspaces, store, places).catch((error: unknown) => {
    if (error instanceof DamagedStore) throw error;
  });
  closing.defer(repeat(POLICY_FILES_MS, () => rulebook.refresh()));
  closing.defer(repeat(LOOK_MS, () => lookAtBoxes(boxes, places, store)));
  closing.defer(repeat(LOOK_MS, () => boxes.refresh()));
  closing.defer(repeat(TIDY_MS, () => tidy(boxes, workspaces, store, places)));

  const handlers: Handlers<typeof methods> = {
    'broker.info': () => ({ role, pid: process.pid, version: version(), home: places.home, state: places.state }),
    'events.watch': (_, caller) => {
      if (!watchers.has(caller)) caller.onClose(() => void watchers.delete(caller));
      watchers.add(caller);
      return null;
    },
    ...boxHandlers({ images, boxes, plan, marks, places, store, clearing, emit, vault: gateway.vault }),
    ...changeHandlers(changes, forks, new BoxRefs(boxes, workspaces, emit)),
    ...doctorHandlers(backends, gateway, store),
    ...imageHandlers({ images, places, store, emit }),
    ...ladderHandlers(places, emit),
    ...promptHandlers({ prompts, remedies: new Remedies(rulebook, store, marks), boxes, store, emit }),
    ...remoteHandlers({ places, store, rulebook, emit }),
    ...resumeHandlers({ boxes, resumer, table: store.boxes, places, rulebook }),
    ...accessHandlers({ places, rulebook, boxes, marks, clearing, gateway }),
    ...ruleHandlers({ places, rulebook, store, boxes }),
    ...secretHandlers(gateway.vault, places, emit, boxes),
    ...setupHandlers(places, store.settings),
    ...storeHandlers(store, emit),
    ...execHandlers(boxes, execs),
    ...terminalHandlers(boxes, execs),
  };
  return { handlers, boxes };
}
