// The broker's side of the gate: the file system that stands in for the person's folders. See docs/files.md.
import { dirname } from 'node:path/posix';
import type { Duplex } from 'node:stream';
import type { Plan } from '../backends/plan.ts';
import { VitrineError } from '../contract/errors.ts';
import type { Authority } from '../policy/decision.ts';
import { isWithin } from '../system/paths.ts';
import { Consent } from './consent.ts';
import { Covers } from './covers.ts';
import { Effects } from './effects.ts';
import { FastPath } from './fast-path.ts';
import { GitGuard } from './git-guard.ts';
import { GitObjects } from './git-objects.ts';
import { GitStandIns } from './git-stand-ins.ts';
import { Grafts } from './grafts.ts';
import { Helper, type Call, type Result } from './helper.ts';
import type { GateHost } from './host.ts';
import { rootKeeper } from './late-roots.ts';
import { isDraft, layOut, type Pin } from './layout.ts';
import { Listings } from './listing.ts';
import { deniedPaths, isDeniedByRule } from './project-denials.ts';
import { WANTS_WRITE, type Answer } from './protocol.ts';
import { Reads } from './reads.ts';
import { Retries } from './retries.ts';
import { foldersAbove, grantedRoots, outermost, rootAround, usualRoots } from './roots.ts';
import { GraftPolicy } from './graft-policy.ts';
import { isQuiet, View } from './view.ts';
import { Writes } from './writes.ts';

/** Binds one more root at its own path in the running box. */
type Bind = (root: string) => void;

export interface Gate {
  /** Resolves once it is mounted. Rejects with the cause and the remedy. */
  ready: Promise<void>;
  /** Makes the plan's mounts, and answers for the box from then on. `roots` are to be bound at their own paths. */
  serve(plan: Plan, host: GateHost, bind?: Bind): Promise<{ roots: string[] }>;
  close(): void;
}

function whyUnavailable({ error, fields: [what] }: Result): string {
  if (what === undefined) return "The gate's helper did not start. Install libfuse3 (the fuse3 package).";
  if (what !== '/dev/fuse')
    return `The gate could not be set up (${what}: ${error ?? ''}). It needs FUSE in user namespaces.`;
  return error === 'ENOENT' || error === 'ENODEV'
    ? 'There is no /dev/fuse. Run `sudo modprobe fuse`, or give this container the device.'
    : `/dev/fuse cannot be opened (${error ?? ''}). Install the fuse3 package, which lets every user open it.`;
}

/** Null for a call that changes something. */
function look(reads: Reads, listings: Listings, call: Call): Answer | Promise<Answer> | null {
  if (call.operation === 'open' && !(call.flags & WANTS_WRITE)) return reads.open(call);
  switch (call.operation) {
    case 'lookup':
      return reads.lookup(call);
    case 'stat':
      return reads.stat(call);
    case 'access':
      return reads.access(call);
    case 'readlink':
      return reads.readlink(call);
    case 'list':
      return listings.list(call);
    case 'read':
      return reads.readAgain(call);
    default:
      return null;
  }
}

/** `granted` are those of the roots that only a rule gives. */
function viewOf(plan: Plan, authority: Authority): { view: View; roots: string[]; granted: string[] } {
  const anchors = [plan.home.target, plan.project.target, ...(plan.git ? [plan.git.commonDir] : [])];
  const usual = outermost([...usualRoots(), ...anchors.map(rootAround)]);
  const grants = authority.fileGrants();
  const granted = grantedRoots(grants, usual).filter(
    (target) => authority.peek({ kind: 'read', target }).effect === 'allow',
  );
  const roots = outermost([...usual, ...granted]);

  const isAllPrivate = (target: string): boolean =>
    isQuiet(authority.peek({ kind: 'write', target })) && !grants.some(({ path }) => isWithin(path, target));
  const project = plan.project.target;
  const found = plan.masks
    .map(({ path }) => path)
    .filter((path) => isWithin(path, project) && isDeniedByRule(authority, path));
  const layout = layOut(plan, roots, isAllPrivate, { denied: deniedPaths(authority, project), found });
  for (const folder of [...usual, ...roots.flatMap(foldersAbove)]) {
    if (!layout.pins.has(folder)) layout.pins.set(folder, { type: 'd' });
  }
  return { view: new View(plan.home.target, layout, authority, grants), roots, granted };
}

function gitGuardOf({ git, project }: Plan, view: View, roots: string[]): GitGuard | null {
  // A worktree in the box's own /tmp is no place on the host, so pointing at one gives nothing away.
  const mayWrite = (path: string): boolean =>
    view.peek('write', path).effect === 'allow' ||
    (isWithin(dirname(path), '/tmp') && !roots.some((root) => isWithin(path, root)));
  return git && new GitGuard(git.commonDir, project.target, mayWrite);
}

const pinFields = (pins: Iterable<[string, Pin]>): string[] =>
  [...pins].flatMap(([path, { type, link }]) => [path, type, link ?? '']);

export function openGate(socket: Duplex): Gate {
  const helper = new Helper(socket);
  const ready = helper.started.then((result) => {
    if (result.error) throw new VitrineError('unavailable', whyUnavailable(result));
  });
  ready.catch(() => undefined);

  async function serve(plan: Plan, host: GateHost, bind?: Bind): Promise<{ roots: string[] }> {
    const notice = (text: string): void => host.notice(text);
    const { view, roots, granted } = viewOf(plan, host.authority);
    const git = gitGuardOf(plan, view, roots);
    const grafts = new Grafts(helper, new GraftPolicy(view, plan.nestedUserNamespaces), notice);
    const consent = new Consent(host.authority, helper, grafts);
    const retries = new Retries();
    const fastPath = new FastPath(helper, grafts, consent, retries);
    for (const root of granted) fastPath.addRoot(root);
    const reads = new Reads(view, consent, retries, fastPath);
    const listings = new Listings(view, consent, retries, fastPath, plan.agentPrograms ?? []);
    const objects = plan.git && new GitObjects(plan.git.commonDir, consent, notice);
    const writes = new Writes(new Effects(view, git, consent), consent, retries, fastPath);
    const change = async (call: Call): Promise<Answer> => {
      const defended = objects?.defend(call);
      if (defended) return defended;
      const answered = await writes.answer(call);
      if (!answered.grants || !objects) return answered;
      objects.noteAllowed(call);
      const { path } = call.destination ?? call.place;
      const hex = call.operation === 'rename' ? call.content[0] : undefined;
      if (view.zone(path) === 'git') host.writesRepository?.(path, hex && Buffer.from(hex, 'hex').toString());
      return answered;
    };
    const answer = (call: Call): Answer | Promise<Answer> => look(reads, listings, call) ?? change(call);
    const standIns = host.staged && new GitStandIns(plan.project.target, helper, view, host.staged);
    helper.onCall = (call) => (standIns?.mayStandIn(call.place.path) ? standIns.answer(call, answer) : answer(call));

    const covers = new Covers(plan.project, helper, view, host.authority, { notice, settled: () => grafts.settled() });
    view.onFound = () => {
      grafts.policy.rulesChanged();
      helper.send(['epoch']);
      if (host.staged) covers.serve(host.staged.excludeFile);
    };

    const addRoot = (root: string, covered: string[]): void => {
      const above = foldersAbove(root).map((folder): [string, Pin] => [folder, { type: 'd' }]);
      for (const [folder, pin] of above) view.layout.pins.set(folder, pin);
      helper.send(['pins', view.home, ...pinFields(above)]);
      grafts.noteBuried(covered);
      fastPath.addRoot(root);
      bind?.(root);
    };
    const addRoots = rootKeeper(view, roots, notice, bind && addRoot);
    let isStarted = false;
    let hasMissedChange = false as boolean;
    const stopListening = host.authority.onChange(() => {
      view.rulesChanged();
      grafts.policy.rulesChanged();
      helper.send(['epoch']);
      grafts.review();
      if (isStarted) covers.rulesChanged();
      else hasMissedChange = true;
      addRoots();
    });
    socket.once('close', () => {
      stopListening();
      grafts.close();
      covers.close();
    });

    helper.send(['pins', plan.home.target, ...pinFields(view.layout.pins)]);
    if (isDraft(plan.project)) helper.send(['draft', plan.project.target]);
    const { error, fields } = await helper.command('steps', view.layout.steps.flat());
    if (error !== null)
      throw new VitrineError('failed', `Cannot show ${fields[0] ?? 'the project'} in the box (${error}).`);
    // A graft that is made while a root is being bound does not reach the box.
    if (view.layout.servesProject) await fastPath.project.graftAll(plan.project, view);
    if (host.staged && view.deniedFound.size > 0) covers.serve(host.staged.excludeFile);
    await covers.start();
    isStarted = true;
    if (hasMissedChange) covers.rulesChanged();
    return { roots };
  }

  return { ready, serve, close: () => helper.close() };
}
