// Where the person's tools keep their logins. Nothing is looked up until a server has asked for one.
import { join } from 'node:path';
import { LOGIN_PLACEHOLDER } from '../../contract/secrets.ts';
import type { SavedLogin, SavedLogins } from '../../gateway/box-gateway.ts';
import type { Contribution, Launch } from '../contribution.ts';
import { isExposed } from '../exposure.ts';
import { knownToolchains, placesOf } from './catalog.ts';
import { hostRunner, type RunOnHost } from './host-programs.ts';
import { ToolFiles } from './tool-files.ts';

/** The programs that would use a login outside. Any other may not trust the gateway, which must see the refusal. */
const GIT = /^git/;
const GH = /^gh(\n|$)/;
const PACKAGE_MANAGERS = /^(npm|npx|node|pnpm|yarn|bun|pip|python|uv|poetry|pdm|go(\n|$))/;

/** `via` is the program's name, then a line with its command. A back end that cannot name the program gives none. */
const isOneOf = (via: string | undefined, ...kinds: RegExp[]): boolean => !via || kinds.some((kind) => kind.test(via));
const hostOf = (target: string): string => target.replace(/:443$/, '');

function basic(source: string, user: string, password: string): SavedLogin {
  const value = Buffer.from(`${user}:${password}`).toString('base64');
  return { source, scheme: 'Basic', value, secrets: password.length >= 8 ? [password] : [] };
}

function once<T>(make: (key: string) => T): (key: string) => T {
  const made = new Map<string, { value: T }>();
  return (key) => {
    const entry = made.get(key) ?? { value: make(key) };
    made.set(key, entry);
    return entry.value;
  };
}

/** `settings` gives the text of git's settings, the repository's included. */
export function gitLogins(run: RunOnHost, settings: () => string): SavedLogins {
  const find = once(async (target): Promise<SavedLogin | null> => {
    const asked = `protocol=https\nhost=${hostOf(target)}\n\n`;
    const answer = await run('git', ['credential', 'fill'], asked).catch(() => '');
    const [user, password] = ['username', 'password'].map((key) => new RegExp(`^${key}=(.*)$`, 'm').exec(answer)?.[1]);
    return password ? basic("git's credential helper", user ?? '', password) : null;
  });
  // A helper may know any host. Where the program is unknown, only those that git's settings name are looked into.
  const named = once(() => [...settings().matchAll(/https:\/\/(?:[^/\s@]*@)?([^/\s"]+)/g)].map(([, host]) => host));
  return { mayHave: (target, via) => (via ? GIT.test(via) : named('').includes(hostOf(target))), find };
}

function ghLogins(hosts: string[], run: RunOnHost): SavedLogins {
  const accountOf = (target: string): string | undefined =>
    hosts.find((host) => [host, `api.${host}`, `uploads.${host}`].includes(hostOf(target)));
  const find = once(async (target): Promise<SavedLogin | null> => {
    const host = accountOf(target) ?? '';
    const token = (await run('gh', ['auth', 'token', '--hostname', host]).catch(() => '')).trim();
    if (token === '') return null;
    // GitHub's git server takes a token only as a password.
    return host === hostOf(target)
      ? basic('gh', 'x-access-token', token)
      : { source: 'gh', scheme: 'token', value: token, secrets: [] };
  });
  return { mayHave: (target, via) => isOneOf(via, GH, GIT) && accountOf(target) !== undefined, find };
}

interface Written {
  /** `host/path`, which a request's address must start with. */
  under: string;
  login: SavedLogin;
}

function ofNpm(text: string, source: string, env: Record<string, string>): Written[] {
  const lines = [...text.matchAll(/^\s*\/\/(\S+?)\/?:(_authToken|_auth|_password|username)\s*=\s*"?([^"\s]+)/gm)];
  const filled = (value = ''): string => value.replace(/\$\{(\w+)\??\}/g, (_, name: string) => env[name] ?? '');
  return lines.flatMap(([, place = '', key, written]) => {
    const [under, value] = [`${place}/`, filled(written)];
    if (key === 'username' || value === '') return [];
    const user = filled(lines.find((line) => line[1] === place && line[2] === 'username')?.[3]);
    if (key === '_password') return [{ under, login: basic(source, user, Buffer.from(value, 'base64').toString()) }];
    return [{ under, login: { source, scheme: key === '_auth' ? 'Basic' : 'Bearer', value, secrets: [] } }];
  });
}

const ofUrls = (text: string, source: string): Written[] =>
  [...text.replace(/^\s*[#;].*$/gm, '').matchAll(/https:\/\/[^/\s"']+@[^/\s"',|]+/g)].flatMap(([written]) => {
    const url = URL.parse(written);
    const plain = (part: string): string =>
      new URLSearchParams(`a=${part.replace(/[+&]/g, encodeURIComponent)}`).get('a') ?? '';
    return url ? [{ under: `${url.host}/`, login: basic(source, plain(url.username), plain(url.password)) }] : [];
  });

const ofNetrc = (text: string): Written[] =>
  [...text.matchAll(/machine\s+(\S+)\s+login\s+(\S+)\s+password\s+(\S+)/g)].map(
    ([, host, user = '', password = '']) => ({
      under: `${host ?? ''}/`,
      login: basic('~/.netrc', user, password),
    }),
  );

/** Logins that stand in plain text in the settings of package managers and git. */
function writtenLogins(launch: Launch): SavedLogins {
  const { home, clientEnv: env } = launch;
  const all = once((): Written[] => {
    const files = new ToolFiles(launch, '');
    const named = [...knownToolchains().settings.flatMap(({ from, path }) => [...from, path]), '.gitconfig'];
    const inFiles = [...new Set(named.flatMap((each) => placesOf(each, home, env)))].flatMap((file) => {
      const [text, source] = [files.read(file) ?? '', files.spelled(file)];
      // A file that a box could have written must not send one of the shell's variables to a host of its choice.
      return [...ofNpm(text, source, isExposed(file, launch) ? {} : env), ...ofUrls(text, source)];
    });
    const variables = ['PIP_INDEX_URL', 'PIP_EXTRA_INDEX_URL', 'UV_INDEX_URL', 'UV_DEFAULT_INDEX', 'GOPROXY'];
    const inVariables = variables.flatMap((name) => ofUrls(env[name] ?? '', name));
    const found = [...inVariables, ...inFiles, ...ofNetrc(files.read(join(home, '.netrc')) ?? '')];
    return found.sort((a, b) => b.under.length - a.under.length);
  });
  return {
    mayHave: (target, via) =>
      isOneOf(via, PACKAGE_MANAGERS, GIT) && all('').some(({ under }) => under.startsWith(`${hostOf(target)}/`)),
    find: (target, path) =>
      Promise.resolve(all('').find(({ under }) => (hostOf(target) + path).startsWith(under))?.login ?? null),
  };
}

/** gh refuses to start without a token, so its copy of the list of accounts holds a placeholder for each. */
export function logins(launch: Launch): Contribution {
  if (launch.bare) return {};
  const { home, clientEnv: env } = launch;
  const files = new ToolFiles(launch, 'Logins');
  const list = join(env.GH_CONFIG_DIR ?? join(env.XDG_CONFIG_HOME ?? join(home, '.config'), 'gh'), 'hosts.yml');
  const accounts = [...(files.read(list) ?? '').matchAll(/^([\w.-]+):\s*?((?:\n[ \t].*\r?)*)/gm)];
  const entries = accounts.map(([, host = '', rest = '']) => {
    const kept = [...rest.matchAll(/^\s+((?:user|git_protocol): [\w-]+)/gm)].map(([, line = '']) => line);
    return `${host}:\n${[...new Set(kept), `oauth_token: ${LOGIN_PLACEHOLDER}`].map((line) => `  ${line}\n`).join('')}`;
  });
  if (entries.length > 0) files.copy('.config/gh/hosts.yml', entries.join(''), list);
  const hosts = accounts.map(([, host = '']) => host);
  return { ...files.contribution, logins: [writtenLogins(launch), ghLogins(hosts, hostRunner(launch))] };
}
