// Container images of the tests' own making, and a real registry to keep them in.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Machine } from './machine.ts';

/** By path: a file's text, or what else is there. A folder's path ends in a slash. */
export type Entries = Record<string, string | { link: string } | { copyOf: string } | { zeros: number }>;

const WRITE_TAR = `
import io, json, sys, tarfile
with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as tar:
    for path, entry in json.load(sys.stdin).items():
        info = tarfile.TarInfo(path)
        info.mode, data = 0o555, b""
        if path.endswith("/"): info.type = tarfile.DIRTYPE
        elif isinstance(entry, str): data = entry.encode()
        elif "link" in entry: info.type, info.linkname = tarfile.SYMTYPE, entry["link"]
        else: data = open(entry["copyOf"], "rb").read() if "copyOf" in entry else bytes(entry["zeros"])
        info.size = len(data)
        tar.addfile(info, io.BytesIO(data))`;

export const layer = (entries: Entries): Buffer =>
  execFileSync('python3', ['-c', WRITE_TAR], { input: JSON.stringify(entries), maxBuffer: 2 ** 30 });

let busyboxLayer: Buffer | undefined;

/** A whole system in 2 MB. Unlike any real host, it has no C library. */
export function busybox(): Buffer {
  const names = 'sh cat echo id ls mkdir rm chown touch true sleep wget env stat unshare nc'.split(' ');
  return (busyboxLayer ??= layer({
    'bin/busybox': { copyOf: '/bin/busybox' },
    ...Object.fromEntries(names.map((name) => [`bin/${name}`, { link: 'busybox' }])),
    'etc/passwd': 'root:x:0:0::/root:/bin/sh\nservice:x:101:101::/:/bin/false\n',
    'etc/group': 'root:x:0:\n',
    'etc/flavour': 'busybox\n',
  }));
}

const ARCHITECTURE = process.arch === 'x64' ? 'amd64' : process.arch;

interface Recipe {
  layers: Buffer[];
  architecture?: string;
  config?: object;
}

/** Returns a folder in the OCI layout. */
export function imageFolder(machine: Machine, { layers, architecture, config }: Recipe): string {
  const folder = mkdtempSync(machine.home.join('image-'));
  mkdirSync(join(folder, 'blobs/sha256'), { recursive: true });
  const blob = (type: string, content: Buffer | object) => {
    const bytes = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    const hex = hash('sha256', bytes);
    writeFileSync(join(folder, 'blobs/sha256', hex), bytes);
    return { mediaType: `application/vnd.oci.image.${type}`, digest: `sha256:${hex}`, size: bytes.length };
  };
  const manifest = blob('manifest.v1+json', {
    schemaVersion: 2,
    config: blob('config.v1+json', {
      os: 'linux',
      architecture: architecture ?? ARCHITECTURE,
      config,
      history: layers.map(() => ({ created_by: 'a test' })),
      rootfs: { type: 'layers', diff_ids: layers.map((each) => `sha256:${hash('sha256', each)}`) },
    }),
    layers: layers.map((each) => blob('layer.v1.tar+gzip', gzipSync(each, { level: 1 }))),
  });
  writeFileSync(join(folder, 'oci-layout'), '{"imageLayoutVersion":"1.0.0"}');
  writeFileSync(join(folder, 'index.json'), JSON.stringify({ schemaVersion: 2, manifests: [manifest] }));
  return folder;
}

/** Returns the path of an OCI archive. */
export function imageArchive(machine: Machine, recipe: Recipe): string {
  const folder = imageFolder(machine, recipe);
  execFileSync('tar', ['-cf', `${folder}.tar`, '-C', folder, '.']);
  return `${folder}.tar`;
}

/** Approves the project's dev container, and returns what was shown. */
export async function approve(machine: Machine) {
  const [review] = await machine.json(['images', 'approve']);
  await machine.ok(['images', 'approve', review.digest]);
  return review;
}

export async function skopeo(machine: Machine, ...words: string[]) {
  const result = await machine.exec(['skopeo', '--insecure-policy', '--tmpdir', '/tmp', ...words]);
  if (result.code !== 0) throw new Error(`skopeo ${words.join(' ')}: ${result.stderr}`);
}

/** A made-up login, and its bcrypt hash as the registry's password file has it. */
export const LOGIN = 'tester:made-up';
const PASSWORDS = 'tester:$2b$04$abcdefghijklmnopqrstuuaOebDsIyR7dGCgwMAw9UmIvs23izEga\n';

/** Starts a real registry on loopback. */
export async function startRegistry(machine: Machine, { needsLogin = false } = {}) {
  const storage = machine.home.folder('registry');
  const auth = { htpasswd: { realm: 'test', path: await storage.write('passwords', PASSWORDS) } };
  const settings = {
    version: '0.1',
    storage: { filesystem: { rootdirectory: storage.path } },
    http: { addr: '127.0.0.1:0' },
    ...(needsLogin && { auth }),
  };
  const server = machine.start([
    'docker-registry',
    'serve',
    await storage.write('config.yml', JSON.stringify(settings)),
  ]);
  const listening = /listening on (127\.0\.0\.1:\d+)/;
  await server.waitFor(listening, 'stderr');
  const host = listening.exec(server.stderr)![1]!;
  return {
    host,
    /** Where it keeps a blob. */
    fileOf: (hex: string) => storage.join('docker/registry/v2/blobs/sha256', hex.slice(0, 2), hex, 'data'),
    /** Returns the reference, and the digests of the manifest and of the last layer. */
    async push(name: string, recipe: Recipe) {
      const folder = imageFolder(machine, recipe);
      const options = ['--dest-tls-verify=false', ...(needsLogin ? [`--dest-creds=${LOGIN}`] : [])];
      await skopeo(machine, 'copy', ...options, `oci:${folder}`, `docker://${host}/${name}`);
      const read = (path: string) => JSON.parse(readFileSync(join(folder, path), 'utf8'));
      const digest: string = read('index.json').manifests[0].digest;
      const lastLayer: string = read(`blobs/sha256/${digest.slice(7)}`)
        .layers.at(-1)
        .digest.slice(7);
      return { reference: `${host}/${name}`, digest, lastLayer, manifest: read('index.json').manifests[0] };
    },
    /** One name for several processors. Returns its reference. */
    async pushIndex(name: string, recipes: Recipe[]) {
      const manifests = [];
      for (const recipe of recipes) {
        const architecture = recipe.architecture ?? ARCHITECTURE;
        const { manifest } = await this.push(`${name}:${architecture}`, recipe);
        manifests.push({ ...manifest, platform: { os: 'linux', architecture } });
      }
      const mediaType = 'application/vnd.oci.image.index.v1+json';
      const body = JSON.stringify({ schemaVersion: 2, mediaType, manifests });
      const options = { method: 'PUT', headers: { 'content-type': mediaType }, body };
      const response = await fetch(`http://${host}/v2/${name}/manifests/latest`, options);
      if (!response.ok) throw new Error(`the registry refused the index: ${await response.text()}`);
      return `${host}/${name}`;
    },
  };
}
