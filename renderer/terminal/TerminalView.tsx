import { FitAddon } from '@xterm/addon-fit';
import { SearchAddon } from '@xterm/addon-search';
import type { Terminal } from '@xterm/xterm';
import { useEffect, useRef, useState, type DragEvent, type ReactElement } from 'react';
import type { TerminalSize } from '../../electron/contract/boxes.ts';
import { SCROLLBACK_LINES } from '../../electron/contract/flow.ts';
import { call } from '../broker.ts';
import { attempt, ErrorState } from '../ui/index.ts';
import { accelerate } from './acceleration.ts';
import { giveFiles } from './give.ts';
import { connectInput, pasteText } from './input.ts';
import { connectLinks } from './links.ts';
import { useTerminalRequests } from './requests.ts';
import { SearchBar } from './SearchBar.tsx';
import { selectByDragging } from './selection.ts';
import { openViewer, quietly } from './viewer.ts';

const MOST_CELLS = 1000;

/** The next terminal most likely needs this size too, and is spared being laid out twice. */
let lastSize: TerminalSize | undefined;

interface Props {
  box: string;
  /** The box's own id for its main command, or that of a further command in it. */
  id: string;
  hasTerminal: boolean;
  hasEnded: boolean;
  visible: boolean;
}

/** One terminal at full size. */
export function TerminalView({ box, id, hasTerminal, hasEnded, visible }: Props): ReactElement {
  const host = useRef<HTMLDivElement>(null);
  const [open, setOpen] = useState<{ terminal: Terminal; search: SearchAddon } | null>(null);
  const [failure, setFailure] = useState<string | null>(null);
  const { focus, searching } = useTerminalRequests();
  const [dropping, setDropping] = useState(false);
  const failed = failure !== null;

  useEffect(() => {
    const element = host.current;
    if (!element || failed) return;
    const fit = new FitAddon();
    const search = new SearchAddon();
    const { terminal, dispose } = openViewer({
      box: id,
      hasTerminal,
      host: element,
      terminal: { ...lastSize, scrollback: SCROLLBACK_LINES, macOptionClickForcesSelection: true },
      onFailure: setFailure,
      onLayout: () => {
        const wanted = fit.proposeDimensions();
        if (!wanted?.cols || !wanted.rows || element.clientWidth === 0) return;
        const size = { cols: Math.min(wanted.cols, MOST_CELLS), rows: Math.min(wanted.rows, MOST_CELLS) };
        lastSize = size;
        if (size.cols === terminal.cols && size.rows === terminal.rows) return;
        terminal.resize(size.cols, size.rows);
        if (hasTerminal) quietly(call('terminal.resize', { box: id, size }));
      },
    });
    for (const addon of [fit, search]) terminal.loadAddon(addon);
    accelerate(terminal);
    connectLinks(terminal, box);
    connectInput(terminal, box, id);
    selectByDragging(terminal);
    setOpen({ terminal, search });
    return () => {
      useTerminalRequests.setState({ searching: false });
      dispose();
    };
  }, [box, id, hasTerminal, failed]);

  // A piped box reads from whatever started it; keys typed here would be mixed into that stream.
  const readOnly = !hasTerminal || hasEnded;
  useEffect(() => {
    if (open) open.terminal.options.disableStdin = readOnly;
  }, [open, readOnly]);
  useEffect(() => {
    if (visible && !searching) open?.terminal.focus();
  }, [open, visible, searching, focus]);

  const onDragOver = (event: DragEvent): void => {
    if (readOnly || !event.dataTransfer.types.includes('Files')) return;
    event.preventDefault();
    setDropping(true);
  };
  const onDrop = (event: DragEvent): void => {
    event.preventDefault();
    setDropping(false);
    if (!open || readOnly) return;
    open.terminal.focus();
    attempt(giveFiles(box, [...event.dataTransfer.files], (text) => pasteText(open.terminal, text)));
  };

  return (
    <div
      className="terminal-pane"
      data-dropping={dropping || undefined}
      onDragOver={onDragOver}
      onDragLeave={() => setDropping(false)}
      onDrop={onDrop}
    >
      {failed ? (
        <ErrorState title="This terminal cannot be shown" message={failure} onRetry={() => setFailure(null)} />
      ) : (
        <div ref={host} className="terminal-host" />
      )}
      {searching && open && (
        <SearchBar search={open.search} isFullScreen={open.terminal.buffer.active.type === 'alternate'} />
      )}
    </div>
  );
}
