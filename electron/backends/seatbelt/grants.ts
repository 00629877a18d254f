// A profile cannot change once a process has it. This decides when a box's file access has come to differ from its rules.
import { existsSync, lstatSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Request } from '../../contract/requests.ts';
import { reveal } from '../../contract/text.ts';
import { listsAncestors } from '../../gate/programs.ts';
import { isWithin, realPathSoFar } from '../../system/paths.ts';
import type { BoxHost } from '../backend.ts';
import { accessAt, type InPlacePlan } from '../in-place/plan.ts';
import { NO_GRANTS, type FixedAccess, type Mount, type Plan } from '../plan.ts';
import { aroundProject, type AroundProject } from './around-project.ts';

/** Past this many different denials, a box's further ones are not looked at. */
const MOST_DENIALS = 10_000;
/** What the system's own libraries try in every process, and do without. */
const NOISE = ['/dev', '/System', '/Library/Preferences', '/Library/Caches', '/private/var/db', '/private/var/folders'];
const HOME_NOISE = ['.CFUserTextEncoding', 'Library/Preferences', 'Library/Caches'];
/** Apple's shells try these for a here-document, and then use the working folder. */
const HERE_DOCUMENT = /^\/private\/(var\/)?tmp\/sh-thd[^/]*$/;

function isFolder(path: string): boolean {
  try {
    return lstatSync(path).isDirectory();
  } catch {
    return false;
  }
}

const requestOf = ({ access, target }: Mount): Request => ({ kind: access, target });

export class Grants {
  readonly #plan: Plan;
  readonly #host: BoxHost;
  readonly #outdated: (why: string) => void;
  readonly #noise: string[];
  /** Denials that wait for an answer, or whose refusal has been logged. */
  readonly #seen = new Set<string>();
  /** A path that a new profile turned out not to open must not restart the agent again and again. */
  readonly #widenedFor = new Set<string>();
  /** Allowed paths that did not exist, which the broker's grants leave out. */
  #toCreate: Mount[] = [];
  /** What the running profile opens that the policy allowed when it was made. */
  #relied: Request[] = [];
  #inForce: Pick<InPlacePlan, 'open' | 'closed'> = { open: [], closed: [] };
  /** Folders that the box tried to list, and may. */
  readonly #toList = new Set<string>();
  #listed: string[] = [];
  #isFirst = true;

  /** `outdated` is called, with the reason as a sentence, when only a new profile would match the rules. */
  constructor(plan: Plan, host: BoxHost, outdated: (why: string) => void) {
    this.#plan = plan;
    this.#host = host;
    this.#outdated = outdated;
    this.#noise = [...NOISE, ...HOME_NOISE.map((name) => join(plan.home.target, name))];
  }

  /** The grants for a new profile. Seatbelt goes by name, so it can also shut what does not exist yet. */
  current(): FixedAccess {
    const fixed = (this.#isFirst ? this.#plan.granted : this.#host.grantAgain?.()) ?? NO_GRANTS;
    this.#isFirst = false;
    this.#toCreate = this.#toCreate.filter((mount) => this.#isAllowed(requestOf(mount)));
    const mounts = [...fixed.mounts, ...this.#toCreate];
    const { project } = this.#plan;
    const isLive = project.source.kind === 'bind' && project.source.path === project.target;
    const masks = [project, ...mounts].flatMap((mount) => {
      const except = (kind: 'read' | 'write', access: 'none' | 'read'): FixedAccess['masks'] =>
        this.#host.authority.exceptionsBeneath(kind, mount.target).map((path) => ({ path, access, isFolder: false }));
      const writesThrough = mount.access === 'write' && (isLive || mount !== project);
      return [...except('read', 'none'), ...(writesThrough ? except('write', 'read') : [])];
    });
    this.#relied = [project, ...mounts].map(requestOf).filter((request) => this.#isAllowed(request));
    return { mounts, masks: [...fixed.masks, ...masks] };
  }

  /** The rest of a new profile. Call it after `current`. */
  around(): AroundProject {
    const { project, home, links } = this.#plan;
    const { listed, absent } = aroundProject(project.target, [home.target, ...this.#toList], this.#host.authority);
    this.#listed = listed;
    this.#relied.push(...listed.map((target): Request => ({ kind: 'read', target, isFolder: true })));
    return { listed, absent: absent.filter((path) => !links.some((link) => isWithin(link.path, path))) };
  }

  applied(plan: InPlacePlan): void {
    this.#inForce = plan;
  }

  rulesChanged(): void {
    const lost = this.#relied.find((request) => !this.#isAllowed(request));
    this.#relied = this.#relied.filter((request) => this.#isAllowed(request));
    this.#seen.clear();
    if (lost) this.#outdated(`The box may no longer ${lost.kind} ${reveal(lost.target)}.`);
  }

  async denied(denial: Request, signal: AbortSignal): Promise<void> {
    const key = `${denial.kind} ${denial.target}`;
    if (this.#seen.has(key) || this.#seen.size >= MOST_DENIALS) return;
    if (this.#noise.some((folder) => isWithin(denial.target, folder)) || HERE_DOCUMENT.test(denial.target)) return;
    this.#seen.add(key);
    const target = realPathSoFar(denial.target);
    // Without this a card would offer a folder as if it were one file, and allowing it would open all beneath it.
    const request = { ...denial, target, isFolder: isFolder(target) };
    const { authority } = this.#host;
    if (this.#isPassingLook(request) && authority.peek(request).effect === 'ask') {
      return authority.refuse(request, 'it lists every folder above the project, and does without');
    }
    if (this.#isShutByVitrine(request)) {
      const why = 'under Seatbelt, what is protected in a project stays so for the whole run';
      if (authority.peek(request).effect === 'deny') await authority.request(request, signal);
      else authority.refuse(request, why);
      return;
    }
    const restart = this.#host.commandAgain ? 'restarts the agent' : 'applies from the next launch';
    const verdict = await authority.request({ ...request, detail: `It was refused. Allowing it ${restart}.` }, signal);
    if (verdict.effect !== 'allow' || this.#opens(request)) return;
    const path = verdict.grant.root ?? request.target;
    const isListing = request.isFolder && verdict.grant.root === undefined && request.kind === 'read';
    if (isListing) this.#toList.add(target);
    // What the policy allows with no rule, such as the private home's real path, is no reason to restart.
    else if (!authority.fileGrants().some((grant) => isWithin(request.target, grant.path))) return;
    if (!existsSync(path) && request.kind === 'write') {
      this.#toCreate.push({ source: { kind: 'bind', path }, target: path, access: 'write', isFolder: false });
    }
    if (this.#widenedFor.has(key)) return;
    this.#widenedFor.add(key);
    this.#outdated(`The box may now ${isListing ? 'see the names in' : request.kind} ${reveal(path)}.`);
  }

  #isAllowed(request: Request): boolean {
    return this.#host.authority.peek(request).effect === 'allow';
  }

  /** Bun is asked about, since it stops where it is refused. */
  #isPassingLook({ kind, target, isFolder: isListing, via = '' }: Request): boolean {
    if (kind !== 'read' || !isListing || via === 'bun' || !isWithin(this.#plan.project.target, target)) return false;
    return listsAncestors({ name: via, arguments: [] }, target, this.#plan.agentPrograms ?? []);
  }

  #opens({ kind, target }: Request): boolean {
    if (kind === 'read' && this.#listed.includes(target)) return true;
    const access = accessAt(posix, this.#inForce, target);
    return access === 'write' || access === kind;
  }

  /** No grant opens more of the project or its repository than the plan did. */
  #isShutByVitrine({ target }: Request): boolean {
    const { project, git } = this.#plan;
    return [project.target, ...(git ? [git.commonDir] : [])].some((folder) => isWithin(target, folder));
  }
}
