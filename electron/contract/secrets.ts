import * as z from 'zod';
import { id, path, returning, text } from './method.ts';

/** `file` is for where the system has no keychain: unencrypted, and readable only by the person. */
export type SecretStorage = 'keychain' | 'file';

/** All that can be known of a secret. No method returns its value. */
export interface Secret {
  name: string;
  /** Holds the placeholder inside a box. */
  variable: string;
  /** `host:port`, or `http://host:port` where it may travel without TLS. */
  hosts: string[];
  header: string;
  /** Every box of these projects is given it. */
  projects: string[];
  storage: SecretStorage;
  updated: string;
}

export const secretMethods = {
  'secrets.list': returning<Secret[]>()({}),
  /** Where the next value would be kept. */
  'secrets.storage': returning<{ storage: SecretStorage; folder: string }>()({}),
  'secrets.set': returning<Secret>()(() => ({
    name: id,
    hosts: z.array(path).max(64),
    header: id.optional(),
    value: text,
  })),
  'secrets.remove': returning<null>()({ name: id }),
  /** `project` is a folder of the project; without it, the project around `cwd`. */
  'secrets.grant': returning<{ project: string; running: string[] }>()(() => ({
    name: id,
    cwd: path,
    project: path.optional(),
  })),
  'secrets.revoke': returning<{ project: string }>()(() => ({ name: id, cwd: path, project: path.optional() })),
};
/** What a box's copy of a tool's settings holds where the person's holds a login. */
export const LOGIN_PLACEHOLDER = 'vitrine_saved_login';
