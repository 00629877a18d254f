import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import type { Profile } from '../../profiles/schema.ts';
import type { Store } from '../../store/store.ts';
import type { Places } from '../../system/places.ts';
import type { LaunchOffer } from '../../rules/box-rules.ts';
import { writeHomeFile } from '../../setup/home-files.ts';
import type { Intent } from './intent.ts';
import { readSignIn } from './private-home.ts';

const folderOf = ({ state }: Places): string => join(state, 'sign-in');

/** The sign-in that the person chose to use in every project, if they did. */
export function sharedSignInFile(places: Places, profile: Profile): string | null {
  const file = join(folderOf(places), profile.name);
  return profile.signIn !== undefined && existsSync(file) ? file : null;
}

export function forgetSharedSignIns(places: Places): void {
  rmSync(folderOf(places), { recursive: true, force: true });
}

/** Once an agent has signed in inside a box, the card that offers that sign-in to other projects. It is offered once. */
export function signInOffer(
  places: Places,
  store: Store,
  { profile, lastingHome }: Intent,
  isMarked: () => boolean,
): LaunchOffer | null {
  if (profile.signIn === undefined || lastingHome === null || sharedSignInFile(places, profile)) return null;
  const offeredKey = `sign-in-offered:${lastingHome}`;
  if (isMarked() || !readSignIn(lastingHome, profile)?.length || store.settings.value(offeredKey)) return null;
  const target = `sign-in:${profile.name}`;
  const label = `use this ${profile.title} sign-in in every project`;
  return {
    kind: 'policy',
    target,
    reason:
      `${profile.title} has signed in inside this box. Sharing that saves signing in again in other projects, ` +
      "but it is a file that one project's box can write and another's read.",
    offer: {
      choices: [{ target, label, readOnly: false, broad: true, covers: { count: 0, examples: [] } }],
      suggestion: { target, scope: 'everywhere' },
      scopes: ['everywhere'],
      because: null,
    },
    shown: () => {
      store.settings.setValue(offeredKey, true);
    },
    settle: ({ effect }) => {
      const signIn = readSignIn(lastingHome, profile);
      if (effect === 'deny' || !signIn) return;
      if (isMarked()) {
        throw new VitrineError(
          'refused',
          'This box has been given private data since, and could have put that in its sign-in.',
        );
      }
      mkdirSync(folderOf(places), { recursive: true, mode: 0o700 });
      writeHomeFile(folderOf(places), profile.name, signIn);
    },
  };
}
