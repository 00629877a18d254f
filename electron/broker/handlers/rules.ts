import { VitrineError } from '../../contract/errors.ts';
import type { Scope } from '../../contract/requests.ts';
import type { ProjectPolicy, ruleMethods } from '../../contract/rules.ts';
import { exportRules } from '../../policy/rule-files.ts';
import { PACK_PREFIX } from '../../policy/targets.ts';
import type { Rulebook } from '../../rules/rulebook.ts';
import { holderOf } from '../../store/rules.ts';
import type { Store } from '../../store/store.ts';
import { expandPath, isWithin } from '../../system/paths.ts';
import type { Places } from '../../system/places.ts';
import { findProject, type Project } from '../../system/project.ts';
import { explanationOf, imaginedBox, requestFor } from '../../rules/explain.ts';
import { summarise } from '../../rules/insights.ts';
import { allPacks, findPack, Packs } from '../../rules/packs.ts';
import type { ProjectFile } from '../../rules/project-file.ts';
import { checkedRule, importRules, ruleTarget } from '../../rules/written-rules.ts';
import type { Marks } from '../asking/marks.ts';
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
  marks: Marks;
}

function describeFile(file: ProjectFile): ProjectPolicy {
  const { declined: _declined, ...policy } = file.describe();
  return policy;
}

export function ruleHandlers({ places, rulebook, store, boxes, marks }: Needs): Handlers<typeof ruleMethods> {
  const { home } = places;
  const { records } = rulebook;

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

  return {
    'rules.list'() {
      rulebook.refresh();
      return records.rules.all();
    },

    'rules.add'({ effect, kind, target, box: ref, scope = ref === undefined ? 'project' : 'box', readOnly, ...place }) {
      if (scope === 'box' && ref === undefined) throw new VitrineError('usage', 'Name the box: --box BOX');
      const box = ref === undefined ? null : boxes.get(ref);
      if (scope === 'box' && box?.state === 'ended') {
        throw new VitrineError(
          'usage',
          `${box.name} has ended, so a rule for it would do nothing. Use --scope project.`,
        );
      }
      const rule = checkedRule({
        effect,
        kind,
        target: ruleTarget({ effect, kind, target, scope }, place.cwd ?? place.project ?? box?.project, home),
        scope,
        project: scope === 'everywhere' ? null : (box ?? projectForRules(place)).repository,
        box: scope === 'box' ? (box?.id ?? null) : null,
        readOnly,
        origin: 'added',
      });
      return records.addOne(rule);
    },

    'rules.remove'({ rule }) {
      records.remove(rule);
      return null;
    },

    'rules.explain'({ kind, target, box: ref, profile, clientEnv, ...place }, caller) {
      rulebook.refresh();
      const row = ref === undefined ? null : store.boxes.find(boxes.get(ref).id);
      const project = row ? { folder: row.box.project, repository: row.box.repository } : projectAt(place);
      const subject = { profile: profile ?? row?.box.profile, clientEnv: clientEnv ?? caller.env, boxId: row?.box.id };
      // No box has home as its project, so asking from there must not make it look granted.
      const imagined = imaginedBox(project, subject);
      if (isWithin(home, project.folder)) imagined.implied = [];
      const policy = (row && rulebook.ofRunning(row.box.id)) ?? rulebook.hypothetical(imagined);
      const request = requestFor(kind, target, place.cwd ?? project.folder, home);
      const decision = policy.decide(request, row && marks.markedAt(row.trifecta.markKeys));
      return explanationOf(request, project.repository, decision);
    },

    'rules.export': () => exportRules(records.rules.all(), home),

    'rules.import'({ file, scope = 'project', ...place }) {
      let project: Project | undefined;
      const setting = { records, home, scope, project: () => (project ??= projectForRules(place)) };
      return importRules(expandPath(file, place.cwd ?? home, home), setting);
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
