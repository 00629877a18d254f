import { app, Menu, nativeTheme, Notification, Tray } from 'electron';
import type { Client } from '../contract/api.ts';
import type { Box } from '../contract/boxes.ts';
import { messageOf } from '../contract/errors.ts';
import type { BrokerEvent } from '../contract/events.ts';
import type { Prompt } from '../contract/prompts.ts';
import type { Settings } from '../contract/settings.ts';
import { plural, reveal } from '../contract/text.ts';
import { WANTS } from '../contract/window.ts';
import { trayIcon } from './tray-icon.ts';
import type { MainWindow } from './window.ts';

/** What shows outside the window: the tray, the badge and notifications. None of them can allow anything. */
export class Attention {
  readonly #client: Client;
  readonly #window: MainWindow;
  readonly #tray = new Tray(trayIcon(0));
  readonly #running = new Map<string, Box>();
  readonly #waiting = new Map<string, Prompt>();
  /** At most one a box, however much it asks. */
  readonly #notifications = new Map<string, Notification>();
  #notify = true;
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
    else if (event.type === 'box' && event.box.state !== 'ended') this.#running.set(event.box.id, event.box);
    else if (event.type === 'box') this.#running.delete(event.box.id);
    else if (event.type === 'box-removed') this.#running.delete(event.box);
    else if (event.type === 'prompt' && event.prompt.held) this.#announce(event.prompt);
    else if (event.type === 'prompt-ended') this.#withdraw(event.prompt);
    else return;
    this.#draw();
  }

  #nameOf(box: string): string {
    return reveal(this.#running.get(box)?.name ?? 'A box');
  }

  #announce(prompt: Prompt): void {
    this.#waiting.set(prompt.id, prompt);
    if (!this.#notify || this.#window.current?.isFocused() || this.#notifications.has(prompt.box)) return;
    this.#window.current?.flashFrame(true);
    // No target: notifications cut text short, read it as markup, and show on a locked screen.
    const notification = new Notification({
      title: `${this.#nameOf(prompt.box)} is waiting`,
      body: `It wants to ${WANTS[prompt.kind].summary}. Open Vitrine to answer.`,
    });
    notification.on('click', () => this.#window.show({ type: 'show-box', box: prompt.box }));
    notification.on('failed', () => this.#notifications.delete(prompt.box));
    this.#notifications.set(prompt.box, notification);
    notification.show();
  }

  #withdraw(prompt: string): void {
    this.#waiting.delete(prompt);
    for (const [box, notification] of this.#notifications) {
      if (this.#waiting.values().some((other) => other.box === box)) continue;
      notification.close();
      this.#notifications.delete(box);
    }
  }

  #draw(): void {
    const count = this.#waiting.size;
    const asking = [...new Set(this.#waiting.values().map(({ box }) => box))].slice(0, 8);
    const summary = `${plural(this.#running.size, 'box', 'boxes')} running, ${count} waiting`;
    const picture = [summary, ...asking].join();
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
        ...asking.map((box) => ({
          label: `${this.#nameOf(box)} is waiting`,
          click: () => this.#window.show({ type: 'show-box', box }),
        })),
        { type: 'separator' },
        { label: 'Freeze every box', enabled, click: panic('freeze') },
        { label: 'Resume every box', enabled, click: panic('thaw') },
        { type: 'separator' },
        { label: 'Quit Vitrine', click: () => app.quit() },
      ]),
    );
  }
}
