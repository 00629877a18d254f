// On this machine's own system, `sudo` and `apt-get install` cannot work and there is no container engine. Their own
// errors do not say what would work, so small scripts in front of them tell both the box and the person.
import type { BoxHost } from '../../backends/backend.ts';
import { OPENER } from '../../backends/linux/inside.ts';
import { SUGGESTED_IMAGE } from '../../contract/images.ts';
import { SETUP_FOLDER, type GeneratedFile } from '../../setup/contribution.ts';
import { DEFAULT_PATH, findProgram } from '../../system/search-path.ts';
import type { BoxRecord } from '../boxes/box-record.ts';

export const FIRST_ON_PATH = `${SETUP_FOLDER}/first`;

const AN_IMAGE = `a box needs an image. Start one with: vitrine run --image ${SUGGESTED_IMAGE}`;
/** By the address that a script asks the broker to open. */
const HINTS = new Map([
  [
    'vitrine:root',
    `This box runs on your machine's own system, which is read-only and has no root. To use sudo and install packages, ${AN_IMAGE}`,
  ],
  [
    'vitrine:docker',
    `No box has a container engine, and this one cannot reach yours. To install and run a service without one, ${AN_IMAGE}`,
  ],
]);

/** Answers the scripts' addresses, and passes every other to `open`. The answer is printed in the box. */
export function withHints(open: BoxHost['openUrl'], record: Pick<BoxRecord, 'box' | 'update'>): BoxHost['openUrl'] {
  return (address, via) => {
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
const SCRIPTS = {
  ...Object.fromEntries(['apt-get', 'apt', 'dnf'].map((name) => [name, inFront(name, CHANGES, 'vitrine:root')])),
  docker: inFront('docker', NO_ENGINE, 'vitrine:docker'),
};

/** Only for programs that the person has: a script that looks for Docker must find what it would outside. */
export function hintScripts(searchPath: string = DEFAULT_PATH): GeneratedFile[] {
  const installed = Object.entries(SCRIPTS).filter(([name]) => findProgram(name, searchPath, '/') !== null);
  return [['sudo', `#!/bin/sh\n${OPENER} vitrine:root\nexit 1\n`] as const, ...installed].map(([name, content]) => ({
    target: `${FIRST_ON_PATH}/${name}`,
    content,
    executable: true,
  }));
}
