import { callShell } from '../broker.ts';
import { attempt, toast } from './toasts.ts';

/** Resolves to the path, or null when the person cancels. */
export function chooseFolder(title: string, start?: string): Promise<string | null> {
  return callShell('shell.chooseFolder', { title, start });
}

/** Asks where, then writes the text. Resolves to the path, or null when the person cancels. */
export function saveFile(name: string, content: string): Promise<string | null> {
  return callShell('shell.saveFile', { name, content });
}

export function openFile(extensions: string[]): Promise<{ path: string; content: string } | null> {
  return callShell('shell.openFile', { extensions });
}

export function copyText(content: string): void {
  attempt(callShell('shell.copy', { content }).then(() => toast('Copied')));
}
