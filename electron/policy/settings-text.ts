import { parseTree, printParseErrorCode, type Node, type ParseError } from 'jsonc-parser';
import { textOf } from '../contract/decode.ts';
import { VitrineError } from '../contract/errors.ts';

const MOST_DEPTH = 32;

const PROBLEMS: Record<string, string> = {
  InvalidSymbol: 'unexpected text (keys and values take straight double quotes)',
  PropertyNameExpected: 'expected a key in double quotes',
  ValueExpected: 'expected a value',
  ColonExpected: 'expected a colon',
  CommaExpected: 'expected a comma',
  CloseBraceExpected: 'expected a closing }',
  CloseBracketExpected: 'expected a closing ]',
  EndOfFileExpected: 'expected the end of the file',
  UnexpectedEndOfComment: 'this comment is never closed',
  UnexpectedEndOfString: 'this string is never closed',
  InvalidEscapeCharacter: 'a backslash must be written twice',
};

/** Bytes that are not text are refused: a guess at their encoding could misname a denied path. */
export function decodeText(bytes: Uint8Array, file: string): string {
  try {
    return textOf(bytes, { fatal: true });
  } catch {
    const text = textOf(bytes);
    throw new SettingsText(text, file).errorAt(text.indexOf('\uFFFD'), 'this is not UTF-8 or UTF-16; save it as UTF-8');
  }
}

/** JSON with comments and trailing commas, whose every complaint has a line and a column. */
export class SettingsText {
  readonly #text: string;
  readonly #file: string;
  readonly #lineStarts: number[];

  constructor(text: string, file: string) {
    this.#text = text;
    this.#file = file;
    this.#lineStarts = [0, ...Array.from(text.matchAll(/\r\n?|\n/g), (match) => match.index + match[0].length)];
  }

  lineAt(offset: number): number {
    let [low, high] = [0, this.#lineStarts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((this.#lineStarts[middle] ?? 0) <= offset) low = middle;
      else high = middle;
    }
    return low + 1;
  }

  errorAt(offset: number, problem: string): VitrineError {
    const line = this.lineAt(offset);
    const column = offset - (this.#lineStarts[line - 1] ?? 0) + 1;
    return new VitrineError('usage', `${this.#file}, line ${line.toString()}, column ${column.toString()}: ${problem}`);
  }

  /** Undefined where there is nothing but comments. The parser recovers from errors by dropping data, so any refuses. */
  root(): Node | undefined {
    // A failed save leaves an empty file, which must not pass for one that forbids nothing.
    if (this.#text.trim() === '') throw this.errorAt(0, 'the file is empty; for no policy, write {}');
    const errors: ParseError[] = [];
    let root: Node | undefined;
    try {
      root = parseTree(this.#text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    } catch {
      throw this.errorAt(0, 'it is nested too deeply');
    }
    const [error] = errors;
    if (error) throw this.errorAt(error.offset, PROBLEMS[printParseErrorCode(error.error)] ?? 'this is not valid JSON');
    if (root) this.#refuseRepeats(root, 0);
    return root;
  }

  #refuseRepeats(node: Node, depth: number): void {
    if (depth > MOST_DEPTH) throw this.errorAt(node.offset, 'it is nested too deeply');
    const seen = new Set<unknown>();
    for (const child of node.children ?? []) {
      const key: unknown = child.type === 'property' ? child.children?.[0]?.value : child;
      if (seen.has(key)) throw this.errorAt(child.offset, `the key "${String(key)}" is repeated; merge the two`);
      seen.add(key);
      this.#refuseRepeats(child, depth + 1);
    }
  }

  /** An object's keys and values. With `known`, any other key is refused. */
  members<Key extends string>(node: Node, known?: readonly Key[]): [Key, Node][] {
    if (node.type !== 'object') throw this.errorAt(node.offset, 'expected an object, in { }');
    return (node.children ?? []).flatMap(({ children: [name, value] = [], offset }): [Key, Node][] => {
      const key = name?.value as Key;
      if (known && !known.includes(key)) {
        throw this.errorAt(offset, `unknown key "${key}"; the keys here are ${known.join(', ')}`);
      }
      return value ? [[key, value]] : [];
    });
  }

  items(node: Node): Node[] {
    if (node.type !== 'array') throw this.errorAt(node.offset, 'expected a list, in [ ]');
    return node.children ?? [];
  }

  string(node: Node): string {
    if (node.type !== 'string') throw this.errorAt(node.offset, 'expected text in double quotes');
    return node.value as string;
  }
}
