// Runs the person's own git, gh or gpg outside any box, where nothing that a box wrote may steer it.
import { execFile } from 'node:child_process';
import { parse } from 'node:path';
import { findProgram } from '../../system/search-path.ts';
import type { Launch } from '../contribution.ts';
import { isExposed, variablesOutside } from '../exposure.ts';

/** What leads such a program to the person's keys, their keychain and their desktop. */
const PASSED =
  /^(DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|XDG_[A-Z_]+|LANG|USER|GNUPGHOME|PASSWORD_STORE_DIR|GH_CONFIG_DIR|(GH|GITHUB)(_ENTERPRISE)?_TOKEN|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|USERPROFILE|(LOCAL)?APPDATA|SystemRoot)$/;
/** Git must answer from what is saved, and ask nobody. */
const UNATTENDED = { GIT_TERMINAL_PROMPT: '0', GIT_ASKPASS: '', GCM_INTERACTIVE: 'never', GH_NO_UPDATE_NOTIFIER: '1' };
/** Long enough to type a passphrase or unlock a keychain. */
const MOST_MS = 120_000;

export type RunOnHost = (program: string, args: string[], input?: string | Buffer) => Promise<string>;

/** The result rejects with the program's last words. One program runs at a time, however often a box asks. */
export function hostRunner(launch: Launch): RunOnHost {
  const { home } = launch;
  const run: RunOnHost = (name, args, input = '') => {
    const { PATH, ...others } = variablesOutside(launch);
    const cwd = parse(home).root;
    const program = findProgram(name, PATH, cwd);
    if (program === null || isExposed(program, launch))
      return Promise.reject(new Error(`${name} is not installed outside the box.`));
    const passed = Object.entries(others).filter(([key]) => PASSED.test(key));
    const env = { ...Object.fromEntries(passed), ...UNATTENDED, HOME: home, PATH };
    return new Promise((resolve, reject) => {
      const child = execFile(
        program,
        args,
        { cwd, env, timeout: MOST_MS, windowsHide: true },
        (error, output, errors) =>
          error
            ? reject(new Error(errors.trim().split('\n').at(-1) || `${name} failed outside the box.`))
            : resolve(output),
      );
      child.stdin?.on('error', () => undefined).end(input);
    });
  };
  let turn: Promise<unknown> = Promise.resolve();
  return (...given) => {
    const result = turn.then(() => run(...given));
    turn = result.catch(() => undefined);
    return result;
  };
}
