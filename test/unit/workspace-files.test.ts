import * as fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { applyPatch } from 'diff';
import { expect, onTestFinished, test } from 'vitest';
import { readSmallFile } from '../../electron/system/files/content.ts';
import { copyDisk } from '../../electron/system/files/disk-file.ts';
import { nameFromBytes, nameToBytes } from '../../electron/system/files/names.ts';
import { Root } from '../../electron/system/files/root.ts';
import { insideGitFolder, isInertGitData } from '../../electron/workspace/git/paths.ts';
import { isRefName } from '../../electron/system/git/refs.ts';
import { removeTree } from '../../electron/system/files/remove-tree.ts';
import { IgnoreRules } from '../../electron/workspace/review/ignored.ts';
import { nameRunsOnHost, scriptsDiffer } from '../../electron/workspace/review/runs-on-host.ts';
import { mergeText } from '../../electron/workspace/review/merge.ts';
import { diffText } from '../../electron/workspace/review/text.ts';

const SEED = { seed: 6, numRuns: 500 };

function folders() {
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'root-')));
  onTestFinished(() => removeTree(top));
  const [inside, outside] = [join(top, 'inside'), join(top, 'outside')] as const;
  for (const folder of [inside, outside]) {
    mkdirSync(folder);
    writeFileSync(join(folder, 'file'), folder);
  }
  symlinkSync(outside, join(inside, 'link'));
  return { inside, outside };
}

test('any bytes survive as a name, through JSON too', async () => {
  const pieces = fc.array(
    fc.oneof(
      fc.uint8Array(),
      fc.string({ unit: 'binary' }).map((text) => Buffer.from(text)),
    ),
  );
  const property = fc.property(pieces, (parts) => {
    const bytes = Buffer.concat(parts);
    expect(nameToBytes(JSON.parse(JSON.stringify(nameFromBytes(bytes))))).toEqual(bytes);
  });
  await fc.assert(property, SEED);
});

test('a root follows no link, takes no way up, and does not wait on a FIFO', () => {
  const { inside, outside } = folders();
  symlinkSync(join(outside, 'file'), join(inside, 'file-link'));
  execFileSync('mkfifo', [join(inside, 'pipe')]);
  const root = new Root(inside);
  onTestFinished(() => root.close());
  expect(readSmallFile(root, 'file')?.toString()).toBe(inside);
  for (const path of ['link/file', 'file-link', 'pipe']) expect(() => root.openFile(path)).toThrow();
  for (const path of ['link/new', 'file-link', '../outside/new', `${outside}/new`]) {
    expect(() => root.createFile(path, 0o644)).toThrow();
  }
  expect(() => root.setMode('file-link', 0o777)).toThrow();
  root.remove('link/file');
  expect(readdirSync(outside)).toEqual(['file']);
});

test('a tree of any depth is removed, and what its links point to is not', async () => {
  const { inside, outside } = folders();
  mkdirSync(join(inside, 'd/'.repeat(150)), { recursive: true });
  await removeTree(inside);
  expect([existsSync(inside), readdirSync(outside)]).toEqual([false, ['file']]);
});

test('a diff leads from one text to the other, and a merge with an unchanged side is the other side', async () => {
  const text = fc
    .array(fc.constantFrom('a\n', 'b\n', 'c\n', '\n', 'd'), { maxLength: 30 })
    .map((lines) => lines.join(''));
  const property = fc.property(text, text, (before, after) => {
    const [old, fresh] = [Buffer.from(before), Buffer.from(after)];
    if (before !== after) expect(applyPatch(before, diffText(before, after).hunks)).toBe(after);
    expect([mergeText(old, old, fresh), mergeText(old, fresh, old)]).toEqual([fresh, fresh]);
  });
  await fc.assert(property, SEED);
});

test('edits to separate parts are both kept, and edits that touch conflict', async () => {
  const edit = fc.constantFrom('keep', 'keep', 'drop', 'change', 'add');
  const property = fc.property(fc.array(fc.tuple(edit, fc.boolean())), (parts) => {
    const text = (edited: (isOurs: boolean) => boolean) =>
      Buffer.from(
        parts
          .map(([how, isOurs], at) => {
            const line = `line ${at}\n`;
            const forms = { keep: line, drop: '', change: `new ${at}\n`, add: `${line}more ${at}\n` };
            return `${edited(isOurs) ? forms[how] : line}between ${at}\n`;
          })
          .join(''),
      );
    const [base, both] = [text(() => false), text(() => true)];
    expect(
      mergeText(
        base,
        text((isOurs) => isOurs),
        text((isOurs) => !isOurs),
      ),
    ).toEqual(both);
    expect(mergeText(base, both, both)).toEqual(both);
  });
  await fc.assert(property, SEED);

  const merge = (...texts: [string, string, string]) =>
    String(mergeText(...(texts.map((text) => Buffer.from(text)) as [Buffer, Buffer, Buffer])));
  expect(merge('a\nb\n', 'A\nb\n', 'a\nB\n')).toBe('both changed the same part');
  expect(merge('a\n', 'a\nb\n', 'a\nc\n')).toBe('both changed the same part');
  expect(merge('a\nb\nc', 'a\nc', 'a\nB\nc')).toBe('both changed the same part');
  expect(merge('a\r\nb\r\nc', 'A\r\nb\r\nc', 'a\r\nb\r\nC')).toBe('A\r\nb\r\nC');
});

test('a long repetitive file is merged, and one that was shuffled is refused', () => {
  const lines = Array.from({ length: 19_000 }, (_, at) => (at % 2 ? '\n' : '}\n'));
  const text = (...parts: (string | string[])[]) => Buffer.from(parts.flat().join(''));
  const [base, ours] = [text(lines), text('mine\n', lines)];
  expect(String(mergeText(base, ours, text(lines, 'box\n')))).toBe(String(text('mine\n', lines, 'box\n')));
  expect(mergeText(base, ours, text(lines.toSorted()))).toBe('changed by both, and too much to merge');
});

test('what the host may run is recognised in any spelling that a file system takes for it', () => {
  const runs = [
    '.envrc',
    'a/.ENVRC',
    '.vs\u200ccode/tasks.json',
    '.github/workflows/ci.yml',
    '.github',
    '.claude/settings.json',
  ];
  const harmless = ['src/envrc.ts', '.github/README.md', 'node_modules/x/.github/workflows/ci.yml'];
  expect([...runs, ...harmless].filter(nameRunsOnHost)).toEqual(runs);

  const manifest = (fields: object) => Buffer.from(JSON.stringify(fields));
  expect(scriptsDiffer(manifest({ version: '1' }), manifest({ version: '2' }))).toBe(false);
  expect(scriptsDiffer(manifest({}), manifest({ scripts: { prepare: 'x' } }))).toBe(true);
  expect(scriptsDiffer(manifest({}), Buffer.from('{'))).toBe(true);
});

test('only plain data of a nested repository goes unlisted', () => {
  const inert = ['.git/HEAD', 'x/.git/objects/ab/cdef', '.git/modules/m/refs/heads/main', '.git/hooks/pre-push.sample'];
  const steering = [
    'x/.git',
    'x/.git/config',
    'x/.git/hooks/pre-push',
    '.git/modules/refs/config',
    'x/.git/objects/info/alternates',
  ];
  expect([...inert, ...steering].filter((path) => isInertGitData(insideGitFolder(path)!))).toEqual(inert);
});

test('a ref name that Vitrine would write is one that git accepts', async () => {
  const pieces = fc.array(fc.constantFrom('a', 'b', 'a', '/', '.', '.lock', '@{', ' ', '-', '\\'), { maxLength: 6 });
  const names = (await fc.sample(pieces, { seed: 6, numRuns: 300 })).map((parts) => `refs/heads/${parts.join('')}`);
  const accepted = [...new Set(names.filter(isRefName))];
  expect(accepted.length).toBeGreaterThan(10);
  for (const name of accepted) execFileSync('git', ['check-ref-format', name]);
});

test('ignore rules nest, cannot hide their own file, and pass over a pattern made to be slow', () => {
  const files: Record<string, string> = {
    '.gitignore': `*.log\n${'*a'.repeat(40)}b\n`,
    'keep/.gitignore': '!*.log',
    'all/.gitignore': '*',
  };
  const rules = new IgnoreRules((path) => Buffer.from(files[path] ?? ''), '');
  const paths = ['x.log', 'keep/x.log', 'all/x', 'all/.gitignore', 'a'.repeat(200)];
  expect(paths.filter((path) => rules.ignores(path, false))).toEqual(['x.log', 'all/x']);
});

test('ignore rules that would take minutes to match are cut short', () => {
  const patterns = Array.from({ length: 1500 }, (_, at) => `a/**/a/**/a/**/b${at}`);
  const rules = new IgnoreRules(() => null, [...patterns, '*.log'].join('\n'));
  const paths = ['a/a/a/b0', 'x.log', 'a/a/a/b1499', `${'a/'.repeat(199)}c`];
  expect(paths.filter((path) => rules.ignores(path, false))).toEqual(['a/a/a/b0', 'x.log']);
});

test("a guest's disk is copied, and a link that stands in its place is refused", async () => {
  const top = mkdtempSync(join(tmpdir(), 'disk-'));
  onTestFinished(() => removeTree(top));
  writeFileSync(join(top, 'disk'), 'blocks');
  symlinkSync('disk', join(top, 'link'));
  await copyDisk(join(top, 'disk'), join(top, 'first/disk'));
  await expect(copyDisk(join(top, 'link'), join(top, 'second/disk'))).rejects.toThrow('is not a file');
  expect(readdirSync(top, { recursive: true }).sort()).toEqual(['disk', 'first', 'first/disk', 'link', 'second']);
});
