// Without an image, `sudo` and `apt-get install` cannot work, and only a virtual machine has a container engine. Their own
// errors do not say what would work, so small scripts in front of them tell both the box and the person.
import type { BoxHost } from '../../backends/backend.ts';
import { OPENER } from '../../backends/linux/inside.ts';
import type { Capabilities } from '../../contract/backends.ts';
import { SUGGESTED_IMAGE } from '../../contract/images.ts';
import { SETUP_FOLDER, type GeneratedFile } from '../../setup/contribution.ts';
import { DEFAULT_PATH, findProgram } from '../../system/search-path.ts';
import type { BoxRecord } from '../boxes/box-record.ts';

export const FIRST_ON_PATH = `${SETUP_FOLDER}/first`;

/** By the address that a script asks the broker to open. */
const HINTS = new Map([
  [
    'vitrine:root',
    `This box's system is read-only and has no root. To use sudo and install packages, a box needs an image. Start one with: vitrine run --image ${SUGGESTED_IMAGE}`,
  ],
  [
    'vitrine:docker',
    'This box has no container engine, and cannot reach yours. A box on qemu or firecracker, which need Linux, has one of its own: vitrine run --backend qemu',
  ],
  [
    'vitrine:old-guest',
    'The guest image that this box booted has no container engine. The default one has: run `vitrine image`, and start a new box.',
  ],
]);
const ENGINE_STARTED =
  "This box has started its own Docker engine. That engine's images, containers and volumes go when the box ends.";

/** Answers the scripts' addresses, and passes every other to `open`. The answer is printed in the box. */
export function withHints(
  open: BoxHost['openUrl'],
  record: Pick<BoxRecord, 'box' | 'update' | 'notice'>,
): BoxHost['openUrl'] {
  return (address, via) => {
    if (address === 'vitrine:engine') {
      if (!record.box.notices.includes(ENGINE_STARTED)) record.notice(ENGINE_STARTED);
      return Promise.resolve(null);
    }
    const hint = HINTS.get(address);
    if (hint === undefined) return open(address, via);
    // Not a notice to the command line, which is about to show the same words from the box.
    const { notices } = record.box;
    if (!notices.includes(hint)) record.update({ notices: [...notices, hint] });
    return Promise.resolve(hint);
  };
}

/** Runs the real program, and adds the hint if that fails where `applies`. */
const inFront = (name: string, applies: string, hint: string): string => `#!/bin/sh
real() { IFS=:; for folder in $PATH; do
  [ "$folder" != ${FIRST_ON_PATH} ] && [ -x "$folder/${name}" ] && exec "$folder/${name}" "$@"
done; exit 127; }
${applies} || real "$@"
(real "$@") && exit; status=$?
${OPENER} ${hint}; exit $status
`;

const CHANGES = 'case " $* " in *" install "* | *" update "* | *" upgrade "* | *" remove "*) ;; *) false ;; esac';
const NO_ENGINE = '[ ! -S /var/run/docker.sock ] && [ -z "$DOCKER_HOST" ]';

const first = (name: string, content: string): GeneratedFile => ({
  target: `${FIRST_ON_PATH}/${name}`,
  content,
  executable: true,
});

/** These are only for programs that the person has: a script that looks for one must find what it would outside. */
const has = (name: string, searchPath: string = DEFAULT_PATH): boolean => findProgram(name, searchPath, '/') !== null;

export function rootHints(searchPath: string | undefined): GeneratedFile[] {
  const installers = ['apt-get', 'apt', 'dnf'].filter((name) => has(name, searchPath));
  return [
    first('sudo', `#!/bin/sh\n${OPENER} vitrine:root\nexit 1\n`),
    ...installers.map((name) => first(name, inFront(name, CHANGES, 'vitrine:root'))),
  ];
}

/** `isInImage` tells whether the box's image has a program of that name. */
export function dockerHints(
  { containers }: Capabilities,
  searchPath: string | undefined,
  isInImage?: (name: string) => boolean,
): GeneratedFile[] {
  const hint = containers ? 'vitrine:old-guest' : 'vitrine:docker';
  return ['docker', 'docker-compose']
    .filter((name) => has(name, searchPath) || isInImage?.(name))
    .map((name) => first(name, inFront(name, NO_ENGINE, hint)));
}
