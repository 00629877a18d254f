// Brings the person's own agent into an image, which seldom has it.
import { closeSync, openSync, readSync } from 'node:fs';
import { basename } from 'node:path';
import { MACHINE_PROGRAMS } from '../backends/guest/ways-out.ts';
import { shellWord } from '../contract/text.ts';
import { isSuppliedBySystem } from '../policy/system-folders.ts';
import { realPathOrNull } from '../system/paths.ts';
import { BOX_RUNTIME } from '../system/places.ts';
import { findProgram } from '../system/search-path.ts';

/** What the host has in its system's folders would cover the image's, so it is shown beneath this. */
const MOVED = `${BOX_RUNTIME}/agent`;

export interface HostAgent {
  name: string;
  /** The real paths of its program and, for a script, of what runs that. */
  program: string;
  interpreter: string | null;
  /** The name of what runs it, for a script. The path of its loader, for a program that has one. */
  needs: { interpreter?: string; loader?: string };
}

function startOf(file: string): string {
  const descriptor = openSync(file, 'r');
  try {
    const bytes = Buffer.alloc(4096);
    return bytes.toString('latin1', 0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}

export function hostAgent(name: string, found: string, searchPath: string): HostAgent {
  const program = realPathOrNull(found) ?? found;
  const start = startOf(program);
  const runner = /^#! *\S*\/env +(?:-S +)?([\w.-]+)/.exec(start)?.[1];
  const interpreter = runner === undefined ? null : findProgram(runner, searchPath, '/');
  const loader = start.startsWith('\x7fELF') ? /\/[\w/.+-]*\/ld-[\w.-]+/.exec(start)?.[0] : undefined;
  return {
    name,
    program,
    interpreter: interpreter && realPathOrNull(interpreter),
    needs: { interpreter: runner, loader },
  };
}

/** A Mac's own programs cannot run on Linux, so there the agent is the one that `vitrine setup` installed. */
export const machineAgent = (name: string): HostAgent => ({
  name,
  program: `${MACHINE_PROGRAMS}/bin/${name}`,
  interpreter: null,
  needs: {},
});

const inBox = (path: string): string => (isSuppliedBySystem(path) ? MOVED + path : path);

/** The parts that lie in the system's folders: a package with its neighbours, or one file. */
export function movedParts({ program, interpreter }: HostAgent): { path: string; target: string }[] {
  return [program, ...(interpreter === null ? [] : [interpreter])]
    .filter(isSuppliedBySystem)
    .map((file) => /^.*?\/node_modules(?=\/)/.exec(file)?.[0] ?? file)
    .map((path) => ({ path, target: inBox(path) }));
}

/** Runs the person's own if the image can, else one that the image has, else says why there is none. */
export function agentScript({ name, program, interpreter, needs }: HostAgent, imagePath: string[]): string {
  const own = shellWord(inBox(program));
  const tries = [];
  let why: string;
  if (program.startsWith(`${MACHINE_PROGRAMS}/`)) {
    tries.push(`${own} --version >/dev/null 2>&1 && exec ${own} "$@"`);
    why = 'it is built for macOS, and set-up has no copy for Linux that runs there without glibc or Node';
  } else if (needs.interpreter === undefined) {
    tries.push(`${needs.loader === undefined ? '' : `[ -e ${shellWord(needs.loader)} ] && `}exec ${own} "$@"`);
    why = `it is built for ${basename(needs.loader ?? '').includes('musl') ? 'musl' : 'glibc'}, which the image lacks`;
  } else {
    const runner = interpreter === null ? 'false' : shellWord(inBox(interpreter));
    tries.push(`${runner} --version >/dev/null 2>&1 && exec ${runner} ${own} "$@"`);
    tries.push(`${needs.interpreter} --version >/dev/null 2>&1 && exec ${own} "$@"`);
    why = `it needs ${needs.interpreter}. The image has none, and lacks the libraries that yours is built for`;
  }
  const theirs = imagePath.map((folder) => shellWord(`${folder}/${name}`)).join(' ');
  const message = `vitrine: Your ${name} cannot run in this image: ${why}. Install ${name} in the image, or choose one that is like your system, such as Debian.`;
  return [
    '#!/bin/sh',
    ...tries,
    `for theirs in ${theirs}; do [ -x "$theirs" ] && exec "$theirs" "$@"; done`,
    `echo ${shellWord(message)} >&2`,
    'exit 126\n',
  ].join('\n');
}
