// Signed commits. No key enters a box: its git asks through the signing socket, and each signature is a request.
import { join } from 'node:path';
import type { Setting } from '../../gate/git-config.ts';
import type { OpenPgp } from '../../gateway/box-gateway.ts';
import type { Launch } from '../contribution.ts';
import { isExposed } from '../exposure.ts';
import { nameOf } from './git-settings.ts';
import type { RunOnHost } from './host-programs.ts';
import type { ToolFiles } from './tool-files.ts';

const GPG = '.config/git/from-host/gpg';
const GPG_SETTINGS = ['gpg.conf', 'gpg-agent.conf', 'common.conf', 'dirmngr.conf', 'scdaemon.conf'];

/** Stands in for gpg. The gateway's side is `gateway/openpgp.ts`. Git reads the signature and the status lines apart. */
const GPG_SCRIPT = `#!/bin/sh
ask() { path=$1; shift; curl -q -sS --noproxy '*' --unix-socket "$SSH_AUTH_SOCK" -H Expect: "$@" "http://vitrine/$path"; }
if [ "$2" != -bsau ]; then
  export GNUPGHOME=$HOME/.cache/vitrine-gnupg
  mkdir -p -m 700 "$GNUPGHOME"
  ask public-keys -d '' | gpg --batch --quiet --no-autostart --import 2>/dev/null
  ask fingerprints -d '' | gpg --batch --quiet --import-ownertrust 2>/dev/null
  exec gpg "$@"
fi
answer=$(ask sign -H "Key: $3" --data-binary @-) || exit 2
case $answer in
  -----BEGIN*) printf '%s\\n' "$answer"; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2 ;;
  *) printf '%s\\n' "$answer" >&2; exit 2 ;;
esac
`;

/** The settings that make the box's git sign as the person's does. `all` are theirs, whatever their conditions. */
export function gitSigning(all: Setting[], env: Record<string, string>, files: ToolFiles): Setting[] {
  const valuesOf = (name: RegExp): string[] =>
    all.filter((setting) => name.test(nameOf(setting))).map(({ value }) => value ?? 'true');
  const always = valuesOf(/^(commit|tag)\.gpgsign$/).some((value) => /^(true|yes|on|1)$/i.test(value));
  if (!always && valuesOf(/^user\.signingkey$/).length === 0) return [];

  const format = valuesOf(/^gpg\.format$/).at(-1) ?? 'openpgp';
  const cannotSign = (why: string, advice: string): void => {
    files.leftOut('Signing', why, advice);
    if (always) files.say(`Git cannot sign in this box, so commits will fail. ${why} ${advice}`);
  };
  if (format === 'x509') cannotSign('X.509 keys cannot be used from a box.', 'Commit outside the box.');
  else if (format === 'ssh' && !env.SSH_AUTH_SOCK)
    cannotSign(
      'Your key stays outside, and no ssh agent is running.',
      'Start one, add the key with ssh-add, and start a new box.',
    );
  else files.brought('Signing', 'Your key stays outside the box, and signing asks you.');

  const setting = (subsection: string, value: string): Setting => ({
    section: 'gpg',
    subsection,
    key: 'program',
    value,
  });
  // A password manager's own signing program needs its desktop app. Its ssh agent does the same work.
  const viaAgent = valuesOf(/^gpg\.ssh\.program$/).length > 0 ? [setting('ssh', 'ssh-keygen')] : [];
  if (process.platform === 'linux') return [...viaAgent, setting('openpgp', files.addProgram(GPG, GPG_SCRIPT))];
  // Elsewhere a box's home may not be at the path of the person's, so git must find the program on PATH.
  files.addProgram('.vitrine-prefix/bin/vitrine-gpg', GPG_SCRIPT);
  return [...viaAgent, setting('openpgp', 'vitrine-gpg')];
}

export function personalGpg(runOnHost: RunOnHost, launch: Launch): OpenPgp {
  const folder = launch.clientEnv.GNUPGHOME ?? join(launch.home, '.gnupg');
  const run: RunOnHost = (...given) => {
    // Each of these can name a program for gpg to run.
    const exposed = GPG_SETTINGS.map((name) => join(folder, name)).find((file) => isExposed(file, launch));
    if (exposed === undefined) return runOnHost(...given);
    return Promise.reject(new Error(`Boxes can write ${exposed}, so Vitrine does not run your gpg.`));
  };
  const fingerprints: OpenPgp['fingerprints'] = async (name) => {
    const named = name === undefined ? [] : ['--', name];
    const listing = await run('gpg', ['--batch', '--with-colons', '--list-secret-keys', ...named]).catch(() => '');
    const keys = [...listing.matchAll(/^(sec|ssb):[^er].*\nfpr:+([\dA-F]+):/gm)];
    // An exclamation mark asks for that very subkey.
    const exact =
      name?.endsWith('!') && keys.find(([, , print]) => print?.endsWith(name.replace(/^0x|!$/g, '').toUpperCase()));
    return exact ? [`${exact[2] ?? ''}!`] : keys.flatMap(([, kind, print = '']) => (kind === 'sec' ? [print] : []));
  };
  return {
    fingerprints,
    async publicKeys() {
      const own = await fingerprints();
      // With no name, gpg would export everyone whom the person writes to.
      return own.length > 0 ? run('gpg', ['--batch', '--armor', '--export', ...own]) : '';
    },
    sign: (fingerprint, data) =>
      run('gpg', ['--no-tty', '--armor', '--detach-sign', '--local-user', fingerprint], data),
  };
}
