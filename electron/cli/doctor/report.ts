// The file that a person attaches to a bug report. It will be public, so it names nothing of theirs.
import { execFile } from 'node:child_process';
import { arch, homedir, hostname, release, tmpdir, userInfo, version as systemVersion } from 'node:os';
import { reveal } from '../../contract/text.ts';
import { packageRoot, version } from '../../system/installation.ts';
import { SITE } from './site.ts';

const MOST_DENIALS = 300;
/** Shorter values are words such as `true` and `xterm`. */
const SHORTEST_SECRET = 8;
/** What lies beneath these belongs to the system. The rest of any other path could be private, spaces and all. */
const SYSTEM_PATH =
  /^(\/(bin|sbin|lib\w*|usr|dev|proc|sys|System|Library|opt\/homebrew|(private\/)?(etc|var\/(db|run|select)))(\/|$)|\/$|\w:\\Windows(\\|$))/i;
const PATH_START = /(?<![\w.~…>/:-])(?:~?\/(?=\S)|[A-Za-z]:[\\/]|\\\\)|(?<=\w:)\/(?!\/)/;
/** A Mac's log may name any of the person's files by way of this folder, which is not the system's. */
const DATA_VOLUME = /\/System\/Volumes\/Data(?=\/)/gi;
/** In home, the names that tell which tool was refused. */
const TOOL_FOLDER = /^\/(\.[\w.-]+|Library\/(Preferences|Caches|Keychains|Application Support))(?=\/|$)/;
/** Lines of Vitrine's own that hold versions, which can look like addresses. What a tool said is always indented. */
const HEADING = /^(Vitrine \d|Node \d|[✓✗] )/;
/** The ways in which tools name a machine. Each match is the machine alone, with its port. */
const HOSTS = [
  /(?<![\w./\\-])(?!com\.apple\.)(?![\w.-]+\.([cm]?js|json|pem|exe|dll|toml|ya?ml|conf)(?![\w.-]*\w))([\p{L}\d_-]+\.)+\p{L}[\p{L}\d-]+(:\d+)?/gu,
  /(?<![\w.])(?!127\.)\d+(\.\d+){3}(:\d+)?/g,
  /(?<![\w:])(?=[\da-f:]*::[\da-f]|([\da-f]+:){7})(?!::1\b)[\da-f:]+(?!\w)/gi,
  /(?<![\w./\\-])(?!localhost:)[a-z][\w-]*:\d{2,5}\b/gi,
  /(?<=(ENOTFOUND|EAI_AGAIN|resolve (host|hostname|proxy):?|connect to( host)?|host=) ?'?)(?!host |name |localhost\b)[a-z][\w-]*/gi,
];
/** After these, a Mac's log names a service or a setting of the system's, with dots as a host has. */
const NAMES_A_SERVICE = /^Sandbox: .* (mach-|sysctl-|ipc-posix-|iokit-|user-preference-)[\w-]+ [\w.-]+$/;

export interface Person {
  home: string;
  /** Their account's and their machine's. */
  names: string[];
  env: NodeJS.ProcessEnv;
}

const literally = (text: string): string => text.replace(/\W/g, '\\$&');

/** One line, up to its first private path, and on from the quotation mark that ends that path, if one does. */
function withoutPaths(line: string, home: string): string {
  // Home also counts in the middle of a word, as after a compiler's `-I` or a colour's code.
  for (const { index } of line.matchAll(new RegExp(`${PATH_START.source}|${literally(home)}[\\\\/]`, 'g'))) {
    const [before, rest] = [line.slice(0, index), line.slice(index)];
    if (SYSTEM_PATH.test(rest.split(/[\s"']/, 1)[0] ?? '')) continue;
    const inHome = [home, '~'].find((start) => rest.startsWith(`${start}/`) || rest === start);
    const shown = inHome ? `~${TOOL_FOLDER.exec(rest.slice(inHome.length))?.[0] ?? ''}/…` : '<path>';
    const end = before.endsWith('"') ? rest.indexOf('"') : -1;
    return before + shown + (end < 0 ? '' : withoutPaths(rest.slice(end), home));
  }
  return line;
}

function withoutHosts(line: string): string {
  if (HEADING.test(line) || NAMES_A_SERVICE.test(line)) return line;
  return HOSTS.reduce((left, host) => left.replace(host, '<address>'), line);
}

export function scrubbed(text: string, { home, names, env }: Person): string {
  const values = Object.values(env).filter(
    (value = '') => value.length >= SHORTEST_SECRET && !/^(\/|\w:\\)/.test(value),
  );
  // A long account name is a variable's value too, and must not hide where home begins.
  const bare = values
    .filter((value = '') => !home.includes(value))
    .reduce<string>((left, value = '') => left.replaceAll(value, '<variable>'), text);
  const lines = bare
    .replace(DATA_VOLUME, '')
    .replace(/\b\w+:\/\/\S+/g, (url) =>
      /^https:\/\/canary\.vitrine\.invalid\//.test(url) ? 'the test site' : '<address>',
    )
    .replaceAll(SITE, 'the test site')
    .replace(/[\w.+-]+@[\w-]+\.[\w.-]+/g, '<address>')
    .replace(/(?=[\w+=-]*\d)[\w+=-]{24,}/g, '<token>')
    .split('\n')
    .map((line) => reveal(withoutHosts(withoutPaths(line, home))));
  const escaped = names.filter(Boolean).map(literally);
  return lines.join('\n').replace(new RegExp(`(?<!\\w)(${escaped.join('|')})(?!\\w)`, 'gi'), '<name>');
}

/** How to ask each system's own log what it has refused in the last so many seconds, and which lines are of boxes. */
const LOGS: Partial<Record<NodeJS.Platform, { command: (seconds: number) => string[]; wanted: RegExp }>> = {
  darwin: {
    command: (seconds) => [
      ...['/usr/bin/log', 'show', '--style', 'compact', '--last', `${String(Math.ceil(seconds / 60))}m`],
      ...['--predicate', 'processID == 0 AND eventMessage CONTAINS "vitrine-"'],
    ],
    wanted: /Sandbox: .*/,
  },
  linux: {
    command: (seconds) => [
      '/usr/bin/journalctl',
      '--output=cat',
      `--since=-${String(seconds)}s`,
      '_TRANSPORT=kernel',
      '_TRANSPORT=audit',
    ],
    wanted: /(apparmor="DENIED"|avc: +denied).*comm="(vitrine|bwrap|runsc|qemu|firecracker).*/,
  },
};

async function systemDenials(seconds: number): Promise<string[]> {
  const log = LOGS[process.platform];
  if (!log) return ['This system keeps no log of what a sandbox refuses.'];
  const [program = '', ...args] = log.command(seconds);
  const { promise, resolve } = Promise.withResolvers<[Error | null, string, string]>();
  execFile(program, args, { env: {}, timeout: 120_000, maxBuffer: 64 << 20 }, (...all) => resolve(all));
  const [error, output, complaint] = await promise;
  const lines = output.split('\n').flatMap((line) => log.wanted.exec(line)?.[0].replace(/\(\d+\)| pid=\d+/g, '') ?? []);
  if (lines.length > 0) return [...new Set(lines)].slice(0, MOST_DENIALS);
  const why = complaint.trim() || error?.message;
  return [why ? `The log could not be read in full: ${why}` : 'None.'];
}

function installation(): string {
  if (/[\\/]node_modules[\\/]/.test(packageRoot)) return 'npm';
  return packageRoot.startsWith('/opt/Vitrine/') ? 'the deb' : 'a checkout';
}

/** `findings` is what `doctor --self-test` has printed since this process began. */
export async function reportOf(findings: string): Promise<string> {
  const facts = [
    `Vitrine ${version()}, from ${installation()}`,
    `Node ${process.versions.node}, ${process.platform} ${arch()} ${release()}, ${systemVersion()}`,
    /\s/.test(homedir() + tmpdir()) ? 'The home or temporary folder has a space in its path.' : [],
  ];
  const denials = await systemDenials(Math.ceil(process.uptime()) + 1);
  const text = [...facts.flat(), '', findings, 'What the system refused meanwhile:', ...denials, ''].join('\n');
  return scrubbed(text, {
    home: homedir(),
    names: [userInfo().username, hostname().split('.')[0] ?? ''],
    env: process.env,
  });
}
