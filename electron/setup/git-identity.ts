import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, matchesGlob } from 'node:path';
import { BOX_RUNTIME, type Mount } from '../backends/plan.ts';
import { parseGitConfig } from '../gate/git-config.ts';
import { expandPath, isWithin, realPathOrNull } from '../system/paths.ts';
import type { Places } from '../system/places.ts';
import { digestOf } from '../system/short-names.ts';
import type { Intent } from '../broker/launch/intent.ts';

const IN_BOX = `${BOX_RUNTIME}/git`;
const WINDOWS = process.platform === 'win32';
/** Git for Windows keeps `core.autocrlf` here. Without it a box would see every file as changed. */
const SYSTEM_FILES = WINDOWS ? [join(process.env.ProgramFiles ?? 'C:\\Program Files', 'Git', 'etc', 'gitconfig')] : [];
/** Settings that name no program and hold no credential. */
const CARRIED = [
  'user.name',
  'user.email',
  'init.defaultbranch',
  'pull.rebase',
  'push.default',
  'push.autosetupremote',
  'core.autocrlf',
];

/** The parser gives one character for each byte. */
const text = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

function readSmall(file: string, { project, isPlanted }: Intent): Buffer | null {
  const real = realPathOrNull(file);
  // In a dotfiles project these files are the box's to write, and could name any file as the ignore file.
  if (real === null || isWithin(real, project.folder) || (real !== file && isPlanted(file))) return null;
  try {
    const stats = statSync(real);
    return stats.isFile() && stats.size <= 1 << 20 ? readFileSync(real) : null;
  } catch {
    return null;
  }
}

function includeApplies(condition: string, file: string, home: string, gitDir: string | undefined): boolean {
  const [, fold, written] = /^gitdir(\/i)?:(.+)$/.exec(condition) ?? [];
  if (written === undefined || gitDir === undefined) return false;
  const rooted = /^(~|\.)?\//.test(written) ? expandPath(written, dirname(file), home) : `/**/${written}`;
  const pattern = written.endsWith('/') ? join(rooted, '**') : rooted;
  // Unlike git's, Node's `**` passes over names that start with a dot.
  const plain = (path: string): string => (fold ? path.toLowerCase() : path).replaceAll('/.', '/_');
  return matchesGlob(plain(gitDir), plain(pattern));
}

/** The person's own git settings, the last value of each, through includes. Their git is not run: it would read the project's. */
function globalSettings(files: string[], home: string, intent: Intent): Map<string, string> {
  const settings = new Map<string, string>();
  const read = (file: string, depth: number): void => {
    for (const { section, subsection, key: name, value } of parseGitConfig(readSmall(file, intent) ?? Buffer.of()) ??
      []) {
      const key = `${section}.${name}`;
      const conditional =
        key === 'includeif.path' && includeApplies(text(subsection ?? ''), file, home, intent.project.git?.gitDir);
      if (key === 'include.path' || conditional) {
        if (depth < 10) read(expandPath(text(value ?? ''), dirname(file), home), depth + 1);
      } else if (subsection === null) settings.set(key, text(value ?? 'true'));
    }
  };
  for (const file of files) read(file, 0);
  return settings;
}

/** Named by its content, so boxes share it and none sees it change. */
function storeOnce(state: string, files: Record<string, string>): string {
  const name = digestOf(JSON.stringify(files), 16);
  const folder = join(state, 'git', name);
  if (existsSync(folder)) return folder;
  const staging = `${folder}.${randomUUID()}`;
  mkdirSync(staging, { recursive: true });
  try {
    for (const [file, content] of Object.entries(files)) writeFileSync(join(staging, file), content);
    renameSync(staging, folder);
  } catch (error) {
    rmSync(staging, { recursive: true, force: true });
    if (!existsSync(folder)) throw error;
  }
  return folder;
}

/** Gives the box's git the person's name, email and ignore file, as system settings that the box may override. */
export function gitIdentity({ home, state }: Places, intent: Intent): { env: Record<string, string>; mounts: Mount[] } {
  const env = intent.clientEnv;
  const xdg = join(env.XDG_CONFIG_HOME ?? join(home, '.config'), 'git');
  const files = env.GIT_CONFIG_GLOBAL ? [env.GIT_CONFIG_GLOBAL] : [join(xdg, 'config'), join(home, '.gitconfig')];
  const settings = globalSettings([...SYSTEM_FILES, ...files], home, intent);
  const ignoreFile = expandPath(settings.get('core.excludesfile') ?? join(xdg, 'ignore'), home, home);
  const ignore = readSmall(ignoreFile, intent)?.toString() ?? null;

  const carried = [...settings].filter(([key]) => CARRIED.includes(key));
  if (ignore !== null) carried.push(['core.excludesfile', `${IN_BOX}/ignore`]);
  if (carried.length === 0) return { env: {}, mounts: [] };
  const lines = carried.map(([key, value]) => `[${key.replace('.', ']\n\t')} = ${JSON.stringify(value)}\n`);
  const config = `${WINDOWS ? '' : '[include]\n\tpath = /etc/gitconfig\n'}${lines.join('')}`;
  const path = storeOnce(state, { config, ignore: ignore ?? '' });
  return {
    env: { GIT_CONFIG_SYSTEM: `${IN_BOX}/config` },
    mounts: [{ source: { kind: 'bind', path }, target: IN_BOX, access: 'read', isFolder: true }],
  };
}
