import { join } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import type { Scope } from '../../contract/requests.ts';
import type { editingMethods, ProjectPolicy, RuleInput } from '../../contract/rules.ts';
import { exportRules } from '../../policy/rule-files.ts';
import { PACK_PREFIX } from '../../policy/targets.ts';
import type { Rulebook } from '../../rules/rulebook.ts';
import { holderOf, type NewRule } from '../../store/rules.ts';
import type { Store } from '../../store/store.ts';
import { expandPath, isWithin } from '../../system/paths.ts';
import type { Places } from '../../system/places.ts';
import { findProject, type Project } from '../../system/project.ts';
import { imaginedBox } from '../../rules/explain.ts';
import { importRules, planImport } from '../../rules/import.ts';
import { summarise } from '../../rules/insights.ts';
import { allPacks, findPack, Packs } from '../../rules/packs.ts';
import type { ProjectFile } from '../../rules/project-file.ts';
import { reviewRule, saferRule } from '../../rules/review.ts';
import { loadPublicSuffixes, type Setting } from '../../rules/surroundings.ts';
import { checkedRule, ruleTarget } from '../../rules/written-rules.ts';
import type { Boxes } from '../boxes/boxes.ts';
import type { Handlers } from '../caller.ts';

interface Place {
  cwd?: string;
  project?: string;
}

interface Needs {
  places: Places;
  rulebook: Rulebook;
  store: Store;
  boxes: Boxes;
}

function describeFile(file: ProjectFile): ProjectPolicy {
  const { declined: _declined, ...policy } = file.describe();
  return policy;
}

export function ruleHandlers({ places, rulebook, store, boxes }: Needs): Handlers<typeof editingMethods> {
  const { home } = places;
  const { records } = rulebook;
  const noProject = join(places.runtime, 'no-project');

  function projectAt({ cwd, project }: Place): Project {
    if (cwd === undefined && project === undefined) throw new VitrineError('usage', 'Choose a project.');
    return findProject(places, cwd ?? home, project);
  }

  /** No box can run on home, so a rule for it would never apply. */
  function projectForRules(place: Place): Project {
    const found = projectAt(place);
    if (!isWithin(home, found.folder)) return found;
    throw new VitrineError('usage', `${found.folder} is not a project. Use --project DIR, or --scope everywhere.`);
  }

  function fileAt(place: Place): ProjectFile {
    const { folder, repository } = projectAt(place);
    return rulebook.projectFile(folder, repository);
  }

  function ruleOf(input: RuleInput): NewRule {
    const { effect, kind, target, box: ref, scope = ref === undefined ? 'project' : 'box', readOnly, ...place } = input;
    if (scope === 'box' && ref === undefined) throw new VitrineError('usage', 'Name the box: --box BOX');
    const box = ref === undefined ? null : boxes.get(ref);
    if (scope === 'box' && box?.state === 'ended') {
      throw new VitrineError('usage', `${box.name} has ended, so a rule for it would do nothing. Use --scope project.`);
    }
    const project = scope === 'everywhere' ? null : (box ?? projectForRules(place));
    // A pattern that names no folder is about the whole project, wherever in it the person happens to be.
    const base =
      (target.startsWith('**') ? project?.repository : undefined) ?? place.cwd ?? place.project ?? box?.project;
    return checkedRule({
      effect,
      kind,
      target: ruleTarget({ effect, kind, target, scope }, base, home),
      scope,
      project: project?.repository ?? null,
      box: scope === 'box' ? (box?.id ?? null) : null,
      readOnly,
      origin: 'added',
    });
  }

  /** A rule for every project, or for one whose policy file is broken, is judged as in a project that has nothing. */
  function settingFor({ box, project }: NewRule): Setting {
    const on = (folder: string): Setting => rulebook.hypothetical(imaginedBox({ folder, repository: folder })).setting;
    try {
      return rulebook.ofRunning(box ?? '')?.setting ?? on(project ?? noProject);
    } catch {
      return on(noProject);
    }
  }

  return {
    'rules.list'() {
      rulebook.refresh();
      return records.rules.all();
    },

    'rules.add': (input) => records.addOne(ruleOf(input)),

    async 'rules.review'(input) {
      await loadPublicSuffixes();
      const rule = ruleOf(input);
      const setting = settingFor(rule);
      const review = reviewRule(rule, setting);
      return { ...review, suggestion: review.caution === null ? null : saferRule(rule, setting) };
    },

    'rules.remove'({ rule }) {
      records.remove(rule);
      return null;
    },

    'rules.export': () => exportRules(records.rules.all(), home),

    async 'rules.import'({ file, scope = 'project', preview, digest, ...place }) {
      await loadPublicSuffixes();
      let project: Project | undefined;
      const settings = new Map<string | null, Setting>();
      const review = (rule: NewRule): ReturnType<typeof reviewRule> => {
        const setting = settings.get(rule.project) ?? settingFor(rule);
        settings.set(rule.project, setting);
        return reviewRule(rule, setting);
      };
      const setting = { records, home, scope, review, project: () => (project ??= projectForRules(place)) };
      const path = expandPath(file, place.cwd ?? home, home);
      return preview ? planImport(path, setting).report : importRules(path, setting, digest);
    },

    'rules.admin'() {
      rulebook.refresh();
      return rulebook.administrator.describe();
    },

    'rules.packs'({ clientEnv, ...place }, caller) {
      const { folder, repository } = projectAt(place);
      const packs = new Packs({ home, project: folder, env: clientEnv ?? caller.env }, repository);
      const ruleFor = (name: string, scope: Scope): string | null =>
        records.rules
          .packRules(holderOf({ scope, project: repository, box: null }))
          .find(({ effect, target }) => effect === 'allow' && target === PACK_PREFIX + name)?.rule ?? null;
      return allPacks().map((pack) => ({
        name: pack.name,
        title: pack.title,
        label: pack.label,
        hosts: packs.index(pack, 'hosts').clauses.map(({ target }) => target),
        folders: pack.folders,
        readOnly: pack.readOnly,
        calledForBy: packs.calledForBy(pack),
        rule: ruleFor(pack.name, 'everywhere') ?? ruleFor(pack.name, 'project'),
        everywhere: ruleFor(pack.name, 'everywhere') !== null,
      }));
    },

    'rules.packsOffered'({ packs, ...place }) {
      const { repository } = projectAt(place);
      store.transaction(() => {
        for (const name of packs) records.answers.noteOffered(repository, findPack(name).name);
      });
      return null;
    },

    'rules.projectPolicy'(place) {
      const file = fileAt(place);
      records.announce();
      return describeFile(file);
    },

    'rules.approveProjectPolicy'({ digest, ...place }) {
      const file = fileAt(place);
      file.approve(digest);
      records.announce();
      return describeFile(file);
    },

    'insights.summary': ({ days }) => summarise(store, rulebook, Date.now() - days * 86_400_000),
  };
}
