import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const root = join(import.meta.dirname, '../..');
const read = (path: string) => readFileSync(join(root, path), 'utf8');
const pages = [
  'README.md',
  ...readdirSync(join(root, 'docs'), { recursive: true, encoding: 'utf8' }).flatMap((name) =>
    name.endsWith('.md') ? [`docs/${name}`] : [],
  ),
];

test('every test that the security page names exists', () => {
  const cited = [...read('docs/security.md').matchAll(/`((?:sandbox|full|e2e)\/[\w-]+)`: (.+?)\s*(?:\||$)/gm)];
  const missing = cited.filter(([, file, title]) => {
    return !read(`test/${file}.${file!.startsWith('e2e') ? 'spec' : 'test'}.ts`).includes(title!);
  });
  expect(cited.length).toBeGreaterThan(30);
  expect(missing.map(([citation]) => citation)).toEqual([]);
});

test.for(pages)('every link in %s leads somewhere', (page) => {
  const anchorsOf = (path: string) =>
    [...read(path).matchAll(/^#+ (.+)/gm)].map(([, title]) =>
      title!
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(root, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
