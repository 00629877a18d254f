import './terminal.css';
import { Plus, SquareTerminal, X } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import { ToggleButton } from 'react-aria-components';
import type { Box } from '../../electron/contract/boxes.ts';
import { SHELL_COMMAND } from '../../electron/contract/terminal.ts';
import { call, useBrokerEvent, useQuery } from '../broker.ts';
import { attempt, Button, IconButton, useAction } from '../ui/index.ts';
import { themeVariables } from './appearance.ts';
import { focusTerminal } from './requests.ts';
import { TerminalView } from './TerminalView.tsx';

const SHELL_LABEL = /^Shell (\d+)$/;
/** The pane gives it the real size as soon as it shows. */
const FIRST_SIZE = { cols: 100, rows: 30 };

/** Which terminal of each box was shown last. */
const lastShown = new Map<string, string>();

/** A box's main terminal, and the shells that the person has opened beside it. */
export function TerminalPane({ box, visible }: { box: Box; visible: boolean }): ReactElement {
  const canExec = box.state !== 'ended' && box.capabilities.exec === true;
  const { data: commands, reload } = useQuery('exec.list', canExec ? { box: box.id } : null, { revision: box.state });
  const [chosen, setChosen] = useState(lastShown.get(box.id) ?? box.id);
  const shells = commands?.filter(({ label }) => SHELL_LABEL.test(label ?? '')) ?? [];
  const shown = canExec && chosen.startsWith(`${box.id}:`) ? chosen : box.id;
  const show = (id: string): void => {
    lastShown.set(box.id, id);
    setChosen(id);
    focusTerminal();
  };
  useBrokerEvent((event) => {
    if (event.type !== 'closed' || !event.box.startsWith(`${box.id}:`)) return;
    if (event.box === shown) show(box.id);
    reload();
  });
  const [addShell, adding] = useAction(async () => {
    const numbers = (await call('exec.list', { box: box.id })).map(({ label }) =>
      Number(SHELL_LABEL.exec(label ?? '')?.[1] ?? 0),
    );
    const label = `Shell ${Math.max(0, ...numbers) + 1}`;
    const options = { command: SHELL_COMMAND, terminal: FIRST_SIZE, env: themeVariables(), detach: true, label };
    show((await call('boxes.exec', { box: box.id, ...options })).id);
    reload();
  });

  const isEndedDraft = box.state === 'ended' && box.workspace !== 'live';
  const obstacle = useQuery('boxes.resumeObstacle', isEndedDraft ? { box: box.id } : null, {
    topics: ['changes'],
    box: box.id,
  });
  const hasDraft = obstacle.data === null || obstacle.data?.kind === 'conversation';
  const [openShell, opening] = useAction(() =>
    call('boxes.resume', { box: box.id, shell: true, terminal: FIRST_SIZE, env: themeVariables(), detach: true }),
  );

  return (
    <>
      <TerminalView
        key={shown}
        box={box.id}
        id={shown}
        hasTerminal={box.terminal || shown !== box.id}
        hasEnded={box.state === 'ended'}
        visible={visible}
      />
      {hasDraft && (
        <div className="terminal-tabs">
          <Button size="small" variant="quiet" icon={SquareTerminal} isPending={opening} onPress={() => openShell()}>
            Open a shell on this draft
          </Button>
        </div>
      )}
      {canExec && (
        <div className="terminal-tabs" role="group" aria-label="Terminals of this box">
          {shells.length > 0 && (
            <ToggleButton className="terminal-tab" isSelected={shown === box.id} onChange={() => show(box.id)}>
              Main
            </ToggleButton>
          )}
          {shells.map(({ id, label }) => (
            <span key={id} className="terminal-shell">
              <ToggleButton className="terminal-tab" isSelected={shown === id} onChange={() => show(id)}>
                {label}
              </ToggleButton>
              <IconButton
                size="small"
                icon={X}
                label={`Close ${label ?? ''}`}
                onPress={() => attempt(call('exec.stop', { exec: id }).then(reload))}
              />
            </span>
          ))}
          <Button
            size="small"
            variant="quiet"
            icon={Plus}
            isDisabled={box.state !== 'running'}
            isPending={adding}
            onPress={() => addShell()}
          >
            New shell
          </Button>
        </div>
      )}
    </>
  );
}
