import type { Activity } from '../../contract/boxes.ts';
import { HIDDEN_CHARACTERS } from '../../contract/text.ts';

/** What an agent says that it is doing. Anything in the box can say it, so it is shown and decides no access. */
export interface ActivityReport {
  activity: Activity | null;
  activityMessage: string | null;
}

/** From a profile: what the start of the agent's window title means. */
export type ActivityTitles = Record<string, Activity>;

const MOST_MESSAGE_CHARACTERS = 200;
const MOST_REPORT_CHARACTERS = 4096;
const STATES = new Map<string, Activity | null>([
  ['idle', 'idle'],
  ['working', 'working'],
  ['blocked', 'needs-you'],
  ['error', 'needs-you'],
  ['done', 'done'],
  ['clear', null],
]);

function messageOf(base64: string): string | null {
  const text = Buffer.from(base64, 'base64').toString().replace(/\s+/g, ' ').replace(HIDDEN_CHARACTERS, '\ufffd');
  return Array.from(text.trim()).slice(0, MOST_MESSAGE_CHARACTERS).join('') || null;
}

/** Follows one terminal's status reports (OSC 7501), or its title for as long as there has been no report. */
export class ActivityReader {
  readonly #titles: ActivityTitles;
  #hasReported = false;
  #current: ActivityReport = { activity: null, activityMessage: null };

  constructor(titles: ActivityTitles) {
    this.#titles = titles;
  }

  get current(): ActivityReport {
    return this.#current;
  }

  /** Takes pairs such as `state=blocked:kind=question:msg=BASE64`. */
  report(payload: string): void {
    if (payload.length > MOST_REPORT_CHARACTERS) return;
    const pairs = new Map(payload.split(':').map((pair) => pair.split('=', 2) as [string, string]));
    const activity = STATES.get(pairs.get('state') ?? '');
    if (activity === undefined) return;
    this.#hasReported = true;
    this.#current = { activity, activityMessage: messageOf(pairs.get('msg') ?? '') };
  }

  title(title: string): void {
    const meant = Object.entries(this.#titles).find(([start]) => title.startsWith(start))?.[1];
    if (this.#hasReported || meant === undefined) return;
    // A title says only that the agent is at rest. After work, that means that it has finished.
    const hasWorked = this.#current.activity === 'working' || this.#current.activity === 'done';
    this.#current = { activity: meant === 'idle' && hasWorked ? 'done' : meant, activityMessage: null };
  }
}

const QUERY = '\x1b]7501;?';
export const ACTIVITY_QUERY_ANSWER = `${QUERY}\x1b\\`;

/**
 * Returns a function that says whether a chunk of output asks if status reports are understood. The emulator is too late
 * for this: an agent gives up once the person's own terminal has answered the query that follows.
 */
export function activityQueryFinder(): (chunk: Buffer) => boolean {
  let carried = '';
  return (chunk) => {
    const most = QUERY.length - 1;
    const found = (carried + chunk.toString('latin1', 0, most)).includes(QUERY) || chunk.includes(QUERY);
    carried = (carried + chunk.subarray(-most).toString('latin1')).slice(-most);
    return found;
  };
}
