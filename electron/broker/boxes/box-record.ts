import type { Box, LightEvent } from '../../contract/boxes.ts';
import type { Request } from '../../contract/requests.ts';
import type { Trifecta } from '../../store/boxes.ts';
import type { Caller, Parts } from '../parts.ts';

const MOST_NOTICES = 20;
const MOST_LIGHT_EVENTS = 50;
/** Counters change with every request, so they are saved and announced this often at most. */
const SAVE_MS = 200;

/** What the person sees of one of this broker's boxes. Every change reaches the store and the watching sessions. */
export class BoxRecord {
  box: Box;
  readonly trifecta: Trifecta;
  readonly #parts: Parts;
  readonly #starter: Caller;
  #timer: NodeJS.Timeout | undefined;

  /** Throws where the name is taken. */
  constructor(parts: Parts, box: Box, markKeys: string[], starter: Caller, nameWasChosen: boolean) {
    this.#parts = parts;
    this.#starter = starter;
    this.trifecta = { markKeys, untrustedInput: [], wayOut: [] };
    this.box = { ...box, name: parts.store.boxes.insert(box, this.trifecta, nameWasChosen) };
    parts.emit({ type: 'box', box: this.box });
  }

  update(changes: Partial<Box>): void {
    this.box = { ...this.box, ...changes };
    clearTimeout(this.#timer);
    this.#timer = undefined;
    try {
      this.#parts.store.boxes.update(this.box, this.trifecta);
    } catch {
      // A full disk must not end a running box. The next change saves this one too.
    }
    this.#parts.emit({ type: 'box', box: this.box });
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
    this.#starter.send({ type: 'notice', box: this.box.id, text, passing: false });
  }

  /** Reaches the command line that started the box, and is not kept. */
  tellStarter(text: string): void {
    this.#starter.send({ type: 'notice', box: this.box.id, text, passing: true });
  }

  light(which: 'untrustedInput' | 'wayOut', { kind, target }: Request): void {
    const events: LightEvent[] = this.trifecta[which];
    if (events.length >= MOST_LIGHT_EVENTS || events.some((event) => event.kind === kind && event.target === target))
      return;
    events.push({ time: new Date().toISOString(), box: this.box.id, kind, target });
    this.#updateSoon({ lights: { ...this.box.lights, [which]: true } });
  }
}
