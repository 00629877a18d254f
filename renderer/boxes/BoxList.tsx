import './boxes.css';
import { Archive, Folder, ListX } from 'lucide-react';
import { useDeferredValue, useEffect, useMemo, useRef, type ReactElement } from 'react';
import {
  Collection,
  Header,
  ListBox,
  ListBoxItem,
  ListBoxSection,
  ListLayout,
  Virtualizer,
} from 'react-aria-components';
import { navigate, useNavigation } from '../navigation.ts';
import { useStore } from '../store.ts';
import { focusTerminal } from '../terminal/requests.ts';
import { attempt, baseName, IconButton, Untrusted } from '../ui/index.ts';
import { removeEnded } from './actions.ts';
import { BoxRow } from './BoxRow.tsx';
import { inGroups, type BoxGroup } from './order.ts';

const LAYOUT = { rowHeight: 42, headingHeight: 24 };

/** How far down the list a box's row is. Only the rows in view are drawn, so it cannot be asked. */
function topOf(groups: BoxGroup[], id: string | null): number | null {
  let top = 0;
  for (const { boxes } of groups) {
    const index = boxes.findIndex((box) => box.id === id);
    top += LAYOUT.headingHeight;
    if (index >= 0) return top + index * LAYOUT.rowHeight;
    top += boxes.length * LAYOUT.rowHeight;
  }
  return null;
}

export function BoxList(): ReactElement {
  const boxes = useStore((state) => state.boxes);
  // Each row takes work even out of view, so the ended ones, which may be hundreds, follow the window's first frame.
  const listsEnded = useDeferredValue(true, false);
  const groups = useMemo(
    () => inGroups(boxes).filter(({ repository }) => listsEnded || repository !== null),
    [boxes, listsEnded],
  );
  const shown = useNavigation(({ view }) => (view.page === 'box' ? view.box : null));
  const ended = groups.find(({ repository }) => repository === null)?.boxes;
  const list = useRef<HTMLDivElement>(null);
  const top = topOf(groups, shown);
  useEffect(() => {
    const element = list.current;
    if (!element || top === null) return;
    const lowest = top + LAYOUT.rowHeight - element.clientHeight;
    element.scrollTop = Math.min(top - LAYOUT.headingHeight, Math.max(element.scrollTop, lowest));
  }, [top]);

  return (
    <div className="box-section">
      <div className="box-section-head">
        <span className="grow">Boxes</span>
        {ended && (
          <IconButton
            size="small"
            icon={ListX}
            label="Remove ended boxes"
            onPress={() => attempt(removeEnded(ended))}
          />
        )}
      </div>
      {boxes.length === 0 ? (
        <p className="box-none muted small">None yet</p>
      ) : (
        <Virtualizer layout={ListLayout} layoutOptions={LAYOUT}>
          <ListBox
            ref={list}
            className="box-list"
            aria-label="Boxes"
            items={groups}
            selectionMode="single"
            disallowEmptySelection
            shouldSelectOnPressUp
            selectedKeys={shown === null ? [] : [shown]}
            onSelectionChange={([key]) => typeof key === 'string' && navigate({ page: 'box', box: key })}
          >
            {({ repository, boxes: own }) => (
              <ListBoxSection id={repository ?? 'ended'}>
                <Header className="box-group truncate">
                  {repository === null ? <Archive aria-hidden /> : <Folder aria-hidden />}
                  {repository === null ? 'Ended' : <Untrusted text={baseName(repository)} />}
                </Header>
                <Collection items={own}>
                  {(box) => (
                    <ListBoxItem
                      textValue={box.title ?? box.name}
                      className="side-row"
                      data-name={box.name}
                      onPress={focusTerminal}
                    >
                      <BoxRow box={box} />
                    </ListBoxItem>
                  )}
                </Collection>
              </ListBoxSection>
            )}
          </ListBox>
        </Virtualizer>
      )}
    </div>
  );
}
