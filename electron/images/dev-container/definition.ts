// A project's devcontainer.json and the files that go with it. A box can write all of them, so they are read once,
// following no link, and both the approval and the build are of that one reading.
import { hash } from 'node:crypto';
import { basename, dirname, isAbsolute, join, normalize } from 'node:path';
import { findNodeAtLocation, getNodeValue } from 'jsonc-parser';
import * as z from 'zod';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { formatBytes, reveal } from '../../contract/text.ts';
import { decodeText, SettingsText } from '../../policy/settings-text.ts';
import { readHomeFile } from '../../setup/home-files.ts';
import { Root } from '../../system/files/root.ts';
import { askedSchema, withVariables } from './settings.ts';

const FOLDER = '.devcontainer';
const MOST_FILES = 200;
const MOST_BYTES = 4 * 1024 ** 2;

const schema = askedSchema.extend({
  image: z.string().optional(),
  build: z
    .looseObject({
      dockerfile: z.string().optional(),
      context: z.string().optional(),
      args: z.record(z.string(), z.coerce.string()).optional(),
      target: z.string().optional(),
    })
    .optional(),
  // The older spellings.
  dockerFile: z.string().optional(),
  context: z.string().optional(),
  features: z.record(z.string(), z.unknown()).optional(),
  overrideFeatureInstallOrder: z.array(z.string()).optional(),
});

export interface Definition {
  /** The project's folder. All other paths are relative to it. */
  folder: string;
  file: string;
  /** With its variables replaced, but for those of the container itself. */
  config: z.infer<typeof schema>;
  /** The names in `${localEnv:…}`, which were given no value. */
  hostVariables: string[];
  /** The context is `.` where it is the whole project. Any other is among `files`. */
  dockerfile: { path: string; context: string } | null;
  files: Map<string, { content: Buffer; isProgram: boolean }>;
  digest: string;
}

function findFile(root: Root): string | null {
  const isFolder = root.stat(FOLDER)?.isDirectory() === true;
  const named = isFolder ? root.names(FOLDER).filter((name) => root.stat(`${FOLDER}/${name}`)?.isDirectory()) : [];
  const usual = [...(isFolder ? [`${FOLDER}/devcontainer.json`] : []), `${FOLDER}.json`].find((path) =>
    root.stat(path),
  );
  const others = named.map((name) => `${FOLDER}/${name}/devcontainer.json`).filter((path) => root.stat(path));
  if (usual !== undefined || others.length < 2) return usual ?? others[0] ?? null;
  throw new VitrineError('usage', `This project has several dev containers. Make one ${FOLDER}/devcontainer.json.`);
}

function gather(root: Root, folder: string, path: string, files: Definition['files']): void {
  if (files.has(path)) return;
  const stats = root.stat(path);
  if (stats?.isDirectory()) {
    for (const name of root.names(path).sort()) gather(root, folder, `${path}/${name}`, files);
    return;
  }
  const content = stats?.isFile() ? readHomeFile(folder, path) : null;
  if (!stats || !content)
    throw new Error(`${reveal(path)} ${stats ? 'is a link or a special file' : 'does not exist'}`);
  files.set(path, { content, isProgram: (stats.mode & 0o100) !== 0 });
  if (files.size > MOST_FILES || [...files.values()].reduce((sum, each) => sum + each.content.length, 0) > MOST_BYTES)
    throw new Error(`it has more than ${MOST_FILES} files or ${formatBytes(MOST_BYTES)}, which is too much to approve`);
}

/** Replaces the variables that are known before there is a container. Those of the host get no value, and are named. */
export function withLocalVariables<Value>(given: Value, folder: string): { value: Value; hostVariables: string[] } {
  const hostVariables = new Set<string>();
  const value = withVariables(given, (name, variable, fallback) => {
    if (/^(local|container)WorkspaceFolder(Basename)?$/.test(name))
      return name.endsWith('Basename') ? basename(folder) : folder;
    if (name === 'devcontainerId') return hash('sha256', folder).slice(0, 16);
    if (name !== 'localEnv' && name !== 'env') return undefined;
    hostVariables.add(variable);
    return fallback;
  });
  return { value, hostVariables: [...hostVariables] };
}

function parse(bytes: Buffer, file: string, folder: string): Pick<Definition, 'config' | 'hostVariables'> {
  const source = decodeText(bytes, file);
  const text = new SettingsText(source, file);
  const top = source.trim() === '' ? undefined : text.root();
  if (!top) throw text.errorAt(0, 'the file is empty');
  const { value, hostVariables } = withLocalVariables<unknown>(getNodeValue(top), folder);
  const { data, error } = schema.safeParse(value);
  if (data) return { config: data, hostVariables };
  const { path = [], message = '' } = error.issues[0] ?? {};
  const node = findNodeAtLocation(top, path as (string | number)[]) ?? top;
  throw text.errorAt(node.offset, `${reveal(path.join('.')) || 'the file'}: ${message.toLowerCase()}`);
}

function dockerfileOf(
  { build, dockerFile, context, image, dockerComposeFile }: Definition['config'],
  file: string,
): Definition['dockerfile'] {
  const inProject = (written: string): string => {
    const path = normalize(join(dirname(file), written.replaceAll('\\', '/'))).replace(/\/$/, '');
    if (!isAbsolute(written) && path !== '..' && !path.startsWith('../')) return path;
    throw new Error(`its build reads ${reveal(written)}, which is outside the project`);
  };
  const path = build?.dockerfile ?? dockerFile;
  if (path !== undefined) return { path: inProject(path), context: inProject(build?.context ?? context ?? '.') };
  if (image !== undefined) return null;
  throw new Error(
    dockerComposeFile === undefined
      ? 'it names neither an "image" nor a "build.dockerfile"'
      : 'it is made of several containers ("dockerComposeFile"), and a box is one. Give it an "image" or a "build"',
  );
}

/** Null where the project has no dev container. */
export function readDefinition(folder: string): Definition | null {
  using root = new Root(folder);
  const file = findFile(root);
  if (file === null) return null;
  try {
    const files: Definition['files'] = new Map();
    gather(root, folder, file, files);
    const { config, hostVariables } = parse(files.get(file)?.content ?? Buffer.alloc(0), file, folder);
    const dockerfile = dockerfileOf(config, file);
    const features = Object.keys(config.features ?? {}).filter((name) => /^[./]/.test(name));
    for (const name of features) {
      const path = normalize(join(dirname(file), name)).replace(/\/$/, '');
      if (isAbsolute(name) || !path.startsWith(`${FOLDER}/`))
        throw new Error(`the feature ${reveal(name)} is outside ${FOLDER}`);
      gather(root, folder, path, files);
    }
    for (const path of Object.values(dockerfile ?? {}).filter((each) => each !== '.'))
      gather(root, folder, path, files);
    const listing = [...files].map(([path, { content, isProgram }]) => [path, isProgram, hash('sha256', content)]);
    const digest = hash('sha256', JSON.stringify(listing)).slice(0, 32);
    return { folder, file, config, hostVariables, dockerfile, files, digest };
  } catch (error) {
    if (error instanceof VitrineError) throw error;
    throw new VitrineError('usage', `${reveal(file)} cannot be used: ${messageOf(error)}.`);
  }
}
