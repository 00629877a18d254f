import { join } from 'node:path';
import type { Mount, Plan } from '../../backends/plan.ts';
import type { BoxGateway } from '../../gateway/box-gateway.ts';
import { programFolders } from '../../system/installation.ts';
import { isWithin } from '../../system/paths.ts';
import type { Places } from '../../system/places.ts';
import type { PreparedWorkspace } from '../../workspace/prepared.ts';
import { withFlags } from './command.ts';
import { boxEnvironment, currentUser } from './environment.ts';
import { masksFor, mountOf, parentsFirst } from './file-access.ts';
import { mountGenerated } from '../../setup/generated-files.ts';
import { withJavaTrust } from './java.ts';
import type { Intent } from './intent.ts';
import type { BoxSystem } from './system.ts';
import { scratchOf, type PrivateHome } from './private-home.ts';

export interface Prepared {
  workspace: PreparedWorkspace;
  home: PrivateHome;
  gateway: BoxGateway;
  system: BoxSystem;
}

/** The folders that belong to one box and go when it does. */
export function boxFolders(places: Places, boxId: string): Pick<Plan, 'runtimeDir' | 'scratchDir'> {
  return { runtimeDir: join(places.runtime, boxId), scratchDir: scratchOf(places, boxId) };
}

export function makePlan(places: Places, intent: Intent, { workspace, home, gateway, system }: Prepared): Plan {
  const { boxId, options, profile, policy, clientEnv, setup } = intent;
  const { folder, git } = intent.project;
  const live = workspace.kind === 'live';
  const project: Mount = {
    source: workspace.source,
    target: folder,
    access: intent.readOnlyProject ? 'read' : 'write',
    isFolder: true,
  };
  const needsRepository = live && git && !isWithin(git.commonDir, folder) && workspace.mounts.length === 0;
  const repository = needsRepository ? mountOf({ kind: project.access, path: git.commonDir }) : workspace.mounts;
  const generated = mountGenerated(places.state, [...setup.files, ...system.files]);
  const env = boxEnvironment({
    boxId,
    home: places.home,
    terminal: options.terminal !== null,
    profile,
    clientEnv,
    supplied: [policy.env, setup.env, gateway.env],
    named: intent.remembered.namedEnv,
    keyVariables: setup.keyVariables,
  });

  const plan: Plan = {
    boxId,
    command: withFlags(profile, intent.command, { env, project: folder, task: options.task }),
    cwd: intent.cwd,
    env,
    terminal: options.terminal,
    user: currentUser(),
    system: system.layers,
    home: { source: home.source, target: places.home },
    project,
    git: live && !intent.readOnlyProject ? git : null,
    mounts: parentsFirst([...repository, ...intent.mounts, ...home.mounts, ...generated, ...gateway.mounts]),
    links: intent.links,
    masks: masksFor([project, ...repository, ...intent.mounts], policy, live ? [] : programFolders()),
    holdFiles: true,
    agentPrograms: intent.agentPrograms,
    signing: gateway.canSign,
    nestedUserNamespaces: profile.nestedUserNamespaces || policy.nestedUserNamespaces,
    limits: { memoryBytes: options.memory, cpus: options.cpus, pids: options.pids },
    ...boxFolders(places, boxId),
  };
  const ours = Object.keys({ ...profile.env, ...gateway.env, ...intent.remembered.namedEnv });
  return system.fit(intent.remembered.afterSetup(withJavaTrust(plan, intent.backend, clientEnv), intent.backend), ours);
}
