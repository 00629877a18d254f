import { app, Menu, nativeTheme, Notification, Tray } from 'electron';
import type { Client } from '../contract/api.ts';
import type { Box } from '../contract/boxes.ts';
import { messageOf } from '../contract/errors.ts';
import type { BrokerEvent } from '../contract/events.ts';
import type { Prompt } from '../contract/prompts.ts';
import type { Settings } from '../contract/settings.ts';
import { statusOf, waitingCount } from '../contract/status.ts';
import { plural, reveal } from '../contract/text.ts';
import { WANTS } from '../contract/window.ts';
import { trayIcon } from './tray-icon.ts';
import type { MainWindow } from './window.ts';

const MOST_IN_MENU = 12;
/** A box can report as often as it likes, and must not bury the desktop in notifications. */
const BETWEEN_REPORTS_MS = 5000;

/** What shows outside the window: the tray, the badge and notifications. None of them can allow anything. */
export class Attention {
  readonly #client: Client;
  readonly #window: MainWindow;
  readonly #tray = new Tray(trayIcon(0));
  readonly #running = new Map<string, Box>();
  readonly #waiting = new Map<string, Prompt>();
  /** At most one a box, however much it asks. `about` is a card, or what the agent said of itself. */
  readonly #notifications = new Map<string, { shown: Notification; about: 'card' | Box['activity'] }>();
  /** When each box's own report was last announced. */
  readonly #reported = new Map<string, number>();
  #notify = true;
  #hasFailed = false;
  #drawn = '';

  constructor(client: Client, window: MainWindow) {
    this.#client = client;
    this.#window = window;
    this.#tray.on('click', () => window.show());
    client.onEvent((event) => this.#apply(event));
  }

  async start(): Promise<void> {
    await this.#client.call('events.watch', {});
    this.#follow(await this.#client.call('settings.get', {}));
    // A broker that the app has joined is at work already.
    for (const box of await this.#client.call('boxes.list', {})) this.#apply({ type: 'box', box });
    for (const prompt of await this.#client.call('prompts.list', {})) this.#apply({ type: 'prompt', prompt });
    this.#draw();
  }

  /** The boxes that quitting would end. */
  get running(): Box[] {
    return [...this.#running.values()];
  }

  #follow(settings: Settings): void {
    nativeTheme.themeSource = settings.theme;
    this.#notify = settings.notifications;
  }

  #apply(event: BrokerEvent): void {
    if (event.type === 'settings') this.#follow(event.settings);
    else if (event.type === 'box') this.#followBox(event.box);
    else if (event.type === 'box-removed') this.#running.delete(event.box);
    else if (event.type === 'prompt' && event.prompt.held) this.#announce(event.prompt);
    else if (event.type === 'prompt-ended') this.#withdraw(event.prompt);
    else return;
    this.#draw();
  }

  #followBox(box: Box): void {
    const { id, activity } = box;
    const before = this.#running.get(id);
    if (box.state === 'ended') this.#running.delete(id);
    else this.#running.set(id, box);
    if (!before || before.activity === activity) return;
    if (this.#notifications.get(id)?.about !== 'card') this.#takeDown(id);
    if (box.state === 'ended') this.#reported.delete(id);
    // An agent that dies or runs out of time in the middle of its work has reported nothing.
    if (box.state === 'ended' && before.activity === 'working' && box.reason !== 'stopped')
      this.#tell(box, 'done', 'has ended', `${statusOf(box).text}.`);
    if (activity !== 'done' && activity !== 'needs-you') return;
    if (Date.now() - (this.#reported.get(id) ?? 0) < BETWEEN_REPORTS_MS) return;
    const words = activity === 'done' ? 'has finished' : 'needs you';
    if (this.#tell(box, activity, words, 'Open Vitrine to see what it says.')) this.#reported.set(id, Date.now());
  }

  #announce(prompt: Prompt): void {
    this.#waiting.set(prompt.id, prompt);
    if (this.#notifications.get(prompt.box)?.about !== 'card') this.#takeDown(prompt.box);
    const box = this.#running.get(prompt.box) ?? { id: prompt.box, title: null, name: 'A box' };
    this.#tell(box, 'card', 'is waiting', `It wants to ${WANTS[prompt.kind].summary}. Open Vitrine to answer.`);
  }

  /** No target and none of the box's words: notifications cut text short, read it as markup, and show on a locked screen. */
  #tell(
    { id: box, title, name }: Pick<Box, 'id' | 'title' | 'name'>,
    about: 'card' | Box['activity'],
    words: string,
    body: string,
  ): boolean {
    if (!this.#notify || this.#window.current?.isFocused() || this.#notifications.has(box)) return false;
    this.#window.current?.flashFrame(true);
    const shown = new Notification({ title: `${reveal(title ? `“${title}”` : name)} ${words}`, body });
    shown.on('click', () => this.#window.show({ type: 'show-box', box }));
    shown.on('failed', (_event, why) => {
      this.#notifications.delete(box);
      this.#reportFailure(why);
    });
    this.#notifications.set(box, { shown, about });
    shown.show();
    return true;
  }

  /** Once a run. Electron reports a failure on macOS and Windows only. */
  #reportFailure(why: string): void {
    if (this.#hasFailed || process.platform === 'linux') return;
    this.#hasFailed = true;
    this.#window.tell({ type: 'notification-failed', why });
  }

  #takeDown(box: string): void {
    this.#notifications.get(box)?.shown.close();
    this.#notifications.delete(box);
  }

  #withdraw(prompt: string): void {
    this.#waiting.delete(prompt);
    for (const [box, { about }] of this.#notifications) {
      if (about === 'card' && !this.#waiting.values().some((other) => other.box === box)) this.#takeDown(box);
    }
  }

  #draw(): void {
    const prompts = [...this.#waiting.values()];
    const statuses = this.running
      .map((box) => ({ box, cards: waitingCount(prompts, box.id) }))
      .map(({ box, cards }) => ({ box, cards, ...statusOf(box, cards) }));
    const count = prompts.length + statuses.filter(({ kind, cards }) => kind === 'waiting' && cards === 0).length;
    const listed = statuses
      .toSorted((a, b) => Number(b.kind === 'waiting') - Number(a.kind === 'waiting'))
      .slice(0, MOST_IN_MENU)
      // A menu reads a lone ampersand as the mark of a shortcut.
      .map(({ box, text }) => ({
        id: box.id,
        label: `${text}: ${reveal(box.title ?? box.name).replaceAll('&', '&&')}`,
      }));
    const summary = `${plural(this.#running.size, 'box', 'boxes')} running, ${count} waiting`;
    const picture = JSON.stringify([summary, listed]);
    if (picture === this.#drawn) return;
    this.#drawn = picture;

    const panic = (action: 'freeze' | 'thaw') => (): void => {
      this.#client.call('boxes.panic', { action }).catch((error: unknown) => {
        new Notification({ title: 'That did not work', body: messageOf(error) }).show();
      });
    };
    const enabled = this.#running.size > 0;
    app.setBadgeCount(count);
    this.#tray.setImage(trayIcon(count));
    this.#tray.setToolTip(`Vitrine: ${summary}`);
    this.#tray.setContextMenu(
      Menu.buildFromTemplate([
        { label: 'Open Vitrine', click: () => this.#window.show() },
        { label: summary, enabled: false },
        ...listed.map(({ id, label }) => ({ label, click: () => this.#window.show({ type: 'show-box', box: id }) })),
        { type: 'separator' },
        { label: 'Freeze every box', enabled, click: panic('freeze') },
        { label: 'Thaw every box', enabled, click: panic('thaw') },
        { type: 'separator' },
        { label: 'Quit Vitrine', click: () => app.quit() },
      ]),
    );
  }
}
