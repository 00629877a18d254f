// skopeo brings an image's manifest and layers into a folder, checking each against its digest. It unpacks none of them.
import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { programPath } from '../backends/linux/programs.ts';
import { messageOf, VitrineError } from '../contract/errors.ts';
import { formatBytes, reveal } from '../contract/text.ts';
import { mostBytes, runProgram, runTool, tooLarge, toolPath, type Job } from './job.ts';
import { isArchive } from './source.ts';

const LOOK_MS = 250;
const MOST_LAYERS = 256;
const MOST_JSON_BYTES = 4 * 1024 ** 2;
const ARCHITECTURE = process.arch === 'x64' ? 'amd64' : process.arch;
/** As Docker does, a registry on this machine itself may speak plain HTTP. */
const ON_LOOPBACK = /^(localhost|127(\.\d+){3})(:\d+)?\//;

const blob = z.object({ digest: z.string().regex(/^sha256:[a-f\d]{64}$/) });
const manifestSchema = z.object({ config: blob, layers: z.array(blob).max(MOST_LAYERS) });
const configSchema = z.object({
  os: z.string(),
  architecture: z.string(),
  config: z
    .object({
      Env: z.array(z.string()).nullish(),
      User: z.string().nullish(),
      Labels: z.record(z.string(), z.string()).nullish(),
    })
    .nullish(),
});

/** What an image says about running in it. */
export interface ImageSettings {
  env: Record<string, string>;
  user: string;
  /** The JSON of its `devcontainer.metadata` label. */
  devContainer: string | null;
}

export interface Fetched {
  digest: string;
  settings: ImageSettings;
  /** Their files, lowest first. */
  layers: string[];
}

function bytesIn(folder: string): number {
  try {
    const names = readdirSync(folder, { recursive: true, encoding: 'utf8' });
    return names.reduce((sum, name) => sum + (statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0), 0);
  } catch {
    // skopeo has just removed a folder of its own.
    return 0;
  }
}

function pull(job: Job, reference: string, into: string): Promise<void> {
  // Where the person or their administrator has a policy on signatures, it holds.
  const policies = ['/etc/containers/policy.json', join(job.env.HOME ?? '/', '.config/containers/policy.json')];
  return runProgram(job, [
    programPath('skopeo'),
    ...(policies.some(existsSync) ? [] : ['--insecure-policy']),
    ...['--override-os', 'linux'],
    ...['copy', '--quiet', '--remove-signatures', ...(ON_LOOPBACK.test(reference) ? ['--src-tls-verify=false'] : [])],
    ...[`docker://${reference}`, `dir:${into}`],
  ]);
}

/** An archive needs no login, and a box may have written it, so here skopeo is confined. */
async function load(job: Job, archive: string): Promise<void> {
  const copy = (format: string): Promise<void> => {
    const skopeo = [toolPath('skopeo'), '--insecure-policy', '--tmpdir', '/work', 'copy', '--quiet'];
    return runTool(job, 'read it', {
      command: [...skopeo, `${format}:/archive`, 'dir:/work/blobs'],
      bindings: [
        { path: archive, at: '/archive', access: 'read' },
        { path: job.work, at: '/work', access: 'write' },
      ],
    });
  };
  await copy('docker-archive').catch((error: unknown) => {
    if (!messageOf(error).includes('manifest.json')) throw error;
    return copy('oci-archive');
  });
}

const CAUSES: [RegExp, string][] = [
  [
    /no space left|quota exceeded|Wrote only \d+ of/i,
    'the disk is full. `vitrine images prune` and `vitrine disk --prune` free space',
  ],
  [/manifest unknown|name unknown|StatusCode: 404/i, 'the registry has no such image, tag or digest'],
  [
    /unauthorized|denied: |authentication required|invalid username/i,
    'the registry has no such image, or refused you. To sign in, run `docker login` or `skopeo login`',
  ],
  [/digest did not match|does not match (provided|selected|expected)/i, 'what arrived does not match its digest'],
  [/no image found in (manifest list|image index)/i, `it has no variant for this machine, linux/${ARCHITECTURE}`],
  [/oci-archive:.*(index\.json|invalid tar header)/i, 'it is not an archive that `docker save` or `podman save` made'],
  [/Member name contains '\.\.'/, 'a layer tries to write outside the image'],
  [/unexpected EOF|connection reset/i, 'it was cut off before its end'],
];

/** Names the cause in plain words, and keeps the tool's own beside them. */
export function explained(error: unknown): string {
  const whole = messageOf(error);
  const said = /level=fatal msg="(.*)"/.exec(whole)?.[1]?.replaceAll('\\"', '"') ?? whole;
  const cause = CAUSES.find(([pattern]) => pattern.test(said))?.[1];
  return cause === undefined ? said : `${cause}. (${said})`;
}

function readJson<Value>(file: string, schema: z.ZodType<Value>): Value {
  const parsed = statSync(file).size <= MOST_JSON_BYTES && schema.safeParse(JSON.parse(readFileSync(file, 'utf8')));
  if (parsed && parsed.success) return parsed.data;
  throw new VitrineError('usage', `it is not a container image of at most ${MOST_LAYERS} layers.`);
}

export async function fetchImage(asked: Job, name: string): Promise<Fetched> {
  const folder = join(asked.work, 'fetched');
  const blobs = join(folder, 'blobs');
  mkdirSync(folder);
  const limit = new AbortController();
  const job = { ...asked, work: folder, signal: AbortSignal.any([asked.signal, limit.signal]) };
  const watch = setInterval(() => {
    const bytes = bytesIn(folder);
    if (bytes > mostBytes()) limit.abort(tooLarge());
    job.progress(`${isArchive(name) ? 'Reading' : 'Pulling'} the image: ${formatBytes(bytes)}`);
  }, LOOK_MS);
  await (isArchive(name) ? load(job, name) : pull(job, name, blobs)).finally(() => clearInterval(watch));

  const fileOf = ({ digest }: { digest: string }): string => join(blobs, digest.slice('sha256:'.length));
  const manifest = readJson(join(blobs, 'manifest.json'), manifestSchema);
  const { os, architecture, config } = readJson(fileOf(manifest.config), configSchema);
  if (os !== 'linux' || architecture !== ARCHITECTURE) {
    const theirs = reveal(`${os}/${architecture}`.slice(0, 60));
    throw new VitrineError('usage', `it is built for ${theirs}, and this machine is linux/${ARCHITECTURE}.`);
  }
  const variables = (config?.Env ?? []).flatMap((line): [string, string][] => {
    const [, variable, value = ''] = /^([^=\0]+)=([^\0]*)$/.exec(line) ?? [];
    return variable === undefined ? [] : [[variable, value]];
  });
  return {
    // Not the digest of its settings, Docker's image id: that names layers which nobody here has compared with it.
    digest: `sha256:${hash('sha256', readFileSync(join(blobs, 'manifest.json')))}`,
    settings: {
      env: Object.fromEntries(variables),
      user: config?.User ?? '',
      devContainer: config?.Labels?.['devcontainer.metadata'] ?? null,
    },
    layers: manifest.layers.map(fileOf),
  };
}
