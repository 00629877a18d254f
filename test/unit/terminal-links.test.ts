import headless from '@xterm/headless';
import { expect, test } from 'vitest';
import { boundLinks, MOST_LINKS } from '../../renderer/terminal/link-limit.ts';

const link = (address: string, text = 'x') => `\x1b]8;;${address}\x07${text}\x1b]8;;\x07`;

async function after(output: string) {
  const terminal = new headless.Terminal({ allowProposedApi: true, scrollback: 2 * MOST_LINKS });
  boundLinks(terminal);
  await new Promise<void>((resolve) => terminal.write(output, resolve));
  const entries = [...(terminal as any)._core._oscLinkService._dataByLinkId.values()];
  return { addresses: entries.map(({ data }) => data.uri), markers: terminal.markers.length };
}

test('of a flood of links on one line, the newest are kept', async () => {
  const addresses = Array.from({ length: MOST_LINKS + 500 }, (_, n) => `https://example.com/${n}`);
  expect(await after(addresses.map((address) => `${link(address)}\r`).join(''))).toEqual({
    addresses: addresses.slice(500),
    markers: MOST_LINKS,
  });
});

test('a link counts once for each line, and an endless address is no link', async () => {
  const tall = link('https://example.com/tall', 'x\r\n'.repeat(MOST_LINKS + 500));
  expect(await after(tall + link(`https://example.com/${'a'.repeat(10_000)}`))).toEqual({
    addresses: ['https://example.com/tall'],
    markers: MOST_LINKS,
  });
});
