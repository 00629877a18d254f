// What Vitrine does only on a Mac, with Linux taken for macOS and a stand-in for Electron.
import '../support/mac/pretend.js';
import { EventEmitter } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { setUp } from '../../electron/backends/apple-container/service.ts';
import { macVariables } from '../../electron/backends/seatbelt/mac-programs.ts';
import type { Client } from '../../electron/contract/api.ts';
import type { BrokerEvent } from '../../electron/contract/events.ts';
import { imaginedBox } from '../../electron/rules/explain.ts';
import { KnownPaths } from '../../electron/rules/known-paths.ts';
import { Attention } from '../../electron/shell/attention.ts';
import type { MainWindow } from '../../electron/shell/window.ts';
import { Folder } from '../support/folder.ts';

vi.mock('node:fs', async (original) => {
  const real = await original<typeof import('node:fs')>();
  return { ...real, readdirSync: vi.fn(real.readdirSync), existsSync: vi.fn(real.existsSync) };
});
vi.mock('../../electron/shell/tray-icon.ts', () => ({ trayIcon: () => null }));
vi.mock('electron', () => ({
  app: { setBadgeCount: () => undefined },
  Menu: { buildFromTemplate: () => undefined },
  Tray: class extends EventEmitter {
    setImage = () => undefined;
    setToolTip = () => undefined;
    setContextMenu = () => undefined;
  },
  Notification: class extends EventEmitter {
    show = () => this.emit('failed', {}, 'UNErrorDomain error 1');
  },
}));

function scratch() {
  const folder = new Folder(fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'vitrine-mac-'))));
  onTestFinished(() => fs.rmSync(folder.path, { recursive: true }));
  return folder;
}

const placesIn = ({ path }: Folder) => ({ home: path, state: path, runtime: path, hidden: [] });

test("Go's and Java's settings come before the person's own, and xcrun's cache lasts with the home", () => {
  const own = scratch();
  const env = { HOME: '/homes/a', GODEBUG: 'http2client=0', JDK_JAVA_OPTIONS: '-Xmx1g' };
  expect(macVariables(env, own.path, '/t')).toMatchObject({
    GODEBUG: 'x509sslcertoverrideplatform=1,http2client=0',
    JDK_JAVA_OPTIONS: `@${own.join('java-options')} -Xmx1g`,
    xcrun_db: '/homes/a/.xcrun_db',
  });
  expect(macVariables({}, own.path, '/t').GODEBUG).toBe('x509sslcertoverrideplatform=1');
});

test("Java's options sign in to the gateway, from a file that only the person can read", async () => {
  const own = scratch();
  const { JDK_JAVA_OPTIONS } = macVariables({ HTTP_PROXY: 'http://box:token@127.0.0.1:4000' }, own.path, '/t');
  expect(JDK_JAVA_OPTIONS).not.toContain('token');
  expect(fs.statSync(own.join('java-options')).mode & 0o777).toBe(0o600);
  const options = ['Host=127.0.0.1', 'Port=4000', 'User=box', 'Password=token'].map((each) => `"-Dhttps.proxy${each}"`);
  expect((await own.read('java-options')).split('\n')).toEqual(
    expect.arrayContaining([...options, '"-Djava.io.tmpdir=/t"', '"-Djava.net.preferIPv4Stack=true"']),
  );
});

test("a launch looks for links in sensitive folders, but never into other apps' data", () => {
  const home = scratch();
  const guarded = ['Group Containers/2BUA8C4S2C.com.1password', 'Containers/com.docker.docker', 'Mail', 'Safari'];
  for (const name of [...guarded, 'Keychains']) home.folder(`Library/${name}`);
  const project = home.folder('project').path;
  const subject = imaginedBox({ folder: project, repository: project });
  new KnownPaths(placesIn(home), home.join('policy.json')).forBox(subject);
  const listed = vi.mocked(fs.readdirSync).mock.calls.map(([path]) => String(path));
  expect(listed).toContain(home.join('Library/Keychains'));
  expect(listed.filter((path) => guarded.some((name) => path.includes(`Library/${name}`)))).toEqual([]);
});

test.for([false, true])("Apple container's set-up names Rosetta only where it lacks: installed is %s", async (has) => {
  const folder = scratch();
  const version = JSON.stringify([{ appName: 'container', version: '1.1.0' }]);
  const program = await folder.write('container', `#!/bin/sh\n[ "$2" != version ] || echo '${version}'`, 0o755);
  vi.stubEnv('VITRINE_CONTAINER', program);
  vi.mocked(fs.existsSync).mockImplementation((path) => !String(path).includes('Rosetta') || has);
  onTestFinished(() => void (vi.unstubAllEnvs(), vi.mocked(fs.existsSync).mockReset()));
  const said: string[] = [];
  await setUp(placesIn(folder), { force: true, say: (text) => said.push(text) });
  expect(said.join().includes('softwareupdate --install-rosetta')).toBe(!has);
});

test('the window is told, once, that macOS drops notifications', () => {
  const [tell, onEvent] = [vi.fn(), vi.fn<(listener: (event: BrokerEvent) => void) => void>()];
  new Attention({ onEvent } as unknown as Client, { tell } as unknown as MainWindow);
  for (const id of ['one', 'two'])
    onEvent.mock.calls[0]![0]({ type: 'prompt', prompt: { id, box: id, kind: 'read', held: true } } as BrokerEvent);
  expect(tell.mock.calls).toEqual([[{ type: 'notification-failed', why: 'UNErrorDomain error 1' }]]);
});
