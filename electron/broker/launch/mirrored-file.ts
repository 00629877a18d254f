// Under Seatbelt and MXC one file cannot be mounted on another, and a link would not do for a sign-in: Claude Code saves by
// replacing the file, which would cut the link, and leave the other boxes with a refresh token that has been spent.
import { readHomeFile, writeHomeFile } from '../../setup/home-files.ts';

const EVERY_MS = 500;

/** A file beneath a folder that a box can write to. */
export type Place = [folder: string, path: string];

function read(place: Place): Buffer | null {
  try {
    const content = readHomeFile(...place);
    // An empty file is one that is being written in place.
    return content?.length ? content : null;
  } catch {
    return null;
  }
}

/** Keeps `own` and `shared` the same until the returned function is called. If both have changed, the box's own wins. */
export function mirrorFile(shared: Place, own: Place): () => void {
  let agreed = read(shared) && read(own);
  const follow = (): void => {
    const changed = [own, shared].find((place) => {
      const content = read(place);
      return content !== null && !agreed?.equals(content);
    });
    const content = changed && read(changed);
    if (!content) return;
    try {
      writeHomeFile(...(changed === own ? shared : own), content);
      agreed = content;
    } catch {
      // Windows refuses to replace a file that is open. The next turn tries again.
    }
  };
  follow();
  const timer = setInterval(follow, EVERY_MS).unref();
  return () => {
    clearInterval(timer);
    follow();
  };
}
