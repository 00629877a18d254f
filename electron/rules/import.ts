import { dirname, isAbsolute } from 'node:path';
import { messageOf, VitrineError } from '../contract/errors.ts';
import type { ImportReport, RuleChange, RuleReview } from '../contract/rules.ts';
import { isForEveryProject, isPattern } from '../policy/path-pattern.ts';
import type { RuleFile, WrittenRule } from '../policy/rule-file.ts';
import { parseRuleFile } from '../policy/rule-files.ts';
import { isFileKind } from '../policy/targets.ts';
import { tidyPattern } from '../policy/written-path.ts';
import type { NewRule } from '../store/rules.ts';
import { expandPath, isWithin, realPathSoFar } from '../system/paths.ts';
import { describeProject } from '../system/project.ts';
import { digestOf } from '../system/short-names.ts';
import { readNamedFile } from './files.ts';
import type { Records } from './records.ts';
import { checkedRule, ruleTarget, targetAsStored } from './written-rules.ts';

export interface ImportSetting {
  records: Records;
  home: string;
  /** For entries that have no scope of their own. */
  scope: 'project' | 'everywhere';
  /** Throws where there is none. */
  project(): { folder: string; repository: string };
  review(rule: NewRule): Pick<RuleReview, 'caution' | 'notes'>;
}

/** Other sandboxes start from everything readable and have more kinds of pattern, so some entries mean nothing here. */
function whyPointless({ effect, kind, target: written }: WrittenRule, { home, scope }: ImportSetting): string | null {
  if (!isFileKind(kind)) return null;
  const target = tidyPattern(written);
  const isRelative = !isAbsolute(target) && !target.startsWith('~');
  if (effect === 'allow' && /^\.\/?$/.test(target)) return 'A box always has its project';
  if (effect === 'allow' && /^(\/private)?\/tmp\/?$/.test(target)) return 'Each box has its own /tmp';
  if (/[?[{]/.test(target)) return 'The only patterns here are * and **. Write it again with those';
  if (isRelative) {
    const needsProject = scope === 'everywhere' && effect === 'allow';
    return needsProject ? 'A relative path needs a project. Import it for one project' : null;
  }
  const coversHome = isWithin(home, realPathSoFar(expandPath(target, home, home)));
  return effect === 'deny' && coversHome
    ? 'Home is closed already, and this denial would overrule every grant in it'
    : null;
}

function storedTarget(rule: WrittenRule & Pick<NewRule, 'scope'>, base: string | undefined, home: string): string {
  // A card's target is a name that a box asked for, and is never a pattern.
  if (rule.origin !== undefined) return targetAsStored(rule.kind, rule.target, base, home);
  const isRelative = isFileKind(rule.kind) && !isAbsolute(rule.target) && !rule.target.startsWith('~');
  if (base !== undefined || !isRelative || isForEveryProject(rule.target)) return ruleTarget(rule, base, home);
  // A denial in "the project", imported for every project, must not be lost for want of a folder to start in.
  return ruleTarget({ ...rule, target: `**/${rule.target.replace(/^\.\//, '')}` }, base, home);
}

function rulesOf({ format, rules, skipped }: RuleFile, file: string, setting: ImportSetting): NewRule[] {
  const { home } = setting;
  const isForeign = format === 'sandbox-runtime' || format === 'claude-code';
  return rules.flatMap((written): NewRule[] => {
    const { effect, kind, scope = setting.scope, readOnly = false, origin = 'imported', line } = written;
    const skip = (why: string): [] => (skipped.push({ item: `${effect} ${kind} ${written.target}`, why }), []);
    const pointless = isForeign ? whyPointless(written, setting) : null;
    if (pointless !== null) return skip(pointless);
    const named = written.project && describeProject(realPathSoFar(expandPath(written.project, dirname(file), home)));
    const place = scope === 'everywhere' ? null : named || setting.project();
    // Whoever keeps the file elsewhere means their project by a pattern that names no folder.
    const base = isForeign || isForEveryProject(written.target) ? place?.folder : dirname(file);
    try {
      const target = storedTarget({ ...written, scope }, base, home);
      const project = place?.repository ?? null;
      return [checkedRule({ effect, kind, target, scope, project, box: null, readOnly, origin })];
    } catch (error) {
      if (isForeign || (effect === 'allow' && isFileKind(kind) && isPattern(written.target)))
        return skip(messageOf(error));
      throw new VitrineError('usage', `${file}, line ${line.toString()}: ${messageOf(error)}`);
    }
  });
}

/** Says what importing a file would change, and stores nothing. A rule that is there already is never widened. */
export function planImport(file: string, setting: ImportSetting): { report: ImportReport; rules: NewRule[] } {
  const parsed = parseRuleFile(readNamedFile(file), file);
  const { format, skipped } = parsed;
  const distinct = new Map<string, NewRule>();
  const all = rulesOf(parsed, file, setting);
  for (const rule of all) {
    const key = JSON.stringify([rule.effect, rule.kind, rule.target, rule.project]);
    if (distinct.get(key)?.readOnly !== false) distinct.set(key, rule);
  }

  const rules: NewRule[] = [];
  const changes: RuleChange[] = [];
  let unchanged = all.length - distinct.size;
  for (const rule of distinct.values()) {
    const { effect, kind, target, scope, project, readOnly } = rule;
    const stored = setting.records.rules.find(rule);
    if (stored?.readOnly && !readOnly) {
      const why = `Rule ${stored.id} allows it for reading only, and stays so. To widen it, remove that rule first`;
      skipped.push({ item: `${effect} ${kind} ${target}`, why });
    } else if (stored?.readOnly === readOnly && (stored.expires === null || stored.origin === rule.origin)) unchanged++;
    else {
      const { caution, notes } = setting.review(rule);
      rules.push(rule);
      changes.push({
        change: stored ? 'changed' : 'added',
        effect,
        kind,
        target,
        scope,
        project,
        readOnly,
        caution,
        notes,
      });
    }
  }
  const added = changes.filter(({ change }) => change === 'added').length;
  const digest = digestOf(JSON.stringify(rules), 32);
  return { report: { format, added, unchanged, skipped, changes, digest }, rules };
}

/** All or nothing. With `digest`, only where it would still do what that preview showed. */
export function importRules(file: string, setting: ImportSetting, digest?: string): ImportReport {
  const { report, rules } = planImport(file, setting);
  if (digest !== undefined && digest !== report.digest) {
    throw new VitrineError('conflict', `${file} or your rules have changed since the preview. Look at it again.`);
  }
  setting.records.addAll(rules);
  return report;
}
