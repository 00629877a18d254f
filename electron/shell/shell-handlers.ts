import { app, clipboard, dialog, shell, type BrowserWindow } from 'electron';
import { readFile, realpath, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type * as z from 'zod';
import type { Client } from '../contract/api.ts';
import { textOf } from '../contract/decode.ts';
import { VitrineError } from '../contract/errors.ts';
import type { Rule } from '../contract/rules.ts';
import { MAX_TRANSFER, type ShellMethodName, type shellMethods, type ShellResult } from '../contract/shell.ts';
import { formatBytes } from '../contract/text.ts';
import { isWithin } from '../system/paths.ts';
import { DEMO_HOST, prepareDemo } from './demo.ts';
import { editorCommand, startEditor } from './editor.ts';
import { parseLink } from './links.ts';
import { personsEnvironment } from './login-environment.ts';
import { clipboardPicture } from './picture.ts';

export type ShellHandlers = {
  [Name in ShellMethodName]: (params: z.output<(typeof shellMethods)[Name]['params']>) => Promise<ShellResult<Name>>;
};

interface Context {
  window: BrowserWindow;
  client: () => Client;
  connect: () => Promise<void>;
  cardShown: (prompt: string) => void;
}

/** The page never names a file to read or write: the person does, in the system's own dialog. */
export function shellHandlers({ window, client, connect, cardShown }: Context): ShellHandlers {
  const home = app.getPath('home');
  return {
    'shell.connect': () => connect().then(() => null),

    'shell.chooseFolder': async ({ title, start = home }) => {
      const { filePaths } = await dialog.showOpenDialog(window, {
        title,
        defaultPath: start,
        properties: ['openDirectory', 'createDirectory'],
      });
      return filePaths[0] ?? null;
    },

    'shell.saveFile': async ({ name, content }) => {
      const { canceled, filePath } = await dialog.showSaveDialog(window, { defaultPath: join(home, basename(name)) });
      if (canceled) return null;
      await writeFile(filePath, content);
      return filePath;
    },

    'shell.openFile': async ({ extensions }) => {
      const filters = [
        { name: extensions.join(', '), extensions },
        { name: 'All files', extensions: ['*'] },
      ];
      const [path] = (await dialog.showOpenDialog(window, { defaultPath: home, filters, properties: ['openFile'] }))
        .filePaths;
      if (path === undefined) return null;
      const stats = await stat(path);
      if (!stats.isFile() || stats.size > MAX_TRANSFER) {
        throw new VitrineError('limit', `${path} must be an ordinary file of at most ${formatBytes(MAX_TRANSFER)}.`);
      }
      return { path, content: textOf(await readFile(path)) };
    },

    'shell.openLink': async ({ url }) => {
      const link = parseLink(url);
      const { response } = await dialog.showMessageBox(window, {
        type: 'question',
        message: `Open ${link.host} in your browser?`,
        detail: `${link.href}\n\nYour browser is outside the box, and the site receives everything in this address.`,
        buttons: ['Cancel', 'Open', 'Copy address'],
        defaultId: 0,
        cancelId: 0,
        noLink: true,
      });
      if (response === 1) await shell.openExternal(link.href);
      if (response === 2) await clipboard.writeText(link.href);
      return null;
    },

    'shell.openPort': async ({ box, port, page, secure }) => {
      const { ports } = await client().call('boxes.get', { box });
      const hostPort =
        ports.find((each) => each.port === port)?.hostPort ??
        (await client().call('ports.publish', { box, port })).hostPort;
      if (hostPort === null) throw new VitrineError('failed', `Port ${port} could not be published.`);
      await shell.openExternal(new URL(`${secure ? 'https' : 'http'}://127.0.0.1:${hostPort}${page}`).href);
      return null;
    },

    'shell.openInEditor': async ({ box, checkOnly, ...place }) => {
      const { project } = await client().call('boxes.get', { box });
      const { editor } = await client().call('settings.get', {});
      const env = await personsEnvironment();
      const command = editorCommand(editor, env, project, place);
      if (!checkOnly) await startEditor(command, env, project);
      return null;
    },

    'shell.copy': async ({ content }) => {
      await clipboard.writeText(content);
      return null;
    },
    'shell.paste': async () => clipboard.readText(),
    'shell.pastePicture': clipboardPicture,

    'shell.cardShown': async ({ prompt }) => {
      cardShown(prompt);
      return null;
    },
    'shell.prepareDemo': async () => {
      const demo = await prepareDemo(home);
      // The last demo's answers would leave this one with no card to show.
      const folder = await realpath(demo.project);
      const rules = await client().call('rules.list', {});
      const isOfDemo = ({ project, target }: Rule): boolean =>
        project === folder || isWithin(target, dirname(folder)) || target.split(':', 1)[0] === DEMO_HOST;
      for (const { id } of rules.filter(isOfDemo)) await client().call('rules.remove', { rule: id });
      return demo;
    },
  };
}
