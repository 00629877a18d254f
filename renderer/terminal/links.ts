import { WebLinksAddon } from '@xterm/addon-web-links';
import type { IBufferCellPosition, ILink, Terminal } from '@xterm/xterm';
import { messageOf } from '../../electron/contract/errors.ts';
import { loopbackPort } from '../../electron/contract/loopback.ts';
import { reveal } from '../../electron/contract/text.ts';
import { callShell } from '../broker.ts';
import { useStore } from '../store.ts';
import { confirm, toast } from '../ui/index.ts';
import { openInEditor } from './editor.ts';
import { findFileReferences } from './file-references.ts';

/** How far a wrapped line is followed in each direction. */
const MOST_WRAPPED_ROWS = 4;

/** A click that leads nowhere is no failure, so its message goes by itself and does not stay over the input. */
function tell(work: Promise<unknown>): void {
  work.catch((error: unknown) => toast(messageOf(error)));
}

/** A server's "localhost" is the box's own. The host's port of that number may be something else, and is never opened. */
async function openOwnServer(id: string, link: URL, port: number): Promise<void> {
  const box = useStore.getState().boxes.find((each) => each.id === id);
  if (!box || box.state === 'ended') return toast('That address was a server in this box, which has ended.');
  // The box's servers are looked for once a second, and this one may just have started.
  const listens = (): boolean =>
    useStore.getState().boxes.some((each) => each.id === id && each.ports.some((known) => known.port === port));
  if (!listens()) await new Promise((resolve) => setTimeout(resolve, 1500));
  if (!listens()) return toast(`Nothing in this box listens on port ${port}.`);
  const question = {
    title: `Open a page from ${reveal(box.name)}?`,
    body: 'This box has read private data. Its page runs in your browser, outside the box, and could send that data anywhere.',
    action: 'Open anyway',
    danger: true,
  };
  if (box.lights.privateData && !(await confirm(question))) return;
  const page = link.pathname + link.search + link.hash;
  await callShell('shell.openPort', { box: id, port, page, secure: link.protocol === 'https:' });
}

async function follow(box: string, url: string): Promise<void> {
  const link = URL.parse(url);
  if (link?.protocol === 'file:') return openInEditor(box, { path: decodeURIComponent(link.pathname) });
  const port = link && /^https?:$/.test(link.protocol) ? loopbackPort(link) : null;
  return link && port !== null ? openOwnServer(box, link, port) : void (await callShell('shell.openLink', { url }));
}

/** The text of the whole line that a row is part of, and the cell of each of its UTF-16 units. */
function lineAround({ buffer: { active } }: Terminal, row: number): { text: string; cells: IBufferCellPosition[] } {
  let first = row;
  while (row - first < MOST_WRAPPED_ROWS && active.getLine(first)?.isWrapped) first--;
  let text = '';
  const cells: IBufferCellPosition[] = [];
  for (let y = first; y === first || (y <= row + MOST_WRAPPED_ROWS && active.getLine(y)?.isWrapped); y++) {
    const line = active.getLine(y);
    for (let x = 0; line && x < line.length; x++) {
      const cell = line.getCell(x);
      if (!cell || cell.getWidth() === 0) continue;
      text += cell.getChars() || ' ';
      while (cells.length < text.length) cells.push({ x: x + 1, y: y + 1 });
    }
  }
  return { text, cells };
}

/** Makes addresses, and mentions of a file's line, open with a click. */
export function connectLinks(terminal: Terminal, box: string): void {
  const activate = (_event: MouseEvent, url: string): void => tell(follow(box, url));
  terminal.options.linkHandler = { activate, allowNonHttpProtocols: true };
  terminal.loadAddon(new WebLinksAddon(activate));
  terminal.registerLinkProvider({
    provideLinks(row, provide) {
      const { text, cells } = lineAround(terminal, row - 1);
      const links = findFileReferences(text).flatMap(({ index, length, ...file }): ILink[] => {
        const [start, end] = [cells[index], cells[index + length - 1]];
        return start && end
          ? [{ range: { start, end }, text: file.path, activate: () => tell(openInEditor(box, file)) }]
          : [];
      });
      provide(links);
    },
  });
}
