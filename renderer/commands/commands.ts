import { create } from 'zustand';
import { plural } from '../../electron/contract/text.ts';
import type { CommandName } from '../../electron/contract/window.ts';
import { inListOrder } from '../boxes/order.ts';
import { nextInNeed } from '../boxes/unseen.ts';
import { call } from '../broker.ts';
import { focusCard, toggleEmptyInbox } from '../inbox/selection.ts';
import { navigate, useNavigation, type BoxTab } from '../navigation.ts';
import { runDemo } from '../new-box/launch.ts';
import { useStore } from '../store.ts';
import { focusTerminal, openSearch } from '../terminal/requests.ts';
import { attempt, confirm, toast } from '../ui/index.ts';

export const usePalette = create<{ open: boolean }>(() => ({ open: false }));

function shownBox(): string | undefined {
  const { view } = useNavigation.getState();
  return view.page === 'box' ? view.box : undefined;
}

function showTab(tab: BoxTab): void {
  const boxes = inListOrder(useStore.getState().boxes);
  const { lastBox } = useNavigation.getState();
  const box = boxes.find(({ id }) => id === lastBox) ?? boxes[0];
  if (box) navigate({ page: 'box', box: box.id, tab });
}

function showNextInNeed(): void {
  const box = nextInNeed();
  if (!box) return toast('Nothing needs you');
  navigate({ page: 'box', box: box.id });
  focusTerminal();
}

function stepBox(step: 1 | -1): void {
  const boxes = inListOrder(useStore.getState().boxes);
  const index = boxes.findIndex(({ id }) => id === shownBox());
  const next = boxes.at(index < 0 ? 0 : (index + step) % boxes.length);
  if (next) navigate({ page: 'box', box: next.id });
}

async function stopAll(): Promise<void> {
  const count = useStore.getState().boxes.filter(({ state }) => state !== 'ended').length;
  if (count === 0) return toast('No box is running');
  const title = `Stop ${plural(count, 'box', 'boxes')}?`;
  if (await confirm({ title, body: 'Their programs end. Drafts are kept.', action: 'Stop every box', danger: true })) {
    await call('boxes.panic', { action: 'stop' });
  }
}

const ACTIONS: Record<CommandName, () => unknown> = {
  palette: () => usePalette.setState(({ open }) => ({ open: !open })),
  'new-box': () => navigate({ page: 'new' }),
  card: focusCard,
  'next-in-need': showNextInNeed,
  boxes: () =>
    (
      document.querySelector<HTMLElement>('.box-list [data-selected]') ??
      document.querySelector<HTMLElement>('.box-list [role=option], .side-row')
    )?.focus(),
  'next-box': () => stepBox(1),
  'previous-box': () => stepBox(-1),
  terminal: () => {
    showTab('terminal');
    focusTerminal();
  },
  changes: () => showTab('changes'),
  'box-activity': () => showTab('activity'),
  access: () => showTab('access'),
  find: () => {
    showTab('terminal');
    openSearch();
  },
  wall: () => navigate({ page: 'wall' }),

  rules: () => navigate({ page: 'rules' }),
  insights: () => navigate({ page: 'insights' }),
  settings: () => navigate({ page: 'settings' }),
  inbox: toggleEmptyInbox,
  away: async () => call('away.set', { away: !(await call('away.get', {})).away }),
  freeze: async () => {
    await call('boxes.panic', { action: 'freeze' });
    // A box may have started meanwhile.
    const left = (await call('boxes.list', {})).filter(({ state }) => state === 'running').length;
    toast(left === 0 ? 'Every box is frozen' : `${plural(left, 'box', 'boxes')} could not be frozen`, {
      tone: left === 0 ? 'neutral' : 'danger',
      action: { label: 'Thaw', run: () => runCommand('thaw') },
    });
  },
  thaw: () => call('boxes.panic', { action: 'thaw' }),
  'stop-all': stopAll,
  machine: () => navigate({ page: 'settings', section: 'machine' }),
  keys: () => navigate({ page: 'settings', section: 'keys' }),
  demo: runDemo,
};

export function runCommand(name: CommandName): void {
  attempt(Promise.try(ACTIONS[name]));
}
