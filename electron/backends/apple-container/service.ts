// Apple's `container`: its program, its background service, and the image that boxes boot.
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { VitrineError } from '../../contract/errors.ts';
import type { Places } from '../../system/places.ts';
import { provisioning, type SetUp } from '../hosted/system.ts';
import { ask, inherited, perform, type Tool } from '../hosted/tool.ts';
import { isOlder } from '../minimum-versions.ts';

/** No registry has this name, so a missing image can never be replaced by a stranger's. The tag is its format. */
export const IMAGE = 'vitrine.invalid/box:1';
export const BOX_LABEL = 'app.vitrine.box';
const BASE_IMAGE = 'debian:stable-slim';
/** They make the disk that a box installs on, and read archives. */
const FOR_IMAGES = ['e2fsprogs', 'skopeo'];
/** Socket mounts and `--network none` do not work before it. */
const MINIMUM_VERSION = '1.1.0';
const SET_UP = 'vitrine setup apple-container';
const LOCATIONS = ['/usr/local/bin/container', '/opt/homebrew/bin/container'];
const ROSETTA = '/Library/Apple/usr/libexec/oah/libRosettaRuntime';

const Versions = z.array(z.object({ appName: z.string(), version: z.string() }));
const Containers = z.array(
  z.object({ configuration: z.object({ id: z.string(), labels: z.record(z.string(), z.string()).default({}) }) }),
);

function parsed<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export function containerTool(): Tool {
  const override = process.env.VITRINE_CONTAINER;
  if (!override && (process.platform !== 'darwin' || process.arch !== 'arm64'))
    throw new VitrineError('unavailable', 'It needs macOS 26 on Apple silicon.');
  const path = (override ? [override] : LOCATIONS).find((each) => existsSync(each));
  if (path) return { path, env: { ...inherited('HOME', 'TMPDIR'), PATH: '/usr/bin:/bin:/usr/sbin:/sbin' } };
  throw new VitrineError(
    'unavailable',
    `${override ?? "Apple's container"} is not installed. Get it from github.com/apple/container, then run: ${SET_UP}`,
  );
}

/** The oldest of the program's and the service's, which keeps running through an update. The service's is a sentence. */
export async function containerVersion(container: Tool): Promise<string> {
  const { output } = await ask(container, ['system', 'version', '--format', 'json']);
  const numbers = (parsed(Versions, output) ?? []).flatMap(({ version }) => /\d+\.\d+\.\d+/.exec(version)?.[0] ?? []);
  const version = numbers.find((each) => !numbers.some((other) => isOlder(other, each)));
  if (version && !isOlder(version, MINIMUM_VERSION)) return version;
  throw new VitrineError(
    'unavailable',
    `It needs container ${MINIMUM_VERSION} or later, and found ${version ?? 'no version'}. ` +
      'Update it, and restart its service.',
  );
}

const isRunning = async (container: Tool): Promise<boolean> =>
  (await ask(container, ['system', 'status', '--format', 'json'])).succeeded;
const hasImage = async (container: Tool): Promise<boolean> =>
  (await ask(container, ['image', 'inspect', IMAGE])).succeeded;

export async function assertSetUp(container: Tool): Promise<void> {
  if (await hasImage(container)) return;
  const isUp = await isRunning(container);
  const what = isUp ? 'The image that boxes boot has not been built yet' : "container's service is not running";
  throw new VitrineError('unavailable', `${what}. Run: ${SET_UP}`);
}

export async function remove(container: Tool, name: string): Promise<void> {
  await ask(container, ['delete', '--force', name]);
}

/** A machine belongs to the service, so it can outlast a broker that was killed. Only this box's label is touched. */
export async function sweep(boxId: string): Promise<void> {
  const container = containerTool();
  const { output } = await ask(container, ['list', '--all', '--format', 'json']);
  for (const { configuration } of parsed(Containers, output) ?? [])
    if (configuration.labels[BOX_LABEL] === boxId) await remove(container, configuration.id);
}

export async function setUp(places: Places, { from, force, say }: SetUp): Promise<void> {
  const container = containerTool();
  if (from !== undefined && !/^\w[\w.:/@-]*$/.test(from))
    throw new VitrineError('usage', `--from takes the name of an image, such as ${BASE_IMAGE}.`);
  await containerVersion(container);
  if (!(await isRunning(container))) {
    say("Starting container's service. The first start downloads a Linux kernel.");
    await perform(container, 'start the service', ['system', 'start', '--enable-kernel-install']);
  }
  if (!force && from === undefined && (await hasImage(container)))
    return say(`${IMAGE} is built. --force builds it again, with the newest packages and agents.`);

  const context = mkdtempSync(join(places.runtime, 'image-'));
  try {
    const recipe = `FROM ${from ?? BASE_IMAGE}\nUSER root\nRUN ${provisioning(from !== undefined, FOR_IMAGES)}\n`;
    writeFileSync(join(context, 'Dockerfile'), recipe);
    say(`Building ${IMAGE} from ${from ?? BASE_IMAGE}.`);
    if (process.platform === 'darwin' && !existsSync(ROSETTA)) {
      say(
        "container's builder wants Rosetta, which this Mac lacks. If the build fails, run `softwareupdate --install-rosetta`, " +
          "or set `rosetta = false` under `[build]` in container's settings.",
      );
    }
    await perform(container, 'build the image', ['build', '--tag', IMAGE, ...(force ? ['--no-cache'] : []), context]);
  } finally {
    rmSync(context, { recursive: true, force: true });
  }
}
