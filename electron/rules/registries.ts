import { readdirSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { isAddress, normaliseHost } from '../policy/host.ts';
import type { Registry } from '../policy/packs.ts';
import { hostPattern } from '../policy/targets.ts';
import { isWithin, realPathOrNull } from '../system/paths.ts';
import { statOrNull, textOrEmpty } from './files.ts';

/** Whose tool settings are read. */
export interface ToolSettings {
  home: string;
  /** Nothing in here is read: it is the box's to write. */
  project: string;
  env: Record<string, string>;
  /** `root` is the image as it was fetched, without what boxes have written on it. */
  image?: { root?: string } | null;
}

/** A registry that the person's settings name, and the variable that points the box's tool at it. */
interface Address {
  url: string;
  variables?: string[];
}

function read({ project }: ToolSettings, file: string | undefined): string {
  const real = file !== undefined && isAbsolute(file) ? realPathOrNull(file) : null;
  return real === null || isWithin(real, project) ? '' : textOrEmpty(real);
}

const uncommented = (text: string): string => text.replace(/^\s*[#;].*$/gm, '');
const urlsIn = (text: string | undefined): string[] => text?.match(/https?:\/\/[^\s"',|\]]+/g) ?? [];

/** The URLs that `key = value` lines give, the last line first. */
function setting(text: string, key: string): string[] {
  if (text === '') return [];
  const lines = text.matchAll(new RegExp(`^[ \\t]*${key}[ \\t]*[=: ](.*(?:\\r?\\n[ \\t]+http.*)*)`, 'gim'));
  return [...lines].reverse().flatMap((match) => urlsIn(match[1]));
}

const first = (urls: string[], ...variables: string[]): Address[] =>
  urls.slice(0, 1).map((url) => ({ url, variables }));
const plain = (urls: string[]): Address[] => urls.map((url) => ({ url }));

/** The folders that npm may be installed in, the one on the person's PATH first. */
function npmFolders({ env }: ToolSettings): string[] {
  const path = [...(env.PATH ?? env.Path ?? '').split(delimiter), dirname(process.execPath)].filter(isAbsolute);
  return path.flatMap((folder) => {
    const program = realPathOrNull(join(folder, 'npm'));
    return program === null ? [] : [join(program, '..', '..'), join(folder, 'node_modules', 'npm')];
  });
}

/** npm's built-in default, from its installed files: running npm would take half a second. */
function npmDefault(settings: ToolSettings): string[] {
  const definitions = join('@npmcli', 'config', 'lib', 'definitions', 'definitions.js');
  for (const folder of npmFolders(settings)) {
    // Debian keeps npm's modules beside it.
    for (const file of [join(folder, 'node_modules', definitions), join(folder, '..', definitions)]) {
      const url = /Definition\('registry',\s*\{\s*default:\s*'([^']+)'/.exec(read(settings, file))?.[1];
      if (url) return [url];
    }
  }
  return [];
}

function npm(settings: ToolSettings): Address[] {
  const { env, home } = settings;
  const user = read(settings, env.NPM_CONFIG_USERCONFIG ?? env.npm_config_userconfig ?? join(home, '.npmrc'));
  const [folder] = npmFolders(settings);
  const system = [env.NPM_CONFIG_GLOBALCONFIG, folder && join(folder, '..', '..', '..', 'etc', 'npmrc'), '/etc/npmrc'];
  const files = [user, ...system.map((file) => read(settings, file))];
  const chosen = [
    ...urlsIn(env.npm_config_registry ?? env.NPM_CONFIG_REGISTRY),
    ...files.flatMap((text) => setting(text, 'registry')),
  ];
  const scopes = [...user.matchAll(/^\s*(@[\w.-]+:registry)\s*=(.*)$/gm)];
  return [
    ...first(chosen, 'npm_config_registry', 'YARN_NPM_REGISTRY_SERVER'),
    ...scopes.flatMap(([, key = '', value]) => first(urlsIn(value), `npm_config_${key}`)),
    ...plain(setting(read(settings, join(home, '.yarnrc')), 'registry')),
    ...plain(setting(read(settings, join(home, '.yarnrc.yml')), 'npmRegistryServer')),
  ];
}

function pip(settings: ToolSettings): Address[] {
  const { env, home } = settings;
  const user = [join(env.XDG_CONFIG_HOME ?? join(home, '.config'), 'pip', 'pip.conf'), join(home, '.pip', 'pip.conf')];
  const others = [join(home, 'Library/Application Support/pip/pip.conf'), join(home, 'AppData/Roaming/pip/pip.ini')];
  const files = [env.PIP_CONFIG_FILE, ...user, ...others, '/etc/pip.conf'].map((file) => read(settings, file));
  const from = (variable: string, key: string): string[] => [
    ...urlsIn(env[variable]),
    ...files.flatMap((text) => setting(text, key)),
  ];
  const index = from('PIP_INDEX_URL', 'index[-_]url');
  const extra = from('PIP_EXTRA_INDEX_URL', 'extra[-_]index[-_]url');
  return [
    ...first(index, 'PIP_INDEX_URL'),
    ...first([...urlsIn(env.UV_DEFAULT_INDEX ?? env.UV_INDEX_URL), ...index], 'UV_DEFAULT_INDEX'),
    ...extra.map((url) => ({ url, variables: ['PIP_EXTRA_INDEX_URL'] })),
  ];
}

function conda(settings: ToolSettings): Address[] {
  const { env, home } = settings;
  const files = [
    env.CONDARC,
    join(home, '.condarc'),
    join(home, '.mambarc'),
    '/etc/conda/.condarc',
    '/etc/conda/condarc',
  ];
  const text = uncommented(files.map((file) => read(settings, file)).join('\n'));
  const alias = [...urlsIn(env.CONDA_CHANNEL_ALIAS), ...setting(text, 'channel_alias').reverse()];
  const channels = [...text.matchAll(/^\s*-\s*(.*)$/gm)].flatMap((match) => urlsIn(match[1]));
  return [...first(alias, 'CONDA_CHANNEL_ALIAS'), ...plain([...channels, ...urlsIn(env.CONDA_CHANNELS)])];
}

function go(settings: ToolSettings): Address[] {
  const stored = setting(read(settings, join(settings.home, '.config', 'go', 'env')), 'GOPROXY');
  return first([...urlsIn(settings.env.GOPROXY), ...stored], 'GOPROXY');
}

/** A rule for an address or for `localhost` opens this machine's ports and its network, which is not for an image to choose. */
function namesAnotherMachine(url: string): boolean {
  const host = normaliseHost(URL.parse(url)?.hostname ?? '');
  return host !== null && host !== 'localhost' && !isAddress(host);
}

function apt(settings: ToolSettings): Address[] {
  const root = settings.image ? settings.image.root : '/';
  if (root === undefined) return [];
  // A link in an image would lead to this machine's files.
  const isThere = (path: string): boolean => realPathOrNull(path)?.startsWith(root) === true;
  const folder = join(root, 'etc/apt/sources.list.d');
  const names = isThere(folder) && statOrNull(folder)?.isDirectory() ? readdirSync(folder) : [];
  const files = [
    ...['etc/apt/sources.list', 'etc/apk/repositories'].map((name) => join(root, name)),
    ...names.filter((name) => /\.(list|sources)$/.test(name)).map((name) => join(folder, name)),
  ].filter(isThere);
  const urls = files.flatMap((file) => urlsIn(uncommented(read(settings, file))));
  return plain(settings.image ? urls.filter(namesAnotherMachine) : urls);
}

const READERS: Record<Registry, (settings: ToolSettings) => Address[]> = { npm, pip, conda, go, apt };

/** Without the credentials that such a URL may hold: a user and password, a query, or conda's `/t/TOKEN`. */
function withoutCredentials(text: string): string | null {
  const url = URL.parse(text);
  return url && url.origin + url.pathname.replace(/^\/t\/[^/]+/, '');
}

export function registryHosts(registry: Registry, settings: ToolSettings): string[] {
  const addresses = READERS[registry](settings);
  const usesDefault =
    registry === 'npm' && !addresses.some(({ variables }) => variables?.includes('npm_config_registry'));
  return [...addresses.map(({ url }) => url), ...(usesDefault ? npmDefault(settings) : [])].flatMap((url) => {
    try {
      return [hostPattern(url)].filter((host) => !host.startsWith('*'));
    } catch {
      return [];
    }
  });
}

/** The box cannot read the person's settings files, so variables point its tools at the same mirrors. */
export function mirrorVariables(settings: ToolSettings): Record<string, string> {
  const env: Record<string, string> = {};
  for (const { url, variables = [] } of [npm, pip, conda, go].flatMap((reader) => reader(settings))) {
    const clean = withoutCredentials(url);
    if (clean !== null) for (const name of variables) env[name] = name in env ? `${env[name] ?? ''} ${clean}` : clean;
  }
  return env;
}
