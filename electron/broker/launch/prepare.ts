import { existsSync } from 'node:fs';
import { join, sep } from 'node:path';
import type { Plan } from '../../backends/plan.ts';
import type { Backends } from '../../backends/registry.ts';
import { isRemoteKind, type LimitName } from '../../contract/backends.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { RepositoryHost } from '../../gate/host.ts';
import type { BoxGateway } from '../../gateway/box-gateway.ts';
import type { Gateway } from '../../gateway/gateway.ts';
import { secretsFor } from '../../gateway/secrets/bindings.ts';
import type { Authority } from '../../policy/decision.ts';
import type { Places } from '../../system/places.ts';
import { removeTree } from '../../system/files/remove-tree.ts';
import type { ForkSource, WorkspaceRequest } from '../../workspace/prepared.ts';
import type { Workspaces } from '../../workspace/workspaces.ts';
import { markKey, type Marks } from '../asking/marks.ts';
import type { BoxRecord } from '../boxes/box-record.ts';
import { modelKeysOf } from './environment.ts';
import { fixedDenialsNotice } from './file-access.ts';
import { withHostAccess } from './host-access.ts';
import type { Intent } from './intent.ts';
import { boxFolders, makePlan } from './plan.ts';
import { preparePrivateHome } from './private-home.ts';
import { prepareRepository } from './repository.ts';
import { updateHomeFiles, writeHomeFile } from '../../setup/home-files.ts';
import { applySeeds } from '../../setup/seeds.ts';
import { assertNotBlocked } from './setup.ts';
import { hostSystem, imageFor, imageSystem, type ImageNeeds } from './system.ts';
import { sharedSignInFile } from './sign-in.ts';

interface Needs extends ImageNeeds {
  places: Places;
  backends: Backends;
  gateway: Gateway;
  workspaces: Workspaces;
  marks: Marks;
}

/** A box that is about to start. */
export interface Launch {
  intent: Intent;
  record: BoxRecord;
  authority: Authority;
  signal: AbortSignal;
  /** Whatever must be undone when the box ends is pushed here as soon as it exists. */
  cleanUp: (() => unknown)[];
}

export interface Prepared {
  repository: RepositoryHost;
  plan: Plan;
  gateway: BoxGateway;
  /** Whether it has a draft or a checkpoint, which a later run of the box takes over. */
  hasWorkspace: boolean;
  /** To publish once the box runs. */
  ports: number[];
}

export async function removeBoxFolders(places: Places, boxId: string): Promise<void> {
  await Promise.all(
    Object.values(boxFolders(places, boxId))
      .filter(existsSync)
      .map((folder) => removeTree(folder)),
  );
}

/** Refuses what the back end could only pretend to do. */
function assertEnforceable({ backend, options }: Intent): void {
  const { name, declared } = backend;
  const lacking = (['memory', 'cpus', 'pids'] satisfies LimitName[]).find(
    (limit) => options[limit] !== undefined && !declared.limits.includes(limit),
  );
  if (lacking)
    throw new VitrineError(
      'unavailable',
      `${name} cannot enforce --${lacking}. Leave it out, or choose another back end.`,
    );
  if (declared.enforcedNetwork) return;
  if (!options.openNetwork) {
    throw new VitrineError(
      'refused',
      `${name} cannot enforce the network: the box could reach any host. Add --open-network to accept that.`,
    );
  }
  if (options.secret.length > 0)
    throw new VitrineError('refused', `${name} cannot enforce the network, so it gets no secrets.`);
}

/** Gives the agent its settings. Claude Code on Windows looks its project up with either kind of slash. */
export function seedHome(
  { intent: { profile, setup }, record }: Pick<Launch, 'intent' | 'record'>,
  gateway: BoxGateway,
  home: string,
  project: string,
): void {
  const key = profile.keys[0] && gateway.env[profile.keys[0].variable];
  const projects = [...new Set([project, project.replaceAll(sep, '/')])];
  const problems = applySeeds(home, { seeds: profile.seeds, brought: setup.settings, projects, key });
  for (const problem of problems) record.notice(problem);
}

/** A live box that runs beside another keeps what it installs in its scratch folder. Its fork begins with a copy. */
async function forkBorrowedSystem(
  { places, workspaces: { storage } }: Needs,
  source: ForkSource,
  boxId: string,
  request: Pick<WorkspaceRequest, 'signal' | 'notice'>,
): Promise<void> {
  const folder = boxFolders(places, source.box).scratchDir;
  if (!existsSync(join(folder, 'systems'))) return;
  const { copyWritten } = await import('../../workspace/draft/fork.ts');
  await source.whileStill(() => copyWritten({ folder, storage }, 'systems', storage.folderOf(boxId), request));
}

/** Makes all that a box stands on, and its plan. */
export async function prepareBox(
  needs: Needs,
  { intent, record, authority, signal, cleanUp }: Launch,
): Promise<Prepared> {
  const { places } = needs;
  const { boxId, options, project, profile, backend, resume, setup } = intent;
  assertEnforceable(intent);
  assertNotBlocked(setup.items);

  backend.assertReady?.();
  // The self-test's canaries are on this machine. A remote is tried from inside at every launch.
  const local = isRemoteKind(backend.name) ? null : backend.name;
  if (local) await needs.backends.tested(local);
  const wantsOverlay = intent.workspace !== 'live' && backend.declared.drafts;
  const report = wantsOverlay && local ? await needs.backends.report(local) : null;
  if (report?.available === false)
    throw new VitrineError('unavailable', report.reason ?? `${backend.name} is unavailable.`);
  const canOverlay = report?.capabilities.drafts ?? false;

  const notice = record.notice.bind(record);
  const image = await imageFor(needs, intent, record, signal);

  const trusted = backend.declared.enforcedNetwork;
  const gateway = await needs.gateway.forBox({
    boxId,
    repository: trusted ? project.repository : null,
    authority,
    clientEnv: intent.clientEnv,
    modelKeys: trusted ? modelKeysOf(profile) : [],
    secrets: options.secret,
    ...(trusted && { brought: setup.secrets, logins: setup.logins }),
    openPgp: setup.openPgp,
  });
  if (!trusted && setup.secrets.length + secretsFor(needs.gateway.vault, project.repository).length > 0) {
    record.notice(
      `${backend.name} cannot enforce the network, so the secrets in your settings or granted to this project will not work in it.`,
    );
  }
  cleanUp.push(() => gateway.close());

  if (resume !== null) needs.marks.carry([markKey.box(resume)], [markKey.box(boxId)]);
  const workspace = await needs.workspaces.prepare({
    boxId,
    project,
    kind: intent.workspace,
    checkpoint:
      (options.checkpoint ?? (profile.checkpoint === 'on-terminal' ? options.terminal !== null : profile.checkpoint)) &&
      !intent.readOnlyProject,
    canOverlay,
    protectsHistory: async () => local !== null && (await needs.backends.report(local)).capabilities.heldFiles,
    resume,
    trial: options.trial,
    forkOf: intent.forkOf,
    signal,
    progress: record.progress.bind(record),
    notice,
  });
  cleanUp.push(
    () => workspace.release(),
    () => removeBoxFolders(places, boxId),
  );
  if (intent.forkOf?.isLive) await forkBorrowedSystem(needs, intent.forkOf, boxId, { signal, notice });
  // After the copy, since the other box may have been marked up to that moment.
  if (intent.forkOf) needs.marks.carry([markKey.box(intent.forkOf.box)], [markKey.box(boxId)]);
  if (workspace.kind !== intent.workspace) record.update({ workspace: workspace.kind });

  const draft = options.trial ? null : needs.workspaces.find(boxId);
  const home = preparePrivateHome({
    places,
    profile,
    lasting: intent.lastingHome,
    scratch: boxFolders(places, boxId).scratchDir,
    draft: draft && needs.workspaces.storage.folderOf(draft),
    live: workspace.kind === 'live',
    canOverlay,
    copiesSignIn: backend.inPlace === true && backend.declared.enforcedNetwork,
    sharedSignIn: sharedSignInFile(places, profile),
  });
  cleanUp.push(() => home.release());
  for (const [path, content] of intent.homeFiles ?? []) writeHomeFile(home.own, path, content);
  const seenAt = backend.inPlace && workspace.source.kind === 'bind' ? workspace.source.path : project.folder;
  for (const problem of updateHomeFiles(home.seedAt, setup.homeFiles)) record.notice(problem);
  seedHome({ intent, record }, gateway, home.seedAt, seenAt);

  const layered = options.trial && resume !== null ? needs.workspaces.find(resume) : draft;
  const system = image
    ? imageSystem(needs.images, image, {
        intent,
        home: places.home,
        draft: layered && needs.workspaces.storage.folderOf(layered),
        scratch: boxFolders(places, boxId).scratchDir,
        notice,
        cleanUp,
      })
    : hostSystem(intent);
  const plan = await withHostAccess(makePlan(places, intent, { workspace, home, gateway, system }), {
    intent,
    authority,
    signal,
    notice,
  });
  const denials = (await backend.holdsFiles?.()) ? null : fixedDenialsNotice(intent.policy, project.folder);
  if (denials !== null) notice(denials);
  const repository = await prepareRepository(needs.workspaces, { intent, plan, notice, cleanUp });
  return { repository, plan, gateway, hasWorkspace: draft !== null, ports: system.ports };
}
