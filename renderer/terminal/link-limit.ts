interface Marker {
  onDispose(listener: () => void): unknown;
  dispose(): void;
}

interface Links {
  _dataByLinkId: Map<number, { lines: Marker[] }>;
  registerLink(data: unknown): number;
  addLineToLink(id: number, row: number): void;
}

interface Internals {
  parser: { registerOscHandler(command: number, handler: (data: string) => boolean): unknown };
  _core: { _oscLinkService: Links };
}

const HYPERLINK = 8;
const LONGEST_LINK = 8192;
/** A link that wraps counts once for each of its lines. */
export const MOST_LINKS = 2000;

/**
 * xterm.js keeps a link until its line leaves the history, so a box that writes links on one line would fill the page's
 * memory, and with it stop every card. Past the limit the oldest become plain text.
 */
export function boundLinks(emulator: object): void {
  const { parser, _core: core } = emulator as Internals;
  parser.registerOscHandler(HYPERLINK, (data) => data.length > LONGEST_LINK);

  const links = core._oscLinkService;
  const kept = new Set<Marker>();
  const keep = (id: number): number => {
    const marker = links._dataByLinkId.get(id)?.lines.at(-1);
    if (!marker || kept.has(marker)) return id;
    kept.add(marker);
    marker.onDispose(() => kept.delete(marker));
    if (kept.size > MOST_LINKS) kept.values().next().value?.dispose();
    return id;
  };
  const register = links.registerLink.bind(links);
  const addLine = links.addLineToLink.bind(links);
  links.registerLink = (data) => keep(register(data));
  links.addLineToLink = (id, row) => {
    addLine(id, row);
    keep(id);
  };
}
