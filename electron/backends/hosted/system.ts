// What goes into the Linux system that `vitrine setup` makes.
import { RECIPE } from '../image/debian.ts';

export interface SetUp {
  /** The person's own root file system or image, in place of Debian with the default recipe. */
  from?: string;
  force?: boolean;
  say: (text: string) => void;
}

const ESSENTIAL = ['bubblewrap', 'util-linux', 'mount'];

const install = (packages: string[]): string =>
  `apt-get -q update && DEBIAN_FRONTEND=noninteractive apt-get -qy --no-install-recommends install ${packages.join(' ')}`;

/** One line of shell, for root. A system that the person brought gets only what a box cannot be built without. */
export function provisioning(isOwn: boolean, more: string[] = []): string {
  if (isOwn) {
    const present = ['bwrap', 'setpriv', 'unshare', 'mount'].map((name) => `command -v ${name}`).join(' && ');
    return `{ ${present}; } >/dev/null || { ${install(ESSENTIAL)}; }`;
  }
  const packages = [...new Set([...ESSENTIAL, ...RECIPE.packages, ...more])];
  return `${install(packages)} && npm install --global --no-audit --no-fund ${RECIPE.agents.join(' ')}`;
}

export const GIT_WARNING =
  "In a live project, git's hooks and settings are read-only, which is advisory. A draft protects them fully.";
