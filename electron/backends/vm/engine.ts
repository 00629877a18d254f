// Docker inside a virtual machine: the scripts that start it and reach it. Pure. The engine is root of the guest, which the
// host trusts no more than the box. It has no network device either, so all that it and its containers dial is captured.
import { shellWord } from '../../contract/text.ts';
import { outermost } from '../../system/paths.ts';
import { BOX_RUNTIME } from '../../system/places.ts';
import { etcFiles } from '../guest/etc-files.ts';
import type { Step } from '../guest/ways-out.ts';
import { ENGINE_CLIENTS, OPENER } from '../linux/inside.ts';
import type { Plan } from '../plan.ts';

const FOLDER = `${BOX_RUNTIME}/engine`;
/** Where a box finds the guest image's own files, whatever system it runs on. */
export const GUEST_SYSTEM = `${FOLDER}/system`;
const SOCKET = '/run/docker.sock';
/** Docker would start it too, but gives it fewer seconds than an emulated machine needs. */
const CONTAINERD = '/run/containerd/containerd.sock';
const TRUST = `${BOX_RUNTIME}/trust`;
/** What is mounted beneath /dev never becomes part of an image that is built. */
const TRUST_IN_CONTAINER = '/dev/vitrine-trust';
const CLIENTS = ['docker', 'docker-compose'];

interface EnginePaths {
  /** A writable copy of the guest's own system, with the engine's kernel modules in `/modules`. */
  root: string;
  /** For its images and volumes. */
  storage: string;
  /** The group that has the box's limits. */
  cgroup: string;
}

const CONTAINERD_SETTINGS = `version = 2
root = "/var/lib/docker/containerd"
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.snapshotter.v1.aufs"]
[debug]
level = "warn"
[timeouts]
"io.containerd.timeout.task.state" = "60s"
`;

const settings = (cgroup: string): object => ({
  // Every address is the guest's own, so a rule that forwards a published port would take that port of every host.
  iptables: false,
  'ip-masq': false,
  'ip-forward': false,
  // native-helpers/guest/ has both: capture.c leaves these bridges' addresses alone, and listeners.c answers names there.
  'default-address-pools': [{ base: '172.17.0.0/16', size: 24 }],
  dns: ['198.18.0.1'],
  containerd: CONTAINERD,
  features: { buildkit: true },
  'log-level': 'warn',
  'storage-driver': 'overlay2',
  'exec-opts': ['native.cgroupdriver=cgroupfs'],
  'cgroup-parent': `${cgroup.replace('/sys/fs/cgroup', '')}/containers`,
});

/** Runs in the engine's root, with the box's at /box and the socket as descriptor 3, which it holds until it has said why. */
function startScript(shown: string[], { storage, cgroup }: EnginePaths): string {
  const bound = outermost(['/dev', '/proc', '/sys', '/run', '/tmp', '/var/tmp', ...shown]);
  return `exec </box/dev/null >/box${FOLDER}/log 2>&1
trap ': >/box${FOLDER}/ended' EXIT
set -e
export PATH=/first:/usr/sbin:/usr/bin SSL_CERT_FILE=${TRUST}/bundle.pem
mkdir /box${cgroup}/engine
echo $$ >/box${cgroup}/engine/cgroup.procs
for path in ${bound.map(shellWord).join(' ')}; do
  if [ -e "$path" ]; then :; elif [ -d "/box$path" ]; then mkdir -p "$path"; else mkdir -p "\${path%/*}/"; : >"$path"; fi
  mount -n --rbind "/box$path" "$path"
done
mount -n --bind /box${storage} /var/lib/docker
mkdir /trust; install -m 644 -t /trust ${TRUST}/*.pem
for module in /modules/*.ko; do insmod "$module" || :; done
# Docker warns that nothing works unless the first is set. The second keeps its networks apart, as no firewall does.
echo 1 >/proc/sys/net/ipv4/ip_forward; echo 0 >/proc/sys/net/ipv4/conf/default/forwarding
${OPENER} vitrine:engine || :
containerd 3>&- &
until [ -S ${CONTAINERD} ]; do kill -0 $!; sleep 0.2; done
sh -c 'LISTEN_PID=$$ LISTEN_FDS=1 exec dockerd --host fd://'
`;
}

/**
 * In front of runc. The gateway reads some connections, so a container gets the certificates that a box has. They go before
 * the container's own variables, which therefore win. /trust is a copy that every user can read.
 */
function runtimeScript({ env }: Plan): string {
  const variables = Object.entries(env)
    .filter(([name, value]) => /^\w+$/.test(name) && new RegExp(`^${TRUST}/\\w+\\.pem$`).test(value))
    .map(([name, value]) => `"${name}=${value.replace(TRUST, TRUST_IN_CONTAINER)}",`);
  const mount = JSON.stringify({
    destination: TRUST_IN_CONTAINER,
    source: '/trust',
    type: 'bind',
    options: ['rbind', 'ro'],
  });
  const [terminals, addVariables] = ['{"destination":"/dev/pts"', `s|"env":\\[|&${variables.join('')}|`];
  return `#!/bin/sh
for word; do
  case $last in
    --bundle) sed -i '\\|${terminals}|{ s||${mount},&|; ${addVariables}; }' "$word/config.json" ;;
    --process) sed -i '${addVariables}' "$word" ;;
  esac
  last=$word
done
exec /usr/sbin/runc "$@"
`;
}

/** Runs the guest's own client with the guest's own libraries, which an image may lack. Debian 12's Compose is no plug-in. */
const CLIENT_SCRIPT = `#!/bin/sh
system=${GUEST_SYSTEM} name=\${0##*/}
libraries=$system/usr/lib/x86_64-linux-gnu
[ "$name $1" = 'docker compose' ] && { name=docker-compose; shift; }
export COMPOSE_HTTP_TIMEOUT=\${COMPOSE_HTTP_TIMEOUT:-600}
set -- "$system/usr/bin/$name" "$@"
[ $name = docker-compose ] && [ -d $system/usr/lib/python3/dist-packages/compose ] && set -- $system/usr/bin/python3 -I "$@"
[ ! -e ${FOLDER}/ended ] || echo "vitrine: This box's Docker engine has ended. ${FOLDER}/log says why." >&2
exec $libraries/ld-linux-x86-64.so.2 --library-path $libraries "$@"
`;

/** `shown` is what the box has of the person's, which a container can mount by the same path. */
export function engineSteps(plan: Plan, shown: string[], paths: EnginePaths): Step[] {
  const { root, storage, cgroup } = paths;
  const files = {
    ...etcFiles(plan),
    '/etc/docker/daemon.json': JSON.stringify(settings(cgroup)),
    '/etc/containerd/config.toml': CONTAINERD_SETTINGS,
  };
  return [
    ...[storage, `${root}/box`, `${root}/var/lib/docker`].map((path): Step => ['folder', path, 0o710, 0, 0]),
    ...Object.entries(files).map(([path, text]): Step => ['file', root + path, 0o644, text]),
    ['file', `${root}/start`, 0o644, startScript(shown, paths)],
    ['file', `${root}/first/runc`, 0o755, runtimeScript(plan)],
    ...CLIENTS.map((name): Step => ['file', `${ENGINE_CLIENTS}/${name}`, 0o755, CLIENT_SCRIPT]),
    ...(plan.system ? [] : CLIENTS).map((name): Step => ['link', `/usr/bin/${name}`, `${ENGINE_CLIENTS}/${name}`]),
    ...['', root].map((top): Step => ['link', `${top}/var/run`, '/run']),
    ['engine', SOCKET, root],
  ];
}
