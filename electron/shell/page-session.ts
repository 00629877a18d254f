import { ipcMain, type BrowserWindow, type IpcMainInvokeEvent } from 'electron';
import * as z from 'zod';
import { methods, type Client, type MethodName } from '../contract/api.ts';
import { toWireError, VitrineError } from '../contract/errors.ts';
import { shellMethods, type Reply, type ShellMethodName, type WindowEvent } from '../contract/shell.ts';
import { AllowGuard } from './allow-guard.ts';
import { CALL_CHANNEL, EVENT_CHANNEL } from './channels.ts';
import { APP_ORIGIN } from './hardening.ts';
import { shellHandlers, type ShellHandlers } from './shell-handlers.ts';

function parse<Schema extends z.ZodType>(schema: Schema, params: unknown): z.output<Schema> {
  const parsed = schema.safeParse(params);
  if (parsed.success) return parsed.data;
  throw new VitrineError('usage', z.prettifyError(parsed.error));
}

/** The one path between a window's page and everything trusted. Each load of the page gets a new broker session. */
export class PageSession {
  readonly #window: BrowserWindow;
  readonly #openSession: () => Promise<Client>;
  readonly #handlers: ShellHandlers;
  #client: Client | null = null;
  #guard = new AllowGuard();
  #loads = 0;
  /** What was asked of a page that is still loading, such as the box of a clicked notification. */
  readonly #pending = new Map<WindowEvent['type'], WindowEvent>();

  constructor(window: BrowserWindow, openSession: () => Promise<Client>) {
    this.#window = window;
    this.#openSession = openSession;
    this.#handlers = shellHandlers({
      window,
      client: () => this.#connected(),
      connect: () => this.#connect(),
      cardShown: (prompt) => this.#guard.cardShown(prompt),
    });
    ipcMain.handle(CALL_CHANNEL, (event, method: unknown, params: unknown) => this.#receive(event, method, params));
    // A viewer that is gone acknowledges nothing, and would pause its boxes.
    window.webContents.on('did-navigate', () => this.#disconnect());
    window.webContents.on('render-process-gone', () => this.#disconnect());
    window.on('closed', () => {
      ipcMain.removeHandler(CALL_CHANNEL);
      this.#disconnect();
    });
    window.on('focus', () => {
      this.#guard.windowFocused();
      if (this.#client) this.send({ type: 'focused' });
    });
  }

  send(event: WindowEvent): void {
    if (this.#client) this.#window.webContents.send(EVENT_CHANNEL, event);
    else this.#pending.set(event.type, event);
  }

  async #receive({ senderFrame }: IpcMainInvokeEvent, method: unknown, params: unknown): Promise<Reply> {
    try {
      if (senderFrame !== this.#window.webContents.mainFrame || senderFrame.origin !== APP_ORIGIN) {
        throw new VitrineError('refused', 'Only the window’s own page may call.');
      }
      return { result: await this.#dispatch(typeof method === 'string' ? method : '', params) };
    } catch (error) {
      return { error: toWireError(error) };
    }
  }

  #dispatch(method: string, params: unknown): unknown {
    if (Object.hasOwn(shellMethods, method)) {
      const name = method as ShellMethodName;
      return this.#handlers[name](parse(shellMethods[name].params, params) as never);
    }
    if (!Object.hasOwn(methods, method)) throw new VitrineError('usage', 'There is no such method.');
    if (method === 'prompts.answer') {
      const { prompt, effect } = parse(methods[method].params, params);
      if (effect === 'allow') this.#guard.assertSeen(prompt);
    }
    // The session checks the parameters against the same table.
    return this.#connected().call(method as MethodName, params as never);
  }

  #connected(): Client {
    if (!this.#client) throw new VitrineError('unavailable', 'The window is not connected to the broker.');
    return this.#client;
  }

  async #connect(): Promise<void> {
    this.#disconnect();
    const load = this.#loads;
    const client = await this.#openSession();
    if (load !== this.#loads) return client.close();
    this.#client = client;
    client.onEvent((event) => {
      if (this.#client !== client) return;
      if (event.type === 'prompt') this.#guard.cardChanged(event.prompt.id);
      if (event.type === 'prompt-ended') this.#guard.cardEnded(event.prompt);
      // A view crosses IPC with the whole buffer beneath it, which may be a pool holding other data.
      const isBytes = event.type === 'output' || event.type === 'replay';
      this.send(isBytes ? { ...event, data: new Uint8Array(event.data) } : event);
    });
    for (const event of this.#pending.values()) this.send(event);
    this.#pending.clear();
  }

  #disconnect(): void {
    this.#loads += 1;
    this.#guard = new AllowGuard();
    void this.#client?.close();
    this.#client = null;
  }
}
