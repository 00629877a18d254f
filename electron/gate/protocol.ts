// What the gate's helper asks, and what it can be told. Its side is native-helpers/gate/questions.c.
import { constants } from 'node:os';
import type { Grant } from '../policy/decision.ts';
import type { Field } from './wire.ts';

const OPERATIONS = [
  ...['lookup', 'stat', 'access', 'readlink', 'list', 'open', 'read'],
  ...['write', 'create', 'mkdir', 'mknod', 'symlink', 'unlink', 'rmdir', 'rename', 'link', 'setattr'],
] as const;
export type Operation = (typeof OPERATIONS)[number];

/** In the helper's order: the person's files, the box's own home, files waiting to be judged, and nothing. */
export const LAYERS = ['real', 'private', 'staged', 'none'] as const;
export type Layer = (typeof LAYERS)[number];

/** File, folder, link, other. */
export type FileType = 'f' | 'd' | 'l' | 'o';
/** What a layer has at a path: else `-` nothing, `x` not even its folder, `!` the person cannot look there. */
export type Fact = FileType | '-' | 'x' | '!';

/** Flags of `lookup`. The last two are about a folder that steps aside: see `Answer`. */
export const LOOKUP_KNOWN = 1;
export const LOOKUP_MAY_BE_BLOCKED = 2;
export const LOOKUP_REPLACED = 4;
/** Flags of `open`. */
export const WANTS_WRITE = 1;
/** Flags of `setattr`. */
export const CHANGES_MODE = 1;
export const CHANGES_SIZE = 8;
const ANSWER_READABLE = 1;
const ANSWER_INSPECT = 2;
const ANSWER_STEPS_ASIDE = 4;
const ANSWER_GRAFTED = 8;
const ANSWER_LISTABLE = 16;

export interface Place {
  /** Absolute, with no link before its last name. Bytes that are not UTF-8 are escaped as in `wire.ts`. */
  path: string;
  real: Fact;
  private: Fact;
  staged: Fact;
}

export interface Question {
  id: number;
  operation: Operation;
  thread: number;
  /**
   * `list`: 1 if opened as a folder. `access`: the mask. `setattr`: what changes.
   * `read`, `write`: the open file's layer.
   */
  flags: number;
  place: Place;
  /** `rename`, `link`: the new name. */
  destination: Place | null;
  /** What an earlier answer asked to inspect. `setattr`: the new mode. */
  content: string[];
}

export type Errno = keyof typeof constants.errno;

export interface Answer {
  error?: Errno;
  layer?: Layer;
  destinationLayer?: Layer;
  /** The policy's leave for each of the person's paths that the helper is to use. */
  grants?: Grant[];
  /** Until the rules change, the helper may let the path be read without asking. */
  readable?: boolean;
  /** With `readable`: the same goes for entering the folder, and for listing it as it is. */
  listable?: boolean;
  /** Ask again with the content. For an opened file: ask with each write. */
  inspect?: boolean;
  /** A folder of the project: the helper reports each call that its graft could block, or that finds it replaced. */
  stepsAside?: boolean;
  grafted?: boolean;
  /** `list`: each is a type's letter followed by a name. */
  entries?: string[];
}

export const RETRY: Answer = { error: 'ESTALE' };
export const DENIED: Answer = { error: 'EACCES' };
export const MISSING: Answer = { error: 'ENOENT' };

/** Cards, rules and the log hold text, so bytes that are not UTF-8 are all shown, and judged, as U+FFFD. */
export const targetOf = (path: string): string => path.toWellFormed();

export function typeOf(fact: Fact): FileType | null {
  return fact === '-' || fact === 'x' || fact === '!' ? null : fact;
}

function parseNumber(text = ''): number {
  if (!/^\d{1,15}$/.test(text)) throw new Error('a question has a malformed number');
  return Number(text);
}

function parsePlace(path = '', facts = ''): Place {
  const isNormal = path === '/' || (path.startsWith('/') && !/\/\.{0,2}(\/|$)/.test(path));
  if (!isNormal || !/^[-fdlox!]{3}$/.test(facts)) throw new Error('a question has a malformed path');
  return { path, real: facts[0] as Fact, private: facts[1] as Fact, staged: facts[2] as Fact };
}

/** Takes the fields after `ask`. Throws unless they are well formed. */
export function parseQuestion(fields: string[]): Question {
  const [id, name, thread, flags, path, facts, newPath, newFacts] = fields;
  const operation = OPERATIONS.find((each) => each === name);
  if (!operation) throw new Error('a question has an unknown operation');
  return {
    id: parseNumber(id),
    operation,
    thread: parseNumber(thread),
    flags: parseNumber(flags),
    place: parsePlace(path, facts),
    destination: operation === 'rename' || operation === 'link' ? parsePlace(newPath, newFacts) : null,
    content: fields.slice(8),
  };
}

/** What the helper would do to the person's files on this answer: nothing, or read or write them. */
function effectOf({ operation, flags }: Question, answer: Answer): 'read' | 'write' | null {
  switch (operation) {
    // These tell a name's type and where a link leads, which a box may always learn.
    case 'lookup':
    case 'readlink':
      return answer.readable ? 'read' : null;
    case 'open':
      return flags & WANTS_WRITE ? 'write' : 'read';
    case 'stat':
    case 'access':
    case 'list':
    case 'read':
      return 'read';
    default:
      // A rename that is inspected only shows its content to the broker, and is then asked again.
      return operation === 'rename' && answer.inspect ? null : 'write';
  }
}

function isGranted(question: Question, answer: Answer): boolean {
  const { operation, flags, place, destination } = question;
  const effect = effectOf(question, answer);
  const covers = (layer: Layer | undefined, { path }: Place): boolean =>
    layer !== 'real' ||
    (answer.grants ?? []).some(
      ({ kind, target }) => target === targetOf(path) && (kind === effect || kind === 'write'),
    );
  const layer = operation === 'read' || operation === 'write' ? LAYERS[flags] : answer.layer;
  return effect === null || (covers(layer, place) && (!destination || covers(answer.destinationLayer, destination)));
}

/** Every answer leaves through here, and one that would use the person's files without a grant becomes a refusal. */
export function answerFields(question: Question, given: Answer): Field[] {
  const answer = given.error !== undefined || isGranted(question, given) ? given : DENIED;
  return [
    'answer',
    question.id,
    answer.error ? constants.errno[answer.error] : 0,
    LAYERS.indexOf(answer.layer ?? 'none'),
    LAYERS.indexOf(answer.destinationLayer ?? 'none'),
    (answer.readable ? ANSWER_READABLE : 0) |
      (answer.inspect ? ANSWER_INSPECT : 0) |
      (answer.stepsAside ? ANSWER_STEPS_ASIDE : 0) |
      (answer.grafted ? ANSWER_GRAFTED : 0) |
      (answer.listable ? ANSWER_LISTABLE : 0),
    ...(answer.entries ?? []),
  ];
}
