import type { Box, LightEvent, StartOptions } from '../contract/boxes.ts';
import { VitrineError } from '../contract/errors.ts';
import { reveal } from '../contract/text.ts';
import type { Connection } from './connection.ts';

export interface Trifecta {
  /** The marks that cover the box. */
  markKeys: string[];
  untrustedInput: LightEvent[];
  wayOut: LightEvent[];
}

/** A git worktree that Vitrine made for a box. */
export interface Worktree {
  folder: string;
  /** The repository's common git folder. */
  commonDir: string;
  /** The branch that was made with it, and the commit at which that began. */
  branch: string;
  base: string;
}

/** What it takes to run a box again. It holds no key. */
export interface Launch {
  options: Partial<StartOptions>;
  /** The variables that the box was given, and whose values the next client must supply. */
  variables: string[];
  /** The client's variables that configure the agent, such as its model. */
  settings: Record<string, string>;
  /** Where its command started. */
  cwd: string;
  /** Null where it runs no agent whose conversations Vitrine can find. */
  conversation: {
    /** Names the file in which the agent reports its conversations. */
    key: string;
    /** The last one known to be this box's. It has `begun` once something has been said in it. */
    id: string;
    begun: boolean;
    /** When the latest run started, in epoch milliseconds. */
    since: number;
  } | null;
  worktree?: Worktree;
  /** Its draft has been applied, so what is said later goes to the project too. */
  applied?: boolean;
}

export interface BoxRow {
  box: Box;
  trifecta: Trifecta;
}

/** What the rows of earlier releases lack. */
const ADDED_FIELDS = {
  image: null,
  title: null,
  worktree: false,
  branch: null,
  runs: 1,
  interrupted: false,
  agent: false,
};

function toRow(row: Record<string, unknown>): BoxRow {
  const box: Box = { ...ADDED_FIELDS, ...(JSON.parse(String(row.box)) as Box) };
  // An activity is true only of a running box, and rows of earlier releases have none.
  if (box.state === 'ended' || !Object.hasOwn(box, 'activity'))
    Object.assign(box, { activity: null, activityMessage: null });
  return {
    box,
    trifecta: JSON.parse(String(row.trifecta)) as Trifecta,
  };
}

/** The boxes of this state folder, running and ended. */
export class BoxTable {
  readonly #store: Connection;

  constructor(store: Connection) {
    this.#store = store;
  }

  /** Stores a new box and returns its name. A name that the person chose must be free; another gets a number. */
  insert(box: Box, trifecta: Trifecta, launch: Launch, chosen: boolean): string {
    const store = this.#store;
    return store.transaction(() => {
      const name = this.#freeName(box.name, chosen);
      const started = Date.parse(box.started);
      store
        .statement('INSERT INTO boxes (id, name, started, box, trifecta, launch) VALUES (?, ?, ?, ?, ?, ?)')
        .run(box.id, name, started, JSON.stringify({ ...box, name }), JSON.stringify(trifecta), JSON.stringify(launch));
      store
        .statement('INSERT INTO runs (box, time, folder, project, profile) VALUES (?, ?, ?, ?, ?)')
        .run(box.id, started, box.project, box.repository, box.profile);
      return name;
    });
  }

  #freeName(name: string, chosen: boolean): string {
    const isTaken = (candidate: string): boolean =>
      this.#store.statement('SELECT 1 FROM boxes WHERE id = ?1 OR name = ?1').get(candidate) !== undefined;
    if (!isTaken(name)) return name;
    if (chosen) {
      throw new VitrineError('conflict', `A box named ${name} exists. Pick another name, or run: vitrine rm ${name}`);
    }
    // Names from `NAME-0` up to `NAME-:` are the ones with a digit after the dash.
    const highest = this.#store
      .statement('SELECT max(CAST(substr(name, ?) AS INTEGER)) AS n FROM boxes WHERE name > ? AND name < ?')
      .get(name.length + 2, `${name}-0`, `${name}-:`)?.n;
    let number = Math.max(Number(highest ?? 1), 1) + 1;
    while (isTaken(`${name}-${number.toString()}`)) number++;
    return `${name}-${number.toString()}`;
  }

  update(box: Box, trifecta: Trifecta): void {
    const store = this.#store;
    store.transaction(() => {
      store
        .statement('UPDATE boxes SET ended = ?, box = ?, trifecta = ? WHERE id = ?')
        .run(box.ended === null ? null : Date.parse(box.ended), JSON.stringify(box), JSON.stringify(trifecta), box.id);
      if (box.decided + box.asked === 0) return;
      store.statement('UPDATE runs SET decided = ?, asked = ? WHERE box = ?').run(box.decided, box.asked, box.id);
    });
  }

  launchOf(id: string): Launch | null {
    const launch = this.#store.statement('SELECT launch FROM boxes WHERE id = ?').get(id)?.launch;
    return typeof launch === 'string' ? (JSON.parse(launch) as Launch) : null;
  }

  setLaunch(id: string, launch: Launch | null): void {
    this.#store.statement('UPDATE boxes SET launch = ? WHERE id = ?').run(launch && JSON.stringify(launch), id);
  }

  find(ref: string): BoxRow | null {
    const row = this.#store.statement('SELECT * FROM boxes WHERE id = ?1 OR name = ?1').get(ref);
    return row ? toRow(row) : null;
  }

  get(ref: string): BoxRow {
    const row = this.find(ref);
    if (row) return row;
    throw new VitrineError('not-found', `There is no box ${reveal(ref)}. \`vitrine ls\` lists them.`);
  }

  all(): BoxRow[] {
    return this.#store.statement('SELECT box, trifecta FROM boxes ORDER BY started, rowid').all().map(toRow);
  }

  unended(): BoxRow[] {
    return this.#store.statement('SELECT * FROM boxes WHERE ended IS NULL').all().map(toRow);
  }

  /** Ended boxes that are older than `before`, or not among the newest `keep`, and not known to hold a draft. */
  aged(before: number, keep: number): string[] {
    return this.#store
      .statement(
        `SELECT id FROM boxes WHERE kept = 0 AND ended < max(?1, coalesce(
           (SELECT ended FROM boxes WHERE ended IS NOT NULL ORDER BY ended DESC LIMIT 1 OFFSET ?2), 0))`,
      )
      .all(before, keep - 1)
      .map((row) => String(row.id));
  }

  keep(id: string): void {
    this.#store.statement('UPDATE boxes SET kept = 1 WHERE id = ?').run(id);
  }

  remove(id: string): void {
    this.#store.transaction(() => {
      this.#store.statement('DELETE FROM boxes WHERE id = ?').run(id);
      this.#store.statement('DELETE FROM marks WHERE key = ?').run(`box:${id}`);
      this.#store.statement('DELETE FROM refusals WHERE box = ?').run(id);
      this.#store.statement('DELETE FROM rules WHERE box = ?').run(id);
    });
  }

  /** A launch that was refused was no run. */
  forgetRun(id: string): void {
    this.#store.statement('DELETE FROM runs WHERE box = ?').run(id);
  }

  /** The folders that boxes have worked on, as far back as runs are kept. */
  projectFolders(): string[] {
    return this.#store
      .statement('SELECT DISTINCT folder FROM runs')
      .all()
      .map((row) => String(row.folder));
  }

  recentProjects(limit: number): { project: string; profile: string; used: string }[] {
    return this.#store
      .statement(
        // A run in one of Vitrine's own worktrees counts for the project that it came from.
        `SELECT iif(instr(folder, project || '.worktrees') = 1, project, folder) AS folder, profile, max(time) AS used
         FROM runs GROUP BY 1 ORDER BY used DESC LIMIT ?`,
      )
      .all(limit)
      .map((row) => ({
        project: String(row.folder),
        profile: String(row.profile),
        used: new Date(Number(row.used)).toISOString(),
      }));
  }
}
