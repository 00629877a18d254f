// What a box can reach, as the code that enforces it decides.
import type { accessMethods, Explanation, Reach } from '../../contract/rules.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { Gateway } from '../../gateway/gateway.ts';
import { isFileKind } from '../../policy/targets.ts';
import { explanationOf, imaginedBox, requestFor } from '../../rules/explain.ts';
import { findKeyFiles } from '../../rules/key-files.ts';
import type { Rulebook } from '../../rules/rulebook.ts';
import { isWithin } from '../../system/paths.ts';
import type { Places } from '../../system/places.ts';
import { findProject, type Project } from '../../system/project.ts';
import type { MarkClearing } from '../asking/clearing.ts';
import { projectKeys, type Marks } from '../asking/marks.ts';
import type { Boxes } from '../boxes/boxes.ts';
import type { LiveBox } from '../boxes/live-box.ts';
import type { Handlers } from '../caller.ts';

interface Needs {
  places: Places;
  rulebook: Rulebook;
  boxes: Boxes;
  marks: Marks;
  clearing: MarkClearing;
  gateway: Pick<Gateway, 'secretsOf'>;
}

function holdingsOf({ authority }: LiveBox): Reach[] {
  return authority.policy.holdings(authority.markedAt).map((row) => {
    const isStored = row.rule !== null && row.effect === 'allow' && isFileKind(row.kind);
    const real = isStored
      ? authority.explain({ kind: row.kind, target: row.target.replace(/^list:/, ''), isFolder: true })
      : null;
    return real?.effect === 'deny' ? { ...row, effect: 'deny', overruled: real.reason } : row;
  });
}

export function accessHandlers({
  places,
  rulebook,
  boxes,
  marks,
  clearing,
  gateway,
}: Needs): Handlers<typeof accessMethods> {
  const { home } = places;

  function projectAt({ cwd, project }: { cwd?: string; project?: string }): Project {
    if (cwd === undefined && project === undefined) throw new VitrineError('usage', 'Choose a project.');
    return findProject(places, cwd ?? home, project);
  }

  function notesOn({ authority, record: { box } }: LiveBox): string[] {
    const { ceiling } = rulebook.administrator;
    const limited = Object.keys(ceiling?.limited ?? {}).join(', ');
    return [
      authority.markedAt !== null &&
        'This box has been given private data, so its ways out ask again, except its model.',
      limited !== '' && `The administrator permits only listed targets for: ${limited}.`,
      !box.capabilities.enforcedNetwork &&
        'The network of this box is open. It can reach any host, whatever is listed here.',
      ...authority.unheededDenials(),
    ].filter((note) => note !== false);
  }

  return {
    'rules.explain'({ kind, target, box: ref, profile, clientEnv, ...place }, caller) {
      rulebook.refresh();
      const row = ref === undefined ? null : boxes.row(ref);
      const project = row ? { folder: row.box.project, repository: row.box.repository } : projectAt(place);
      const request = requestFor(kind, target, place.cwd ?? project.folder, home);
      const live = row && boxes.liveOrNull(row.box.id);
      if (live) return explanationOf(request, project.repository, live.authority.explain(request));

      const subject = { profile: profile ?? row?.box.profile, clientEnv: clientEnv ?? caller.env, boxId: row?.box.id };
      const imagined = imaginedBox(project, subject);
      // No box has home as its project, so asking from there must not make it look granted, or marked.
      const isProject = !isWithin(home, project.folder);
      if (isProject) marks.followMoves(project.folder);
      else imagined.implied = [];
      const keys = row?.trifecta.markKeys ?? (isProject ? projectKeys(project.repository, project.folder) : []);
      const decision = rulebook.hypothetical(imagined).decide(request, marks.markedAt(keys));
      const exceptions = boxes.running.flatMap(({ authority, record: { box } }): Explanation['exceptions'] => {
        const own = row === null && box.repository === project.repository ? authority.explain(request) : decision;
        return own.effect === decision.effect ? [] : [{ box: box.name, decision: own.effect, reason: own.reason }];
      });
      return { ...explanationOf(request, project.repository, decision), exceptions };
    },

    'rules.access'({ box }) {
      rulebook.refresh();
      const live = boxes.live(box);
      return { holdings: holdingsOf(live), secrets: gateway.secretsOf(live.record.box.id), notes: notesOn(live) };
    },

    'rules.clearing': ({ box }) => clearing.preview(clearing.ofBox(box)),

    'rules.keyFiles'(place) {
      const project = projectAt(place);
      if (isWithin(home, project.folder)) return { files: [], complete: true };
      const policy = rulebook.hypothetical(imaginedBox(project));
      return findKeyFiles(project.folder, (target) => policy.decide({ kind: 'read', target }, null).effect === 'deny');
    },
  };
}
