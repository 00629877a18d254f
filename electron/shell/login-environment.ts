import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { homedir } from 'node:os';

type Environment = Record<string, string>;

const PATIENCE_MS = 10_000;
const MOST_OUTPUT = 4 * 1024 * 1024;

/** Resolves to nothing if the shell fails, floods or waits for input: the app must still open. */
function askShell(shell: string, env: Environment): Promise<Environment> {
  // Start-up files print greetings, so the answer is fenced.
  const fence = randomUUID();
  const child = spawn(shell, ['-i', '-l', '-c', `echo ${fence}; /usr/bin/env -0; echo ${fence}`], {
    cwd: homedir(),
    env,
    stdio: ['ignore', 'pipe', 'ignore'],
    detached: true,
  });
  return new Promise((resolve) => {
    let output = '';
    const finish = (): void => {
      clearTimeout(timer);
      child.kill('SIGKILL');
      child.stdout.destroy();
      const [, listing = '', rest] = output.split(`${fence}\n`);
      const pairs = (rest === undefined ? [] : listing.split('\0')).map((line) => /^([^=]+)=(.*)$/s.exec(line));
      resolve(Object.fromEntries(pairs.flatMap((pair) => (pair ? [[pair[1], pair[2]]] : []))) as Environment);
    };
    const timer = setTimeout(finish, PATIENCE_MS);
    child.on('error', finish).on('close', finish);
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      output += text;
      if (output.length > MOST_OUTPUT || output.split(`${fence}\n`).length > 2) finish();
    });
  });
}

/**
 * The variables that a terminal would have. Started from the Dock or a launcher, an app has a bare `PATH` and none of
 * the person's keys, so agents would look as if they were not installed.
 */
export async function loginEnvironment(inherited: NodeJS.ProcessEnv): Promise<Environment> {
  const env = Object.fromEntries(Object.entries(inherited).filter(([, value]) => value !== undefined)) as Environment;
  // A desktop session that was started from a text console keeps that console's TERM.
  const fromTerminal = !['', 'dumb', 'linux'].includes(env.TERM ?? '');
  if (fromTerminal || process.platform === 'win32') return env;
  const login = await askShell(env.SHELL ?? '/bin/sh', env);
  const folders = [login.PATH, env.PATH].flatMap((path) => path?.split(':') ?? []);
  return { ...env, ...login, PATH: [...new Set(folders)].join(':') };
}

let own: Promise<Environment> | undefined;

/** That of the app, worked out once from the variables that it was started with. */
export const personsEnvironment = (): Promise<Environment> => (own ??= loginEnvironment(process.env));
