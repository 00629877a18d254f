import type { Insights, PendingSuggestion } from '../contract/insights.ts';
import type { Kind, Request } from '../contract/requests.ts';
import { plural } from '../contract/text.ts';
import { isOrdinary } from '../policy/suggest.ts';
import { isFileKind, packNamed } from '../policy/targets.ts';
import { LOG_DAYS, LOG_ENTRIES } from '../store/log.ts';
import type { Store } from '../store/store.ts';
import type { BoxRules } from './box-rules.ts';
import { imaginedBox } from './explain.ts';
import { statOrNull } from './files.ts';
import type { Rulebook } from './rulebook.ts';

const RECENT_RUNS = 120;
const BUSIEST = 8;
const MOST_SUGGESTIONS = 8;
const SEVERAL_PROJECTS = 3;

/** Answers that the person has given in several projects, where one rule would do. */
function repeatedRules(store: Store): PendingSuggestion[] {
  const rows = store
    .statement(
      `SELECT kind, target, max(read_only) AS read_only, count(DISTINCT project) AS projects FROM rules AS made
       WHERE effect = 'allow' AND scope = 'project' AND id IN (SELECT rule FROM answers) AND NOT EXISTS (
         SELECT 1 FROM rules WHERE holder = 'everywhere' AND key = made.key AND kind = made.kind AND target = made.target)
       GROUP BY kind, target HAVING projects >= ? ORDER BY projects DESC LIMIT ?`,
    )
    .all(SEVERAL_PROJECTS, MOST_SUGGESTIONS);
  return rows.map((row) => ({
    kind: row.kind as Kind,
    target: String(row.target),
    label: `${String(row.kind)} ${String(row.target)}`,
    readOnly: row.read_only === 1,
    scope: 'everywhere',
    project: null,
    because: `You made this rule in ${plural(Number(row.projects), 'project')}`,
  }));
}

/** What was allowed for one box again and again, or refused for want of anyone to ask, and would still ask. */
function repeatedRequests(store: Store, rulebook: Rulebook): PendingSuggestion[] {
  const rows = store
    .statement(
      `SELECT project, kind, target, count(DISTINCT run) AS runs, 'Allowed for one box in' AS what FROM answers
       WHERE effect = 'allow' AND scope = 'box' GROUP BY project, kind, target HAVING runs > 1
       UNION ALL
       SELECT project, kind, target, count(DISTINCT box) AS runs, 'Refused with nobody to ask in' FROM refusals
       WHERE NOT sensitive AND NOT after_mark AND kind IN ('connect', 'read') GROUP BY project, kind, target HAVING runs > 1
       ORDER BY runs DESC LIMIT ?`,
    )
    .all(MOST_SUGGESTIONS * 3);
  const byProject = new Map<string, BoxRules>();
  return rows.flatMap((row): PendingSuggestion[] => {
    const [project, kind, target] = [String(row.project), row.kind as Kind, String(row.target)];
    try {
      if (!byProject.has(project))
        byProject.set(project, rulebook.hypothetical(imaginedBox({ folder: project, repository: project })));
    } catch {
      // Its policy file is broken, which its next launch reports.
      return [];
    }
    const policy = byProject.get(project);
    const request: Request = { kind, target, isFolder: isFileKind(kind) && statOrNull(target)?.isDirectory() };
    const decision = policy?.decide(request, null);
    if (!policy || decision?.effect !== 'ask' || !isOrdinary(request, decision)) return [];
    const { choices, suggestion } = policy.offer(request, decision);
    const choice = choices.find((each) => each.target === suggestion.target);
    if (!choice || choice.caution !== undefined) return [];
    const because = `${String(row.what)} ${plural(Number(row.runs), 'run')}`;
    const { label, readOnly } = choice;
    return [
      {
        kind: packNamed(choice.target) ? 'connect' : kind,
        target: choice.target,
        label,
        readOnly,
        scope: 'project',
        project,
        because,
      },
    ];
  });
}

export function summarise(store: Store, rulebook: Rulebook, since: number): Insights {
  store.log.flush();
  const totals = store
    .statement(
      'SELECT count(*) AS runs, total(asked = 0 AND refused = 0) AS quiet, total(refused) AS refused, total(asked) AS asked, total(decided) AS decided FROM runs WHERE time >= ?',
    )
    .get(since);
  const runs = store.statement('SELECT * FROM runs WHERE time >= ? ORDER BY time DESC LIMIT ?').all(since, RECENT_RUNS);
  const rules = store
    .statement(
      `SELECT rule, reason, count(*) AS count FROM log WHERE time >= ? AND decision = 'allow' AND rule IS NOT NULL
       GROUP BY rule, reason ORDER BY count DESC LIMIT ?`,
    )
    .all(since, BUSIEST);
  const denials = store
    .statement(
      `SELECT kind, target, reason, max(id), count(*) AS count FROM log
       WHERE time >= ? AND decision = 'deny' AND rule IS NOT 'quiet' GROUP BY kind, target ORDER BY count DESC LIMIT ?`,
    )
    .all(since, BUSIEST);
  const suggestions = [...repeatedRules(store), ...repeatedRequests(store, rulebook)];
  const distinct = new Map(
    suggestions.toReversed().map((each) => [JSON.stringify([each.project, each.kind, each.target]), each]),
  );
  return {
    runs: Number(totals?.runs),
    quietRuns: Number(totals?.quiet),
    prompts: Number(totals?.asked),
    refused: Number(totals?.refused),
    decided: Number(totals?.decided),
    recentRuns: runs.reverse().map((row) => ({
      box: String(row.box),
      time: new Date(Number(row.time)).toISOString(),
      project: String(row.project),
      prompts: Number(row.asked),
    })),
    busiestRules: rules.map((row) => ({
      rule: String(row.rule),
      reason: String(row.reason),
      count: Number(row.count),
    })),
    busiestDenials: denials.map((row) => ({
      kind: row.kind as Kind,
      target: String(row.target),
      reason: String(row.reason),
      count: Number(row.count),
    })),
    suggestions: [...distinct.values()].reverse().slice(0, MOST_SUGGESTIONS),
    retention: { days: LOG_DAYS, entries: LOG_ENTRIES },
  };
}
