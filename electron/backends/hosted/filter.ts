// A box's seccomp filter as classic BPF, for a host that has no libseccomp.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { profilesFolder } from '../../system/installation.ts';

export type Architecture = 'x64' | 'arm64';

const AUDIT_ARCH = { x64: 0xc000003e, arm64: 0xc00000b7 };

/** Linux's numbers for the names in the table, whatever the host's are. */
const LINUX: Record<string, number> = {
  ...{ EPERM: 1, ENOSYS: 38, EAFNOSUPPORT: 97 },
  ...{ TIOCSTI: 0x5412, TIOCLINUX: 0x541c, AF_VSOCK: 40, CLONE_NEWUSER: 0x10000000 },
};
const X32_CALLS = 0x40000000;

const [LOAD, IF_EQUAL, IF_AT_LEAST, IF_HAS_BIT, RETURN] = [0x20, 0x15, 0x35, 0x45, 0x06];
const [KILL, ERRNO, ALLOW] = [0x80000000, 0x00050000, 0x7fff0000];
const [NUMBER_AT, ARCH_AT, ARGUMENTS_AT] = [0, 4, 16];

type Instruction = [code: number, value: number, skipIfSo?: number, skipIfNot?: number];

function linux(name = ''): number {
  const number = LINUX[name];
  if (number === undefined) throw new Error(`The table of system calls names ${name}, whose number is not known.`);
  return number;
}

/** The fields of each row of the table that native-helpers/box/filter.c is compiled from. */
export function deniedCalls(): string[][] {
  const lines = readFileSync(join(profilesFolder(), 'seccomp', 'calls.def'), 'utf8').split('\n');
  // Every line but a comment counts, so that a malformed row fails and is not passed over.
  return lines.filter((line) => /^\s*\w/.test(line)).map((line) => line.match(/\w+/g)?.slice(1) ?? []);
}

function denial([, , x64, arm64, error, argument, test, value]: string[], architecture: Architecture): Instruction[] {
  const call = Number({ x64, arm64 }[architecture]);
  const refuse: Instruction = [RETURN, ERRNO | linux(error)];
  if (argument === undefined) return [[IF_EQUAL, call, 0, 1], refuse];
  // Only an argument's low half is read, as the kernel does.
  return [
    [IF_EQUAL, call, 0, 4],
    [LOAD, ARGUMENTS_AT + 8 * Number(argument)],
    [test === 'HAS' ? IF_HAS_BIT : IF_EQUAL, linux(value), 0, 1],
    refuse,
    [LOAD, NUMBER_AT],
  ];
}

export function seccompFilter(architecture: Architecture, nestedUserNamespaces: boolean): Buffer {
  const rows = deniedCalls().filter(([filter]) => filter !== 'NESTING' || !nestedUserNamespaces);
  const program: Instruction[] = [
    [LOAD, ARCH_AT],
    [IF_EQUAL, AUDIT_ARCH[architecture], 1, 0],
    [RETURN, KILL],
    [LOAD, NUMBER_AT],
    [IF_AT_LEAST, X32_CALLS, 0, 1],
    [RETURN, ERRNO | linux('ENOSYS')],
    ...rows.flatMap((row) => denial(row, architecture)),
    [RETURN, ALLOW],
  ];
  const bytes = Buffer.alloc(program.length * 8);
  for (const [index, [code, value, skipIfSo = 0, skipIfNot = 0]] of program.entries()) {
    bytes.writeUInt16LE(code, index * 8);
    bytes.set([skipIfSo, skipIfNot], index * 8 + 2);
    bytes.writeUInt32LE(value, index * 8 + 4);
  }
  return bytes;
}
