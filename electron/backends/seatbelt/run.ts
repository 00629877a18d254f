// One start of the command under one profile. A box has several of these when it is restarted.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { PassThrough, Writable, type Readable } from 'node:stream';
import type { Signal, TerminalSize } from '../../contract/boxes.ts';
import { shellWord } from '../../contract/text.ts';

/** A process that escaped the warden may hold the pipes open for ever. */
const LAST_OUTPUT_MS = 2000;
/** Runs outside the sandbox, with none of the box's variables. Only here is the terminal's name known. */
const LAUNCHER = 'exec "$0" -D "TTY=$(/usr/bin/tty 2>/dev/null | /usr/bin/grep ^/dev/ || echo /dev/null)" "$@"';
/** A shell cannot set these. */
const UNEXPORTABLE = /^(?![A-Za-z_]\w*$)|^(BASHOPTS|BASH_VERSINFO|EUID|PPID|SHELLOPTS|UID)$/;

export interface Launch {
  sandboxExec: string;
  profileFile: string;
  parameters: Record<string, string>;
  /** Holds `startScript`, and is run inside the sandbox. */
  scriptFile: string;
  umask?: number;
}

export interface Run {
  pid: number;
  input: Writable;
  output: Readable;
  errors: Readable | null;
  /** The command's status. */
  exited: Promise<number>;
  resize(size: TerminalSize): void;
  signal(signal: Signal): void;
  /** Call once the processes have gone: makes sure that the output streams end. */
  finish(): void;
}

/** A file, because any user of a Mac can read a process's arguments, and the variables hold the gateway's token. */
export function startScript(command: string[], cwd: string, env: Record<string, string>): string {
  const assignments = (odd: boolean): string[] =>
    Object.entries(env)
      .filter(([name]) => UNEXPORTABLE.test(name) === odd)
      .map(([name, value]) => shellWord(`${name}=${value}`));
  const odd = assignments(true);
  return [
    `cd ${shellWord(cwd)} || exit 125`,
    'unset OLDPWD',
    ...assignments(false).map((assignment) => `export ${assignment}`),
    `exec ${[...(odd.length > 0 ? ['/usr/bin/env', ...odd] : []), ...command.map(shellWord)].join(' ')}\n`,
  ].join('\n');
}

function shellArguments({ sandboxExec, profileFile, parameters, scriptFile, umask }: Launch): string[] {
  const defined = Object.entries(parameters).flatMap(([name, value]) => ['-D', `${name}=${value}`]);
  const mask = umask === undefined ? '' : `umask 0${umask.toString(8)}\n`;
  return ['-c', mask + LAUNCHER, sandboxExec, ...defined, '-f', profileFile, '/bin/sh', scriptFile];
}

async function onPipes(launch: Launch): Promise<Run> {
  const child = spawn('/bin/sh', shellArguments(launch), { env: {}, cwd: '/', detached: true });
  const exited = new Promise<number>((resolve) =>
    child.on('exit', (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? 'SIGKILL'])),
  );
  // Node discards what nobody is reading when a child exits.
  const [output, errors] = [child.stdout.pipe(new PassThrough()), child.stderr.pipe(new PassThrough())];
  await once(child, 'spawn');
  const endWhenIdle = (from: Readable, to: PassThrough): void => {
    if (from.readableEnded) return;
    const timer = setInterval(() => {
      if (to.writableNeedDrain) return;
      from.destroy();
      to.end();
    }, LAST_OUTPUT_MS);
    from.once('close', () => clearInterval(timer));
  };
  return {
    pid: child.pid ?? 0,
    input: child.stdin.on('error', () => undefined),
    output,
    errors,
    exited,
    resize: () => undefined,
    signal: (signal) => void child.kill(signal),
    finish() {
      endWhenIdle(child.stdout, output);
      endWhenIdle(child.stderr, errors);
    },
  };
}

async function onTerminal(launch: Launch, { cols, rows }: TerminalSize): Promise<Run> {
  const { spawn: spawnOnTerminal } = await import('node-pty');
  const terminal = spawnOnTerminal('/bin/sh', shellArguments(launch), {
    env: {},
    cwd: '/',
    cols,
    rows,
    encoding: null,
  });
  let isRunning = true;
  const output = new PassThrough().on('drain', () => isRunning && terminal.resume());
  terminal.onData((bytes) => output.writableEnded || output.write(bytes) || terminal.pause());
  const exited = new Promise<number>((resolve) =>
    terminal.onExit(({ exitCode, signal }) => {
      isRunning = false;
      resolve(signal ? 128 + signal : exitCode);
    }),
  );
  const whileRunning = (act: () => void): void => {
    try {
      if (isRunning) act();
    } catch {
      // The terminal closes a moment before the exit is reported.
    }
  };
  const input = new Writable({
    write(bytes: Buffer, _encoding, done) {
      whileRunning(() => terminal.write(bytes));
      done();
    },
  });
  return {
    pid: terminal.pid,
    input,
    output,
    errors: null,
    exited,
    resize: (size) => whileRunning(() => terminal.resize(size.cols, size.rows)),
    signal: (signal) => whileRunning(() => terminal.kill(signal)),
    finish: () => void output.end(),
  };
}

export function startRun(launch: Launch, terminal: TerminalSize | null): Promise<Run> {
  return terminal ? onTerminal(launch, terminal) : onPipes(launch);
}
