import { basename } from 'node:path';
import type { Box, LightEvent } from '../../contract/boxes.ts';
import type { Emit } from '../../contract/events.ts';
import type { Request } from '../../contract/requests.ts';
import type { BoxRow, BoxTable, Trifecta } from '../../store/boxes.ts';
import type { Caller } from '../caller.ts';
import { isProgramOf } from '../launch/command.ts';
import type { Intent } from '../launch/intent.ts';

const MOST_NOTICES = 20;
const MOST_LIGHT_EVENTS = 50;
/** Counters change with every request, so they are saved and announced this often at most. */
const SAVE_MS = 200;

export function newBox(intent: Intent, away: boolean): Box {
  const { boxId, options, project, profile, backend, workspace } = intent;
  return {
    id: boxId,
    name:
      options.name ??
      (basename(project.folder)
        .replace(/[^\p{L}\p{N}._-]+/gu, '-')
        .replace(/^[._-]+/, '')
        .slice(0, 40) ||
        'box'),
    title: null,
    project: project.folder,
    repository: project.repository,
    profile: profile.name,
    backend: backend.name,
    image: intent.image?.name ?? null,
    workspace,
    worktree: false,
    branch: null,
    state: 'starting',
    activity: null,
    activityMessage: null,
    exitCode: null,
    reason: null,
    detail: null,
    command: intent.command,
    agent: profile.agent && isProgramOf(profile, intent.command),
    terminal: options.terminal !== null,
    group: options.group ?? null,
    task: options.task ?? null,
    started: new Date().toISOString(),
    ended: null,
    runs: 1,
    interrupted: false,
    capabilities: backend.declared,
    notices: [],
    ports: [],
    lights: { privateData: false, untrustedInput: false, wayOut: false },
    away,
    decided: 0,
    asked: 0,
  };
}

/** What the person sees of a running box. Every change reaches the store and the watching sessions. */
export class BoxRecord {
  box: Box;
  /** False while the store lacks a change, as on a full disk. */
  isSaved = true;
  readonly trifecta: Trifecta;
  readonly starter: Caller;
  readonly #table: BoxTable;
  readonly #emit: Emit;
  #timer: NodeJS.Timeout | undefined;

  /** The row is in the store already. */
  constructor(table: BoxTable, emit: Emit, { box, trifecta }: BoxRow, starter: Caller) {
    this.#table = table;
    this.#emit = emit;
    this.starter = starter;
    this.trifecta = trifecta;
    this.box = box;
    emit({ type: 'box', box });
  }

  update(changes: Partial<Box>): void {
    this.box = { ...this.box, ...changes };
    clearTimeout(this.#timer);
    this.#timer = undefined;
    try {
      this.#table.update(this.box, this.trifecta);
      this.isSaved = true;
    } catch {
      // A full disk must not end a running box. The next change saves this one too.
      this.isSaved = false;
    }
    this.#emit({ type: 'box', box: this.box });
  }

  #updateSoon(changes: Partial<Box>): void {
    if (this.box.state === 'ended') return;
    this.box = { ...this.box, ...changes };
    this.#timer ??= setTimeout(() => {
      this.update({});
    }, SAVE_MS);
  }

  count(counter: 'decided' | 'asked'): void {
    this.#updateSoon({ [counter]: this.box[counter] + 1 });
  }

  progress(detail: string): void {
    this.#updateSoon({ detail });
  }

  notice(text: string): void {
    if (this.box.notices.includes(text)) return;
    this.#updateSoon({ notices: [...this.box.notices, text].slice(-MOST_NOTICES) });
    this.starter.send({ type: 'notice', box: this.box.id, text, passing: false });
  }

  /** Reaches the command line that started the box, and is not kept. */
  tellStarter(text: string): void {
    this.starter.send({ type: 'notice', box: this.box.id, text, passing: true });
  }

  light(which: 'untrustedInput' | 'wayOut', { kind, target }: Request): void {
    const events: LightEvent[] = this.trifecta[which];
    if (events.length >= MOST_LIGHT_EVENTS || events.some((event) => event.kind === kind && event.target === target))
      return;
    events.push({ time: new Date().toISOString(), box: this.box.id, kind, target });
    this.#updateSoon({ lights: { ...this.box.lights, [which]: true } });
  }
}
