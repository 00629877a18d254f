import type { Prompt } from './prompts.ts';

/** Allow is ignored for this long after a card appears, moves or changes, or the window gains focus. */
export const ALLOW_GUARD_MS = 500;

/** What the menus, the palette and the keyboard can all do. `key` is pressed with the platform's modifier. */
export const COMMANDS = {
  palette: { title: 'Command palette', key: 'P' },
  'new-box': { title: 'New box', key: 'N' },
  card: { title: 'Go to the waiting card', key: 'A' },
  'next-in-need': { title: 'Go to the next box that needs you', key: 'J' },
  boxes: { title: 'Go to the box list', key: 'B' },
  'next-box': { title: 'Next box', key: ']' },
  'previous-box': { title: 'Previous box', key: '[' },
  terminal: { title: 'Show terminal', key: '1' },
  changes: { title: 'Show changes', key: '2' },
  'box-activity': { title: 'Show activity', key: '3' },
  access: { title: 'Show access', key: '4' },
  find: { title: 'Find in terminal', key: 'F' },
  wall: { title: 'Wall', key: 'G' },

  rules: { title: 'Rules', key: 'L' },
  insights: { title: 'Insights', key: null },
  settings: { title: 'Settings', key: ',' },
  inbox: { title: 'Show or hide the empty inbox', key: null },
  away: { title: 'Turn away mode on or off', key: null },
  freeze: { title: 'Freeze every box', key: '.' },
  thaw: { title: 'Thaw every box', key: null },
  'stop-all': { title: 'Stop every box', key: null },
  machine: { title: 'Check this machine', key: null },
  keys: { title: 'Keyboard shortcuts', key: '/' },
  demo: { title: 'Run the guided demo', key: null },
} as const;

export type CommandName = keyof typeof COMMANDS;

/** What follows "wants to": `verb` before a target, `summary` without one. */
export const WANTS: Record<Prompt['kind'], { verb: string; summary: string }> = {
  connect: { verb: 'connect to', summary: 'connect to a host' },
  send: { verb: 'send data to', summary: 'send data to a host' },
  read: { verb: 'read', summary: 'read outside its project' },
  write: { verb: 'write to', summary: 'write to a protected place' },
  'open-url': { verb: 'open in your browser', summary: 'open a page in your browser' },
  sign: { verb: 'sign with your SSH key', summary: 'use a key or a login of yours' },
  publish: { verb: 'publish its port', summary: 'publish a port on this computer' },
  policy: { verb: 'use the policy in', summary: 'use its project’s policy file' },
};

/** Starts the target of a `sign` request that is for a saved login, as in `login:github.com:443`. */
export const LOGIN_PREFIX = 'login:';

/** The verb for one request. A `sign` is for an ssh key, an OpenPGP key or a saved login, and its target says which. */
export function verbOf(kind: Prompt['kind'], target: string): string {
  if (kind === 'send' && /^remote:(?!\d+$)/.test(target)) return 'send its project to';
  if (kind === 'sign' && target.startsWith(LOGIN_PREFIX)) return 'use your saved';
  return kind === 'sign' && target.startsWith('OpenPGP:') ? 'sign with your key' : WANTS[kind].verb;
}
