import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { basename, delimiter, isAbsolute, resolve } from 'node:path';
import { VitrineError } from '../contract/errors.ts';
import { reveal } from '../contract/text.ts';
import { isWithin, realPathOrNull } from '../system/paths.ts';
import { findProgram } from '../system/search-path.ts';

interface Place {
  path: string;
  line?: number;
  column?: number;
}

type Arguments = (place: Required<Place>) => string[];

const suffixed: Arguments = ({ path, line, column }) => [`${path}:${line}:${column}`];
const goTo: Arguments = (place) => ['--goto', ...suffixed(place)];
const lineFlag: Arguments = ({ path, line }) => ['--line', String(line), path];
const plusLine: Arguments = ({ path, line }) => [`+${line}`, path];

/** Editors with a window of their own, in the order in which they are looked for, and how each is told of a line. */
const EDITORS = new Map<string, Arguments>([
  ...['code', 'cursor', 'windsurf', 'codium', 'code-insiders'].map((name) => [name, goTo] as const),
  ...['zed', 'zeditor', 'subl'].map((name) => [name, suffixed] as const),
  ...['idea', 'webstorm', 'pycharm', 'goland', 'clion', 'rustrover', 'kate'].map((name) => [name, lineFlag] as const),
  ...['gvim', 'mvim', 'emacs', 'gedit'].map((name) => [name, plusLine] as const),
]);

const nameOf = (program: string): string => basename(program).replace(/\.(exe|cmd|sh)$/i, '');

const isOutside = (path: string, project: string): boolean =>
  !isWithin(path, project) && !isWithin(realPathOrNull(path) ?? path, project);

/** The person's `PATH` without the project's folders, where the box could have put a program. */
function pathOutside(env: Record<string, string>, project: string): string {
  const folders = (env.PATH ?? env.Path ?? '').split(delimiter);
  return folders.filter((folder) => isAbsolute(folder) && isOutside(folder, project)).join(delimiter);
}

function findEditor(chosen: string, env: Record<string, string>, project: string): string {
  const usual = [env.VISUAL, env.EDITOR]
    .map((command) => command?.split(' ')[0] ?? '')
    .filter((program) => EDITORS.has(nameOf(program)));
  for (const name of chosen ? [chosen] : [...usual, ...EDITORS.keys()]) {
    const program = findProgram(name, pathOutside(env, project), '/');
    if (program !== null && isOutside(program, project)) return program;
  }
  const what = chosen ? `The editor ${reveal(chosen)} was not found` : 'No editor was found';
  throw new VitrineError('unavailable', `${what}. Name yours under Editor in Settings.`);
}

/** The command that opens a file of the project. The path comes from a box, so it must lead to an ordinary file in there. */
export function editorCommand(chosen: string, env: Record<string, string>, project: string, place: Place): string[] {
  const path = realPathOrNull(resolve(project, place.path));
  if (!isWithin(path ?? resolve(project, place.path), project)) {
    throw new VitrineError('refused', `${reveal(place.path)} leads outside the box’s project, so it was not opened.`);
  }
  if (path === null || !statSync(path).isFile()) {
    throw new VitrineError(
      'not-found',
      `There is no file ${reveal(place.path)} in your project. A draft’s new files arrive when you apply it.`,
    );
  }
  const program = findEditor(chosen.trim(), env, project);
  const args = EDITORS.get(nameOf(program))?.({ path, line: place.line ?? 1, column: place.column ?? 1 }) ?? [path];
  if (!/\.(cmd|bat)$/i.test(program)) return [program, ...args];
  // Windows runs such a program through its command interpreter, which would read a file's name as commands.
  if (/["%!^&|<>()\r\n]/.test(path))
    throw new VitrineError('refused', `The name of ${reveal(place.path)} is not safe to pass to that editor.`);
  return [`${env.SystemRoot ?? 'C:\\Windows'}\\System32\\cmd.exe`, '/d', '/c', 'call', program, ...args];
}

export async function startEditor(
  [program = '', ...args]: string[],
  own: Record<string, string>,
  project: string,
): Promise<void> {
  // An editor's command is usually a script, which looks up the programs that it runs.
  const env = { ...own, PATH: pathOutside(own, project) };
  const child = spawn(program, args, { cwd: '/', env, stdio: 'ignore', detached: true, windowsHide: true });
  child.unref();
  await once(child, 'spawn');
}
