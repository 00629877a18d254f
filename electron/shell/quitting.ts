import { app, dialog, powerMonitor, type MessageBoxOptions } from 'electron';
import type { Box } from '../contract/boxes.ts';
import { plural, reveal } from '../contract/text.ts';
import type { MainWindow } from './window.ts';

const MOST_NAMES = 5;

const [CANCEL, STOP, LEAVE] = ['Cancel', 'Stop and quit', 'Leave them running'];

/** What quitting needs to know and do. */
interface Work {
  running(): Box[];
  /** Whether the boxes belong to a broker that the app has only joined, and so can go on without it. */
  canGoOn(): boolean;
  stopAll(): Promise<unknown>;
  /** Resolves to the app's exit status. */
  close(): Promise<number>;
}

async function ask(window: MainWindow, boxes: Box[], canGoOn: boolean): Promise<string | undefined> {
  const names = boxes.slice(0, MOST_NAMES).map(({ name }) => reveal(name));
  if (boxes.length > MOST_NAMES) names.push(`${boxes.length - MOST_NAMES} more`);
  const buttons = [CANCEL, STOP, ...(canGoOn ? [LEAVE] : [])];
  const otherwise = canGoOn
    ? 'They can also keep running without the app, but then nobody is there to answer their cards.'
    : 'To leave boxes running, close the window instead.';
  const options: MessageBoxOptions = {
    type: 'warning',
    message: `Quit and stop ${plural(boxes.length, 'running box', 'running boxes')}?`,
    detail: `${new Intl.ListFormat('en').format(names)} will end, and can be resumed when you come back. ${otherwise}`,
    buttons,
    defaultId: 0,
    cancelId: 0,
    noLink: true,
  };
  const { response } = await (window.current
    ? dialog.showMessageBox(window.current, options)
    : dialog.showMessageBox(options));
  return buttons[response];
}

/** Boxes die with their broker, so quitting asks first. A signal or a shutdown has nobody to ask. */
export function guardQuitting(window: MainWindow, work: Work): void {
  let asking = false;
  let leaving = false;
  const leave = (): void => {
    if (leaving) return;
    leaving = true;
    window.current?.close();
    work.close().then(
      (status) => app.exit(status),
      () => app.exit(1),
    );
  };

  app.on('before-quit', (event) => {
    event.preventDefault();
    if (asking || leaving) return;
    if (work.running().length === 0) return leave();
    asking = true;
    void ask(window, work.running(), work.canGoOn()).then(async (answer) => {
      if (answer === STOP && work.canGoOn()) await work.stopAll().catch(() => undefined);
      asking = false;
      if (answer === STOP || answer === LEAVE) leave();
    });
  });
  app.on('window-all-closed', () => {
    if (process.platform !== 'darwin' && work.running().length === 0) leave();
  });
  powerMonitor.on('shutdown', leave);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, leave);
}
