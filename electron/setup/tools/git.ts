// The person's git settings, copied file by file with their includes and conditions. The box's own git then resolves
// them, for whichever repository, branch and remotes it meets, and no git runs on the host for a box's repository.
import { existsSync } from 'node:fs';
import { dirname, join, matchesGlob } from 'node:path';
import { parseGitConfig, type Setting } from '../../gate/git-config.ts';
import { expandPath, isWithin, realPathOrNull } from '../../system/paths.ts';
import { findProgram } from '../../system/search-path.ts';
import { looksSecret } from '../../policy/secret-patterns.ts';
import type { Contribution, Launch, Shown } from '../contribution.ts';
import { exposedIn, isExposed, readReal } from '../exposure.ts';
import { judge, nameOf, writeGitConfig } from './git-settings.ts';
import { hostRunner } from './host-programs.ts';
import { gitLogins } from './logins.ts';
import { ToolFiles } from './tool-files.ts';
import { gitSigning, personalGpg } from './signing.ts';
import { copyPublicKey, withPublicKeys } from './ssh.ts';

/** Git reads `~/.gitconfig` after this one, so that name stays the box's own. */
const CONFIG = '.config/git/config';
const COPIES = '.config/git/from-host';
const NAMES_A_FILE =
  /^(core\.(excludesfile|attributesfile)|commit\.template|mailmap\.file|diff\.orderfile|format\.signaturefile|gpg\.ssh\.(allowedsignersfile|revocationfile))$/;
const NAMES_A_FOLDER = /^(core\.hookspath|init\.templatedir)$/;
/** A box cannot delete objects, so housekeeping would repack after every commit and free nothing. */
const NO_HOUSEKEEPING: Setting[] = [
  { section: 'gc', subsection: null, key: 'auto', value: '0' },
  { section: 'maintenance', subsection: null, key: 'auto', value: 'false' },
];
/** Without one of these, git would store, fetch or sign something else, so its loss is said as the box starts. */
const CHANGES_RESULTS = /^(filter|merge|url|user|gpg|core)$/;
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
  const usual =
    process.platform === 'win32'
      ? join(process.env.ProgramFiles ?? 'C:\\Program Files', 'Git', 'etc', 'gitconfig')
      : '/etc/gitconfig';
  return [beside !== null && !isWithin(beside, project.folder) && existsSync(beside) ? beside : usual];
}

/** What `GIT_CONFIG_COUNT` and its companions set, and `GIT_SSH_COMMAND`. */
function fromVariables(env: Record<string, string>): Setting[] {
  const { GIT_SSH_COMMAND: ssh } = env;
  const counted = Array.from({ length: Math.min(Number(env.GIT_CONFIG_COUNT) || 0, 256) }).flatMap((_, index) => {
    const [, section, subsection, key] =
      /^([\w-]+)\.(?:(.*)\.)?([\w-]+)$/.exec(env[`GIT_CONFIG_KEY_${index}`] ?? '') ?? [];
    const value = env[`GIT_CONFIG_VALUE_${index}`] ?? '';
    return section && key
      ? [{ section: section.toLowerCase(), subsection: subsection ?? null, key: key.toLowerCase(), value }]
      : [];
  });
  return ssh ? [...counted, { section: 'core', subsection: null, key: 'sshcommand', value: ssh }] : counted;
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
  /** The commands of the person's credential helpers. */
  readonly helpers: string[] = [];
  /** Every file that the person's git would read settings from, whether or not it exists. */
  readonly consulted: string[] = [];
  readonly #launch: Launch;
  readonly #files: ToolFiles;
  readonly #included = new Map<string, string>();
  #copies = 0;

  constructor(launch: Launch, files: ToolFiles) {
    this.#launch = launch;
    this.#files = files;
  }

  /** A file's settings as the box is to have them, or null where there is no such file. */
  settingsOf(file: string, namedIn?: string, depth = 0): Setting[] | null {
    this.consulted.push(file);
    const real = realPathOrNull(file);
    if (real === null) return null;
    // In a dotfiles project the box can read the file itself, and nothing that it names is fetched for it.
    if (isWithin(real, this.#launch.project.folder))
      return [{ section: 'include', subsection: null, key: 'path', value: real }];
    const text = this.#files.read(file, namedIn);
    const parsed = text === null ? null : parseGitConfig(Buffer.from(text));
    if (text !== null && !parsed) this.#files.unreadable(file, 'it is not in the format of git');
    if (!parsed) return null;
    this.#files.brought(this.#files.spelled(file), 'Your settings, without their secrets.');
    const settings = parsed.map((each) => ({
      ...each,
      subsection: decoded(each.subsection),
      value: decoded(each.value),
    }));
    return this.carry(settings, file, depth);
  }

  /** `file` holds the settings, unless variables made them. */
  carry(settings: Setting[], file?: string, depth = 0): Setting[] {
    return settings.flatMap((setting) => {
      const name = nameOf(setting);
      if (/^include(if\..*)?\.path$/.test(name)) return this.#include(setting, file, depth);
      if (/^credential\.(.*\.)?helper$/.test(name))
        this.helpers.push((setting.value ?? '').replace(/^!|^(?=\w)/, (start) => (start ? '' : 'git-credential-')));
      const verdict = judge(setting);
      if (verdict === 'secret') return this.#leaveOut(setting);
      if (verdict === 'unknown') {
        const advice = 'If it is harmless, set it in the repository, or with `git config --global` in the box.';
        this.#files.leftOut(name, 'It belongs to another program, and could be a secret.', advice);
      }
      if (verdict !== 'harmless') return [];
      const carried = { ...setting, value: setting.value && this.#valueInBox(name, setting.value, file) };
      this.all.push(carried);
      return [carried];
    });
  }

  #leaveOut(setting: Setting): Setting[] {
    const name = looksSecret(nameOf(setting)) ? `${setting.section}.….${setting.key}` : nameOf(setting);
    this.#files.secretLeftOut(name);
    if (CHANGES_RESULTS.test(setting.section)) this.#files.say(`Git's ${name} is left out: it looks like a secret.`);
    // Git passes over a filter that it cannot run, and stores the file as it is, unless the filter is required.
    return setting.section === 'filter' && !looksSecret(setting.subsection ?? '')
      ? [{ ...setting, key: 'required', value: 'true' }]
      : [];
  }

  /** Copies a file that a setting names, to the same place where that is a dotfile. Returns its name in the box. */
  copyFile(path: string, namedIn?: string, place = this.#files.inHome(path)): string | null {
    const text = this.#files.read(path, namedIn);
    if (text === null || text.includes('PRIVATE KEY-----')) return null;
    const name = place?.startsWith('.') ? place : `${COPIES}/${++this.#copies}`;
    this.#files.copy(name, text, path);
    return `~/${name}`;
  }

  #valueInBox(name: string, value: string, file: string | undefined): string {
    if (name === 'core.sshcommand') return withPublicKeys(value, this.#launch.home, this.#files);
    // A relative path means the repository's own file.
    if (!/^(~|\w:)?[\\/]/.test(value)) return value;
    const { home } = this.#launch;
    const path = expandPath(value, home, home);
    // Git may be given the private key's name. With the public half, ssh-keygen turns to the agent.
    if (name === 'user.signingkey') return copyPublicKey(path, this.#files) ?? value;
    if (NAMES_A_FILE.test(name)) return this.copyFile(path, file) ?? value;
    const folder = NAMES_A_FOLDER.test(name) ? this.#files.locate(path, file) : null;
    if (folder === null) return value;
    this.shown.push({ path: folder, why: `your git setting ${name}` });
    return folder === path ? value : folder;
  }

  #include(setting: Setting, namedIn: string | undefined, depth: number): Setting[] {
    const folder = namedIn === undefined ? this.#launch.home : dirname(namedIn);
    const file = expandPath(setting.value ?? '', folder, this.#launch.home);
    if (!this.#included.has(file)) {
      const copy = `${COPIES}/${++this.#copies}`;
      this.#included.set(file, copy);
      const settings = depth < DEEPEST_INCLUDE ? this.settingsOf(file, namedIn, depth + 1) : null;
      this.#files.copy(copy, writeGitConfig(settings ?? []), file);
    }
    const value = `~/${this.#included.get(file) ?? ''}`;
    const condition = setting.subsection?.replace(/^(gitdir(\/i)?:)\.\//, (_, start: string) => `${start}${folder}/`);
    return condition === undefined || holdsForMovedProject(condition, this.#launch)
      ? [{ section: 'include', subsection: null, key: 'path', value }]
      : [{ ...setting, subsection: condition, value }];
  }
}

function repositorySettings({ project }: Launch): string {
  try {
    return project.git ? readReal(join(project.git.commonDir, 'config'), 1).toString() : '';
  } catch {
    return '';
  }
}

export function git(launch: Launch): Contribution {
  if (launch.bare) return { homeFiles: [{ path: CONFIG, content: writeGitConfig(NO_HOUSEKEEPING), from: [] }] };
  const { home, clientEnv: env } = launch;
  const files = new ToolFiles(launch, 'Git');
  const setup = new GitSetup(launch, files);
  const xdg = join(env.XDG_CONFIG_HOME ?? join(home, '.config'), 'git');
  const personal = env.GIT_CONFIG_GLOBAL ? [env.GIT_CONFIG_GLOBAL] : [join(xdg, 'config'), join(home, '.gitconfig')];
  const sources = [...systemFile(launch), ...personal];
  const settings = [...sources.flatMap((file) => setup.settingsOf(file) ?? []), ...setup.carry(fromVariables(env))];
  for (const name of ['ignore', 'attributes']) setup.copyFile(join(xdg, name), undefined, `.config/git/${name}`);
  const signing = gitSigning(setup.all, env, files);
  settings.push(...signing, ...NO_HOUSEKEEPING);
  files.copy(CONFIG, writeGitConfig(settings), ...sources);
  const run = hostRunner(launch);
  const { helpers, consulted, shown } = setup;
  const hasHelper = helpers.length > 0;
  // Git would run whatever a box had written in such a file.
  const exposed =
    (hasHelper ? consulted.find((file) => isExposed(file, launch)) : null) ??
    helpers.flatMap((command) => exposedIn(command, launch))[0] ??
    null;
  const helper = "Git's saved logins";
  if (hasHelper && exposed !== null) {
    const why = `Boxes can write ${files.spelled(exposed)}, so Vitrine does not run your credential helper.`;
    files.leftOut(helper, why, 'Sign in with gh, or save a token in Secrets.');
  } else if (hasHelper) files.brought(helper, 'They stay outside. When a server asks for one, a card offers it.');
  const logins =
    hasHelper && exposed === null ? [gitLogins(run, () => writeGitConfig(setup.all) + repositorySettings(launch))] : [];
  return { ...files.contribution, shown, logins, openPgp: signing.length > 0 ? personalGpg(run, launch) : null };
}
