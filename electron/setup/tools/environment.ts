// A toolchain is more than its entry on PATH: the variables that select it, what it has downloaded, and somewhere to install.
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import type { SetupItem } from '../../contract/setup.ts';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import { DEFAULT_PATH } from '../../system/search-path.ts';
import { LEFT_OUT } from '../../policy/secret-patterns.ts';
import { combine, type Contribution, type Launch, type Shown } from '../contribution.ts';
import type { HomeFile } from '../home-files.ts';
import { knownToolchains, placesOf } from './catalog.ts';
import { OWN_PLACES, siftSetting } from './package-managers.ts';

/** Where global installs land, beneath the box's private home. `toolchains.json` points each tool at it. */
const PREFIX = '.vitrine-prefix';
/** Each is one more mount at every start. */
const MOST_DOWNLOADS = 48;
const GROUP = 'Tools';

/** What no box has unless it is named. A program that looks for one of these just finds nothing, so the list says it. */
const OF_THE_MACHINE = [
  ["Your shell's start-up files", 'They often export tokens, so a shell in a box lacks your aliases.', 'file'],
  ['Your files in /tmp', 'A box has a /tmp of its own. A file that its command or task names is asked for.', 'file'],
  ['The rest of /etc and /var', 'They can hold keys, so a box has only the settings that programs need.', 'file'],
  ['Sockets and devices', 'Through one, a box can use a daemon or hardware with all your rights.', 'socket or device'],
].map(([name = '', detail = '', what = '']): SetupItem => {
  const advice = `Add a rule that names the ${what}.`;
  return { group: 'This machine', name, state: 'left-out', detail, remedy: { advice } };
});

function namesIn(folder: string): string[] {
  try {
    return existsSync(folder) ? readdirSync(folder).filter((name) => !name.startsWith('.')) : [];
  } catch {
    return [];
  }
}

let carried: RegExp | undefined;

/** Whether a variable is one that selects or configures a tool. */
export function isToolVariable(name: string): boolean {
  const { settings, installations } = knownToolchains().variables;
  carried ??= new RegExp(`^(${[...settings, ...installations].join('|').replaceAll('*', '.+')})$`);
  return carried.test(name);
}

function variables({ clientEnv }: Launch): Contribution {
  const judged = Object.entries(clientEnv)
    .filter(([name]) => isToolVariable(name))
    .map(([name, value]) => {
      const names = knownToolchains().variables.installations;
      return { name, verdict: names.includes(name) ? { value } : siftSetting(name, value) };
    });
  const kept = judged.flatMap(({ name, verdict }) =>
    typeof verdict === 'string' ? [] : [[name, verdict.value] as const],
  );
  const detail = kept.map(([name]) => name).join(', ');
  const ofHost = judged.filter(({ verdict }) => verdict === 'of-the-host').map(({ name }) => name);
  const secrets = judged.flatMap(({ name, verdict }): SetupItem[] => {
    if (verdict !== 'secret' && (verdict === 'of-the-host' || !verdict.value.includes(LEFT_OUT))) return [];
    const advice = 'If the box may have it, remember the variable for the project.';
    return [{ group: GROUP, name, state: 'left-out', detail: 'It looks as if it holds a secret.', remedy: { advice } }];
  });
  const remedy = { advice: 'To use yours, remember the variable for the project, and add a rule for its folder.' };
  const own: SetupItem = { group: GROUP, name: ofHost.join(', '), state: 'left-out', detail: OWN_PLACES, remedy };
  const brought: SetupItem = { group: GROUP, name: "Your tools' variables", state: 'brought', detail, remedy: null };
  return {
    env: Object.fromEntries(kept),
    items: [...(kept.length > 0 ? [brought] : []), ...(ofHost.length > 0 ? [own] : []), ...secrets],
  };
}

/** npm keeps its settings for the whole machine, tokens included, inside each installation of Node. */
function withoutGlobalSettings(shown: Shown): Shown[] {
  const { path, target = path } = shown;
  if (!namesIn(join(path, 'etc')).includes('npmrc')) return [shown];
  return namesIn(path)
    .filter((name) => name !== 'etc' && realPathOrNull(join(path, name)) === join(path, name))
    .map((name) => ({ ...shown, path: join(path, name), target: join(target, name) }));
}

/** Every interpreter is shown, whichever the project's environment points to: the project may not choose what is brought. */
function downloads({ home, clientEnv, project, isPlanted }: Launch): Contribution {
  const folders = knownToolchains().downloads.flatMap((written) => placesOf(written, home, clientEnv));
  const found = [...new Set(folders)].flatMap((folder) =>
    namesIn(folder).flatMap((name): Shown[] => {
      const target = join(folder, name);
      const path = realPathOrNull(target);
      const isFair = path !== null && !isWithin(home, path) && !isWithin(path, project.folder);
      return isFair && (path === target || !isPlanted(target))
        ? [{ path, target, why: 'a download of your tools' }]
        : [];
    }),
  );
  const item = (shown: Shown[], state: SetupItem['state'], remedy: SetupItem['remedy']): SetupItem[] => {
    const detail = shown.map(({ target = '' }) => target.replace(home, '~')).join(', ');
    return shown.length > 0 ? [{ group: GROUP, name: 'Interpreters and browsers', state, detail, remedy }] : [];
  };
  const [shown, rest] = [found.slice(0, MOST_DOWNLOADS), found.slice(MOST_DOWNLOADS)];
  const advice = `Only the first ${MOST_DOWNLOADS} come along. Remove old ones, or give the box their folder.`;
  return {
    shown: shown.flatMap(withoutGlobalSettings),
    items: [...item(shown, 'brought', null), ...item(rest, 'left-out', { advice })],
  };
}

/** What the project or an activated environment puts first stays first. */
function withPrefix({ home, project, clientEnv }: Launch): string {
  const entries = (clientEnv.PATH ?? DEFAULT_PATH).split(delimiter);
  const own = [project.folder, clientEnv.VIRTUAL_ENV].filter((folder) => folder !== undefined);
  const at = entries.findIndex((entry) => isAbsolute(entry) && !own.some((folder) => isWithin(entry, folder)));
  return entries.toSpliced(at < 0 ? entries.length : at, 0, join(home, PREFIX, 'bin')).join(delimiter);
}

/** `pip install --user` writes to the prefix, and Python must still find what the person installed that way. */
function userPackages({ home }: Launch): HomeFile[] {
  const versions = namesIn(join(home, '.local', 'lib')).filter((name) => name.startsWith('python3'));
  return versions.map((version) => ({
    path: `${PREFIX}/lib/${version}/site-packages/from-host.pth`,
    content: `import site; site.addsitedir(${JSON.stringify(join(home, '.local', 'lib', version, 'site-packages'))})\n`,
    from: [],
  }));
}

export function toolEnvironment(launch: Launch): Contribution {
  const own = Object.entries(knownToolchains().variables.private);
  const prefix: Contribution = {
    env: {
      ...Object.fromEntries(own.map(([name, value]) => [name, join(launch.home, value.slice(2))])),
      PATH: withPrefix(launch),
    },
    homeFiles: userPackages(launch),
    items: [
      {
        group: GROUP,
        name: 'Global installs',
        state: 'brought',
        detail: `They land in ~/${PREFIX}, which is on the PATH of this project's boxes only.`,
        remedy: null,
      },
    ],
  };
  return launch.bare ? prefix : combine([variables(launch), downloads(launch), prefix, { items: OF_THE_MACHINE }]);
}
