import type { SearchAddon } from '@xterm/addon-search';
import { ChevronDown, ChevronUp, X } from 'lucide-react';
import { useEffect, useRef, useState, type KeyboardEvent, type ReactElement } from 'react';
import { IconButton } from '../ui/index.ts';
import { focusTerminal, useTerminalRequests } from './requests.ts';

const decorations = {
  matchBorder: '#c27a00',
  matchOverviewRuler: '#c27a00',
  activeMatchBackground: '#ecb653',
  activeMatchColorOverviewRuler: '#c27a00',
};

export function SearchBar({ search, isFullScreen }: { search: SearchAddon; isFullScreen: boolean }): ReactElement {
  const [text, setText] = useState('');
  const [found, setFound] = useState({ resultIndex: -1, resultCount: 0 });
  const input = useRef<HTMLInputElement>(null);
  const { focus } = useTerminalRequests();
  useEffect(() => {
    input.current?.focus();
    input.current?.select();
  }, [focus]);
  useEffect(() => {
    const listener = search.onDidChangeResults(setFound);
    return () => {
      listener.dispose();
      search.clearDecorations();
    };
  }, [search]);

  const step = (back: boolean): void =>
    void (back ? search.findPrevious(text, { decorations }) : search.findNext(text, { decorations }));
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === 'Enter') step(event.shiftKey);
    if (event.key === 'Escape') focusTerminal();
  };
  const position = found.resultIndex < 0 ? `${found.resultCount}+` : `${found.resultIndex + 1} of ${found.resultCount}`;
  return (
    <div className="terminal-search" role="search">
      <input
        ref={input}
        aria-label="Find in terminal"
        placeholder="Find"
        spellCheck={false}
        value={text}
        onKeyDown={onKeyDown}
        onChange={({ target: { value } }) => {
          setText(value);
          search.findNext(value, { decorations, incremental: true });
        }}
      />
      <span className="muted small numeric" role="status">
        {text && (found.resultCount === 0 ? 'No matches' : position)}
      </span>
      <IconButton size="small" icon={ChevronUp} label="Previous match" onPress={() => step(true)} />
      <IconButton size="small" icon={ChevronDown} label="Next match" onPress={() => step(false)} />
      <IconButton size="small" icon={X} label="Close search" onPress={focusTerminal} />
      {isFullScreen && (
        <p className="terminal-search-note muted small">
          This program keeps its own history, so only its screen is searched.
        </p>
      )}
    </div>
  );
}
