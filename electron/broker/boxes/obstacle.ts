import type { Box } from '../../contract/boxes.ts';
import type { Obstacle } from '../../contract/resume.ts';
import type { Profile } from '../../profiles/schema.ts';
import type { Launch } from '../../store/boxes.ts';
import { realPathOrNull } from '../../system/paths.ts';
import type { Found } from '../conversations/conversations.ts';
import { missingVariables } from './stored-options.ts';

export interface EndedBox {
  box: Box;
  profile: Profile;
  launch: Launch | null;
  /** Whether its draft or checkpoint is still stored. */
  hasWorkspace: boolean;
  found: Found;
}

/** What stands in the way of resuming a box, with what a fresh start cannot get past first. */
export function obstacleTo(ended: EndedBox, clientEnv: Record<string, string>): Obstacle | null {
  const { box, profile, launch } = ended;
  const { name, project } = box;
  if (realPathOrNull(project) !== project) {
    return { kind: 'project', text: `${name} worked in ${project}, which has been moved or deleted.` };
  }
  const server = profile.baseUrlVariable;
  if (launch && server && missingVariables(launch, clientEnv).includes(server)) {
    return {
      kind: 'variable',
      text: `${name} used the model server in ${server}, which is not set here, so its conversation would go to another. Resume it from a terminal where that variable is set.`,
    };
  }
  if (box.workspace !== 'live' && !ended.hasWorkspace) {
    return { kind: 'draft', text: `The draft of ${name} has been discarded or pruned.` };
  }
  if (launch === null) {
    return {
      kind: 'options',
      text: `${name} ran in an earlier version of Vitrine, which kept no record of its limits, grants or denials.`,
    };
  }
  if (ended.found.kind !== 'gone') return null;
  const why = launch.options.freshHome ? 'was not kept, because it had a fresh home' : 'is no longer stored';
  return { kind: 'conversation', text: `The conversation of ${name} ${why}.` };
}
