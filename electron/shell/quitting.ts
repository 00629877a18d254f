import { app, dialog, powerMonitor, type MessageBoxOptions } from 'electron';
import type { Box } from '../contract/boxes.ts';
import { plural, reveal } from '../contract/text.ts';
import type { MainWindow } from './window.ts';

const MOST_NAMES = 5;

async function agreesToQuit(window: MainWindow, boxes: Box[]): Promise<boolean> {
  const names = boxes.slice(0, MOST_NAMES).map(({ name }) => reveal(name));
  if (boxes.length > MOST_NAMES) names.push(`${boxes.length - MOST_NAMES} more`);
  const options: MessageBoxOptions = {
    type: 'warning',
    message: `Quit and stop ${plural(boxes.length, 'running box', 'running boxes')}?`,
    detail: `${new Intl.ListFormat('en').format(names)} will end, and can be resumed when you come back. To leave boxes running, close the window instead.`,
    buttons: ['Cancel', 'Stop and quit'],
    defaultId: 0,
    cancelId: 0,
    noLink: true,
  };
  const { response } = await (window.current
    ? dialog.showMessageBox(window.current, options)
    : dialog.showMessageBox(options));
  return response === 1;
}

/** Boxes die with their broker, so quitting asks first. A signal or a shutdown has nobody to ask. */
export function guardQuitting(window: MainWindow, running: () => Box[], close: () => Promise<number>): void {
  let asking = false;
  let leaving = false;
  const leave = (): void => {
    if (leaving) return;
    leaving = true;
    window.current?.close();
    close().then(
      (status) => app.exit(status),
      () => app.exit(1),
    );
  };

  app.on('before-quit', (event) => {
    event.preventDefault();
    if (asking || leaving) return;
    if (running().length === 0) return leave();
    asking = true;
    void agreesToQuit(window, running()).then((agreed) => {
      asking = false;
      if (agreed) leave();
    });
  });
  app.on('window-all-closed', () => {
    if (process.platform !== 'darwin' && running().length === 0) leave();
  });
  powerMonitor.on('shutdown', leave);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, leave);
}
