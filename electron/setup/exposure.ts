// Some of the person's files lie in a project, as dotfiles often do, and a box may have written them. Such a file is
// copied like any other, but it chooses nothing beyond its project, and nothing that it holds is run outside a box.
import { closeSync, fstatSync, lstatSync, readFileSync, type Stats } from 'node:fs';
import { delimiter, isAbsolute, parse, sep } from 'node:path';
import { Root } from '../system/files/root.ts';
import { expandPath, isWithin, realPathOrNull, realPathSoFar } from '../system/paths.ts';
import { DEFAULT_PATH, findProgram, isBare } from '../system/search-path.ts';
import { shortPath, type Findings } from './findings.ts';
import type { Launch } from './contribution.ts';

/** Whether a box could have chosen what is at `path`, which need not exist. */
export const isExposed = (path: string, { projectHolding, isPlanted }: Launch): boolean =>
  projectHolding(realPathSoFar(path)) !== null || isPlanted(path);

/** The consent that `path` needs if a box could have chosen it, else null. `namedIn` is the real file that names it. */
function consentToReach(path: string, real: string, namedIn: string | undefined, launch: Launch): string | null {
  const author = namedIn === undefined ? null : launch.projectHolding(namedIn);
  const isChosen = (real !== path && launch.isPlanted(path)) || (author !== null && !isWithin(real, author));
  return isChosen ? `file:${shortPath(real, launch.home)}` : null;
}

/** The real path of one of the person's files. One that a box could have chosen is listed, and needs their consent. */
export function reach(path: string, namedIn: string | undefined, launch: Launch, findings: Findings): string | null {
  const { home, allowed } = launch;
  const real = isAbsolute(path) ? realPathOrNull(path) : null;
  if (real === null || isWithin(home, real)) return null;
  const consent = consentToReach(path, real, namedIn, launch);
  if (consent === null) return real;
  const name = shortPath(real, home);
  if (allowed.has(consent)) {
    findings.list('brought', name, 'The box can read it, as you allowed.', null, consent);
    return real;
  }
  const detail = `${shortPath(namedIn ?? path, home)} leads to it by way of a project, where a box could have chosen it.`;
  findings.list('left-out', name, detail, { consent, label: 'Bring it' });
  return null;
}

const MOST_KEPT = 256;
const MOST_KEPT_BYTES = 64 * 1024;
/** File systems keep time coarsely, so a file that has just changed could change again and look the same. */
const SETTLED_MS = 2000;

/** Small files as they were last read. Every start reads dozens, and opening one safely takes a call for each folder. */
const kept = new Map<string, { version: string; content: Buffer }>();

const versionOf = ({ dev, ino, size, ctimeMs }: Stats): string => [dev, ino, size, ctimeMs].join();

/** Reads a file by its real path. A running box may have put a link there since the path was checked, so none is followed. */
export function readReal(real: string, mostMiB: number): Buffer {
  const known = kept.get(real);
  if (known && known.version === versionOf(lstatSync(real))) return known.content;
  using root = new Root(parse(real).root);
  const descriptor = root.openFile(real.slice(root.path.length).replaceAll(sep, '/'));
  try {
    const stats = fstatSync(descriptor);
    if (stats.size > mostMiB * 1024 * 1024) throw new Error(`it is larger than ${mostMiB} MiB`);
    const isSettled = Date.now() - stats.ctimeMs > SETTLED_MS;
    const content = readFileSync(descriptor);
    if (kept.size >= MOST_KEPT) kept.clear();
    if (isSettled && content.length <= MOST_KEPT_BYTES) kept.set(real, { version: versionOf(stats), content });
    return content;
  } finally {
    closeSync(descriptor);
  }
}

/** The client's variables for a program that runs outside: none leads it into a project, as `PYTHONPATH` would. */
export function variablesOutside(launch: Launch): Record<string, string> & { PATH: string } {
  const { PATH = DEFAULT_PATH, ...rest } = launch.clientEnv;
  const folders = PATH.split(delimiter).filter((each) => isAbsolute(each) && !isExposed(each, launch));
  const leadsIn = (value: string): boolean =>
    [value, ...value.split(/[\s"';:=,]+/)].some((word) => isAbsolute(word) && isExposed(word, launch));
  const kept = Object.entries(rest).filter(([, value]) => !leadsIn(value));
  return { ...Object.fromEntries(kept), PATH: folders.join(delimiter) || DEFAULT_PATH };
}

function wordsOf(command: string): string[] {
  const spelled = command.replace(/"?\$(\{HOME\}|HOME\b)"?(?=\/)/g, (match) => (/^"[^"]*$/.test(match) ? '"~' : '~'));
  const quoted = [...spelled.matchAll(/"([^"]*)"|'([^']*)'/g)].map((match) => match[1] ?? match[2] ?? '');
  return [...new Set([spelled, ...quoted, ...spelled.split(/[\s"'`;|&()=<>]+/)])].filter((word) => word !== '');
}

/** The words of a command that are paths from the root or from home, quoted or not. */
export const pathsInCommand = (command: string, home: string): string[] =>
  wordsOf(command)
    .filter((word) => /^~[\\/]/.test(word) || isAbsolute(word))
    .map((word) => expandPath(word, home, home));

/** The real paths that a box could have chosen among those that a command names, by a path or through `PATH`. */
export function exposedIn(command: string, launch: Launch): string[] {
  const { home } = launch;
  const PATH = (launch.clientEnv.PATH ?? DEFAULT_PATH).split(delimiter).filter((each) => isAbsolute(each));
  const outside = PATH.filter((each) => !isExposed(each, launch)).join(delimiter);
  const paths = wordsOf(command.replace(/\bcd +(?=\w)/g, 'cd ./')).flatMap((word) =>
    isBare(word) ? (findProgram(word, outside, home) ?? []) : expandPath(word, home, home),
  );
  const exposed = paths.filter(
    (path) => isExposed(path, launch) && (realPathOrNull(path) !== null || !/\s/.test(path)),
  );
  return [...new Set(exposed.map(realPathSoFar))];
}
