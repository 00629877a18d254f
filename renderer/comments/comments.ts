import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import type { Box } from '../../electron/contract/boxes.ts';
import { VitrineError } from '../../electron/contract/errors.ts';
import { BEFORE_ENTER_MS, pasted } from '../../electron/contract/paste.ts';
import { reveal } from '../../electron/contract/text.ts';
import { resumeBox } from '../boxes/resume.ts';
import { call } from '../broker.ts';
import { useStore } from '../store.ts';

const MOST_QUOTED = 200;

/** A remark on one line of a diff. */
export interface LineComment {
  path: string;
  /** In the new version, unless the line was removed. */
  line: number;
  removed: boolean;
  code: string;
  text: string;
}

const NONE: LineComment[] = [];

/** By box. They outlast the window, since a review can take longer than a sitting. */
const useAll = create<Record<string, LineComment[]>>()(persist(() => ({}), { name: 'line-comments' }));

export const useComments = (box: string): LineComment[] => useAll((all) => all[box] ?? NONE);

export const isOn = (one: LineComment, other: LineComment): boolean =>
  one.path === other.path && one.line === other.line && one.removed === other.removed && one.code === other.code;

export function setComments(box: string, change: (comments: LineComment[]) => LineComment[]): void {
  const listed = new Set(useStore.getState().boxes.map(({ id }) => id));
  const all = Object.entries({ ...useAll.getState(), [box]: change(useAll.getState()[box] ?? NONE) });
  useAll.setState(Object.fromEntries(all.filter(([id, comments]) => listed.has(id) && comments.length > 0)), true);
}

/** The box wrote the names and the code, so neither may break a line and pass for the person's words. */
function asMessage(comments: LineComment[]): string {
  const parts = comments
    .toSorted((a, b) => a.path.localeCompare(b.path) || a.line - b.line)
    .map(({ path, line, removed, code, text }) =>
      [
        `${reveal(path)}:${line}${removed ? ' (a line that you removed)' : ''}`,
        `> ${reveal(code.trim().replaceAll('\t', ' ').slice(0, MOST_QUOTED))}`,
        text.trim(),
      ].join('\n'),
    );
  return ['Please address these comments on your changes.', ...parts].join('\n\n');
}

/** Gives the agent its comments as one message, resuming it if it has ended. Resolves to whether they were sent. */
export async function sendComments(box: Box, comments: LineComment[]): Promise<boolean> {
  const message = asMessage(comments);
  if (box.state === 'ended') {
    if (!(await resumeBox(box, message))) return false;
  } else if (!box.agent) {
    // A shell would run the message, with the lines of code that it quotes.
    throw new VitrineError('conflict', `${box.name} is not running its agent now. Your comments are kept.`);
  } else if (!box.terminal || box.state !== 'running') {
    throw new VitrineError('conflict', `${box.name} cannot take a message now. Your comments are kept.`);
  } else if (box.activity === 'needs-you') {
    // The Enter would choose an answer to its question.
    throw new VitrineError('conflict', `${box.name} is asking you something. Answer it first; your comments are kept.`);
  } else {
    const type = (keys: string): Promise<null> =>
      call('terminal.input', { box: box.id, data: new TextEncoder().encode(keys) });
    await type(pasted(message));
    await new Promise((resolve) => setTimeout(resolve, BEFORE_ENTER_MS));
    await type('\r');
  }
  setComments(box.id, (now) => now.filter((comment) => !comments.includes(comment)));
  return true;
}
