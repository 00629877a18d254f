// The two ways to make a box of a remote machine: under bubblewrap where the machine is shared, and as another user where
// the machine is the box's alone. Pure.
import { posix } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { confinement } from '../../system/bubblewrap.ts';
import { isUnder } from '../../system/files/names.ts';
import { BOX_RUNTIME } from '../../system/places.ts';
import { etcFiles } from '../guest/etc-files.ts';
import { HELPER_IN_BOX, type Step } from '../guest/ways-out.ts';
import { quoted } from '../hosted/kit.ts';
import { SYSTEM } from '../hosted/tree.ts';
import type { Plan } from '../plan.ts';
import type { Machine } from './arrival.ts';
import { HELPER_FOLDER } from './transport.ts';

const KEPT_DAYS = 7;
/**
 * The helper has the command's user, so it could not send back a file that the command has made unreadable. This lets it
 * read past the modes of that user's own files. A bwrap that is set-user-id refuses the option.
 */
const READS_ALL = '$([ -u "$bwrap" ] || echo --cap-add CAP_DAC_READ_SEARCH)';

/** One folder or file of the box, and the listing that holds it. */
export interface Placed {
  target: string;
  isFolder: boolean;
  isWritable: boolean;
  digest: string;
}

export interface Layout {
  /** Lines of shell, around the helper. */
  shell: { before: string[]; after: string[] };
  /** Throws if the machine cannot hold a box. */
  check(machine: Machine): void;
  /** `steps` put the files in place, `line` starts the box's own helper, and `setup` is for that one. Parents come first. */
  build(
    machine: Machine,
    plan: Plan,
    placed: Placed[],
    helperMode: string,
  ): { steps: Step[]; line: string; setup: Step[] };
}

export const underBubblewrap = (tools: string[]): Layout => ({
  shell: {
    before: [
      'umask 077; base="${XDG_CACHE_HOME:-$HOME/.cache}/vitrine-remote"; boxes="$base/boxes/$(uname -n)"; box="$boxes/$$"',
      'remove() { chmod -R u+rwX "$1"; rm -rf "$1"; }',
      // Each box's folder is named after its shell, so one whose shell has gone is litter.
      'for old in "$boxes"/*; do [ "$old" != "$box" ] && kill -0 "${old##*/}" || remove "$old"; done 2>/dev/null',
      'mkdir -p "$box" "$base/objects" && cd "$base/objects" || exit',
    ],
    after: ['remove "$box"', `find . -type f -mtime +${KEPT_DAYS - 1} -exec rm -f {} +`],
  },
  check({ hasBubblewrap }) {
    if (!hasBubblewrap) throw new VitrineError('unavailable', 'It has no bwrap. Install the bubblewrap package there.');
  },
  build({ folder, helper, uid, gid }, plan, placed, helperMode) {
    const made = (name: string | number): Step => ['folder', `${folder}/${name}`, 0o755, uid, gid];
    const etc = Object.entries(etcFiles(plan));
    const isInWritable = (path: string): boolean =>
      isUnder(path, '/tmp') || placed.some(({ target, isWritable }) => isWritable && isUnder(path, target));
    const tree = [
      // Someone's server may keep anything in /opt.
      ...['/usr', ...SYSTEM.filter((path) => path !== '/opt')].flatMap((path) => ['--ro-bind-try', path, path]),
      ...['--dev', '/dev', '--tmpfs', '/dev/shm', '--bind', `${folder}/tmp`, '/tmp', '--symlink', '/tmp', '/var/tmp'],
      ...['--tmpfs', BOX_RUNTIME, '--ro-bind', helper, HELPER_IN_BOX],
      ...etc.flatMap(([path]) => ['--ro-bind', folder + path, path]),
      ...placed.flatMap(({ target, isFolder }, index) => {
        return ['--bind', `${folder}/${index}${isFolder ? '' : `/${posix.basename(target)}`}`, target];
      }),
      ...tools.flatMap((path) => ['--ro-bind', path, path]),
      ...plan.links.flatMap(({ path, target }) => (isInWritable(path) ? [] : ['--symlink', target, path])),
      // Last, since one may need a mount point made in it.
      ...placed.flatMap(({ target, isWritable }) => (isWritable ? [] : ['--remount-ro', target])),
    ];
    const options = [
      ...confinement(tree),
      ...['--uid', String(plan.user.uid), '--gid', String(plan.user.gid), '--hostname', 'vitrine', '--as-pid-1'],
      ...['--remount-ro', '/dev', '--remount-ro', '/'],
    ];
    return {
      steps: [
        made('tmp'),
        ...etc.map(([path, text]): Step => ['file', folder + path, 0o644, text]),
        ...placed.flatMap(({ digest }, index): Step[] => [
          made(index),
          ['unpack', digest, `${folder}/${index}`, uid, gid],
        ]),
      ],
      line: `bwrap=$(command -v bwrap); exec env -i "$bwrap" ${options.map(quoted).join(' ')} ${READS_ALL} -- ${HELPER_IN_BOX} ${helperMode}`,
      setup: plan.links.flatMap(({ path, target }): Step[] => (isInWritable(path) ? [['link', path, target]] : [])),
    };
  },
});

export const asAnotherUser: Layout = {
  shell: {
    before: [
      // Whoever is not root still greets, and is told what is wrong.
      `box=${HELPER_FOLDER}; { mkdir -p $box/objects && chmod 711 $box $box/objects && cd $box/objects && echo $$ > $box/shell; } 2>/dev/null`,
    ],
    after: [],
  },
  check({ uid }) {
    if (uid !== 0)
      throw new VitrineError('unavailable', 'Its image must start as root. The command itself runs as another user.');
  },
  build({ helper }, plan, placed, helperMode) {
    const { uid, gid } = plan.user;
    const accounts = Object.entries(etcFiles(plan)).filter(([path]) => path === '/etc/passwd' || path === '/etc/group');
    const own = `${HELPER_FOLDER}/guest`;
    return {
      steps: [
        ['folder', '/tmp', 0o1777, 0, 0],
        ...accounts.map(([path, text]): Step => ['file', path, 0o644, text]),
        ...placed.flatMap(({ target, isFolder, isWritable, digest }): Step[] => {
          const owner = isWritable ? [uid, gid] : [0, 0];
          return isFolder
            ? [
                ['folder', target, 0o755, ...owner],
                ['unpack', digest, target, ...owner],
              ]
            : [
                ['file', target, 0o644, ''],
                ['unpack', digest, posix.dirname(target), ...owner],
              ];
        }),
        ...plan.links.map(({ path, target }): Step => ['link', path, target]),
        ['link', HELPER_IN_BOX, own],
      ],
      line: `mv ${quoted(helper)} ${own} && cd / && rm -rf ${HELPER_FOLDER}/objects && exec env -i ${own} ${helperMode}`,
      setup: [['user', uid, gid, 'own']],
    };
  },
};
