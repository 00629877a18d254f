// The default recipe. Packages are unpacked and none of their scripts is run, which is what makes root unnecessary; the
// little that those scripts do which a coding agent needs is done here.
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { confinement } from '../../system/bubblewrap.ts';
import { findProgram } from '../../system/search-path.ts';
import { runConfined } from '../linux/confine.ts';
import { programPath, SYSTEM_FOLDERS } from '../linux/programs.ts';
import type { Apt } from './apt.ts';
import { runTool, type Job } from './job.ts';

export const RECIPE = {
  kernel: 'linux-image-cloud-amd64',
  packages: [
    ...['base-files', 'bash', 'dash', 'coreutils', 'diffutils', 'findutils', 'grep', 'sed', 'mawk', 'tar', 'gzip'],
    ...['xz-utils', 'unzip', 'util-linux', 'debianutils', 'hostname', 'libc-bin', 'ncurses-base', 'ncurses-bin'],
    ...['netbase', 'procps', 'less', 'nano', 'patch', 'make', 'ca-certificates', 'curl', 'git', 'openssh-client'],
    ...['ripgrep', 'jq', 'python3', 'nodejs', 'npm'],
  ],
  /** For the virtual machines alone. Since Debian 13, Docker's client is a package of its own. */
  engine: ['?or(?exact-name(docker.io),?exact-name(docker-cli))', 'docker-compose', 'kmod', 'mount'],
  agents: ['@anthropic-ai/claude-code', '@openai/codex', '@google/gemini-cli'],
};

const MERGED = ['bin', 'sbin', 'lib', 'lib64'];

/** Runs inside the new root, with no network. */
export const FINISH = `set -e
for pair in awk:mawk which:which.debianutils pager:less editor:nano; do
  [ -e "/usr/bin/\${pair%:*}" ] || ln -sf "\${pair#*:}" "/usr/bin/\${pair%:*}"
done
mkdir -p /etc/ssl/certs
cat /usr/share/ca-certificates/mozilla/*.crt > /etc/ssl/certs/ca-certificates.crt
[ -e /etc/profile ] || cp /usr/share/base-files/profile /etc/profile
rm -rf /usr/share/doc /usr/share/man /usr/share/locale /usr/share/info
rm -f /usr/bin/dnet /usr/sbin/ovrouter /usr/bin/ctr /usr/bin/containerd-shim /usr/bin/containerd-shim-runc-v1
ln -sf iptables-legacy /usr/sbin/iptables
ldconfig
python3 -m compileall -q /usr/lib/python3* || true
cd /usr/local/lib/node_modules/@anthropic-ai/claude-code && npm run --silent postinstall`;

export function assertDebian(): void {
  if (/^ID=debian$/m.test(readFileSync('/etc/os-release', 'utf8'))) return;
  throw new VitrineError(
    'unavailable',
    "The default image is made from this machine's own Debian sources, and this is not Debian. " +
      'Run: vitrine image --from FOLDER_OR_ARCHIVE --kernel DEBIAN_KERNEL.deb',
  );
}

async function unpackPackages(job: Job, files: string[], root: string): Promise<void> {
  for (const name of MERGED) {
    mkdirSync(join(root, 'usr', name), { recursive: true });
    symlinkSync(`usr/${name}`, join(root, name));
  }
  const script = `for file in /packages/*.deb; do
    "$1" --fsys-tarfile "$file" | "$2" -x --keep-directory-symlink --no-same-owner -C /out || exit; echo
  done`;
  const unpack = {
    command: ['/bin/bash', '-o', 'pipefail', '-c', script, 'unpack', programPath('dpkg-deb'), programPath('tar')],
    bindings: [
      { path: join(files[0] ?? '', '..'), at: '/packages', access: 'read' as const },
      { path: root, at: '/out', access: 'write' as const },
    ],
  };
  let done = 0;
  const count = (lines: Buffer): void => job.progress('Unpacking packages', (done += lines.length) / files.length);
  await runConfined('unpack the packages', unpack, count, job.signal);
}

/** Fills `root`. */
export async function buildDebianRoot(job: Job, apt: Apt, root: string): Promise<void> {
  const npm = findProgram('npm', job.env.PATH ?? '', job.work);
  if (!npm) throw new VitrineError('unavailable', 'npm is not on your PATH, and the agents are installed with it.');
  await unpackPackages(job, await apt.fetchWithDependencies([...RECIPE.packages, ...RECIPE.engine]), root);

  job.progress('Installing the agents', null);
  const flags = ['--global', '--prefix', join(root, 'usr/local'), '--ignore-scripts', '--no-audit', '--no-fund'];
  await runTool(job, 'install the agents', [npm, 'install', ...flags, ...RECIPE.agents]);

  job.progress('Finishing the root disk', null);
  const confined = confinement(['--bind', root, '/', '--dev', '/dev', '--tmpfs', '/tmp']);
  const env = ['--clearenv', '--setenv', 'PATH', SYSTEM_FOLDERS.join(':'), '--setenv', 'HOME', '/tmp'];
  await runTool(job, 'finish the root disk', [programPath('bwrap'), ...confined, ...env, 'bash', '-c', FINISH]);
}
