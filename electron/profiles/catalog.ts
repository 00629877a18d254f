import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { messageOf, VitrineError } from '../contract/errors.ts';
import { profilesFolder } from '../system/installation.ts';
import { readOwnFiles, type Broken } from './own-files.ts';
import { profileSchema, type Profile } from './schema.ts';

function load<T>(name: string, schema: z.ZodType<T>): T {
  const file = join(profilesFolder(), name);
  try {
    return schema.parse(JSON.parse(readFileSync(file, 'utf8')), { jitless: true });
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new VitrineError('failed', `${file} is broken: ${cause}`);
  }
}

let shipped: Profile[] | undefined;

function shippedProfiles(): Profile[] {
  const order = (profile: Profile): number => profile.order ?? Infinity;
  return (shipped ??= readdirSync(join(profilesFolder(), 'agents'))
    .filter((name) => name.endsWith('.json'))
    .map((name) => load(join('agents', name), profileSchema))
    .sort((a, b) => order(a) - order(b) || 0));
}

/** The profile of a command that no other matches. */
export const FALLBACK_PROFILE = 'plain';

/** The profiles as they are now. One of the person's own takes the place of a shipped one with the same name. */
export class Catalog {
  /** Agents first. */
  readonly profiles: Profile[];
  readonly broken: Broken[];

  constructor() {
    const { values, broken } = readOwnFiles('profiles', profileSchema);
    const byName = new Map([...shippedProfiles(), ...values].map((profile) => [profile.name, profile]));
    this.broken = broken;
    this.profiles = [...byName.values()].sort(
      (a, b) => Number(b.agent) - Number(a.agent) || Number(!a.command) - Number(!b.command),
    );
  }

  /** A box must not start with some other profile in the place of one that cannot be read. */
  assertNotBroken(name: string): void {
    const problem = this.broken.find((each) => each.name === name)?.problem;
    if (problem !== undefined) throw new VitrineError('usage', problem);
  }

  named(name: string): Profile {
    this.assertNotBroken(name);
    const profile = this.profiles.find((candidate) => candidate.name === name);
    if (profile) return profile;
    const names = this.profiles.map((candidate) => candidate.name);
    throw new VitrineError('usage', `There is no profile named ${name}. Choose from: ${names.join(', ')}.`);
  }
}

export const allProfiles = (): Profile[] => new Catalog().profiles;

export const profileNamed = (name: string): Profile => new Catalog().named(name);
