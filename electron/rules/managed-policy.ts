// The administrator's policy as device management delivers it: a value in Windows' registry, or a managed preference on
// macOS. Either holds the text of a policy file.
import { execFile, spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { messageOf } from '../contract/errors.ts';
import { MOST_POLICY_BYTES, PLATFORM, signatureOf } from './files.ts';

const POLICIES_KEY = 'HKLM\\SOFTWARE\\Policies';
const REGISTRY_KEY = `${POLICIES_KEY}\\Vitrine`;
const VALUE = 'Policy';
/** The registry has no time of change that Node can read, and asking starts a program. */
const ASK_AGAIN_MS = 60_000;
const PREFERENCES = 'app.vitrine.Vitrine.plist';

export interface ManagedPolicy {
  /** Where asking takes time: settles once `read` has its first answer. */
  ready?: Promise<void>;
  /** Changes whenever the policy may have. */
  signature(): string;
  /** Null where none is set. Throws where that cannot be told, or an ordinary account could have set it. */
  read(): { name: string; text: string } | null;
}

export function assertOwned(file: string, owner: number): void {
  for (const path of [file, dirname(file)]) {
    const { uid, mode } = statSync(path);
    if (uid !== owner || (mode & 0o022) !== 0)
      throw new Error(`${path} must be owned by root and writable by nobody else.`);
  }
}

const ASKING = { encoding: 'utf8', timeout: 30_000, maxBuffer: MOST_POLICY_BYTES, windowsHide: true } as const;

/** The value in what `reg export` wrote: a string, or the lines that a policy template's text box stores. */
export function exportedValue(exported: string): string | null {
  const [, ownKey = ''] = exported.replace(/\\\r?\n +/g, '').split(/^\[HKEY_.*\]\r?$/m);
  const [, data] = new RegExp(`^"${VALUE}"=("(?:[^"\\\\]|\\\\.)*"|.*)`, 'im').exec(ownKey) ?? [];
  if (data === undefined) return null;
  const escapes: Record<string, string> = { n: '\n', r: '\r' };
  if (data.startsWith('"'))
    return data.slice(1, -1).replace(/\\(.)/g, (_, letter: string) => escapes[letter] ?? letter);
  const [, bytes] = /^hex\([127]\):(.*)/.exec(data) ?? [];
  if (bytes === undefined) throw new Error(`${REGISTRY_KEY}\\${VALUE} must be a string or a multi-string.`);
  return Buffer.from(bytes.replaceAll(',', ''), 'hex').toString('utf16le').replaceAll('\0', '\n');
}

function reg(...args: string[]): Promise<string> {
  const SystemRoot = existsSync('C:\\Windows\\System32\\reg.exe') ? 'C:\\Windows' : (process.env.SystemRoot ?? '');
  const options = { ...ASKING, env: { SystemRoot } };
  return new Promise((resolve, reject) => {
    execFile(join(SystemRoot, 'System32', 'reg.exe'), [...args, '/reg:64'], options, (error, stdout, stderr) => {
      if (error) reject(new Error(`Cannot read ${REGISTRY_KEY}: ${(stderr + stdout).trim() || error.message}`));
      else resolve(stdout);
    });
  });
}

/** Only administrators can write beneath this key. The like key of the current user, which anyone can, is never read. */
async function registryValue(): Promise<string | null> {
  // reg fails alike for a missing key and for one that it may not read, so the parent is asked whether there is one.
  if (!/\\Policies\\Vitrine\s*$/im.test(await reg('query', POLICIES_KEY))) return null;
  const folder = mkdtempSync(join(tmpdir(), 'vitrine-policy-'));
  try {
    // A query prints in the console's code page, which would spoil a path. An export is Unicode.
    await reg('export', REGISTRY_KEY, join(folder, 'key.reg'), '/y');
    return exportedValue(readFileSync(join(folder, 'key.reg'), 'utf16le'));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Asks in the background, so that no terminal waits for `reg.exe`. The last answer stands meanwhile. */
export function registry(value = registryValue): ManagedPolicy {
  let answer: { text: string | null } | { problem: string } = { problem: `${REGISTRY_KEY} has not been read yet.` };
  let due = Infinity;
  const ask = async (): Promise<void> => {
    due = Infinity;
    answer = await value().then(
      (text) => ({ text }),
      (error: unknown) => ({ problem: messageOf(error) }),
    );
    due = performance.now() + ASK_AGAIN_MS;
  };
  return {
    ready: ask(),
    signature() {
      if (performance.now() >= due) void ask();
      return JSON.stringify(answer);
    },
    read() {
      if ('problem' in answer) throw new Error(answer.problem);
      return answer.text === null ? null : { name: `${REGISTRY_KEY}\\${VALUE}`, text: answer.text };
    },
  };
}

/** The files that macOS writes for a configuration profile. `defaults write` reaches neither. */
export function managedPreferences({
  folder = '/Library/Managed Preferences',
  plutil = '/usr/bin/plutil',
  owner = 0,
} = {}): ManagedPolicy {
  const files = (): string[] =>
    existsSync(folder) ? [join(folder, userInfo().username, PREFERENCES), join(folder, PREFERENCES)] : [];
  return {
    signature: () =>
      files()
        .map((file) => signatureOf(file, true))
        .join(),
    read() {
      const file = files().find((each) => signatureOf(each, true) !== 'absent');
      if (file === undefined) return null;
      assertOwned(file, owner);
      const args = ['-extract', VALUE, 'raw', '-expect', 'string', '-o', '-', file];
      const { status, stdout } = spawnSync(plutil, args, { ...ASKING, env: {} });
      if (status === 0) return { name: file, text: stdout };
      throw new Error(`${file} must be a property list whose key "${VALUE}" is a string.`);
    },
  };
}

export function managedPolicy(): ManagedPolicy | null {
  if (PLATFORM === 'linux') return null;
  return PLATFORM === 'win32' ? registry() : managedPreferences();
}
