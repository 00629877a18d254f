// The person's git settings, copied file by file with their includes and conditions. The box's own git then resolves
// them, for whichever repository, branch and remotes it meets, and no git runs on the host for a box's repository.
import { existsSync } from 'node:fs';
import { dirname, join, matchesGlob } from 'node:path';
import { parseGitConfig, type Setting } from '../../gate/git-config.ts';
import { expandPath, isWithin, realPathOrNull, realPathSoFar } from '../../system/paths.ts';
import { findProgram } from '../../system/search-path.ts';
import type { Contribution, Launch, Shown } from '../contribution.ts';
import { judge, nameOf, writeGitConfig } from './git-settings.ts';
import { hostRunner } from './host-programs.ts';
import { gitLogins } from './logins.ts';
import { PersonalFiles } from './personal-files.ts';
import { holdsSecret } from './secrets.ts';
import { gitSigning, personalGpg } from './signing.ts';

/** Git reads `~/.gitconfig` after this one, so that name stays the box's own. */
const CONFIG = '.config/git/config';
const COPIES = '.config/git/from-host';
const NAMES_A_FILE =
  /^(core\.(excludesfile|attributesfile)|commit\.template|mailmap\.file|diff\.orderfile|format\.signaturefile|gpg\.ssh\.(allowedsignersfile|revocationfile))$/;
const NAMES_A_FOLDER = /^(core\.hookspath|init\.templatedir)$/;
/** A box cannot delete objects that it did not make, so housekeeping would repack after every commit and free nothing. */
const NO_HOUSEKEEPING: Setting[] = [
  { section: 'gc', subsection: null, key: 'auto', value: '0' },
  { section: 'maintenance', subsection: null, key: 'auto', value: 'false' },
];
/** Git's own limit. */
const DEEPEST_INCLUDE = 10;

/** The parser gives one character for each byte. */
const decoded = (bytes: string | null): string | null => bytes && Buffer.from(bytes, 'latin1').toString();

function systemFile({ clientEnv: env, home, project }: Launch): string[] {
  if (env.GIT_CONFIG_NOSYSTEM) return [];
  if (env.GIT_CONFIG_SYSTEM) return [env.GIT_CONFIG_SYSTEM];
  // Homebrew, conda and Git for Windows keep it beside the folder that holds git.
  const program = findProgram('git', env.PATH ?? '', home);
  const beside = program === null ? null : join(program, '..', '..', 'etc', 'gitconfig');
  return [beside !== null && !isWithin(beside, project.folder) && existsSync(beside) ? beside : '/etc/gitconfig'];
}

/** What `GIT_CONFIG_COUNT` and its companions set. */
function fromVariables(env: Record<string, string>): Setting[] {
  return Array.from({ length: Math.min(Number(env.GIT_CONFIG_COUNT) || 0, 256) }).flatMap((_, index) => {
    const [, section, subsection, key] =
      /^([\w-]+)\.(?:(.*)\.)?([\w-]+)$/.exec(env[`GIT_CONFIG_KEY_${index}`] ?? '') ?? [];
    const value = env[`GIT_CONFIG_VALUE_${index}`] ?? '';
    return section && key
      ? [{ section: section.toLowerCase(), subsection: subsection ?? null, key: key.toLowerCase(), value }]
      : [];
  });
}

/** Only on Linux is a draft sure to lie at the project's own path, so elsewhere a `gitdir` condition is settled here. */
function holdsForMovedProject(condition: string, { home, project }: Launch): boolean {
  const [, fold, written] = /^gitdir(\/i)?:(.+)$/.exec(condition) ?? [];
  if (process.platform === 'linux' || written === undefined || !project.git) return false;
  const rooted = /^(~|\w:)?\//.test(written) ? expandPath(written, home, home) : `/**/${written}`;
  const pattern = written.endsWith('/') ? join(rooted, '**') : rooted;
  // Unlike git's, Node's `**` passes over names that start with a dot.
  const plain = (path: string): string => (fold ? path.toLowerCase() : path).replace(/([\\/])\./g, '$1_');
  return matchesGlob(plain(project.git.gitDir), plain(pattern));
}

class GitSetup {
  readonly shown: Shown[] = [];
  /** Every setting that came, whatever its conditions. */
  readonly all: Setting[] = [];
  hasHelper = false;
  /** Every file that the person's git would read settings from, whether or not it exists. */
  readonly consulted: string[] = [];
  readonly #launch: Launch;
  readonly #files: PersonalFiles;
  readonly #included = new Map<string, string>();
  #copies = 0;

  constructor(launch: Launch, files: PersonalFiles) {
    this.#launch = launch;
    this.#files = files;
  }

  /** A file's settings as the box is to have them, or null where there is no such file. */
  settingsOf(file: string, depth = 0): Setting[] | null {
    this.consulted.push(file);
    const real = existsSync(file) ? realPathOrNull(file) : null;
    if (real === null) return null;
    // In a dotfiles project the box can read the file itself, and nothing that it names is fetched for it.
    if (isWithin(real, this.#launch.project.folder))
      return [{ section: 'include', subsection: null, key: 'path', value: real }];
    const text = this.#files.read(file);
    const parsed = text === null ? null : parseGitConfig(Buffer.from(text));
    if (text !== null && !parsed) this.#files.unreadable(file, 'it is not in the format of git');
    if (!parsed) return null;
    this.#files.brought(this.#files.spelled(file), 'Your settings, without their secrets.');
    const settings = parsed.map((each) => ({
      ...each,
      subsection: decoded(each.subsection),
      value: decoded(each.value),
    }));
    return this.carry(settings, dirname(file), depth);
  }

  carry(settings: Setting[], folder: string, depth = 0): Setting[] {
    return settings.flatMap((setting) => {
      const name = nameOf(setting);
      if (/^include(if\..*)?\.path$/.test(name)) return this.#include(setting, folder, depth);
      this.hasHelper ||= /^credential\.(.*\.)?helper$/.test(name);
      const verdict = judge(setting);
      if (verdict === 'secret')
        this.#files.secretLeftOut(holdsSecret(name) ? `${setting.section}.….${setting.key}` : name);
      if (verdict === 'unknown') {
        const advice = 'If it is harmless, set it in the repository, or with `git config --global` in the box.';
        this.#files.leftOut(name, 'It belongs to another program, and could be a secret.', advice);
      }
      if (verdict !== 'harmless') return [];
      const carried = { ...setting, value: setting.value && this.#valueInBox(name, setting.value) };
      this.all.push(carried);
      return [carried];
    });
  }

  /** Copies a file that a setting names, to the same place where that is a dotfile. Returns its name in the box. */
  copyFile(path: string, place = this.#files.inHome(path)): string | null {
    const text = this.#files.read(path);
    if (text === null || text.includes('PRIVATE KEY-----')) return null;
    const name = place?.startsWith('.') ? place : `${COPIES}/${++this.#copies}`;
    this.#files.copy(name, text, path);
    return `~/${name}`;
  }

  #valueInBox(name: string, value: string): string {
    // A relative path means the repository's own file.
    if (!/^(~|\w:)?[\\/]/.test(value)) return value;
    const { home } = this.#launch;
    const path = expandPath(value, home, home);
    // Git may be given the private key's name. With the public half, ssh-keygen turns to the agent.
    if (name === 'user.signingkey') return this.copyFile(path.replace(/(\.pub)?$/, '.pub')) ?? value;
    if (NAMES_A_FILE.test(name)) return this.copyFile(path) ?? value;
    const folder = NAMES_A_FOLDER.test(name) ? this.#files.locate(path) : null;
    if (folder === null || isWithin(home, folder)) return value;
    this.shown.push({ path: folder, why: `your git setting ${name}` });
    return folder === path ? value : folder;
  }

  #include(setting: Setting, folder: string, depth: number): Setting[] {
    const file = expandPath(setting.value ?? '', folder, this.#launch.home);
    if (!this.#included.has(file)) {
      const copy = `${COPIES}/${++this.#copies}`;
      this.#included.set(file, copy);
      const settings = depth < DEEPEST_INCLUDE ? this.settingsOf(file, depth + 1) : null;
      this.#files.copy(copy, writeGitConfig(settings ?? []), file);
    }
    const value = `~/${this.#included.get(file) ?? ''}`;
    const condition = setting.subsection?.replace(/^(gitdir(\/i)?:)\.\//, (_, start: string) => `${start}${folder}/`);
    return condition === undefined || holdsForMovedProject(condition, this.#launch)
      ? [{ section: 'include', subsection: null, key: 'path', value }]
      : [{ ...setting, subsection: condition, value }];
  }
}

export function git(launch: Launch): Contribution {
  if (launch.bare) return { homeFiles: [{ path: CONFIG, content: writeGitConfig(NO_HOUSEKEEPING), from: [] }] };
  const { home, clientEnv: env } = launch;
  const files = new PersonalFiles(launch, 'Git');
  const setup = new GitSetup(launch, files);
  const xdg = join(env.XDG_CONFIG_HOME ?? join(home, '.config'), 'git');
  const personal = env.GIT_CONFIG_GLOBAL ? [env.GIT_CONFIG_GLOBAL] : [join(xdg, 'config'), join(home, '.gitconfig')];
  const sources = [...systemFile(launch), ...personal];
  const settings = [
    ...sources.flatMap((file) => setup.settingsOf(file) ?? []),
    ...setup.carry(fromVariables(env), home),
  ];
  for (const name of ['ignore', 'attributes']) setup.copyFile(join(xdg, name), `.config/git/${name}`);
  const signing = gitSigning(setup.all, env, files);
  settings.push(...signing, ...NO_HOUSEKEEPING);
  files.copy(CONFIG, writeGitConfig(settings), ...sources);
  const run = hostRunner(launch);
  const { hasHelper, consulted, shown } = setup;
  // Git would run whatever a box had written in such a file.
  const isExposed = (file: string): boolean =>
    launch.projectHolding(realPathSoFar(file)) !== null || launch.isPlanted(file);
  const exposed = (hasHelper ? consulted.find(isExposed) : null) ?? null;
  const helper = "Git's saved logins";
  if (hasHelper && exposed !== null) {
    const why = `Boxes can write ${files.spelled(exposed)}, so Vitrine does not run the credential helper that it names.`;
    files.leftOut(helper, why, 'Sign in with gh, or save a token in Secrets.');
  } else if (hasHelper) files.brought(helper, 'They stay outside. When a server asks for one, a card offers it.');
  const logins = hasHelper && exposed === null ? [gitLogins(run)] : [];
  return { ...files.contribution, shown, logins, openPgp: signing.length > 0 ? personalGpg(run) : null };
}
