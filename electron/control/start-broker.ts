import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, parse } from 'node:path';
import type { Readable } from 'node:stream';
import { messageOf, VitrineError, type WireError } from '../contract/errors.ts';
import { ensureHelpers } from '../system/first-build.ts';
import { builtFile, packageRoot } from '../system/installation.ts';
import type { Places } from '../system/places.ts';

/** What the new process writes to its descriptor 3, before it closes it. */
export type StartReport = { ready: true } | { error: WireError };

/**
 * The variables that a broker needs for itself: who the person is, and how to reach their desktop's browser and keychain.
 * It outlives this client and serves others, so it gets none of this one's keys, proxies or options for Node:
 * `VITRINE_NODE_OPTIONS` gives it options of its own, as for profiling.
 */
const OWN_VARIABLES = new RegExp(
  '^(VITRINE_.*|XDG_.*|LC_.*|HOME|USER|LOGNAME|PATH|LANG|TZ|TMPDIR|BROWSER|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|' +
    'DBUS_SESSION_BUS_ADDRESS|SystemRoot|SystemDrive|windir|ComSpec|PATHEXT|TE?MP|USER(NAME|PROFILE|DOMAIN)|' +
    '(LOCAL)?APPDATA|Program(Data|Files.*|W6432))$',
  'i',
);

/** Node 24 lets short-lived objects pile up to 128 MB in a busy process. This is the limit that earlier versions had. */
const HEAP_LIMIT = '--max-semi-space-size=16';

function nodeForBroker(): string {
  if (Number.parseInt(process.versions.node) >= 24) return process.execPath;
  const ofCheckout = join(packageRoot, '.toolchain', 'node', process.platform === 'win32' ? 'node.exe' : 'bin/node');
  if (existsSync(ofCheckout)) return ofCheckout;
  throw new VitrineError(
    'unavailable',
    `A broker needs Node 24 or later, and this is ${process.version}. Use a newer Node, or start the app first.`,
  );
}

/** Starts a broker without a window, and resolves once some broker is listening. */
export async function startBrokerProcess(places: Places, setsAside: boolean): Promise<void> {
  await ensureHelpers();
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => OWN_VARIABLES.test(name)));
  // A relative one would mean another folder there.
  if (env.VITRINE_HOME) env.VITRINE_HOME = places.state;
  // In a session of its own and in no folder of the client's, so that neither Ctrl-C nor Ctrl-Z reaches it.
  const child = spawn(nodeForBroker(), [HEAP_LIMIT, builtFile('broker.cjs'), ...(setsAside ? ['--set-aside'] : [])], {
    cwd: parse(packageRoot).root,
    env: {
      ...env,
      NODE_OPTIONS: env.VITRINE_NODE_OPTIONS,
      ...(process.versions.electron && { ELECTRON_RUN_AS_NODE: '1' }),
    },
    stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
    detached: true,
    windowsHide: true,
  });
  child.unref();
  const text = await new Promise<string>((resolve, reject) => {
    let received = '';
    child.on('error', (error) => reject(new VitrineError('failed', `Cannot start a broker (${messageOf(error)}).`)));
    (child.stdio[3] as Readable | undefined)
      ?.setEncoding('utf8')
      .on('data', (chunk: string) => (received += chunk))
      .on('close', () => resolve(received));
  });
  if (text === '') throw new VitrineError('failed', 'The broker ended as it started. `vitrine serve` shows why.');
  const report = JSON.parse(text) as StartReport;
  if ('error' in report) throw new VitrineError(report.error.code, report.error.message);
}
