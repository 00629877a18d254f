// ssh reaches the same servers by the same names: the person's settings, known hosts and public keys, and no private key.
import { globSync } from 'node:fs';
import { join } from 'node:path';
import { digestOf } from '../../system/short-names.ts';
import { expandPath } from '../../system/paths.ts';
import { looksSecret } from '../../policy/secret-patterns.ts';
import type { Contribution, Launch } from '../contribution.ts';
import { ToolFiles } from './tool-files.ts';

/** Shared connections and agents are sockets of the host's. The box's ssh does the same work without them. */
const NEEDLESS =
  /^(control(master|path|persist)|addkeystoagent|usekeychain|identityagent|(pkcs11|securitykey)provider|xauthlocation)$/;
const NAMES_A_FILE = /^(identityfile|certificatefile|(user|global)knownhostsfile)$/;
const PUBLIC_KEY = /^(ssh|ecdsa|sk)-\S+ AAAA/;
const DEFAULT_KEYS = ['rsa', 'ecdsa', 'ecdsa_sk', 'ed25519', 'ed25519_sk'];
const DEEPEST_INCLUDE = 8;
const MOST_INCLUDES = 64;

const wordsOf = (text: string): string[] =>
  [...text.matchAll(/"([^"]*)"|(\S+)/g)].map((word) => word[1] ?? word[2] ?? '');

/** Copies a file to its own place where that is in `~/.ssh`. Returns its name in the box. */
function copyToSsh(path: string, text: string, files: ToolFiles): string {
  const place = files.inHome(path);
  const name = place?.startsWith('.ssh/') ? place : `.ssh/from-host/${digestOf(path, 8)}.pub`;
  files.copy(name, text, path);
  return `~/${name}`;
}

/** Of a key, only the public half, which tells ssh which of the agent's keys to use. Returns its name in the box. */
export function copyPublicKey(key: string, files: ToolFiles): string | null {
  const path = key.replace(/(\.pub)?$/, '.pub');
  const text = files.read(path);
  return text !== null && PUBLIC_KEY.test(text) && !text.includes('PRIVATE KEY') ? copyToSsh(path, text, files) : null;
}

/** ssh passes over a key that it cannot find, and would sign in with the agent's first, which may be another account's. */
export const withPublicKeys = (command: string, home: string, files: ToolFiles): string =>
  command.replace(/(?<=\s-i\s*|IdentityFile[= ])("[^"]+"|'[^']+'|[^\s"']+)/gi, (word) => {
    const path = word.replace(/^["']|["']$/g, '').replace(/^\$\{?HOME\}?/, '~');
    const copy = copyPublicKey(expandPath(path, home, home), files);
    return copy === null ? word : word.replace(/[^"']+/, () => copy);
  });

class SshSetup {
  readonly #home: string;
  readonly #files: ToolFiles;
  #copies = 0;

  constructor(home: string, files: ToolFiles) {
    this.#home = home;
    this.#files = files;
  }

  /** `base` is where its relative includes start. */
  configOf(file: string, base: string, namedIn?: string, depth = 0): string | null {
    const lines = this.#files.read(file, namedIn)?.split(/\r?\n/);
    return lines ? lines.flatMap((line) => this.#carry(line.trim(), file, base, depth)).join('\n') + '\n' : null;
  }

  copyFile(path: string, namedIn?: string): string | null {
    const text = this.#files.read(path, namedIn);
    return text === null || text.includes('PRIVATE KEY') ? null : copyToSsh(path, text, this.#files);
  }

  #carry(line: string, file: string, base: string, depth: number): string[] {
    const [, written = '', value = ''] = /^(\w+)[\s=]+(.*)$/.exec(line) ?? [];
    const keyword = written.toLowerCase();
    if (keyword === 'identityagent' && value !== 'SSH_AUTH_SOCK') {
      const advice = 'Set SSH_AUTH_SOCK to that agent where you start the box.';
      this.#files.leftOut(written, 'A box signs with the agent that SSH_AUTH_SOCK names.', advice);
    }
    if (keyword === '' || NEEDLESS.test(keyword)) return [];
    const paths = (): string[] => wordsOf(value).map((word) => expandPath(word.replace(/^%d/, '~'), base, this.#home));
    if (keyword === 'include') return depth < DEEPEST_INCLUDE ? this.#include(paths(), file, base, depth) : [];
    if (NAMES_A_FILE.test(keyword)) {
      const copies = paths().map(
        (path, at) =>
          (keyword === 'identityfile' ? copyPublicKey(path, this.#files) : this.copyFile(path, file)) ??
          wordsOf(value)[at],
      );
      // A private key that has no public half beside it stays out, and ssh offers the agent's keys.
      if (keyword === 'identityfile' && !copies[0]?.endsWith('.pub')) return ['IdentitiesOnly no'];
      return [`${written} ${copies.map((name) => JSON.stringify(name)).join(' ')}`];
    }
    const isName = /^(host|hostname|hostkeyalias|user)$/.test(keyword);
    if (keyword !== 'setenv' && (isName || !looksSecret(value)))
      return [`${written} ${value.replace(/\s+#[^"]*$/, '')}`];
    this.#files.secretLeftOut(written);
    // The settings under a condition that was left out must not fall to the block before it.
    return keyword === 'match' ? ['Host !*'] : [];
  }

  #include(patterns: string[], namedIn: string, base: string, depth: number): string[] {
    const found = patterns.flatMap((pattern) => globSync(pattern).sort());
    return found.slice(0, MOST_INCLUDES).flatMap((file) => {
      const config = this.configOf(file, base, namedIn, depth + 1);
      if (config === null) return [];
      const name = `from-host/${++this.#copies}`;
      this.#files.copy(`.ssh/${name}`, config, file);
      return [`Include ${name}`];
    });
  }
}

export function ssh(launch: Launch): Contribution {
  if (launch.bare) return {};
  const files = new ToolFiles(launch, 'ssh');
  const setup = new SshSetup(launch.home, files);
  const folder = join(launch.home, '.ssh');
  const own = setup.configOf(join(folder, 'config'), folder);
  const knownHosts = setup.copyFile(join(folder, 'known_hosts'));
  if (own === null && knownHosts === null) return files.contribution;

  const system = setup.configOf('/etc/ssh/ssh_config', '/etc/ssh');
  files.copy('.ssh/config', `${own ?? ''}Host *\n${system ?? ''}`, join(folder, 'config'));
  for (const type of DEFAULT_KEYS) copyPublicKey(join(folder, `id_${type}`), files);
  files.brought('~/.ssh', 'Your names for servers, their known keys, and your public keys.');
  if (launch.clientEnv.SSH_AUTH_SOCK) files.brought('Your ssh agent', 'Your keys stay in it, and each use asks you.');
  else {
    const advice = 'Start an ssh agent, add your key with ssh-add, and start a new box.';
    files.leftOut('Private keys', 'They stay outside, and no ssh agent is running to sign for the box.', advice);
  }
  return files.contribution;
}
