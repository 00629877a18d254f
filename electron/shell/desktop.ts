import { app, dialog, shell } from 'electron';
import { Resident } from '../broker/resident.ts';
import { messageOf } from '../contract/errors.ts';
import { setChildScriptStarter } from '../system/child-script.ts';
import { withoutOwnFolders } from '../system/search-path.ts';
import { claimAppId } from './app-id.ts';
import { Attention } from './attention.ts';
import { harden } from './hardening.ts';
import { personsEnvironment } from './login-environment.ts';
import { installMenu } from './menu.ts';
import { guardQuitting } from './quitting.ts';
import { startUtility } from './utility-process.ts';
import { MainWindow } from './window.ts';

interface Started {
  broker: Resident;
  attention: Attention;
}

/** Puts the app together. The window opens at once, and says why if the broker cannot start. */
export function openDesktop(): void {
  const environment = personsEnvironment();
  // Electron opens a link by running xdg-open from this `PATH`. Boxes and editors get the person's, which was copied above.
  if (process.platform === 'linux') process.env.PATH = withoutOwnFolders(process.env.PATH);
  let started: Started | null = null;
  let starting: Promise<Started> | null = null;

  const start = async (): Promise<Started> => {
    const env = await environment;
    const broker = await Resident.start({ role: 'app', openUrl: (url) => shell.openExternal(url) });
    broker.lost.catch((error: unknown) => {
      dialog.showErrorBox('Vitrine cannot go on', messageOf(error));
      app.exit(1);
    });
    const attention = new Attention(broker.openSession(env), window);
    await attention.start();
    return (started = { broker, attention });
  };
  const window: MainWindow = new MainWindow(async () => {
    starting ??= start().catch((error: unknown) => {
      starting = null;
      process.stderr.write(`vitrine: ${messageOf(error)}\n`);
      throw error;
    });
    return (await starting).broker.openSession(await environment);
  });

  harden();
  claimAppId();
  setChildScriptStarter(startUtility);
  installMenu((command) => window.show({ type: 'command', command }));
  guardQuitting(window, {
    running: () => started?.attention.running ?? [],
    canGoOn: () => Boolean(started?.broker.joined),
    stopAll: async () => started?.broker.openSession({}).call('boxes.interrupt', {}),
    async close() {
      await started?.broker.close();
      return started ? 0 : 1;
    },
  });
  app.on('second-instance', () => window.show());
  app.on('activate', () => window.show());
  window.show();
}
