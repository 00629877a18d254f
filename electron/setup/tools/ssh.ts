// ssh reaches the same servers by the same names: the person's settings, known hosts and public keys, and no private key.
import { globSync } from 'node:fs';
import { join } from 'node:path';
import { expandPath } from '../../system/paths.ts';
import type { Contribution, Launch } from '../contribution.ts';
import { PersonalFiles } from './personal-files.ts';
import { holdsSecret } from './secrets.ts';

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

class SshSetup {
  readonly #home: string;
  readonly #files: PersonalFiles;
  #copies = 0;

  constructor(home: string, files: PersonalFiles) {
    this.#home = home;
    this.#files = files;
  }

  /** `base` is where its relative includes start. */
  configOf(file: string, base: string, depth = 0): string | null {
    const lines = this.#files.read(file)?.split(/\r?\n/);
    return lines ? lines.flatMap((line) => this.#carry(line.trim(), base, depth)).join('\n') + '\n' : null;
  }

  /** Of a key, only the public half. It tells ssh which of the agent's keys to use. Returns the name in the box. */
  copyFile(path: string, isKey: boolean): string | null {
    const from = isKey ? path.replace(/(\.pub)?$/, '.pub') : path;
    const text = this.#files.read(from);
    if (text === null || text.includes('PRIVATE KEY') || (isKey && !PUBLIC_KEY.test(text))) return null;
    const place = this.#files.inHome(from);
    const name = place?.startsWith('.ssh/') ? place : `.ssh/from-host/${++this.#copies}.pub`;
    this.#files.copy(name, text, from);
    return `~/${name}`;
  }

  #carry(line: string, base: string, depth: number): string[] {
    const [, written = '', value = ''] = /^(\w+)[\s=]+(.*)$/.exec(line) ?? [];
    const keyword = written.toLowerCase();
    if (keyword === '' || NEEDLESS.test(keyword)) return [];
    const paths = (): string[] => wordsOf(value).map((word) => expandPath(word.replace(/^%d/, '~'), base, this.#home));
    if (keyword === 'include') return depth < DEEPEST_INCLUDE ? this.#include(paths(), base, depth) : [];
    if (NAMES_A_FILE.test(keyword)) {
      const copies = paths().map((path, at) => this.copyFile(path, keyword === 'identityfile') ?? wordsOf(value)[at]);
      // A private key that has no public half beside it stays out, and ssh offers the agent's keys.
      if (keyword === 'identityfile' && !copies[0]?.endsWith('.pub')) return ['IdentitiesOnly no'];
      return [`${written} ${copies.map((name) => JSON.stringify(name)).join(' ')}`];
    }
    const isName = /^(host|hostname|hostkeyalias|user)$/.test(keyword);
    if (keyword !== 'setenv' && (isName || !holdsSecret(value)))
      return [`${written} ${value.replace(/\s+#[^"]*$/, '')}`];
    this.#files.secretLeftOut(written);
    // The settings under a condition that was left out must not fall to the block before it.
    return keyword === 'match' ? ['Host !*'] : [];
  }

  #include(patterns: string[], base: string, depth: number): string[] {
    const found = patterns.flatMap((pattern) => globSync(pattern).sort());
    return found.slice(0, MOST_INCLUDES).flatMap((file) => {
      const config = this.configOf(file, base, depth + 1);
      if (config === null) return [];
      const name = `from-host/${++this.#copies}`;
      this.#files.copy(`.ssh/${name}`, config, file);
      return [`Include ${name}`];
    });
  }
}

export function ssh(launch: Launch): Contribution {
  if (launch.bare) return {};
  const files = new PersonalFiles(launch, 'ssh');
  const setup = new SshSetup(launch.home, files);
  const folder = join(launch.home, '.ssh');
  const own = setup.configOf(join(folder, 'config'), folder);
  const knownHosts = setup.copyFile(join(folder, 'known_hosts'), false);
  if (own === null && knownHosts === null) return files.contribution;

  const system = setup.configOf('/etc/ssh/ssh_config', '/etc/ssh');
  files.copy('.ssh/config', `${own ?? ''}Host *\n${system ?? ''}`, join(folder, 'config'));
  for (const type of DEFAULT_KEYS) setup.copyFile(join(folder, `id_${type}`), true);
  files.brought('~/.ssh', 'Your names for servers, their known keys, and your public keys.');
  if (launch.clientEnv.SSH_AUTH_SOCK) files.brought('Your ssh agent', 'Your keys stay in it, and each use asks you.');
  else {
    const advice = 'Start an ssh agent, add your key with ssh-add, and start a new box.';
    files.leftOut('Private keys', 'They stay outside, and no ssh agent is running to sign for the box.', advice);
  }
  return files.contribution;
}
