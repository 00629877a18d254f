import { expect, test } from 'vitest';
import { titleFrom } from '../../electron/broker/boxes/title.ts';
import { continueArguments, parseArguments, startArguments } from '../../electron/broker/conversations/arguments.ts';
import { profileNamed } from '../../electron/profiles/catalog.ts';

function continued(agent: string, line: string, next: { headless?: boolean; task?: string; isNew?: boolean } = {}) {
  const { conversation, taskArguments } = profileNamed(agent);
  const base = { id: 'ID', file: 'FILE', isNew: false, headless: false, task: undefined, taskArguments };
  return continueArguments({ ...conversation!, report: [] }, line.split(' '), { ...base, ...next }).join(' ');
}

test.for([
  ['claude', '--model opus --verbose PROMPT --add-dir a b', {}, '--model opus --verbose --add-dir a b --resume ID'],
  ['claude', '-p --output-format=json --resume OLD -- PROMPT', {}, '--resume ID'],
  [
    'claude',
    '-p --output-format json PROMPT',
    { headless: true, task: '{id}' },
    '--output-format json --print --resume ID -- {id}',
  ],
  ['claude', '-c PROMPT', { isNew: true, task: 'T' }, '--session-id ID -- T'],
  ['codex', 'exec --json -m big PROMPT', {}, '-m big resume ID'],
  ['codex', 'exec --json PROMPT', { headless: true, task: 'T' }, 'exec --json resume ID -- T'],
  ['codex', 'resume --last', { isNew: true }, ''],
  ['gemini', '-p PROMPT -m big', { task: 'T' }, '-m big --resume ID --prompt-interactive=T'],
] as const)('%s %s keeps its options and never repeats its prompt', ([agent, line, next, expected]) => {
  expect(continued(agent, line, next)).toBe(expected);
});

test("the person's own choice of conversation or settings is not overridden", () => {
  const claude = profileNamed('claude').conversation!;
  expect(startArguments(claude, ['-c', '--settings=mine'], 'ID', 'FILE')).toEqual(['-c', '--settings=mine']);
  expect(startArguments(claude, [], 'ID', 'FILE')).toEqual([
    '--settings',
    expect.stringContaining('~/FILE'),
    '--session-id',
    'ID',
  ]);
  expect(parseArguments(claude, ['--model', 'opus', 'Fix it']).prompt).toBe('Fix it');
});

test('a title is the first line, without what could hide or reorder text', () => {
  expect(titleFrom('\n  Fix\tthe \u202elogin 👩‍💻\r\nMore')).toBe('Fix the login 👩‍💻');
  expect(titleFrom(' \u200b ')).toBeNull();
  expect([...titleFrom('😀'.repeat(100_000))!]).toHaveLength(80);
});
