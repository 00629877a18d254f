// What a box can reach, as the code that enforces it decides.
import type { Request } from '../../contract/requests.ts';
import type { Access, accessMethods, Explanation, Reach } from '../../contract/rules.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { Gateway } from '../../gateway/gateway.ts';
import { secretsFor } from '../../gateway/secrets/bindings.ts';
import type { Decision } from '../../policy/decision.ts';
import { isFileKind, isHostKind, sampleRequest } from '../../policy/targets.ts';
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
import { fixedDenialsNotice } from '../launch/file-access.ts';

interface Needs {
  places: Places;
  rulebook: Rulebook;
  boxes: Boxes;
  marks: Marks;
  clearing: MarkClearing;
  gateway: Pick<Gateway, 'secretsOf' | 'vault'>;
}

/** The policy's rows, corrected by what the back end has really given the box. */
function holdingsOf({ authority }: LiveBox): Reach[] {
  return authority.policy.holdings(authority.markedAt).map((row) => {
    if (row.effect !== 'allow' || !isFileKind(row.kind)) return row;
    const real = authority.explain({ ...sampleRequest(row), isFolder: true });
    return real.effect === 'deny' ? { ...row, effect: 'deny', overruled: real.reason } : row;
  });
}

/** A host that the rules allow still holds a request that sends something with one of the person's secrets. */
function withSecrets(
  said: Explanation,
  secrets: Access['secrets'],
  decide: (request: Request) => Decision,
): Explanation {
  const names = secrets.filter(({ hosts }) => hosts.includes(said.target)).map(({ name }) => name);
  if (names.length === 0 || said.decision !== 'allow' || !isHostKind(said.kind)) return said;
  const { effect } = decide({ kind: 'send', target: said.target, concern: 'credential' });
  const outcome = { allow: 'is allowed too', ask: 'asks first', deny: 'is denied' }[effect];
  return { ...said, reason: `${said.reason}. Sending there with your ${names.join(' or ')} ${outcome}` };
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

  function notesOn({ authority, intent, record: { box } }: LiveBox): string[] {
    const limited = authority.policy.limitedKinds().join(', ');
    return [
      authority.markedAt !== null &&
        'This box has been given private data, so its ways out ask again, except its model.',
      !intent.options.ask && 'This box runs with prompts off, so whatever would ask is denied.',
      limited !== '' && `The administrator permits only listed targets for: ${limited}.`,
      !box.capabilities.enforcedNetwork &&
        'The network of this box is open. It can reach any host, whatever is listed here.',
      !box.capabilities.heldFiles && fixedDenialsNotice(authority.policy, box.project),
      ...authority.unheededDenials(),
    ].filter((note) => typeof note === 'string');
  }

  return {
    'rules.explain'({ kind, target, box: ref, profile, clientEnv, ...place }, caller) {
      rulebook.refresh();
      const row = ref === undefined ? null : boxes.row(ref);
      const project = row ? { folder: row.box.project, repository: row.box.repository } : projectAt(place);
      const request = requestFor(kind, target, place.cwd ?? project.folder, home);
      const live = row && boxes.liveOrNull(row.box.id);
      if (live) {
        const said = explanationOf(request, project.repository, live.authority.explain(request));
        const secrets = gateway.secretsOf(row.box.id).filter(({ asksToSend }) => asksToSend);
        return withSecrets(said, secrets, (each) => live.authority.peek(each));
      }

      const subject = { profile: profile ?? row?.box.profile, clientEnv: clientEnv ?? caller.env, boxId: row?.box.id };
      const imagined = imaginedBox(project, subject);
      // No box has home as its project, so asking from there must not make it look granted, or marked.
      const isProject = !isWithin(home, project.folder);
      if (isProject) marks.followMoves(project.folder);
      else imagined.implied = [];
      const keys = row?.trifecta.markKeys ?? (isProject ? projectKeys(project.repository, project.folder) : []);
      const policy = rulebook.hypothetical(imagined);
      const decide = (each: Request): Decision => policy.decide(each, marks.markedAt(keys));
      const decision = decide(request);
      const exceptions = boxes.running.flatMap(({ authority, record: { box } }): Explanation['exceptions'] => {
        if (row !== null || box.repository !== project.repository) return [];
        const own = authority.explain(request);
        return own.effect === decision.effect && authority.caveat(request) === null
          ? []
          : [{ box: box.name, decision: own.effect, reason: own.reason }];
      });
      const said = { ...explanationOf(request, project.repository, decision), exceptions };
      return withSecrets(said, secretsFor(gateway.vault, project.repository), decide);
    },

    'rules.access'({ box }) {
      rulebook.refresh();
      const live = boxes.live(box);
      return { holdings: holdingsOf(live), secrets: gateway.secretsOf(live.record.box.id), notes: notesOn(live) };
    },

    'rules.clearing': ({ box, ...place }) =>
      clearing.preview(box === undefined ? clearing.ofProject(places, projectAt(place)) : clearing.ofBox(box)),

    'rules.keyFiles'(place) {
      const project = projectAt(place);
      if (isWithin(home, project.folder)) return { files: [], complete: true };
      const policy = rulebook.hypothetical(imaginedBox(project));
      return findKeyFiles(project.folder, (target) => policy.decide({ kind: 'read', target }, null).effect === 'deny');
    },
  };
}
