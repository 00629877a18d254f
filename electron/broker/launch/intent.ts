import { homedir } from 'node:os';
import { dirname } from 'node:path';
import type { Backend } from '../../backends/backend.ts';
import type { Mount, Plan } from '../../backends/plan.ts';
import type { Backends } from '../../backends/registry.ts';
import { runsOwnSystem, type AnyBackendName, type BackendName } from '../../contract/backends.ts';
import type { StartOptions, WorkspaceKind } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { shellWord } from '../../contract/text.ts';
import type { FileGrant } from '../../policy/decision.ts';
import { holdsSockets } from '../../policy/system-folders.ts';
import type { HostAgent } from '../../images/agent.ts';
import { Catalog } from '../../profiles/catalog.ts';
import { Projects } from '../../setup/project-settings.ts';
import type { Profile } from '../../profiles/schema.ts';
import { loadOwnPacks } from '../../rules/packs.ts';
import type { Rulebook } from '../../rules/rulebook.ts';
import type { Store } from '../../store/store.ts';
import { programFolders } from '../../system/installation.ts';
import { isRedirected } from '../../system/links.ts';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import type { Places } from '../../system/places.ts';
import { enclosingWorktree, findProject, type Project } from '../../system/project.ts';
import { DEFAULT_PATH, withPath } from '../../system/search-path.ts';
import type { BoxRules, LaunchOffer } from '../../rules/box-rules.ts';
import { randomId } from '../../system/short-names.ts';
import { chooseCommand } from './command.ts';
import { Consents } from './consents.ts';
import { projectLaunch, subfolderNotice, type ProjectLaunch } from './project-launch.ts';
import { chooseImage, toolsForImage } from './image-choice.ts';
import { mountOf } from './file-access.ts';
import { lastingHomeOf } from './private-home.ts';
import { chooseRemote } from './remote.ts';
import { admitSetup, gatherSetup, type Setup } from './setup.ts';
import { findToolchains, linksOnTheWay } from '../../setup/toolchains.ts';
import type { ForkSource } from '../../workspace/prepared.ts';

/** What a launch would be, worked out without changing anything. A preview stops here. */
export interface Intent {
  boxId: string;
  options: StartOptions;
  /** The client's variables, with those that `--env` sets. */
  clientEnv: Record<string, string>;
  project: Project;
  cwd: string;
  profile: Profile;
  command: string[];
  /** The line that installs the command's program, if Vitrine knows it. */
  install: string | undefined;
  agentPrograms: string[];
  setup: Setup;
  /** The cards that ask for what the set-up left out. */
  setupOffers: LaunchOffer[];
  backend: Backend<AnyBackendName>;
  /** What it runs on, or null for this machine's own system. `root` is set once the image is on this machine. */
  image: { name: string; root?: string } | null;
  /** The person's own agent, for an image. */
  agent: HostAgent | null;
  workspace: WorkspaceKind;
  /** The box whose draft is taken over. */
  resume: string | null;
  forkOf?: ForkSource;
  /** Whether the project is one of Vitrine's own program folders, which no live box may write. */
  readOnlyProject: boolean;
  /** The project's lasting private home, or null for `--fresh-home`. */
  lastingHome: string | null;
  /** Toolchains and the files of the person's set-up. */
  mounts: Mount[];
  links: Plan['links'];
  /** Whether a box, of this project or another, could have chosen where one of the person's paths leads. */
  isPlanted: (path: string) => boolean;
  remembered: ProjectLaunch;
  policy: BoxRules;
  notices: string[];
  /** What its terminal shows before the command's own output. */
  earlierText?: string;
  /** Written into the box's home before it starts, by their paths there. */
  homeFiles?: Map<string, Buffer>;
}

/** Works out what a launch would be. `sessionEnv` stands in for a client's variables where the options bring none. */
export type Planner = (options: StartOptions, sessionEnv: Record<string, string>, boxId?: string) => Promise<Intent>;

interface Needs {
  places: Places;
  store: Store;
  backends: Backends;
  rulebook: Rulebook;
}

export const newBoxId = (): string => randomId(5);

function assertFitProject(folder: string, { home, hidden }: Places): void {
  const refuse = (why: string): never => {
    throw new VitrineError('refused', `${folder} cannot be a project: ${why}. Choose the folder that holds your work.`);
  };
  if (isWithin(home, folder)) refuse(`it ${folder === home ? 'is' : 'contains'} your home folder`);
  if (hidden.some((own) => isWithin(folder, own))) refuse("it holds Vitrine's own state");
  if (holdsSockets(folder)) {
    refuse("other programs' sockets and devices are there");
  }
}

function ownFilesNotice(folder: string): string[] {
  const own = programFolders().filter((path) => isWithin(path, folder) || isWithin(folder, path));
  if (own.length === 0) return [];
  return [
    `Vitrine's own program files (${own[0] ?? ''}) are read-only in this box. To change them, use a draft ` +
      '(--workspace draft) and apply it, or run a copy of Vitrine that is installed elsewhere.',
  ];
}

/** A box can make any folder of its project a repository, and so a project with none of the outer one's deny rules. */
function nestedNotice({ folder, repository }: Project, { places, store }: Needs): string[] {
  const outer = enclosingWorktree(dirname(folder), places.home);
  if (outer === null || outer === repository) return [];
  const known = store.boxes.projectFolders();
  if (known.includes(folder) || !known.includes(outer)) return [];
  return [
    `${folder} has its own .git, so it is a project of its own and the rules of ${outer} do not apply. ` +
      `To work under those, add --project ${shellWord(outer)}`,
  ];
}

function resumed(
  store: Store,
  options: StartOptions,
): { id: string; project: string; workspace: WorkspaceKind } | null {
  if (options.resume === undefined) return null;
  const box = store.boxes.get(options.resume).box;
  if (box.state !== 'ended' && !options.trial)
    throw new VitrineError('conflict', `${box.name} is still running. Stop it first.`);
  if (box.workspace === 'live') throw new VitrineError('usage', `${box.name} ran live, so it has no draft to resume.`);
  return box;
}

export async function formIntent(
  needs: Needs,
  options: StartOptions,
  sessionEnv: Record<string, string>,
  boxId = newBoxId(),
): Promise<Intent> {
  const { places } = needs;
  const { home } = places;
  const earlier = resumed(needs.store, options);
  const project = findProject(places, options.cwd, earlier?.project ?? options.project);
  const { folder, repository, git } = project;
  assertFitProject(folder, places);
  const stored = new Projects(needs.store.settings);
  const remembered = projectLaunch(stored, repository, options, withPath(options.clientEnv ?? sessionEnv));
  const { clientEnv } = remembered;
  const realCwd = realPathOrNull(options.cwd);
  const cwd = realCwd !== null && isWithin(realCwd, folder) ? realCwd : folder;

  const remote = await chooseRemote(needs, options, options.clientEnv ?? sessionEnv, folder);
  const backend =
    remote?.backend ??
    (await needs.backends.get((options.backend as BackendName | undefined) ?? needs.backends.defaultName));
  const imageName = chooseImage(options, new Projects(needs.store.settings).get(repository).image, backend, home);
  const image: Intent['image'] = imageName === null ? null : { name: imageName };
  if (!image) backend.expect?.();
  const ownPrograms = runsOwnSystem(backend) || image !== null;
  const catalog = new Catalog();
  const chosen = chooseCommand(catalog, options, { env: clientEnv, cwd, project: folder, ownPrograms });
  const notices = options.project === undefined ? nestedNotice(project, needs) : [];
  notices.push(...subfolderNotice(project, home), ...remembered.notices);
  if (remote) notices.push(remote.notice);
  // A worktree is a folder of its own, which the box works on live.
  const wanted = options.workspace === 'worktree' ? 'live' : options.workspace;
  const workspace = earlier?.workspace ?? wanted ?? (backend.declared.live ? 'live' : 'draft');
  if (!backend.declared.live) {
    if (workspace === 'live') {
      throw new VitrineError('usage', `${backend.name} cannot work on the project itself. Use --workspace draft.`);
    }
    if (!options.workspace && !earlier) notices.push(`${backend.name} works on a draft: apply it to keep its changes.`);
  }
  if (workspace === 'live') notices.push(...ownFilesNotice(folder));

  let projects: Set<string> | undefined;
  const knownProjects = (): Set<string> =>
    (projects ??= new Set([folder, ...stored.folders(), ...needs.store.boxes.projectFolders()]));
  const isPlanted = (path: string): boolean => isRedirected(path, knownProjects);
  const around = { home, project: folder, isPlanted, env: options.bare ? {} : clientEnv };
  const toolchains = remote
    ? { paths: [], links: [], agent: null }
    : image
      ? toolsForImage(clientEnv.PATH ?? DEFAULT_PATH, chosen, around)
      : { ...findToolchains(clientEnv.PATH ?? DEFAULT_PATH, chosen.program, around), agent: null };
  const consents = new Consents(needs.store.settings, repository);
  const launch = {
    home,
    project,
    profile: chosen.profile,
    clientEnv,
    namedEnv: remembered.namedEnv,
    bare: options.bare,
    allowed: consents.allowed(),
    isGiven: (consent: string) => consents.isGiven(consent),
    isPlanted,
    projectHolding: (path: string) => [...knownProjects()].find((each) => isWithin(path, each)) ?? null,
  };
  const setup = await gatherSetup(launch, catalog.profiles, !backend.inPlace);
  const { profile } = setup;
  setup.items.push(...remembered.items(setup.env));
  notices.push(...setup.notices, ...catalog.broken.map(({ problem }) => `A profile was not loaded: ${problem}`));
  const copied = setup.files.flatMap(({ copyOf }) => (copyOf ? [{ path: copyOf, why: 'your instructions' }] : []));
  const implied: (FileGrant & { why: string })[] = [
    { kind: 'write', path: folder, why: 'the project' },
    ...(git && !isWithin(git.commonDir, folder)
      ? [{ kind: 'write' as const, path: git.commonDir, why: "the project's repository" }]
      : []),
    ...toolchains.paths.map((path) => ({ kind: 'read' as const, path, why: 'a toolchain on your PATH' })),
    ...[...setup.shown, ...copied].map(({ path, why }) => ({ kind: 'read' as const, path, why })),
  ];

  loadOwnPacks();
  needs.rulebook.refresh();
  const { modelHosts } = profile;
  const subject = { boxId, project: folder, repository, backend: backend.name, profile, options, clientEnv };
  const policy = needs.rulebook.forBox({ ...subject, image, implied, modelHosts });
  const readProject = policy.decide({ kind: 'read', target: folder, isFolder: true }, null);
  if (readProject.effect !== 'allow' || readProject.sensitive) {
    throw new VitrineError('refused', `${folder} cannot be a project: ${readProject.reason}`);
  }
  const mountIfAllowed = (path: string): Mount[] => {
    const decision = policy.decide({ kind: 'read', target: path }, null);
    return decision.effect === 'allow' && !decision.sensitive ? mountOf({ kind: 'read', path }) : [];
  };

  return {
    boxId,
    // A resumed box keeps its image, whatever the project remembers by then.
    options: { ...options, ...(remote && { remote: remote.name }), ...(image && { image: image.name }) },
    image,
    agent: toolchains.agent,
    clientEnv: { ...clientEnv, ...setup.clientEnv },
    project,
    cwd,
    profile,
    command: remembered.withArguments(chosen.command, profile),
    remembered,
    install: chosen.install,
    agentPrograms: chosen.agentPrograms,
    setup,
    setupOffers: consents.offers(setup.questions),
    backend,
    workspace,
    resume: earlier?.id ?? null,
    readOnlyProject:
      workspace === 'live' && policy.decide({ kind: 'write', target: folder, isFolder: true }, null).effect !== 'allow',
    lastingHome: options.freshHome ? null : lastingHomeOf(places, repository, profile.name, options.bare),
    mounts: [...toolchains.paths.flatMap((path) => mountIfAllowed(path)), ...admitSetup(setup, policy, home)],
    links: [
      ...(homedir() === home ? [] : linksOnTheWay(homedir())),
      ...toolchains.links.filter((link) => !isWithin(home, link.target)),
      ...setup.links,
    ],
    isPlanted,
    policy,
    notices: [...notices, ...policy.notices],
  };
}
