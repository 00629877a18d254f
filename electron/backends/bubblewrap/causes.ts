// Says why a box could not be built, and what to do about it.
import { getSystemErrorMap } from 'node:util';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { nativeHelper } from '../../system/installation.ts';
import { realPathSoFar } from '../../system/paths.ts';
import { readOrEmpty } from '../linux/cgroups.ts';
import { HelperFailure } from './helper.ts';

export const INSTALL_BUBBLEWRAP =
  'Install it with your package manager, such as: sudo apt install bubblewrap (Fedora: dnf install, Arch: pacman -S)';

/** Reads a kernel setting, by its path beneath /proc/sys. */
export type ReadSetting = (name: string) => string;
const readSetting: ReadSetting = (name) => readOrEmpty(`/proc/sys/${name}`).trim();

/** The profile lifts the restriction for Vitrine's helpers, through which every back end starts bubblewrap. */
function appArmorRemedy(): string {
  const helpers = realPathSoFar(nativeHelper('.')).replace(/["\\*?[\]{}^]/g, '\\$&');
  return `AppArmor restricts user namespaces on this machine. To allow them for Vitrine's helpers, and for whatever an account on this machine starts through those, save this as /etc/apparmor.d/vitrine-box:

  abi <abi/4.0>,
  profile vitrine-box "${helpers}/vitrine-*" flags=(unconfined) {
    userns,
  }

Then run: sudo apparmor_parser -r /etc/apparmor.d/vitrine-box`;
}

export function namespaceRemedy(read: ReadSetting = readSetting): string {
  if (read('user/max_user_namespaces') === '0') {
    return 'User namespaces are turned off. Turn them on with: sudo sysctl user.max_user_namespaces=15000';
  }
  if (read('kernel/unprivileged_userns_clone') === '0') {
    return 'User namespaces are for root only. Allow them with: sudo sysctl kernel.unprivileged_userns_clone=1';
  }
  if (read('kernel/apparmor_restrict_unprivileged_userns') === '1') return appArmorRemedy();
  return (
    'Vitrine needs Linux 5.12 or later, with user namespaces allowed. A container or another sandbox usually forbids ' +
    'them: run Vitrine outside it. On Ubuntu 24.04 or later, "vitrine doctor" there gives the AppArmor profile it needs.'
  );
}

export function describeErrno(errno: number): string {
  return getSystemErrorMap().get(-errno)?.[1] ?? `error ${errno}`;
}

function explainBwrap(said: string, read: ReadSetting): VitrineError {
  if (/Unknown option/.test(said)) {
    return new VitrineError('unavailable', `bubblewrap is too old (${said}). Install version 0.10 or later.`);
  }
  if (/namespace|[ug]id map|RTM_NEW|mount proc|make \/ slave/.test(said)) {
    return new VitrineError(
      'unavailable',
      `bubblewrap may not make user namespaces (${said}). ${namespaceRemedy(read)}`,
    );
  }
  return new VitrineError('failed', `bubblewrap could not build the box: ${said || 'it ended without a word'}.`);
}

function explainStep({ text, errno }: HelperFailure): VitrineError {
  const why = describeErrno(errno);
  if (text === 'cwd') return new VitrineError('refused', `The box cannot enter its working folder: ${why}.`);
  if (text === 'kernel') return new VitrineError('unavailable', 'Vitrine needs Linux 5.12 or later.');
  if (text === '/') {
    const remedy = 'It needs an overlay, and so VITRINE_HOME on a local disk.';
    return new VitrineError('unavailable', `The image could not be mounted: ${why}. ${remedy}`);
  }
  if (!text.startsWith('/')) return new VitrineError('failed', `The box could not be started (${text}: ${why}).`);
  if (getSystemErrorMap().get(-errno)?.[0] !== 'ELOOP') {
    return new VitrineError('failed', `${text} could not be put in the box: ${why}.`);
  }
  return new VitrineError(
    'refused',
    `${text} could not be put in the box: it is reached through a link. Replace the link with what it points to.`,
  );
}

export function explain(error: unknown, read: ReadSetting = readSetting): VitrineError {
  if (error instanceof VitrineError) return error;
  if (!(error instanceof HelperFailure)) return new VitrineError('failed', messageOf(error), { cause: error });
  switch (error.event) {
    case 'collapsed':
      return explainBwrap(error.text.trim(), read);
    case 'failed':
      return explainStep(error);
    case 'launcher-died':
      return new VitrineError(
        'unavailable',
        `Vitrine's native helper is not running (${error.text}). It needs libseccomp and libmnl; if it is missing, install Vitrine again.`,
      );
    case 'timed-out':
      return new VitrineError(
        'failed',
        'The box did not start within a minute. Is one of its folders on a stalled disk?',
      );
    default:
      return new VitrineError('failed', "The box's helper was killed.");
  }
}
