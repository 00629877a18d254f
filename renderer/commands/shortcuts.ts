import { useEffect } from 'react';
import { COMMANDS, type CommandName } from '../../electron/contract/window.ts';
import { platform, useBrokerEvent } from '../broker.ts';
import { chord, chordLabel } from '../keys.ts';
import { navigate } from '../navigation.ts';
import { toast } from '../ui/index.ts';
import { runCommand } from './commands.ts';

export const COMMAND_NAMES = Object.keys(COMMANDS) as CommandName[];

export function shortcutOf(name: CommandName): string {
  const { key } = COMMANDS[name];
  return key ? chordLabel(key) : '';
}

function notShown(why: string): string {
  const remedy =
    platform === 'darwin'
      ? 'macOS shows them only for a signed app that is allowed in System Settings.'
      : 'Allow them for Vitrine in the system’s settings.';
  return `Notifications are not being shown. ${remedy} The tray’s icon still counts the boxes that wait.\n${why}`;
}

/** Listens ahead of the terminal, so that a shortcut is never also typed into a box. */
export function useShortcuts(): void {
  useEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      const key = chord(event);
      const name = key && COMMAND_NAMES.find((each) => COMMANDS[each].key === key);
      if (!name) return;
      event.preventDefault();
      event.stopPropagation();
      if (!event.repeat) runCommand(name);
    };
    window.addEventListener('keydown', listener, true);
    return () => window.removeEventListener('keydown', listener, true);
  }, []);
  useBrokerEvent((event) => {
    if (event.type === 'command') runCommand(event.command);
    if (event.type === 'show-box') navigate({ page: 'box', box: event.box });
    if (event.type === 'notification-failed') toast(notShown(event.why), { tone: 'danger' });
  });
}
