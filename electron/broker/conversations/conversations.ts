import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import type { Box } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { formatBytes, shellWord } from '../../contract/text.ts';
import { profileNamed } from '../../profiles/catalog.ts';
import type { ConversationProfile } from '../../profiles/conversation-schema.ts';
import type { Profile } from '../../profiles/schema.ts';
import type { BoxTable, Launch } from '../../store/boxes.ts';
import type { Places } from '../../system/places.ts';
import type { Workspaces } from '../../workspace/workspaces.ts';
import { isProgramOf } from '../launch/command.ts';
import type { Intent } from '../launch/intent.ts';
import { draftHomeOf, lastingHomeOf } from '../launch/private-home.ts';
import { continueArguments, parseArguments, startArguments } from './arguments.ts';
import { findOutside } from './outside.ts';
import { conversationsIn, MOST_BYTES, reportedIds, type StoredConversation } from './transcripts.ts';
import type { TypedTask } from './typing.ts';

/** A box can fill its home with files that look like transcripts, and the broker must not be kept reading them. */
const MOST_READ = 200;

/** Which conversation a box was having. `unsure` is several that may each be another box's. */
export type Found = { kind: 'found'; id: string } | { kind: 'none' | 'unsure' | 'gone' };

/** How a run of an agent begins. */
interface Opening {
  /** What replaces parts of the intent. */
  changes: Partial<Intent>;
  conversation: Launch['conversation'];
  /** The first thing said, where that is known. */
  prompt: string | null;
  typed?: TypedTask;
}

function conversationOf(profile: Profile, command: string[]): ConversationProfile | null {
  return profile.conversation && isProgramOf(profile, command) ? profile.conversation : null;
}

/** Named after the conversation that the box began with, so that a fresh start finds no earlier report. */
const reportFile = ({ folder }: ConversationProfile, key: string): string =>
  `${folder.split('/', 1)[0] ?? ''}/vitrine-${key}.ids`;

/** For an agent whose profile knows only how to go on with the latest conversation in its home. */
function withLatestConversation({ profile, workspace, command: [name = '', ...words] }: Intent): Partial<Intent> {
  if (profile.resumeArguments.length === 0 || !isProgramOf(profile, [name])) return {};
  const notices = [
    workspace === 'live' &&
      `${profile.title} goes on with its latest conversation in this project, which may be another box's.`,
    words.length > 0 &&
      `${profile.title} is resumed without the arguments that it was started with: ${words.map(shellWord).join(' ')}`,
  ];
  return { command: [name, ...profile.resumeArguments], notices: notices.filter((notice) => notice !== false) };
}

/** Knows which of the conversations in a private home is which box's. Several live boxes share one home. */
export class Conversations {
  readonly #places: Places;
  readonly #table: BoxTable;
  readonly #workspaces: Workspaces;

  constructor(places: Places, table: BoxTable, workspaces: Workspaces) {
    this.#places = places;
    this.#table = table;
    this.#workspaces = workspaces;
  }

  /** The first run of a box: a new conversation, or a copy of one from outside. */
  begin(intent: Intent): Opening {
    const { profile, command, options, clientEnv, cwd } = intent;
    const agent = conversationOf(profile, command);
    if (agent === null) {
      if (options.conversation === undefined) return { changes: {}, conversation: null, prompt: null };
      throw new VitrineError('usage', `${profile.title} has no conversations to continue.`);
    }
    const id = randomUUID();
    if (options.conversation !== undefined) {
      const outside = findOutside({ profile, home: this.#places.home, env: clientEnv, cwd }, options.conversation);
      const { changes, ...opening } = this.#later(intent, agent, { key: id, id, isNew: false });
      return { ...opening, changes: { ...changes, homeFiles: outside.files(id) }, prompt: outside.opening };
    }
    const [name = '', ...words] = command;
    const { prompt } = parseArguments(agent, words);
    return {
      changes: { command: [name, ...startArguments(agent, words, id, reportFile(agent, id))] },
      conversation: { key: id, id, since: Date.now(), begun: Boolean(options.task) },
      prompt,
    };
  }

  /** A later run, which goes on with what `find` found. */
  resume(intent: Intent, earlier: Launch['conversation'], found: Found, fresh: boolean): Opening {
    const agent = conversationOf(intent.profile, intent.command);
    if (agent === null)
      return { changes: fresh ? {} : withLatestConversation(intent), conversation: null, prompt: null };
    const id = randomUUID();
    const key = earlier?.key ?? id;
    if (found.kind === 'found' && !fresh) return this.#later(intent, agent, { key, id: found.id, isNew: false });
    if (found.kind !== 'unsure' || fresh) return this.#later(intent, agent, { key: id, id, isNew: true });
    if (intent.options.terminal !== null && agent.choose.length > 0) {
      return this.#later(intent, agent, { key, id: null, isNew: false });
    }
    throw new VitrineError(
      'conflict',
      'Several boxes talked in this project at once, and it is not known which conversation belongs to this one. Resume it in a terminal to choose.',
    );
  }

  /** The command with which a running agent goes on after its back end has restarted it. It repeats no task. */
  restart(intent: Intent, box: Box): string[] {
    const launch = this.#table.launchOf(box.id);
    const found: Found = launch ? this.find(box, intent.profile, launch) : { kind: 'none' };
    const again = { ...intent, options: { ...intent.options, task: undefined } };
    return this.resume(again, launch?.conversation ?? null, found, false).changes.command ?? intent.command;
  }

  #later(
    { profile, command: [name = '', ...words], options }: Intent,
    agent: ConversationProfile,
    { key, id, isNew }: { key: string; id: string | null; isNew: boolean },
  ): Opening {
    const { task, ...others } = options;
    const { taskArguments } = profile;
    const headless = options.terminal === null;
    const after = headless || isNew ? undefined : agent.typeTaskAfter;
    const typed = task && after !== undefined ? { text: task, after } : undefined;
    const next = { id, isNew, file: reportFile(agent, key), headless, task: typed ? undefined : task, taskArguments };
    return {
      changes: { command: [name, ...continueArguments(agent, words, next)], options: others },
      conversation: { key, id: id ?? key, since: Date.now(), begun: !isNew || Boolean(task) },
      prompt: null,
      typed,
    };
  }

  #lastingHome({ id, repository, profile }: Box): string {
    return lastingHomeOf(this.#places, repository, profile, this.#table.launchOf(id)?.options.bare === true);
  }

  /** The folder that the box's home is written to, or null where its draft has gone. */
  #ownHome(box: Box): string | null {
    if (box.workspace === 'live') return this.#lastingHome(box);
    const draft = this.#workspaces.find(box.id);
    return draft === null ? null : draftHomeOf(this.#workspaces.storage.folderOf(draft), box.profile);
  }

  #sharedItsHome(box: Box, profile: Profile, since: number): boolean {
    const overlaps = ({ box: other }: { box: Box }): boolean =>
      other.id !== box.id &&
      other.workspace === 'live' &&
      other.project === box.project &&
      other.profile === box.profile &&
      isProgramOf(profile, other.command) &&
      (other.ended === null || Date.parse(other.ended) > since);
    return box.workspace === 'live' && this.#table.all().some(overlaps);
  }

  find(box: Box, profile: Profile, launch: Launch): Found {
    const agent = conversationOf(profile, box.command);
    const { conversation } = launch;
    if (agent === null || conversation === null) return { kind: 'none' };
    const home = launch.options.freshHome ? null : this.#ownHome(box);
    if (home === null || !existsSync(home)) return { kind: 'gone' };

    const inHome = (base: string): StoredConversation[] => conversationsIn(agent, { base, folder: agent.folder });
    const own = inHome(home);
    // An overlay also shows what it has not written to.
    const visible = box.workspace === 'draft' ? [...own, ...inHome(this.#lastingHome(box))] : own;
    const exists = (id: string): boolean => visible.some((each) => each.hasId(id));
    const reported = reportedIds(home, reportFile(agent, conversation.key)).find(exists);
    if (reported !== undefined) return { kind: 'found', id: reported };

    // The person may have begun another conversation in the same run, so the latest counts, if it can be no other's.
    const until = Date.parse(box.ended ?? new Date().toISOString());
    const during = own
      .filter(({ changed }) => changed >= conversation.since && changed <= until + 1000)
      .slice(0, MOST_READ);
    const latest = during.find((each) => box.workspace !== 'live' || each.belongsTo(launch.cwd))?.id;
    if (latest !== undefined && !this.#sharedItsHome(box, profile, conversation.since))
      return { kind: 'found', id: latest };
    if (exists(conversation.id)) return { kind: 'found', id: conversation.id };
    if (latest !== undefined && agent.assign.length === 0) return { kind: 'unsure' };
    return { kind: conversation.begun ? 'gone' : 'none' };
  }

  /** Notes which conversation the box had, while that is still plain: a later box may go on with it. */
  ended(box: Box, profile: Profile): void {
    const launch = profile.conversation && this.#table.launchOf(box.id);
    if (!launch?.conversation) return;
    const found = this.find(box, profile, launch);
    if (found.kind === 'found') {
      this.#table.setLaunch(box.id, { ...launch, conversation: { ...launch.conversation, id: found.id, begun: true } });
    }
    if (launch.applied) this.#giveToProject(box, profile);
  }

  /** The box's draft has been applied. */
  applied(box: Box): void {
    const launch = this.#table.launchOf(box.id);
    if (launch) this.#table.setLaunch(box.id, { ...launch, applied: true });
    this.#giveToProject(box, profileNamed(box.profile));
  }

  /** Copies a draft's conversations into the project's private home, where they outlast the draft. */
  #giveToProject(box: Box, { conversation }: Profile): void {
    const home = box.workspace === 'live' ? null : this.#ownHome(box);
    if (!conversation || home === null) return;
    const lasting = this.#lastingHome(box);
    const all = conversationsIn(conversation, { base: home, folder: conversation.folder });
    if (all.length > MOST_READ || all.reduce((sum, { size }) => sum + size, 0) > MOST_BYTES) {
      throw new VitrineError(
        'limit',
        `At most ${MOST_READ} conversations, of ${formatBytes(MOST_BYTES)} in all, are copied.`,
      );
    }
    for (const each of all) {
      mkdirSync(lasting, { recursive: true, mode: 0o700 });
      each.copyTo(lasting);
    }
  }
}
