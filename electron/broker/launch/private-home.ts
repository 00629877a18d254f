import { mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Mount, Source } from '../../backends/plan.ts';
import type { Profile } from '../../profiles/schema.ts';
import type { Places } from '../../system/places.ts';
import { digestOf } from '../../system/short-names.ts';
import { readHomeFile, writeHomeFile } from '../../setup/home-files.ts';

/** Holds one private home for each profile. */
export function homesOf({ state }: Places, repository: string): string {
  const hash = digestOf(repository, 16);
  return join(state, 'homes', `${basename(repository).replace(/\W+/g, '-').slice(0, 40)}-${hash}`);
}

export function scratchOf({ state }: Places, boxId: string): string {
  return join(state, 'scratch', boxId);
}

export interface PrivateHome {
  source: Source;
  /** Where to write seed files. */
  seedAt: string;
  mounts: Mount[];
  /** The box has ended. */
  release(): void;
}

interface HomeRequest {
  places: Places;
  profile: Profile;
  /** The project's lasting home, or null for `--fresh-home`. */
  lasting: string | null;
  scratch: string;
  live: boolean;
  canOverlay: boolean;
  /** A sign-in file that the person chose to share among projects. */
  sharedSignIn: string | null;
}

function made(path: string): string {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

/** The agent's sign-in file in a home, or null where the box has left none, or something else in its place. */
export function readSignIn(home: string, profile: Profile): Buffer | null {
  try {
    return profile.signIn === undefined ? null : readHomeFile(home, profile.signIn);
  } catch {
    return null;
  }
}

/** Live boxes write to the project's lasting home. Drafts get a throw-away layer over it, or an empty home. */
export function preparePrivateHome(request: HomeRequest): PrivateHome {
  const { places, profile, lasting, scratch, live, canOverlay, sharedSignIn } = request;
  const signInAt = (path: string): Mount[] => [
    {
      source: { kind: 'bind', path },
      target: join(places.home, profile.signIn ?? ''),
      access: 'write',
      isFolder: false,
    },
  ];
  const own = made(lasting !== null && live ? lasting : join(scratch, 'home'));
  const home: PrivateHome = { source: { kind: 'bind', path: own }, seedAt: own, mounts: [], release: () => undefined };
  if (lasting === null) return home;
  if (sharedSignIn !== null) home.mounts = signInAt(sharedSignIn);
  if (live) return home;

  if (canOverlay) {
    home.source = { kind: 'overlay', lower: [made(lasting)], upper: own, work: made(join(scratch, 'home-work')) };
    home.seedAt = lasting;
  }
  // A refresh token works once, so two copies of a sign-in would sign each other out: drafts use the one file.
  const { signIn } = profile;
  if (signIn === undefined || sharedSignIn !== null) return home;
  if (readSignIn(lasting, profile)) return { ...home, mounts: signInAt(join(lasting, signIn)) };
  home.release = () => {
    const signedIn = readSignIn(own, profile);
    if (signedIn?.length && !readSignIn(lasting, profile)) writeHomeFile(made(lasting), signIn, signedIn);
  };
  return home;
}
