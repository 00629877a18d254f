import { Copy } from 'lucide-react';
import { useEffect, useState, type ReactElement, type ReactNode } from 'react';
import { HIDDEN_CHARACTERS, listedFolder, PUBLIC_WEB } from '../../electron/contract/text.ts';
import { useStore } from '../store.ts';
import { IconButton } from './Button.tsx';
import { copyText } from './desktop.ts';

interface UntrustedProps {
  text: string;
  mono?: boolean;
  /** Lets line feeds and tabs be what they are. Never for a target. */
  multiline?: boolean;
}

/**
 * Text that a box may have written. Each hidden character becomes a token that no typed text can imitate, and the
 * whole is isolated so that right-to-left letters cannot reorder the words around it.
 */
export function Untrusted({ text, mono, multiline }: UntrustedProps): ReactElement {
  const parts: ReactNode[] = [];
  // A path wraps best after a slash, where a browser would not think to.
  const breakable = (plain: string, at: number): ReactNode =>
    mono && !multiline
      ? plain.split(/(?<=\/)/).flatMap((piece, index) => [piece, <wbr key={`${at}:${index}`} />])
      : plain;
  let from = 0;
  for (const { 0: character, index } of text.matchAll(HIDDEN_CHARACTERS)) {
    if (multiline && (character === '\n' || character === '\t')) continue;
    const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0');
    parts.push(
      breakable(text.slice(from, index), from),
      <span key={index} className="hidden-character" title="A hidden character">
        U+{code}
      </span>,
    );
    from = index + character.length;
  }
  return (
    <bdi dir="ltr" className={mono ? 'untrusted mono' : 'untrusted'}>
      {parts}
      {breakable(text.slice(from), from)}
    </bdi>
  );
}

export function shortenHome(path: string, home: string): string {
  return path === home || path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

export function baseName(path: string): string {
  return path.split(/[\\/]/).findLast(Boolean) ?? path;
}

/** A host or a path, whole, with the home folder as `~`. */
export function Target({ value }: { value: string }): ReactElement {
  const home = useStore((state) => state.home);
  if (value === PUBLIC_WEB) return <>any public web page</>;
  const folder = listedFolder(value);
  return (
    <>
      {folder !== null && 'the names in '}
      <Untrusted mono text={shortenHome(folder ?? value, home)} />
    </>
  );
}

/** One of the broker's sentences, which may quote a box, with the home folder as `~`. */
export function Prose({ text }: { text: string }): ReactElement {
  const home = useStore((state) => state.home);
  return <Untrusted multiline text={text.replaceAll(` ${home}/`, ' ~/')} />;
}

/** A line to paste into a terminal. */
export function CommandLine({ command }: { command: string }): ReactElement {
  return (
    <div className="command-line">
      <Untrusted mono multiline text={command} />
      <IconButton size="small" icon={Copy} label="Copy" onPress={() => copyText(command)} />
    </div>
  );
}

export function useNow(everyMs: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return now;
}

const RELATIVE = new Intl.RelativeTimeFormat('en', { style: 'narrow' });
const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

/** "5m ago" or "in 3d", with the exact time on hover. */
export function Ago({ time }: { time: string }): ReactElement {
  const distance = Date.parse(time) - useNow(30_000);
  const unit = UNITS.find(([, size]) => Math.abs(distance) >= size);
  return (
    <time className="numeric" dateTime={time} title={new Date(time).toLocaleString()}>
      {unit ? RELATIVE.format(Math.round(distance / unit[1]), unit[0]) : 'just now'}
    </time>
  );
}
