// Which image a launch runs on, and what of the person's programs comes into it. Nothing here fetches or changes anything.
import { delimiter, isAbsolute } from 'node:path';
import type { Backend } from '../../backends/backend.ts';
import type { AnyBackendName } from '../../contract/backends.ts';
import type { StartOptions } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { NO_IMAGE } from '../../contract/images.ts';
import { reveal } from '../../contract/text.ts';
import { hostAgent, machineAgent, type HostAgent } from '../../images/agent.ts';
import { imageName } from '../../images/source.ts';
import { findToolchains } from '../../setup/toolchains.ts';
import { isWithin, outermost, realPathSoFar } from '../../system/paths.ts';
import { DEFAULT_PATH, isBare } from '../../system/search-path.ts';
import type { ChosenCommand } from './command.ts';

type Surroundings = Parameters<typeof findToolchains>[2];

const RUN_IMAGES: Partial<Record<NodeJS.Platform, string>> = {
  linux: 'bubblewrap, runc, gvisor, qemu or firecracker',
  darwin: 'apple-container',
};

/** Null for this machine's own system. */
export function chooseImage(
  options: StartOptions,
  remembered: string | null,
  { name, declared }: Backend<AnyBackendName>,
  home: string,
): string | null {
  const image = imageName(options.image ?? remembered ?? NO_IMAGE, options.cwd, home);
  if (image === NO_IMAGE) {
    if (options.user === undefined) return null;
    throw new VitrineError(
      'usage',
      'A box has no root unless it runs on an image. Add --image, as in --image debian:12.',
    );
  }
  if (declared.images) return image;
  const remedy =
    options.image === undefined
      ? `This project remembers it; add --image ${NO_IMAGE} to do without, or choose`
      : 'Choose';
  const others = RUN_IMAGES[process.platform] ?? 'a Linux machine';
  throw new VitrineError('unavailable', `${name} cannot run the image ${reveal(image)}. ${remedy} ${others}.`);
}

/** The folders of a `PATH` whose programs no box can have written. */
export function trustedPath(searchPath: string | undefined, isInProject: (path: string) => boolean): string {
  const isTrusted = (folder: string): boolean =>
    isAbsolute(folder) && !isInProject(folder) && !isInProject(realPathSoFar(folder));
  return (searchPath ?? DEFAULT_PATH).split(delimiter).filter(isTrusted).join(delimiter);
}

/** The agent, and the toolchains in the person's home. Any others would cover the image's own folders. */
export function toolsForImage(
  searchPath: string,
  { profile, command: [name = ''], program }: ChosenCommand,
  surroundings: Surroundings,
): ReturnType<typeof findToolchains> & { agent: HostAgent | null } {
  if (process.platform !== 'linux')
    return { agent: profile.agent && isBare(name) ? machineAgent(name) : null, paths: [], links: [] };
  const { home, project } = surroundings;
  const outside = trustedPath(searchPath, (path) => isWithin(path, project));
  const agent = profile.agent && program !== null && isBare(name) ? hostAgent(name, program, outside) : null;
  const inHome = outside.split(delimiter).filter((folder) => isWithin(folder, home));
  const found = [
    findToolchains(inHome.join(delimiter), agent && program, { ...surroundings, env: {} }),
    findToolchains('', agent?.interpreter ?? null, { ...surroundings, env: {} }),
  ];
  const paths = outermost(found.flatMap(({ paths }) => paths));
  return { agent, paths, links: found.flatMap(({ links }) => links) };
}
