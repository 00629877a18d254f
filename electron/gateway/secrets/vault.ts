import { createHash, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import type { Secret, SecretStorage } from '../../contract/secrets.ts';
import { reveal } from '../../contract/text.ts';
import { readVersioned } from '../versioned-file.ts';
import { checkHeader, checkHosts, checkName, checkValue, isSecretName, variableOf } from './checks.ts';
import { keychainProblem, systemKeychain, type Keychain } from './keychain.ts';

const storedSecret = z.object({
  format: z.literal(1),
  name: z.string(),
  hosts: z.array(z.string()),
  header: z.string(),
  projects: z.array(z.string()),
  updated: z.string(),
  /** Null where the keychain has it. */
  value: z.string().nullable(),
});

type Stored = z.infer<typeof storedSecret>;

function describe({ name, hosts, header, projects, updated, value }: Stored): Secret {
  return {
    name,
    variable: variableOf(name),
    hosts,
    header,
    projects,
    updated,
    storage: value === null ? 'keychain' : 'file',
  };
}

/**
 * Named secrets. Each has a file that only the person can read, with its hosts and grants; the value is in there too
 * only where the system has no keychain.
 */
export class Vault {
  readonly folder: string;
  readonly #keychain: Keychain;

  constructor(state: string, keychain: Keychain = systemKeychain) {
    this.folder = join(state, 'secrets');
    this.#keychain = keychain;
  }

  list(): Secret[] {
    const files = existsSync(this.folder) ? readdirSync(this.folder).sort() : [];
    return files.flatMap((file) => (file.endsWith('.json') ? (this.find(file.slice(0, -5)) ?? []) : []));
  }

  find(name: string): Secret | null {
    const stored = this.#read(name);
    return stored && describe(stored);
  }

  get(name: string): Secret {
    return describe(this.#existing(name));
  }

  /** For the gateway alone: no method of the broker's API returns this. */
  async value(name: string): Promise<string | null> {
    return this.#existing(name).value ?? this.#keychain.get(this.#account(name));
  }

  /** Where a new value would go. */
  async storage(): Promise<SecretStorage> {
    return (await keychainProblem(this.#keychain)) === null ? 'keychain' : 'file';
  }

  /** Replacing a secret keeps its grants. */
  async set(input: { name: string; hosts: string[]; header?: string; value: string }): Promise<Secret> {
    const name = checkName(input.name);
    const [hosts, header, value] = [checkHosts(input.hosts), checkHeader(input.header), checkValue(input.value)];
    const twin = this.list().find(
      (other) => other.name !== name && other.variable.toUpperCase() === variableOf(name).toUpperCase(),
    );
    if (twin)
      throw new VitrineError(
        'conflict',
        `The name ${name} is too like that of the secret ${twin.name}. Choose another.`,
      );
    const storage = await this.storage();
    if (storage === 'keychain') await this.#inKeychain(this.#keychain.set(this.#account(name), value), `store ${name}`);
    const projects = this.#read(name)?.projects ?? [];
    const updated = new Date().toISOString();
    return this.#write({ format: 1, name, hosts, header, projects, updated, value: storage === 'file' ? value : null });
  }

  async remove(name: string): Promise<void> {
    if (this.#existing(name).value === null) {
      // Boxes must lose it even where the keychain is locked, so the file goes first.
      rmSync(this.#file(name));
      await this.#inKeychain(
        this.#keychain.remove(this.#account(name)),
        `forget ${name}, which no box can use any more`,
      );
    } else rmSync(this.#file(name));
  }

  setGranted(name: string, project: string, granted: boolean): Secret {
    const stored = this.#existing(name);
    const others = stored.projects.filter((each) => each !== project);
    if (!granted && others.length === stored.projects.length) {
      throw new VitrineError('not-found', `${name} is not granted to ${project}.`);
    }
    return this.#write({ ...stored, projects: granted ? [...others, project].sort() : others });
  }

  async #inKeychain(step: Promise<void>, what: string): Promise<void> {
    await step.catch((error: unknown) => {
      throw new VitrineError('unavailable', `The system keychain would not ${what}: ${messageOf(error)}.`);
    });
  }

  /** State folders share one keychain. */
  #account(name: string): string {
    return `${name}@${createHash('sha256').update(this.folder).digest('hex').slice(0, 12)}`;
  }

  #file(name: string): string {
    return join(this.folder, `${name}.json`);
  }

  #read(name: string): Stored | null {
    const remedy = 'Remove it, and set the secret again.';
    const stored = isSecretName(name) ? readVersioned(this.#file(name), storedSecret, remedy) : null;
    return stored?.name === name ? stored : null;
  }

  #existing(name: string): Stored {
    const stored = this.#read(name);
    if (stored) return stored;
    // Someone who types NAME=VALUE has typed the secret, and it should go no further.
    const shown = reveal(name.replace(/=.*/s, '=…'));
    throw new VitrineError(
      'not-found',
      `There is no secret named ${shown}. Add one with: vitrine secret set NAME --host HOST`,
    );
  }

  #write(stored: Stored): Secret {
    const draft = join(this.folder, `.${randomUUID()}`);
    try {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      writeFileSync(draft, JSON.stringify(stored), { mode: 0o600, flush: true });
      renameSync(draft, this.#file(stored.name));
    } catch (error) {
      rmSync(draft, { force: true });
      throw new VitrineError('store', `Cannot save the secret ${stored.name}: ${messageOf(error)}.`);
    }
    return describe(stored);
  }
}
