import { dirname, isAbsolute } from 'node:path';
import { messageOf, VitrineError } from '../contract/errors.ts';
import type { Kind } from '../contract/requests.ts';
import type { ImportReport } from '../contract/rules.ts';
import { isForEveryProject, isPattern } from '../policy/path-pattern.ts';
import { parseRuleFile, type WrittenRule } from '../policy/rule-files.ts';
import { hostPattern, isFileKind, isHostKind, LIST_PREFIX, packNamed, urlPattern } from '../policy/targets.ts';
import type { NewRule } from '../store/rules.ts';
import { expandPath, isWithin, realPathSoFar } from '../system/paths.ts';
import { describeProject } from '../system/project.ts';
import { readNamedFile } from './files.ts';
import { findPack } from './packs.ts';
import type { Records } from './records.ts';
import { checkedPath, realPathOrPattern, whyGrantIsVoid } from './written-path.ts';

const MOST_TARGET = 4096;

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
  if (isHostKind(kind)) return hostPattern(written);
  if (kind === 'open-url') return urlPattern(written);
  if (kind === 'sign') return written.trim();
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
  const name = rule.effect === 'allow' ? packNamed(rule.target) : null;
  if (name === null) return rule;
  const { readOnly, title } = findPack(name);
  if (rule.readOnly && !readOnly) throw new VitrineError('usage', `The ${title} pack cannot be read-only.`);
  return { ...rule, readOnly };
}

export interface ImportSetting {
  records: Records;
  home: string;
  /** For entries that have no scope of their own. */
  scope: 'project' | 'everywhere';
  /** Throws where there is none. */
  project(): { folder: string; repository: string };
}

/** sandbox-runtime starts from everything readable and a shared `/tmp`, so some of its entries mean nothing here. */
function whyPointless({ effect, kind, target }: WrittenRule, { home, scope }: ImportSetting): string | null {
  if (!isFileKind(kind)) return null;
  const isRelative = !isAbsolute(target) && !target.startsWith('~');
  if (effect === 'allow' && /^\.\/?$/.test(target)) return 'A box always has its project';
  if (effect === 'allow' && /^(\/private)?\/tmp\/?$/.test(target)) return 'Each box has its own /tmp';
  if (isRelative)
    return scope === 'everywhere' ? 'A relative path needs a project. Import it with --scope project' : null;
  const coversHome = isWithin(home, realPathSoFar(expandPath(target, home, home)));
  return effect === 'deny' && coversHome
    ? 'Home is closed already, and this denial would overrule every grant in it'
    : null;
}

/** All or nothing. */
export function importRules(file: string, setting: ImportSetting): ImportReport {
  const { records, home } = setting;
  const { format, rules, skipped } = parseRuleFile(readNamedFile(file), file);
  const isForeign = format === 'sandbox-runtime';
  const checked = rules.flatMap((written): NewRule[] => {
    const { effect, kind, scope = setting.scope, readOnly = false, line } = written;
    const item = `${effect} ${kind} ${written.target}`;
    const pointless = isForeign ? whyPointless(written, setting) : null;
    if (pointless !== null) {
      skipped.push({ item, why: pointless });
      return [];
    }
    const named = written.project && describeProject(realPathSoFar(expandPath(written.project, dirname(file), home)));
    const place = scope === 'everywhere' ? null : named || setting.project();
    try {
      const target = ruleTarget({ ...written, scope }, isForeign ? place?.folder : dirname(file), home);
      const project = place?.repository ?? null;
      return [checkedRule({ effect, kind, target, scope, project, box: null, readOnly, origin: 'imported' })];
    } catch (error) {
      if (!isForeign) throw new VitrineError('usage', `${file}, line ${line.toString()}: ${messageOf(error)}`);
      skipped.push({ item, why: messageOf(error) });
      return [];
    }
  });
  const added = records.addAll(checked);
  return { format, added, unchanged: checked.length - added, skipped };
}
