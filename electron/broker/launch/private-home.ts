import { lstatSync, mkdirSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Mount, Source } from '../../backends/plan.ts';
import type { Profile } from '../../profiles/schema.ts';
import type { Places } from '../../system/places.ts';
import { digestOf } from '../../system/short-names.ts';
import { readHomeFile, writeHomeFile } from '../../setup/home-files.ts';
import { seededPaths } from '../../setup/seeds.ts';
import { mirrorFile, type Place } from './mirrored-file.ts';

/** Holds one private home for each profile. */
export function homesOf({ state }: Places, repository: string): string {
  const hash = digestOf(repository, 16);
  return join(state, 'homes', `${basename(repository).replace(/\W+/g, '-').slice(0, 40)}-${hash}`);
}

/** A bare box has a home of its own, so that it neither sees nor removes what was brought for the others. */
export function lastingHomeOf(places: Places, repository: string, profile: string, bare: boolean): string {
  return join(homesOf(places, repository), bare ? `${profile}.bare` : profile);
}

export function scratchOf({ state }: Places, boxId: string): string {
  return join(state, 'scratch', boxId);
}

/** A draft's home lies in the draft's own folder, so that its conversation lasts exactly as long. */
export function draftHomeOf(draft: string, profile: string): string {
  return join(draft, 'homes', profile, 'home');
}

export interface PrivateHome {
  source: Source;
  /** The folder that takes what the box writes. */
  own: string;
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
  /** The folder of the box's draft. Null where nothing of the box is kept. */
  draft: string | null;
  live: boolean;
  canOverlay: boolean;
  /** The back end may have the sign-in, and cannot mount one file on another. */
  copiesSignIn: boolean;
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

/** As an overlay does before a file is changed. */
function copyUp(lower: string, upper: string, paths: string[]): void {
  for (const path of new Set(paths)) {
    try {
      const content = lstatSync(join(upper, path), { throwIfNoEntry: false }) ? null : readHomeFile(lower, path);
      if (content) writeHomeFile(upper, path, content);
    } catch {
      // A box has put something else in its place. Seeding meets the same, and says so.
    }
  }
}

/** Live boxes write to the project's lasting home. Drafts get a layer over it, or an empty home. */
export function preparePrivateHome(request: HomeRequest): PrivateHome {
  const { places, profile, lasting, scratch, draft, live, canOverlay, sharedSignIn } = request;
  const signInAt = (path: string): Mount[] => [
    {
      source: { kind: 'bind', path },
      target: join(places.home, profile.signIn ?? ''),
      access: 'write',
      isFolder: false,
    },
  ];
  const kept = lasting && (live ? lasting : draft && draftHomeOf(draft, profile.name));
  const own = made(kept ?? join(scratch, 'home'));
  const home: PrivateHome = {
    source: { kind: 'bind', path: own },
    own,
    seedAt: own,
    mounts: [],
    release: () => undefined,
  };
  if (lasting === null) return home;
  if (request.copiesSignIn && profile.signIn !== undefined && (sharedSignIn !== null || !live)) {
    const shared: Place = sharedSignIn
      ? [dirname(sharedSignIn), basename(sharedSignIn)]
      : [made(lasting), profile.signIn];
    return { ...home, release: mirrorFile(shared, [own, profile.signIn]) };
  }
  if (sharedSignIn !== null) home.mounts = signInAt(sharedSignIn);
  if (live) return home;

  if (canOverlay) {
    home.source = { kind: 'overlay', lower: [made(lasting)], upper: own, work: made(`${own}-work`) };
    // What an earlier run changed hides the lasting home's version, so from then on the layer is what must be seeded.
    if (readdirSync(own).length === 0) home.seedAt = lasting;
    else copyUp(lasting, own, seededPaths(profile));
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
