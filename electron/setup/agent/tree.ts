// Settings as plain data, whichever format they were written in. Pure.

export type Table = Record<string, unknown>;

export const isTable = (value: unknown): value is Table =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);

/** A value, with the table or list that holds it. */
export interface Found {
  holder: Table;
  key: string;
  path: string[];
  value: unknown;
}

/** The values at a path such as `mcpServers.*.url`. `{project}` stands for any of `projects`. */
export function find(root: unknown, pattern: string, projects: string[] = []): Found[] {
  let found: Found[] = [{ holder: {}, key: '', path: [], value: root }];
  for (const name of pattern === '' ? [] : pattern.split('.')) {
    found = found.flatMap(({ value, path }) => {
      if (!isTable(value) && !Array.isArray(value)) return [];
      const holder = value as Table;
      const keys = name === '*' ? Object.keys(holder) : name === '{project}' ? projects : [name];
      return keys
        .filter((key) => Object.hasOwn(holder, key))
        .map((key) => ({ holder, key, path: [...path, key], value: holder[key] }));
    });
  }
  return found;
}

export type FoundText = Found & { value: string };

export const findText = (root: unknown, patterns: string[]): FoundText[] =>
  patterns
    .flatMap((pattern) => find(root, pattern))
    .filter((each): each is FoundText => typeof each.value === 'string');

/** Everything at any depth that is neither a table nor a list. */
export function leaves(root: unknown, path: string[] = []): Found[] {
  return find(root, '*').flatMap((each) =>
    isTable(each.value) || Array.isArray(each.value)
      ? leaves(each.value, [...path, each.key])
      : [{ ...each, path: [...path, each.key] }],
  );
}

export function remove({ holder, key }: Pick<Found, 'holder' | 'key'>): void {
  Reflect.deleteProperty(holder, key);
}

type JoinLists = (under: unknown[], over: unknown[]) => unknown[];

export const union: JoinLists = (under, over) => [...new Set([...under, ...over])];

/** Tables merge, and otherwise `over` wins. */
export function overlay(under: Table, over: Table, joinLists: JoinLists = (_, list) => list): Table {
  const merged = Object.entries(over).map(([key, value]): [string, unknown] => {
    const below = Object.hasOwn(under, key) ? under[key] : undefined;
    if (isTable(value) && isTable(below)) return [key, overlay(below, value, joinLists)];
    return [key, Array.isArray(value) && Array.isArray(below) ? joinLists(below, value) : value];
  });
  return { ...under, ...Object.fromEntries(merged) };
}

/** Only what lies at `patterns`. */
export function pick(root: Table, patterns: string[], projects: string[]): Table {
  return patterns
    .flatMap((pattern) => find(root, pattern, projects))
    .map(({ path, value }) => path.reduceRight((inner, key) => ({ [key]: inner }), value) as Table)
    .reduce((all, one) => overlay(all, one), {});
}

/** The keys of a table at every depth, without their values. */
export const outline = (table: Table): Table =>
  Object.fromEntries(Object.entries(table).map(([key, value]) => [key, isTable(value) ? outline(value) : true]));

/** What is left of `table` without the keys of an outline. */
export function without(table: Table, gone: Table): Table {
  const kept = Object.entries(table).flatMap(([key, value]): [string, unknown][] => {
    if (!Object.hasOwn(gone, key)) return [[key, value]];
    const inner = gone[key];
    const rest = isTable(value) && isTable(inner) ? without(value, inner) : {};
    return Object.keys(rest).length > 0 ? [[key, rest]] : [];
  });
  return Object.fromEntries(kept);
}

export function copyOf<Value>(value: Value): Value {
  if (Array.isArray(value)) return value.map(copyOf) as Value;
  if (!isTable(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, copyOf(inner)])) as Value;
}
