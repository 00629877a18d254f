// A grant on a folder around the project must not reach past its draft, or loosen the masks in what is granted.
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { afterAll, expect, test } from 'vitest';
import { planSteps } from '../../electron/backends/linux/layout.ts';
import { closedHost } from '../../electron/backends/closed-host.ts';
import { receiveChanges } from '../../electron/backends/guest/changes.ts';
import { encodeFields, encodeFrame, RECORD } from '../../electron/backends/guest/frames.ts';
import { bundleFor } from '../../electron/backends/oci/bundle.ts';
import { arrangePins } from '../../electron/backends/oci/pins.ts';
import { itemsOf } from '../../electron/backends/vm/layout.ts';
import { writableTree } from '../../electron/backends/vm/trees.ts';

const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'vitrine-rungs-')));
afterAll(() => fs.rmSync(top, { recursive: true, force: true }));

const bind = (path: string) => ({ kind: 'bind', path });
const overlay = (path: string) => ({ kind: 'overlay', lower: [path], upper: '/state/upper', work: '/state/work' });
const folder = (target: string, source: object = bind(target)): any => ({
  source,
  target,
  access: 'write',
  isFolder: true,
});
const planOf = (parts: object): any => ({
  user: { name: 'me', uid: 1000, gid: 1000 },
  home: { source: bind('/state/home'), target: '/home/me' },
  git: null,
  mounts: [],
  links: [],
  masks: [],
  ...parts,
});

const record = (type: number, ...fields: string[]) => encodeFrame(type, 0, encodeFields(fields));
const file = (path: string) => [
  record(RECORD.file, path, '493 0'),
  encodeFrame(RECORD.chunk, 0, Buffer.from('guest')),
  encodeFrame(RECORD.commit, 0),
];

/** A draft of the linked worktree `work/feature` of `main`, with a grant on the folder that holds both. */
async function sendToGrant(records: Buffer[], effect = 'allow') {
  const code = fs.mkdtempSync(join(top, 'code-'));
  for (const path of ['work/feature/a', 'main/.git/config', 'main/readme']) {
    fs.mkdirSync(dirname(join(code, path)), { recursive: true });
    fs.writeFileSync(join(code, path), 'host');
  }
  const plan = planOf({
    project: folder(join(code, 'work/feature'), bind('/state/tree')),
    mounts: [folder(join(code, 'main/.git'), bind('/state/git'))],
  });
  const items = itemsOf(plan, { mounts: [folder(code)], masks: [] });
  const authority: any = { ...closedHost.authority, peek: () => ({ effect }) };
  const tree = writableTree(
    items.find((item) => item.isGrant)!,
    items,
    authority,
  );
  const sink = { trees: [tree], staging: top, packedAt: Infinity, maxBytes: 1e6, notice: () => undefined };
  await receiveChanges(Readable.from(records), sink).finally(() => tree.root.close());
  return Object.fromEntries(
    fs
      .readdirSync(code, { recursive: true, encoding: 'utf8' })
      .filter((path) => fs.lstatSync(join(code, path)).isFile())
      .map((path) => [path, fs.readFileSync(join(code, path), 'utf8')]),
  );
}

const REAL = { 'work/feature/a': 'host', 'main/.git/config': 'host' };

test('a virtual machine writes in a granted folder, but not to the real project or its repository there', async () => {
  const paths = ['work/feature/a', 'work/feature/b', 'main/.git/config', 'main/.git/hooks/pre-commit', 'main/readme'];
  expect(await sendToGrant(paths.flatMap(file))).toEqual({ ...REAL, 'main/readme': 'guest' });
});

test('nor does it remove or displace them', async () => {
  const records = ['work', 'main'].flatMap((path) => [record(RECORD.remove, path, ''), record(RECORD.link, path, 'x')]);
  expect(await sendToGrant(records)).toEqual(REAL);
});

test('a grant that would now ask, as after a mark, takes no more changes', async () => {
  const records = [...file('main/readme'), ...file('new'), record(RECORD.remove, 'main', '')];
  expect(await sendToGrant(records, 'ask')).toEqual({ ...REAL, 'main/readme': 'host' });
});

/** What runsc mounts beneath the home folder, in order. */
function runscMounts(project: string, grant: string, masks: object[]): string[] {
  const plan = planOf({
    home: { source: overlay('/state/home'), target: '/home/me' },
    project: folder(project, overlay(project)),
  });
  const files: any = { mounts: [folder(grant)], masks };
  const steps = planSteps(plan, { hostname: 'box', tmpBytes: 1, systemMasks: [], files });
  const bundle = bundleFor([], arrangePins(steps, [project]), '/bundle', '/helper', 1);
  return JSON.parse(bundle.files['config.json']!)
    .mounts.filter(({ destination }: any) => destination.startsWith('/home/me/'))
    .map(({ destination, options }: any) => `${destination.slice('/home/me/'.length)} ${options[1]}`);
}

test("in a gVisor draft, a granted repository's .git is pinned, and nothing of the real project is", () => {
  const masks = [
    { path: '/home/me/other/.git/hooks', isFolder: true, access: 'read' },
    { path: '/home/me/project/config/.env', isFolder: false, access: 'none' },
  ];
  expect(runscMounts('/home/me/project', '/home/me/other', masks)).toEqual([
    'other rw',
    'project rw',
    'other/.git rw',
    'other/.git/hooks ro',
    'project/config/.env ro',
  ]);
});

test('under gVisor the granted folders above a draft are pinned, before the draft so that they do not hide it', () => {
  const pinned = ['code rw', 'code/a rw', 'code/a/b rw', 'code/a/b/project rw'];
  const mask = { path: '/home/me/code/a/b/.env', isFolder: false, access: 'none' };
  expect(runscMounts('/home/me/code/a/b/project', '/home/me/code', [])).toEqual(pinned);
  expect(runscMounts('/home/me/code/a/b/project', '/home/me/code', [mask])).toEqual([...pinned, 'code/a/b/.env ro']);
});
