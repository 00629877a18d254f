// The conversations that the person has had with an agent outside any box. They are only ever read.
import { join } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import type { Conversation } from '../../contract/resume.ts';
import { reveal } from '../../contract/text.ts';
import type { Profile } from '../../profiles/schema.ts';
import { realPathOrNull } from '../../system/paths.ts';
import { titleFrom } from '../boxes/title.ts';
import { conversationsIn, type StoredConversation } from './transcripts.ts';

const MOST_LISTED = 20;
/** Telling a project's conversations from the rest takes a read of each. */
const MOST_READ = 2000;

interface Where {
  profile: Profile;
  home: string;
  env: Record<string, string>;
  /** The folder that the agent ran in. */
  cwd: string;
}

function stored({ profile: { conversation }, home, env }: Where): StoredConversation[] {
  if (!conversation) return [];
  const [first = '', ...rest] = conversation.folder.split('/');
  const base = realPathOrNull(env[conversation.folderVariable ?? ''] || join(home, first));
  return base === null ? [] : conversationsIn(conversation, { base, folder: rest.join('/') });
}

export function listOutside(where: Where): Conversation[] {
  return stored(where)
    .values()
    .take(MOST_READ)
    .filter((each) => each.belongsTo(where.cwd))
    .flatMap(({ id, opening, changed }) =>
      id === undefined ? [] : [{ id, title: titleFrom(opening), changed: new Date(changed).toISOString() }],
    )
    .take(MOST_LISTED)
    .toArray();
}

export function findOutside(where: Where, id: string): StoredConversation {
  const found = stored(where).find((each) => each.hasId(id) && each.belongsTo(where.cwd));
  if (found) return found;
  throw new VitrineError('not-found', `${where.profile.title} has no conversation ${reveal(id)} in ${where.cwd}.`);
}
