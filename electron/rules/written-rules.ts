import { isAbsolute } from 'node:path';
import { VitrineError } from '../contract/errors.ts';
import type { Kind } from '../contract/requests.ts';
import { PUBLIC_WEB } from '../contract/text.ts';
import { isAddress, normaliseHost } from '../policy/host.ts';
import { isForEveryProject, isPattern } from '../policy/path-pattern.ts';
import {
  hostPattern,
  isFileKind,
  isHostKind,
  isSite,
  LIST_PREFIX,
  packNamed,
  SITE_PREFIX,
  urlPattern,
} from '../policy/targets.ts';
import type { NewRule } from '../store/rules.ts';
import { expandPath, realPathSoFar } from '../system/paths.ts';
import { findPack } from './packs.ts';
import { checkedPath, realPathOrPattern, whyGrantIsVoid } from './written-path.ts';

const MOST_TARGET = 4096;

function portAsStored(written: string): string {
  const port = Number(written);
  if (Number.isInteger(port) && port >= 1 && port <= 65_535) return String(port);
  throw new VitrineError('usage', `"${written}" is not a port. Give a number from 1 to 65535.`);
}

function siteAsStored(written: string): string {
  const domain = normaliseHost(written.slice(SITE_PREFIX.length));
  if (domain?.includes('.') && !isAddress(domain)) return SITE_PREFIX + domain;
  throw new VitrineError('usage', `"${written}" names no domain. Write a site as site:example.com.`);
}

/** A target as a person writes it, in its one spelling. `base` is where a relative path starts. */
export function targetAsStored(kind: Kind, written: string, base: string | undefined, home: string): string {
  if (written.trim() === '' || written.length > MOST_TARGET || written.includes('\0')) {
    throw new VitrineError('usage', `A target has 1 to ${MOST_TARGET.toString()} characters, and no NUL.`);
  }
  const pack = packNamed(written);
  if (pack !== null) {
    if (kind !== 'connect') throw new VitrineError('usage', `A pack's rule has the kind connect, not ${kind}.`);
    findPack(pack);
    return written;
  }
  if (kind === 'connect' && written === PUBLIC_WEB) return written;
  if (kind === 'connect' && isSite(written)) return siteAsStored(written);
  if (isHostKind(kind)) return hostPattern(written);
  if (kind === 'open-url') return urlPattern(written);
  if (kind === 'sign') return written.trim();
  if (kind === 'publish') return portAsStored(written);
  const prefix = kind === 'read' && written.startsWith(LIST_PREFIX) ? LIST_PREFIX : '';
  const path = written.slice(prefix.length);
  if (base === undefined && !isAbsolute(path) && !/^~([\\/]|$)/.test(path)) {
    throw new VitrineError('usage', `"${path}" is a relative path. Give the whole path, or start it with ~/.`);
  }
  return prefix + realPathSoFar(expandPath(path, base ?? home, home));
}

/** As `targetAsStored`, for a rule: a denial may be a pattern, and a path that could never match is refused. */
export function ruleTarget(
  { effect, kind, target, scope }: Pick<NewRule, 'effect' | 'kind' | 'target' | 'scope'>,
  base: string | undefined,
  home: string,
): string {
  if (!isFileKind(kind) || target.trim() === '' || target.startsWith(LIST_PREFIX)) {
    return targetAsStored(kind, target, base, home);
  }
  const path = checkedPath(effect, target, base ?? home, home);
  const isLoose = effect === 'deny' && scope === 'everywhere' && isForEveryProject(path);
  const stored = targetAsStored(kind, path, isLoose ? home : base, home);
  if (isLoose) return path;
  const isVoid = effect === 'allow' ? whyGrantIsVoid(stored) : null;
  if (isVoid !== null) throw new VitrineError('usage', isVoid);
  return effect === 'deny' && isPattern(path) ? realPathOrPattern(expandPath(path, base ?? home, home)) : stored;
}

export function checkedRule(rule: NewRule): NewRule {
  if (rule.readOnly && (rule.effect !== 'allow' || rule.kind !== 'connect')) {
    throw new VitrineError('usage', 'Only a rule that allows connect can be read-only.');
  }
  if (rule.effect === 'allow' && (isSite(rule.target) || rule.target === PUBLIC_WEB))
    return { ...rule, readOnly: true };
  const name = rule.effect === 'allow' ? packNamed(rule.target) : null;
  if (name === null) return rule;
  const { readOnly, title } = findPack(name);
  if (rule.readOnly && !readOnly) throw new VitrineError('usage', `The ${title} pack cannot be read-only.`);
  return { ...rule, readOnly };
}
