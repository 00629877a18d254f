import { startSchema } from '../contract/boxes.ts';
import { VitrineError } from '../contract/errors.ts';
import type { Kind, Request } from '../contract/requests.ts';
import type { Explanation } from '../contract/rules.ts';
import { allowCommand } from '../policy/decide.ts';
import type { Decision } from '../policy/decision.ts';
import {
  hostPattern,
  isFileKind,
  isHostKind,
  isWildcard,
  LIST_PREFIX,
  packNamed,
  sampleTarget,
  targetOfUrl,
} from '../policy/targets.ts';
import { profileNamed } from '../profiles/catalog.ts';
import type { PolicySubject } from './box-rules.ts';
import { statOrNull } from './files.ts';
import { targetAsStored } from './written-rules.ts';

/** A box that might be started on a project, with no flags. */
export function imaginedBox(
  { folder, repository }: { folder: string; repository: string },
  {
    profile: name = 'plain',
    clientEnv = {},
    boxId = '',
  }: { profile?: string; clientEnv?: Record<string, string>; boxId?: string } = {},
): PolicySubject {
  const profile = profileNamed(name);
  return {
    boxId,
    project: folder,
    repository,
    backend: 'bubblewrap',
    profile,
    options: startSchema.parse({ cwd: folder }),
    clientEnv,
    implied: [{ kind: 'write', path: folder, why: 'the project' }],
    modelHosts: profile.modelHosts,
  };
}

/** The request that a box would make for a target as a person writes it. */
export function requestFor(kind: Kind, written: string, base: string | undefined, home: string): Request {
  const stored = targetAsStored(kind, written, base, home);
  if (
    packNamed(stored) !== null ||
    stored.startsWith(LIST_PREFIX) ||
    (isHostKind(kind) && (stored.includes('*') || isWildcard(stored)))
  ) {
    throw new VitrineError('usage', `"${written}" stands for many targets. Name one host or path.`);
  }
  if (isFileKind(kind)) return { kind, target: stored, isFolder: statOrNull(stored)?.isDirectory() ?? false };
  if (!isHostKind(kind)) return { kind, target: stored };
  return { kind, target: sampleTarget(hostPattern(targetOfUrl(written) ?? stored)) };
}

export function explanationOf(request: Request, project: string, decision: Decision): Explanation {
  const { kind, target } = request;
  const common = {
    kind,
    target,
    project,
    decision: decision.effect,
    reason: decision.reason,
    readOnly: false,
    exceptions: [],
  };
  if (decision.effect === 'deny') return { ...common, rule: decision.rule, remedy: decision.remedy, sensitive: false };
  const { sensitive } = decision;
  if (decision.effect === 'allow') {
    return { ...common, rule: decision.rule, remedy: null, sensitive, readOnly: decision.grant.readOnly };
  }
  return { ...common, rule: null, remedy: allowCommand(request) + (decision.afterMark ? ' --box BOX' : ''), sensitive };
}
