// What the person has asked to be remembered for a project. It is kept in the store, where no box can change it.
import { existsSync } from 'node:fs';
import { VitrineError } from '../contract/errors.ts';
import type { ProjectSettings, ShellVariable } from '../contract/project.ts';
import { plural } from '../contract/text.ts';
import { allProfiles, profileNamed } from '../profiles/catalog.ts';
import type { SettingTable } from '../store/settings.ts';
import { isToolVariable } from './tools/environment.ts';
import { holdsSecret, withoutLogins } from '../policy/secret-patterns.ts';

type Env = Record<string, string>;

/** A box has its own, and would break with the host's. */
const RESERVED = /^(HOME|PATH|USER|LOGNAME|PWD|SSH_AUTH_SOCK|VITRINE_\w*|(https?|all|no)_proxy)$/i;
/** These describe the login session, the desktop or the terminal, so nobody misses them in a box. */
const OF_THE_SESSION = new RegExp(
  `^(${`_.* OLDPWD SHLVL SHELL TERM.* COLOR.* NO_COLOR FORCE_COLOR LANG.* LC_.* TZ LS_?COLORS PS\\d PROMPT.* HIST.* HOSTNAME MAIL
    USERNAME MOTD_SHOWN LESS.* (MAN|INFO|F)PATH TE?MP(DIR)? DISPLAY WAYLAND_.* XAUTHORITY XMODIFIERS XCURSOR_.* XDG_.* DBUS_.*
    (DESKTOP|SESSION|GNOME|KDE|GTK|GDK|GDM|QT|GIO|GJS|GPG|SSH|SYSTEMD|MEMORY_PRESSURE|JOURNAL|INVOCATION|DEBUGINFOD|IM_CONFIG)_?.*
    (VTE|KITTY|ALACRITTY|WEZTERM|GHOSTTY|ITERM|KONSOLE|WT|TMUX|ZELLIJ|VSCODE|ELECTRON|CHROME|ZSH|STARSHIP|ATUIN|DIRENV|XPC|WSL)_?.*
    WINDOWID MANAGERPID BROWSER COMMAND_MODE HOMEBREW_.* NVM_.* CONDA_.* npm_.* NODE INIT_CWD GIT_(ASKPASS|SSH_COMMAND|CONFIG_.*) PNPM_HOME
    ALLUSERSPROFILE (LOCAL)?APPDATA CLIENTNAME COMPUTERNAME ComSpec (Common)?Program(Data|Files|W6432) DriverData HOME(DRIVE|PATH)
    LOGONSERVER NUMBER_OF_PROCESSORS OneDrive.* OS PATHEXT PROCESSOR_.* PSModulePath PUBLIC System(Drive|Root) USER(DOMAIN.*|PROFILE) windir
    FC_FONTATIONS NO_AT_BRIDGE NODE_EXTRA_CA_CERTS SSL_CERT_.* .*_CA_BUNDLE`
    .split(/\s+/)
    .join('|')})$`,
);
const MOST_VARIABLES = 256;
const MOST_NAMED = 8;

export interface ProjectChange {
  variables: Record<string, string | null | false>;
  arguments: Record<string, string[]>;
  setupCommand?: string | null;
  image?: string | null;
}

function refuseSecret(what: string, remedy: string): never {
  throw new VitrineError('usage', `${what} looks like a secret, and Vitrine stores none in plain text. ${remedy}`);
}

function check({ variables, arguments: words }: ProjectChange): void {
  for (const [name, value] of Object.entries(variables).filter(([, value]) => value !== false)) {
    if (!/^[A-Za-z_]\w*$/.test(name))
      throw new VitrineError(
        'usage',
        "A variable's name is letters, digits and underscores, and starts with no digit.",
      );
    if (RESERVED.test(name)) throw new VitrineError('usage', `Every box has a ${name} of its own.`);
    if (typeof value === 'string' && holdsSecret(name, value))
      refuseSecret(`The value of ${name}`, 'Save it in Secrets, or have it taken from your shell.');
  }
  for (const [name, given] of Object.entries(words)) {
    if (given.length > 0 && !profileNamed(name).agent) throw new VitrineError('usage', `${name} is not an agent.`);
  }
}

export class Projects {
  readonly #settings: Pick<SettingTable, 'value' | 'setValue'>;

  constructor(settings: Pick<SettingTable, 'value' | 'setValue'>) {
    this.#settings = settings;
  }

  get(repository: string): ProjectSettings {
    const stored = this.#settings.value(`project:${repository}`) as Partial<ProjectSettings> | undefined;
    return { variables: {}, arguments: {}, setupCommand: null, image: null, ...stored };
  }

  change(repository: string, change: ProjectChange): void {
    check(change);
    const now = this.get(repository);
    const variables = Object.entries({ ...now.variables, ...change.variables }).filter(([, value]) => value !== false);
    if (variables.length > MOST_VARIABLES)
      throw new VitrineError('limit', `A project remembers ${MOST_VARIABLES} variables at most.`);
    const words = Object.entries({ ...now.arguments, ...change.arguments }).filter(([, given]) => given.length > 0);
    this.#settings.setValue(`project:${repository}`, {
      variables: Object.fromEntries(variables),
      arguments: Object.fromEntries(words),
      image: change.image === undefined ? now.image : change.image,
      setupCommand: change.setupCommand === undefined ? now.setupCommand : change.setupCommand?.trim() || null,
    });
  }

  /** Every folder that a box has worked on. What it wrote there stays long after the log has forgotten the run. */
  folders(): string[] {
    return (this.#settings.value('project-folders') ?? []) as string[];
  }

  addFolder(folder: string): void {
    const known = this.folders();
    if (!known.includes(folder)) this.#settings.setValue('project-folders', [...known.filter(existsSync), folder]);
  }

  /** What to say about those of the shell's variables that have not been offered for this project yet. Each is offered once. */
  offer(repository: string, lacking: ShellVariable[]): string | null {
    if (lacking.length === 0) return null;
    const key = `variables-offered:${repository}`;
    const offered = (this.#settings.value(key) ?? []) as string[];
    const fresh = lacking.map(({ name }) => name).filter((name) => !offered.includes(name));
    if (fresh.length === 0) return null;
    this.#settings.setValue(key, [...offered, ...fresh].slice(-4 * MOST_VARIABLES));
    const more = fresh.length > MOST_NAMED ? ` and ${plural(fresh.length - MOST_NAMED, 'other')}` : '';
    return (
      `Boxes do not get these variables of your shell: ${fresh.slice(0, MOST_NAMED).join(', ')}${more}. ` +
      'Choose the ones that this project needs in New box, or with `vitrine project env NAME`.'
    );
  }
}

/** The remembered variables, with their values for one client. `missing` were to come from a shell that lacks them. */
export function variablesFor({ variables }: ProjectSettings, clientEnv: Env): { env: Env; missing: string[] } {
  const values = Object.entries(variables).map(([name, value]) => [name, value ?? clientEnv[name]] as const);
  return {
    env: Object.fromEntries(values.flatMap(([name, value]) => (value === undefined ? [] : [[name, value]]))),
    missing: values.filter(([, value]) => value === undefined).map(([name]) => name),
  };
}

/** The shell's variables that the person might miss. `given` are those that the box has in one way or another. */
export function shellVariables(clientEnv: Env, given: object): ShellVariable[] {
  const ofAgents = new Set(
    allProfiles().flatMap(({ keys, passEnv, baseUrlVariable }) => [
      ...keys.flatMap(({ from }) => from),
      ...passEnv,
      baseUrlVariable,
    ]),
  );
  const comesAlong = (name: string, value: string): boolean =>
    isToolVariable(name) && !holdsSecret(name, withoutLogins(value));
  return Object.entries(clientEnv)
    .filter(([name]) => /^[A-Za-z]\w*$/.test(name) && !(name in given) && !ofAgents.has(name))
    .filter(([name, value]) => !RESERVED.test(name) && !OF_THE_SESSION.test(name) && !comesAlong(name, value))
    .map(([name, value]) => ({ name, looksSecret: holdsSecret(name, value) }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}
