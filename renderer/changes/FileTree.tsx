import { useVirtualizer } from '@tanstack/react-virtual';
import { Check, ChevronDown, ChevronRight, Minus, TriangleAlert } from 'lucide-react';
import { useId, useMemo, useRef, useState, type KeyboardEvent, type ReactElement } from 'react';
import type { Change } from '../../electron/contract/changes.ts';
import { reveal } from '../../electron/contract/text.ts';
import { Untrusted } from '../ui/index.ts';
import { Lines } from './Lines.tsx';
import { fileKey, rowsOf, type Row } from './tree.ts';

interface FileTreeProps {
  changes: Change[];
  shown: string | undefined;
  onShow: (path: string) => void;
  isChosen: (change: Change) => boolean;
  onChoose: (changes: Change[], chosen: boolean) => void;
  /** Files that run on the host are then chosen one by one. */
  guardsHost: boolean;
}

const ROW_HEIGHT = 26;

export function FileTree({ changes, shown, onShow, isChosen, onChoose, guardsHost }: FileTreeProps): ReactElement {
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const [flipped, setFlipped] = useState<ReadonlySet<string>>(new Set());
  const [cursor, setCursor] = useState<string | null>(null);
  const rows = useMemo(() => rowsOf(changes, flipped), [changes, flipped]);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 12,
  });
  const at = Math.max(
    0,
    rows.findIndex(({ key }) => key === (cursor ?? fileKey(shown ?? ''))),
  );

  const canChoose = ({ key }: Row): boolean => !(guardsHost && key === 'host');
  const choose = (row: Row): void => {
    if (canChoose(row)) onChoose(row.changes, !row.changes.every(isChosen));
  };
  const flip = ({ key }: Row): void => setFlipped(flipped.symmetricDifference(new Set([key])));
  const moveTo = (index: number): void => {
    const row = rows[index];
    if (!row) return;
    setCursor(row.key);
    list.scrollToIndex(index);
    if (row.kind === 'file' && row.changes[0]) onShow(row.changes[0].path);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const row = rows[at];
    if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
    const actions: Record<string, () => unknown> = {
      ArrowDown: () => moveTo(at + 1),
      ArrowUp: () => moveTo(at - 1),
      Home: () => moveTo(0),
      End: () => moveTo(rows.length - 1),
      ArrowRight: () => (row.open === false ? flip(row) : row.open && moveTo(at + 1)),
      ArrowLeft: () =>
        row.open ? flip(row) : moveTo(rows.findLastIndex(({ depth }, index) => index < at && depth < row.depth)),
      Enter: () => row.open !== null && flip(row),
      ' ': () => choose(row),
    };
    const action = actions[event.key];
    if (action) event.preventDefault();
    action?.();
  };

  const draw = (row: Row, index: number): ReactElement => {
    const file = row.kind === 'file' ? row.changes[0] : undefined;
    const checked = row.changes.every(isChosen) || (row.changes.some(isChosen) && 'mixed');
    const Chevron = row.open ? ChevronDown : ChevronRight;
    return (
      <div
        key={row.key}
        id={`${id}-${index}`}
        role="treeitem"
        className="change-row"
        aria-level={row.depth + 1}
        aria-expanded={row.open ?? undefined}
        aria-checked={canChoose(row) ? checked : undefined}
        aria-current={file !== undefined && file.path === shown}
        data-kind={row.kind}
        data-group={row.kind === 'group' ? row.key : undefined}
        data-cursor={index === at}
        title={reveal(file?.path ?? row.label)}
        style={{ top: index * ROW_HEIGHT, height: ROW_HEIGHT }}
        onClick={() => {
          moveTo(index);
          if (row.open !== null) flip(row);
        }}
      >
        <span
          className="change-tick"
          data-hidden={!canChoose(row)}
          aria-hidden
          onClick={(event) => {
            event.stopPropagation();
            moveTo(index);
            choose(row);
          }}
        >
          {checked === 'mixed' ? <Minus /> : checked && <Check />}
        </span>
        <span
          className="change-glyph"
          data-change={file?.change}
          style={{ marginLeft: Math.max(0, row.depth - 1) * 12 }}
        >
          {file ? <span aria-hidden>{file.change.charAt(0).toUpperCase()}</span> : <Chevron aria-hidden />}
        </span>
        <span className="grow truncate">
          <Untrusted text={row.label} />
          {file && <span className="visually-hidden">, {file.change}</span>}
        </span>
        {file?.runsOnHost && file.by !== null && file.by !== 'box' && (
          <TriangleAlert className="change-warning" aria-label="Runs on the host" />
        )}
        {file ? (
          file.lines && <Lines {...file.lines} />
        ) : (
          <span className="muted small numeric">{row.changes.length.toLocaleString('en')}</span>
        )}
      </div>
    );
  };

  const items = list.getVirtualItems();
  return (
    <div
      ref={scroller}
      className="change-tree"
      role="tree"
      aria-label="Changed files"
      aria-activedescendant={items.some(({ index }) => index === at) ? `${id}-${at}` : undefined}
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      <div role="none" style={{ height: list.getTotalSize() }}>
        {items.map(({ index }) => rows[index] && draw(rows[index], index))}
      </div>
    </div>
  );
}
