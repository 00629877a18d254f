export interface FileReference {
  path: string;
  line?: number;
  column?: number;
}

const NAME = String.raw`[\p{L}\p{N}_.@+~-]+`;
/** `src/app.ts:12`, `src/app.ts:12:5`, `src/app.ts(12,5)`, and Python's `File "app.py", line 12`. */
const REFERENCE = new RegExp(
  String.raw`(?<![\p{L}\p{N}_.@+~/:-])(/?(?:${NAME}/)*${NAME})(?::(\d{1,7})(?::(\d{1,5}))?|\((\d{1,7}),(\d{1,5})\)|", line (\d{1,7}))`,
  'gu',
);
/** A host and its port look the same as a file and its line. */
const HOST = /^[\w.-]+\.(com|org|net|io|dev|local|internal)$/;

/** Finds each mention of a file's line in one line of text. */
export function findFileReferences(text: string): (FileReference & { index: number; length: number })[] {
  return [...text.matchAll(REFERENCE)].flatMap((match) => {
    const [whole, path = '', ...numbers] = match;
    const [line, column] = numbers.filter(Boolean).map(Number);
    const isFile = /\/.*\p{L}|\.\p{L}\w*$|^(Make|Docker)file$/u.test(path) && !HOST.test(path);
    return isFile ? [{ path, line, column, index: match.index, length: whole.length }] : [];
  });
}
