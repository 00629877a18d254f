// The other Seatbelt tests judge our profile by our own reading of macOS. These compare it with profiles that run there.
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { baseProfile } from '../../electron/backends/seatbelt/backend.ts';
import { checker } from '../support/checkers.ts';
import { modules, root } from '../support/checkout.ts';

const LEFT_OUT: { why: string; names: string[] }[] = JSON.parse(
  readFileSync(join(root, 'profiles/seatbelt/left-out.json'), 'utf8'),
);
const NAMED = /\((?:global-name|local-name|sysctl-name|ipc-posix-name|iokit-[\w-]+-class)(-prefix)? "([\w./@-]+)"/g;

/** The operations that a profile's text allows anywhere, and the services and kernel values that it names in doing so. */
function allowedBy(text: string) {
  const rules = text
    .replace(/;.*/g, '')
    .split(/(?=\((?:allow|deny) )/)
    .filter((rule) => rule.startsWith('(allow'));
  const operations = rules.flatMap((rule) => /^\(allow ([a-z* -]+)/.exec(rule)?.[1]!.trim().split(' ') ?? []);
  const names = rules.flatMap((rule) =>
    [...rule.matchAll(NAMED)].map(([, isPrefix, name]) => ({ name: name!, isPrefix })),
  );
  return { operations, names };
}

const PEERS = {
  'sandbox-runtime': () =>
    readFileSync(join(modules, '@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js'), 'utf8')
      .replace(/\/\*\*[^]*?\*\/|^\s*\/\/.*/gm, '')
      .replace(/;$/gm, ''),
  'Gemini CLI': () =>
    globSync(join(modules, '@google/gemini-cli/bundle/sandbox-macos-{strict,restrictive}-*.sb'))
      .map((file) => readFileSync(file, 'utf8'))
      .join('\n'),
  // Only its build for macOS holds the profiles.
  Codex: () =>
    [...readFileSync(checker('codex-for-mac'), 'latin1').matchAll(/\(allow [a-z][\n -~]*/g)]
      .map(([text]) => text)
      .join('\n'),
};

/** What `text` allows that `own` neither allows nor gives a reason for. */
function unanswered(text: string, own: string, reasons = LEFT_OUT) {
  // The rules for a box's own paths and port are written for each box.
  const ours = allowedBy(`${own} (allow file-write* network-outbound)`);
  const theirs = allowedBy(text);
  const hasOperation = (name: string) =>
    ours.operations.some((each) => each === name || (each.endsWith('*') && name.startsWith(each.slice(0, -1))));
  const hasName = (name: string) =>
    ours.names.some((each) => (each.isPrefix ? name.startsWith(each.name) : name === each.name));
  const lacking = [
    ...theirs.operations.filter((name) => !hasOperation(name)),
    ...theirs.names.map(({ name }) => name).filter((name) => !hasName(name)),
  ];
  return [...new Set(lacking)].filter((name) => !reasons.some(({ names }) => names.includes(name))).sort();
}

test.for(Object.entries(PEERS))('all that %s allows has a rule of ours, or a reason', ([, read]) => {
  const [text, { allowed }] = [read(), baseProfile()];
  expect(allowedBy(text).names.length).toBeGreaterThan(30);
  expect(unanswered(text, allowed)).toEqual([]);
  expect(unanswered(text, allowed.replace('(sysctl-name "kern.version")', ''))).toEqual(['kern.version']);
});

test('each reason is for something that a peer allows and we do not', () => {
  const lacking = unanswered(
    Object.values(PEERS)
      .map((read) => read())
      .join('\n'),
    baseProfile().allowed,
    [],
  );
  expect(LEFT_OUT.flatMap(({ names }) => names).sort()).toEqual(lacking);
});
