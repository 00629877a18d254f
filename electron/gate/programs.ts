// Habits of particular programs. A box can take any name, so a name only ever spares a card or a graft: it opens nothing.
import { basename } from 'node:path/posix';
import { setTimeout as delay } from 'node:timers/promises';
import { isWithin } from '../system/paths.ts';
import type { Helper } from './helper.ts';
import type { Operation } from './protocol.ts';

const MOST_ATTEMPTS = 100;

export interface Program {
  process: number;
  /**
   * `path`: `chdir` or `access`. `two-paths`: `rename` or `link`. `make`: `mkdir`, `mknod`, `symlink` or `bind`. `rmdir`,
   * `unlink`, `open`, `create`. `running`: it has yet to start waiting.
   */
  call: string;
  name: string;
  arguments: string[];
}

export async function programOf(helper: Helper, thread: number): Promise<Program> {
  const { fields } = await helper.command('process', [thread]);
  const [process, call = '', name = '', first = '', ...rest] = fields.map((field) => field.toWellFormed());
  // Node names its first thread.
  return {
    process: Number(process),
    call,
    name: name.endsWith('MainThread') ? basename(first).slice(0, 64) : name,
    arguments: rest,
  };
}

/** A thread's call can be read only once it sleeps, which on a busy machine may be after the gate has heard of it. */
export async function waitingProgramOf(helper: Helper, thread: number): Promise<Program> {
  for (let attempt = 1; ; attempt++) {
    const program = await programOf(helper, thread);
    if (program.call !== 'running' || attempt === MOST_ATTEMPTS) return program;
    await delay(1);
  }
}

/** Agents and module resolvers list every folder above the one that they work in, and Node's tools those above their own script. */
export function listsAncestors(
  { name, arguments: words }: Pick<Program, 'name' | 'arguments'>,
  folder: string,
  agents: string[],
): boolean {
  // The kernel keeps 15 characters of a program's name.
  if (agents.some((agent) => [agent, `${agent}.exe`].some((each) => each.slice(0, 15) === name.slice(0, 15))))
    return true;
  if (name !== 'node') return /^(esbuild|bwrap|bun|deno|tsgo|claude(\.exe)?)$/.test(name);
  const script = words.find((word) => !word.startsWith('-')) ?? '';
  return /\/(node_modules|bin)\//.test(script) && isWithin(script, folder);
}

/** `mkdir -p` enters each folder on its way. */
export const passesThrough = ({ name }: Program): boolean => name === 'mkdir' || name === 'install';

/** These stop if a folder that they have opened is not the one that they first looked at. */
const checksFolderIdentity = ({ name }: Program): boolean => /^(rm|chmod|chown|chgrp|python[\d.]*)$/.test(name);

/** Whether the call can be sent round again, into a graft, without the program noticing. */
export function mayLeaveForGraft(operation: Operation, program: Program): boolean {
  // The kernel does not retry `fchdir`.
  if (operation === 'access') return program.call === 'path';
  // One path would end on the gate and the other in the graft.
  // Nor does the kernel retry looking up the name that `mkdir` and its like are to make: the program would see ESTALE.
  if (operation === 'lookup') return !['two-paths', 'make', 'running'].includes(program.call);
  return operation !== 'list' || !checksFolderIdentity(program);
}

function gitCommand({ name, arguments: words }: Program): string {
  if (name !== 'git') return '';
  return words.find((word, at) => !word.startsWith('-') && words[at - 1] !== '-C' && words[at - 1] !== '-c') ?? '';
}

/** These read a whole tree and change nothing in it. */
export function searchesTrees(program: Program): boolean {
  const isRecursive = (word: string): boolean => /^(-[a-zA-Z]*[rR]|--recursive$)/.test(word);
  if (program.name === 'grep') return program.arguments.some(isRecursive);
  return /^(rg|ag|fd|fdfind)$/.test(program.name) || /^(status|diff|grep)$/.test(gitCommand(program));
}

/** git refreshes the index while it only reads, and goes on if it cannot. */
export const locksNeedlessly = (program: Program, path: string): boolean =>
  basename(path) === 'index.lock' && /^(status|diff|describe)$/.test(gitCommand(program));
