import { mkdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Readable } from 'node:stream';
import type { Backend, RunningBox } from '../../backends/backend.ts';
import { closedHost } from '../../backends/closed-host.ts';
import { translated } from '../../backends/hosted/linux-paths.ts';
import type { Plan } from '../../backends/plan.ts';
import type { Backends } from '../../backends/registry.ts';
import type { AnyBackendName, BackendName } from '../../contract/backends.ts';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import type { Store } from '../../store/store.ts';
import type { Places } from '../../system/places.ts';
import { DEFAULT_PATH } from '../../system/search-path.ts';
import type { RunTool, ToolRun } from '../../workspace/prepared.ts';
import { currentUser } from './environment.ts';
import { newBoxId } from './intent.ts';
import { boxFolders } from './plan.ts';
import { removeBoxFolders } from './prepare.ts';

const MOST_OUTPUT_BYTES = 256 * 1024 * 1024;
const DEFAULT_SECONDS = 600;

async function collect(stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    if ((bytes += chunk.length) > MOST_OUTPUT_BYTES) throw new VitrineError('limit', 'A tool wrote more than 256 MiB.');
  }
  return Buffer.concat(chunks);
}

/**
 * Where Vitrine's own commands may run on the files of a box of `madeBy`, in order. Each later one is stronger than the
 * first. Whoever chose `wsl` gets it here too, and need not have MXC or Git for Windows.
 */
export function toolBackends(usual: BackendName, madeBy: AnyBackendName | undefined): BackendName[] {
  if (madeBy === 'wsl') return ['wsl'];
  return usual === 'mxc-process' ? [usual, 'wsl'] : [usual];
}

function toolPlan(
  places: Places,
  boxId: string,
  backend: Backend,
  { command, folder, mounts = [], env }: ToolRun,
): Plan {
  // Nothing is written there, so every tool shares one, and a broker that is killed leaves none behind.
  const home = join(places.state, 'tool-home');
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const spelling = backend.declared.ownKernel ? { path: translated, delimiter: ':' } : { path: String, delimiter };
  return {
    boxId,
    command,
    cwd: folder.target,
    env: { PATH: DEFAULT_PATH, HOME: '/tmp', LANG: 'C.UTF-8', ...env?.(spelling) },
    terminal: null,
    user: currentUser(),
    home: { source: { kind: 'bind', path: home }, target: places.home },
    project: folder,
    git: null,
    mounts,
    links: [],
    masks: [],
    holdFiles: false,
    signing: false,
    nestedUserNamespaces: false,
    limits: {},
    ...boxFolders(places, boxId),
  };
}

interface Needs {
  places: Places;
  backends: Backends;
  store: Store;
}

/** In the first back end that is ready and has passed its self-test. A launch that rejects has run nothing. */
async function launchTool(needs: Needs, worked: Set<BackendName>, boxId: string, run: ToolRun): Promise<RunningBox> {
  const { places, backends, store } = needs;
  const names = toolBackends(backends.defaultName, store.boxes.find(run.box)?.box.backend);
  const causes: string[] = [];
  // One that has worked comes first, or each command of an apply would repeat the other's failing self-test.
  for (const name of names.toSorted((a, b) => Number(worked.has(b)) - Number(worked.has(a)))) {
    try {
      const backend = await backends.get(name);
      backend.assertReady?.();
      await backends.tested(name);
      const box = await backend.launch(toolPlan(places, boxId, backend, run), closedHost);
      worked.add(name);
      return box;
    } catch (error) {
      causes.push(`${name}: ${messageOf(error)}`);
    }
  }
  throw new VitrineError(
    'unavailable',
    `Vitrine runs ${run.command[0] ?? ''} in a box, and none can start. ${causes.join(' ')}`,
  );
}

/** Runs Vitrine's own commands on a box's files. They are boxed because those files could steer them. */
export function toolRunner(needs: Needs): RunTool {
  const worked = new Set<BackendName>();
  return async (run) => {
    const boxId = newBoxId();
    try {
      const box = await launchTool(needs, worked, boxId, run);
      const kill = (): void => box.kill();
      const timer = setTimeout(kill, (run.timeoutSeconds ?? DEFAULT_SECONDS) * 1000);
      run.signal?.addEventListener('abort', kill);
      if (run.signal?.aborted) kill();
      try {
        const { io } = box;
        io.input.on('error', () => undefined).end(run.input);
        const [stdout, stderr] = await Promise.all([collect(io.output), io.kind === 'pipes' ? collect(io.errors) : '']);
        return { exitCode: (await box.exited).code, stdout, stderr: stderr.toString() };
      } finally {
        clearTimeout(timer);
        run.signal?.removeEventListener('abort', kill);
        box.kill();
        await box.exited;
      }
    } finally {
      await removeBoxFolders(needs.places, boxId);
    }
  };
}
