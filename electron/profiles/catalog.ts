import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { messageOf, VitrineError } from '../contract/errors.ts';
import { profilesFolder } from '../system/installation.ts';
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

let profiles: Profile[] | undefined;

/** Agents first. */
export function allProfiles(): Profile[] {
  return (profiles ??= readdirSync(join(profilesFolder(), 'agents'))
    .filter((name) => name.endsWith('.json'))
    .map((name) => load(join('agents', name), profileSchema))
    .sort((a, b) => Number(b.agent) - Number(a.agent) || Number(!a.command) - Number(!b.command)));
}

export function profileNamed(name: string): Profile {
  const profile = allProfiles().find((candidate) => candidate.name === name);
  if (profile) return profile;
  const names = allProfiles().map((candidate) => candidate.name);
  throw new VitrineError('usage', `There is no profile named ${name}. Choose from: ${names.join(', ')}.`);
}
