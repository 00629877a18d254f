import { app, BrowserWindow, dialog, Menu, nativeTheme, screen, type Rectangle } from 'electron';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Client } from '../contract/api.ts';
import type { ShellEvent } from '../contract/shell.ts';
import { builtFile } from '../system/installation.ts';
import { PAGE_URL } from './hardening.ts';
import { PageSession } from './page-session.ts';

/** A page that dies this often in a minute would die again; reloading it for ever would take the processor. */
const MOST_CRASHES = 5;

const boundsSchema = z.object({
  version: z.literal(1),
  bounds: z.object({ x: z.int(), y: z.int(), width: z.int().positive(), height: z.int().positive() }),
});
const boundsFile = (): string => join(app.getPath('userData'), 'bounds.json');

function lastBounds(): Partial<Rectangle> {
  try {
    const { bounds } = boundsSchema.parse(JSON.parse(readFileSync(boundsFile(), 'utf8')));
    const area = screen.getDisplayMatching(bounds).workArea;
    const onScreen =
      bounds.x < area.x + area.width &&
      bounds.x + bounds.width > area.x &&
      bounds.y >= area.y &&
      bounds.y < area.y + area.height;
    return onScreen ? bounds : { width: bounds.width, height: bounds.height };
  } catch {
    return { width: 1280, height: 800 };
  }
}

function rememberBounds(bounds: Rectangle): void {
  try {
    writeFileSync(boundsFile(), JSON.stringify({ version: 1, bounds }));
  } catch {
    // A full disk must not keep the window from closing.
  }
}

/** The app's one window. It can be closed and opened again while the broker and its boxes carry on. */
export class MainWindow {
  readonly #openSession: () => Promise<Client>;
  #open: { window: BrowserWindow; page: PageSession } | null = null;
  #crashes: number[] = [];
  #untold: ShellEvent[] = [];

  constructor(openSession: () => Promise<Client>) {
    this.#openSession = openSession;
  }

  get current(): BrowserWindow | null {
    return this.#open?.window ?? null;
  }

  /** Only ever for something the person did: a box must not be able to take the focus. */
  show(event?: ShellEvent): void {
    if (this.#open && !this.#open.window.isFocused()) {
      if (this.#open.window.isMinimized()) this.#open.window.restore();
      this.#open.window.show();
    }
    this.#open ??= this.#create();
    for (const each of this.#untold.splice(0)) this.tell(each);
    if (event) this.tell(event);
  }

  /** Does not raise the window. A closed one is told when it next opens. */
  tell(event: ShellEvent): void {
    if (this.#open) this.#open.page.send(event);
    else this.#untold.push(event);
  }

  #create(): { window: BrowserWindow; page: PageSession } {
    const window = new BrowserWindow({
      ...lastBounds(),
      minWidth: 900,
      minHeight: 560,
      title: 'Vitrine',
      autoHideMenuBar: true,
      backgroundColor: nativeTheme.shouldUseDarkColors ? '#15171a' : '#ffffff',
      webPreferences: {
        preload: builtFile('preload.cjs'),
        sandbox: true,
        contextIsolation: true,
        nodeIntegration: false,
        webviewTag: false,
        spellcheck: false,
        devTools: !app.isPackaged,
        // A throttled page acknowledges output slowly, which would slow the boxes it shows.
        backgroundThrottling: false,
      },
    });

    window.on('close', () => rememberBounds(window.getNormalBounds()));
    window.on('closed', () => (this.#open = null));
    window.on('focus', () => window.flashFrame(false));
    window.webContents.on('render-process-gone', (_event, { reason }) => this.#recover(window, reason));
    window.webContents.on('context-menu', (_event, { isEditable, selectionText }) => {
      if (!isEditable && !selectionText) return;
      Menu.buildFromTemplate([{ role: 'copy' }, { role: 'paste', enabled: isEditable }]).popup({ window });
    });
    const page = new PageSession(window, this.#openSession);
    // Rejects when a reload or a close overtakes it.
    window.loadURL(PAGE_URL).catch(() => undefined);
    return { window, page };
  }

  #recover(window: BrowserWindow, reason: string): void {
    if (reason === 'clean-exit') return;
    this.#crashes = [...this.#crashes.filter((time) => Date.now() - time < 60_000), Date.now()];
    const reload = (): void => {
      if (!window.isDestroyed()) window.webContents.reload();
    };
    if (this.#crashes.length <= MOST_CRASHES) return void setImmediate(reload);
    void dialog
      .showMessageBox(window, {
        type: 'error',
        message: `The window keeps failing (${reason})`,
        detail: 'Your boxes are still running, and "vitrine ls" and "vitrine prompts" reach them from a terminal.',
        buttons: ['Try again'],
      })
      .then(reload);
  }
}
