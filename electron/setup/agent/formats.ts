// The three formats that agents keep settings in, each told by the file's name.
import { statSync } from 'node:fs';
import { parseEnv } from 'node:util';
import { parse as parseJsonc } from 'jsonc-parser';
import * as toml from 'smol-toml';
import { decodeText, SettingsText } from '../../policy/settings-text.ts';
import { readReal } from '../exposure.ts';
import { readHomeFile } from '../home-files.ts';
import { copyOf, isTable, type Table } from './tree.ts';

/** Claude Code keeps its history in the file that holds its MCP servers. */
const MOST_MIB = 64;
const MOST_REMEMBERED = 256;

export const isSettingsFile = (name: string): boolean => /\.(jsonc?|toml|env)$/.test(name);

function parseJson(text: string, file: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // Comments are allowed. For anything else this names the line and column, and quotes no value.
    new SettingsText(text, file).root();
    return parseJsonc(text, [], { allowTrailingComma: true }) ?? {};
  }
}

function parseToml(text: string, file: string): Table {
  try {
    return toml.parse(text, { integersAsBigInt: true });
  } catch (error) {
    if (!(error instanceof toml.TomlError)) throw error;
    // The library's own message quotes the lines around the mistake, which may hold a secret.
    const where = `line ${String(error.line)}, column ${String(error.column)}`;
    throw new Error(`${file}, ${where}: this is not valid TOML`, { cause: error });
  }
}

export function parseSettings(bytes: Uint8Array, file: string): Table {
  const text = decodeText(bytes, file);
  if (text.trim() === '') return {};
  if (file.endsWith('.env')) return { ...parseEnv(text) };
  const value = file.endsWith('.toml') ? parseToml(text, file) : parseJson(text, file);
  if (!isTable(value)) throw new Error(`${file}, line 1, column 1: expected an object, in { }`);
  return value;
}

export function formatSettings(settings: Table, file: string): string {
  if (file.endsWith('.toml')) return toml.stringify(settings, { numbersAsFloat: true });
  if (!file.endsWith('.env')) return JSON.stringify(settings, null, 2);
  const line = ([name, value]: [string, unknown]): string => {
    const quote = ["'", '"', '`'].find((mark) => !String(value).includes(mark)) ?? '';
    return `${name}=${quote}${String(value)}${quote}\n`;
  };
  return Object.entries(settings).map(line).join('');
}

/** A file of the project, which a box may be changing this moment, so no link is followed. Empty where there is none. */
export const readProjectSettings = (project: string, name: string): Table =>
  parseSettings(readHomeFile(project, name) ?? Buffer.of(), name);

const remembered = new Map<string, { version: string; settings: Table }>();

/** One of the person's files, by its real path, parsed again only when it has changed. The result is shared: change only a copy. */
export function readSharedSettings(path: string, name: string): Table {
  const stats = statSync(path, { bigint: true });
  if (!stats.isFile()) throw new Error(`${name} is not a file`);
  if (stats.size > MOST_MIB * 1024 * 1024) throw new Error(`${name} is larger than ${MOST_MIB} MiB`);
  const version = [stats.ino, stats.size, stats.ctimeNs].join();
  const known = remembered.get(path);
  if (known?.version === version) return known.settings;
  const settings = parseSettings(readReal(path, MOST_MIB), name);
  if (remembered.size >= MOST_REMEMBERED) remembered.clear();
  remembered.set(path, { version, settings });
  return settings;
}

export const readSettings = (path: string, name: string): Table => copyOf(readSharedSettings(path, name));
