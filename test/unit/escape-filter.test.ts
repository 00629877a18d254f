import headless from '@xterm/headless';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { escapeFilter } from '../../electron/cli/escape-filter.ts';

function filtered(text: string | Buffer, step = Infinity) {
  const bytes = Buffer.from(text);
  const filter = escapeFilter();
  const shown = [];
  for (let at = 0; at < bytes.length; at += step) shown.push(filter(bytes.subarray(at, at + step)));
  return Buffer.concat(shown);
}

test.each([1, 3, Infinity])('what draws passes unchanged, in chunks of %d', (step) => {
  const drawing =
    '\x1b[1;38:2::1:2:3mé£ 日本\x1b[0m\r\n\x1b[?1049h\x1b7\x1b(B\x1b]0;✳ title\x07\x1b]8;;https://example.com\x1b\\a\x1b[6n\x1b[18t\x1b]11;?\x07\x1b]4;3;?\x1b\\';
  expect(String(filtered(drawing, step))).toBe(drawing);
});

test.each([
  ['setting the clipboard', '\x1b]52;c;aGk=\x07'],
  ['reading the clipboard', '\x1b]52;c;?\x1b\\'],
  ['reporting the title', '\x1b[21t'],
  ['sending a file', '\x1b]1337;File=inline=0:aGk=\x07'],
  ['reading a file as an image', '\x1b_Gt=f;L2V0Yw==\x1b\\'],
  ['asking for a setting to be echoed', '\x1bP$qid\x1b\\'],
  ["hiding a card's warnings", '\x1b]4;1;?;3;#ffffff\x07'],
  ['setting the background', '\x1b]11;#808000\x07'],
  ['leaving UTF-8', '\x1b%@'],
  ['running a program', '\x1b]9;7;calc\x07'],
])('%s is dropped', (_, sequence) => {
  for (const step of [1, Infinity]) expect(String(filtered(`a${sequence}b`, step))).toBe('ab');
});

test('no mixture of fragments gets a clipboard sequence to a real emulator', async () => {
  const reaches = async (bytes: Buffer) => {
    const terminal = new headless.Terminal({ allowProposedApi: true, logLevel: 'off' });
    let reached = false;
    terminal.parser.registerOscHandler(52, () => (reached = true));
    await new Promise<void>((resolve) => terminal.write(bytes, resolve));
    terminal.dispose();
    return reached;
  };
  expect(await reaches(Buffer.from('\x1b\n]52;c;aGk=\x07'))).toBe(true);
  const fragment = fc.constantFrom(
    '\x1b',
    ']',
    '52;c;aGk=',
    '\x07',
    '\x1b\\',
    '\n',
    '\xc2',
    '\x9d',
    '\x1b[21t',
    '0;',
    '\x18',
    '\0',
  );
  await fc.assert(
    fc.asyncProperty(fc.array(fragment, { maxLength: 8 }), fc.integer({ min: 1, max: 40 }), async (fragments, step) => {
      const attempt = Buffer.from(`${fragments.join('')}52;c;aGk=\x07`, 'latin1');
      expect(await reaches(filtered(attempt, step))).toBe(false);
    }),
    { seed: 7, numRuns: 600 },
  );
});

test('a request for the picture is heard once and shown nowhere, wherever it is cut', () => {
  const request = Buffer.from('\x1b]52;c;?;42\x07');
  for (let cut = 0; cut < request.length; cut++) {
    const heard: (number | null)[] = [];
    const filter = escapeFilter((asker) => heard.push(asker));
    const shown = [request.subarray(0, cut), request.subarray(cut), Buffer.from('\x1b]52;c;?\x07')].map(filter);
    expect([heard, shown.join('')]).toEqual([[42, null], '']);
  }
});
