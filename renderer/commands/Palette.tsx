import './palette.css';
import { Search } from 'lucide-react';
import type { ReactElement } from 'react';
import * as aria from 'react-aria-components';
import { statusOf, waitingCount } from '../../electron/contract/status.ts';
import { reveal } from '../../electron/contract/text.ts';
import { COMMANDS } from '../../electron/contract/window.ts';
import { boxActions } from '../boxes/actions.ts';
import { inListOrder } from '../boxes/order.ts';
import { call, useQuery } from '../broker.ts';
import { navigate, useNavigation } from '../navigation.ts';
import { useStore } from '../store.ts';
import { attempt, shortenHome } from '../ui/index.ts';
import { runCommand, usePalette } from './commands.ts';
import { COMMAND_NAMES, shortcutOf } from './shortcuts.ts';

interface Entry {
  id: string;
  label: string;
  hint?: string;
  run: () => unknown;
}

const close = (): void => usePalette.setState({ open: false });

function matches(text: string, query: string): boolean {
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.toLowerCase().includes(word));
}

/** Answering a card is left out on purpose: nothing here shows what would be granted. */
function useEntries(): Record<string, Entry[]> {
  const { boxes, prompts, home } = useStore();
  const { view } = useNavigation();
  const recent = useQuery('projects.recent', {}).data ?? [];
  const shown = boxes.find(({ id }) => view.page === 'box' && id === view.box);
  return {
    Commands: COMMAND_NAMES.filter((name) => name !== 'palette').map((name) => ({
      id: name,
      label: COMMANDS[name].title,
      hint: shortcutOf(name),
      run: () => runCommand(name),
    })),
    'This box': (shown ? boxActions(shown) : []).map(({ label, run }) => ({ id: `this:${label}`, label, run })),
    Settings: [
      { id: 'secrets', label: 'Secrets and API keys', run: () => navigate({ page: 'settings', section: 'secrets' }) },
      { id: 'disk', label: 'Disk space', run: () => navigate({ page: 'settings', section: 'disk' }) },
      ...(['light', 'dark', 'system'] as const).map((theme) => ({
        id: `theme:${theme}`,
        label: `Use the ${theme} theme`,
        run: () => attempt(call('settings.set', { theme })),
      })),
    ],
    Boxes: inListOrder(boxes).map((box) => ({
      id: `box:${box.id}`,
      label: reveal(box.title === null ? box.name : `${box.title} (${box.name})`),
      hint: statusOf(box, waitingCount(prompts, box.id)).text,
      run: () => navigate({ page: 'box', box: box.id }),
    })),
    Projects: recent.map(({ project }) => ({
      id: `project:${project}`,
      label: `New box in ${reveal(shortenHome(project, home))}`,
      run: () => navigate({ page: 'new', project }),
    })),
  };
}

function Finder(): ReactElement {
  const groups = Object.entries(useEntries()).filter(([, entries]) => entries.length > 0);
  const choose = ({ run }: Entry): void => {
    close();
    // Closing hands the focus back a frame later, which would undo a command that moves it.
    requestAnimationFrame(() => requestAnimationFrame(() => run()));
  };
  return (
    <aria.Autocomplete filter={matches}>
      <aria.TextField aria-label="Search commands and boxes" autoFocus className="palette-search">
        <Search aria-hidden />
        <aria.Input role="combobox" aria-expanded placeholder="Search commands and boxes" spellCheck={false} />
      </aria.TextField>
      <aria.Menu
        className="menu"
        aria-label="Results"
        renderEmptyState={() => <p className="palette-empty muted">Nothing matches</p>}
      >
        {groups.map(([title, entries]) => (
          <aria.MenuSection key={title} id={title}>
            <aria.Header className="palette-group">{title}</aria.Header>
            {entries.map((entry) => (
              <aria.MenuItem
                key={entry.id}
                id={entry.id}
                textValue={entry.label}
                className="menu-item"
                onAction={() => choose(entry)}
              >
                <span className="grow truncate">{entry.label}</span>
                <kbd>{entry.hint}</kbd>
              </aria.MenuItem>
            ))}
          </aria.MenuSection>
        ))}
      </aria.Menu>
    </aria.Autocomplete>
  );
}

export function Palette(): ReactElement {
  const { open } = usePalette();
  return (
    <aria.ModalOverlay className="scrim" isOpen={open} isDismissable onOpenChange={close}>
      <aria.Modal className="modal palette">
        <aria.Dialog className="dialog" aria-label="Command palette">
          <Finder />
        </aria.Dialog>
      </aria.Modal>
    </aria.ModalOverlay>
  );
}
