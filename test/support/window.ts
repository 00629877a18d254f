import AxeBuilder from '@axe-core/playwright';
import { expect, type ElectronApplication, type Locator, type Page } from '@playwright/test';
import { join } from 'node:path';
import type { MethodName, Params, Result } from '../../electron/contract/api.ts';
import type { StartInput } from '../../electron/contract/boxes.ts';
import { root } from './checkout.ts';
import type { Machine } from './machine.ts';

const THEMES = ['light', 'dark'] as const;

/** The real app's window, with the system's own dialogs and browser replaced by ones that a test can read. */
export class AppWindow {
  readonly app: ElectronApplication;
  readonly page: Page;
  readonly #machine: Machine;

  private constructor(app: ElectronApplication, page: Page, machine: Machine) {
    this.app = app;
    this.page = page;
    this.#machine = machine;
  }

  static async of(app: ElectronApplication, page: Page, machine: Machine) {
    await app.evaluate(({ dialog, shell }) => {
      const desktop = ((globalThis as any).desktop ??= { path: null, button: 'Cancel', messages: [], opened: [] });
      dialog.showOpenDialog = async () => ({ canceled: !desktop.path, filePaths: desktop.path ? [desktop.path] : [] });
      dialog.showSaveDialog = async () => ({ canceled: !desktop.path, filePath: desktop.path ?? '' });
      dialog.showMessageBox = async (...args: any[]) => {
        const { message, detail, buttons } = args.at(-1);
        desktop.messages.push(`${message}\n${detail}`);
        return { response: buttons.indexOf(desktop.button), checkboxChecked: false };
      };
      shell.openExternal = async (url) => void desktop.opened.push(url);
    });
    await expect(page.getByRole('navigation')).toBeVisible({ timeout: 120_000 });
    return new AppWindow(app, page, machine);
  }

  /** What the person picks in the next file dialogs (`path`) or message boxes (`button`). */
  willChoose(choice: { path?: string | null; button?: string }) {
    return this.app.evaluate((_, choice) => void Object.assign((globalThis as any).desktop, choice), choice);
  }

  /** The message boxes shown, and the addresses handed to the browser. */
  desktop(): Promise<{ messages: string[]; opened: string[] }> {
    return this.app.evaluate(() => (globalThis as any).desktop);
  }

  /** Calls the broker as the page does. */
  async call<Name extends MethodName>(method: Name, params: Params<Name>): Promise<Result<Name>> {
    const reply = await this.page.evaluate(([method, params]) => (window as any).vitrine.call(method, params), [
      method,
      params,
    ] as unknown[]);
    if (reply.error) throw new Error(reply.error.message);
    return reply.result;
  }

  /** Starts a shell script in a box, without the form. */
  start(script: string, options: Partial<StartInput> = {}) {
    const terminal = { cols: 80, rows: 24 };
    return this.call('boxes.start', {
      cwd: this.#machine.project.path,
      command: ['sh', '-c', script],
      detach: true,
      terminal,
      ...options,
    });
  }

  /** Starts a script and shows its box. */
  async run(script: string, options: Partial<StartInput> = {}) {
    const box = await this.start(script, options);
    await this.showBox(box.name);
    return box;
  }

  /** The New box form, as a person fills it in. */
  async runAgent({ folder, task }: { folder?: string; task?: string } = {}) {
    await this.go('New box');
    await this.willChoose({ path: folder ?? this.#machine.project.path });
    await this.button('Choose a folder…').click();
    if (task) await this.page.getByRole('textbox', { name: 'Task' }).fill(task);
    await this.button('Run').click();
    await expect(this.page.getByRole('textbox', { name: 'Terminal input' })).toBeFocused();
  }

  button(name: string | RegExp, within: Page | Locator = this.page) {
    return within.getByRole('button', { name, exact: true });
  }

  go(name: 'New box' | 'Wall' | 'Rules' | 'Insights' | 'Settings') {
    return this.button(name, this.page.getByRole('navigation')).click();
  }

  async showBox(name: string) {
    const list = this.page.getByRole('listbox', { name: 'Boxes' });
    const row = list.locator(`[data-name="${name}"]`);
    // The list takes no pointer while it scrolls, and on focus it undoes a scroll that it has yet to hear of.
    // A box that ends meanwhile moves to another part of it.
    await expect(async () => {
      // Only the rows on the screen are drawn, so each try looks one screen further.
      if ((await row.count()) === 0) {
        await list.evaluate((rows) => {
          const next = rows.scrollTop + rows.clientHeight;
          rows.scrollTop = next >= rows.scrollHeight - 1 ? 0 : next;
        });
      }
      await row.scrollIntoViewIfNeeded({ timeout: 3000 });
      await this.page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
      await expect(row).toHaveCSS('pointer-events', 'auto');
      await row.click();
      const { title } = await this.call('boxes.get', { box: name });
      await expect(this.page.getByRole('heading', { level: 1 })).toHaveText(title ?? name, { timeout: 5000 });
    }).toPass({ timeout: 60_000 });
    await expect(this.page.getByRole('textbox', { name: 'Terminal input' })).toBeFocused();
  }

  tab(name: string | RegExp) {
    return this.page.getByRole('tab', { name }).click();
  }

  /** The rows on screen of the full-size terminal. */
  get terminal() {
    return this.page.locator('.terminal-host .xterm-rows');
  }

  get card() {
    return this.page.getByRole('complementary', { name: 'Asking' }).getByRole('article');
  }

  /** Waits out the guard, as a person reading the card does. */
  allow(label = 'Allow') {
    return this.button(label, this.card).click();
  }

  deny() {
    return this.button('Deny', this.card).click();
  }

  async resize(width: number, height: number) {
    await this.app.evaluate(({ BrowserWindow }, size) => BrowserWindow.getAllWindows()[0]!.setContentSize(...size), [
      width,
      height,
    ] as [number, number]);
    await this.page.waitForFunction((width) => innerWidth === width, width);
  }

  async #inEachTheme(step: (theme: string) => Promise<unknown>) {
    for (const colorScheme of THEMES) {
      await this.page.emulateMedia({ colorScheme });
      await this.page.evaluate(async () => {
        for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
        for (const animation of document.getAnimations()) if (animation instanceof CSSTransition) animation.finish();
      });
      await step(colorScheme);
    }
  }

  /** Writes test-results/screens/NAME-light.png and NAME-dark.png. */
  screenshot(name: string) {
    return this.#inEachTheme((theme) =>
      this.page.screenshot({ path: join(root, `test-results/screens/${name}-${theme}.png`) }),
    );
  }

  /** Fails on a serious or critical finding of axe, in light or dark. */
  expectAccessible(name: string) {
    return this.#inEachTheme(async (theme) => {
      // The newer mode opens a second window, which the app refuses. What a box draws is the box's own.
      // An announcement, already spoken, stays a few seconds after the button that it names has gone.
      const axe = new AxeBuilder({ page: this.page }).setLegacyMode();
      const { violations } = await axe.exclude('.xterm-rows').exclude('[data-live-announcer]').analyze();
      const findings = violations
        .filter(({ impact }) => impact === 'serious' || impact === 'critical')
        .flatMap(({ id, nodes }) =>
          nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 200)} ${failureSummary}`),
        );
      expect.soft(findings, `${name}, ${theme}`).toEqual([]);
    });
  }
}
