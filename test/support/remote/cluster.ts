import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { clusterTools } from '../../../scripts/setup/remotes.js';
import type { Machine } from '../machine.ts';

export const KUBECTL = join(clusterTools, 'bin/kubectl');
export const KUBECONFIG = '/run/test-host/kubeconfig';
export const IMAGE = 'vitrine.test/box:1';
/** Where the test host is, for a pod. */
export const NODE_ADDRESS = '10.88.0.1';

export async function kubectl(args: string[], object?: object) {
  const running = promisify(execFile)(KUBECTL, args, { env: { KUBECONFIG, HOME: '/tmp' }, maxBuffer: 1 << 26 });
  running.child.stdin!.end(object && JSON.stringify(object));
  return (await running).stdout;
}

export const pods = async (namespace = 'default'): Promise<any[]> =>
  JSON.parse(await kubectl(['get', 'pods', '-n', namespace, '-o', 'json'])).items;

/** Every pod gets the runtime's seccomp filter, under which no namespace can be made. */
const FILTER = 's/"runAsUser":0/&,"seccompProfile":{"type":"RuntimeDefault"}/';
const CUT_OFF = `s|"containers":|"initContainers":[${JSON.stringify({
  ...{ name: 'policy', image: IMAGE, securityContext: { capabilities: { add: ['NET_ADMIN'] } } },
  command: ['/busybox', 'ip', 'route', 'add', 'unreachable', `${NODE_ADDRESS}/32`],
})}],&|`;

/** Edits to each pod, which stand in for other clusters than the test host's. */
const CLUSTERS = {
  plain: '',
  filtering: FILTER,
  /** The pods that Vitrine's NetworkPolicy selects cannot reach the node. */
  enforcing: `${FILTER}; /managed-by/${CUT_OFF}`,
  /** No pod can. */
  distant: `${FILTER}; ${CUT_OFF}`,
};
export type ClusterKind = keyof typeof CLUSTERS;

/** Gives the machine kubectl, and the test host's cluster as its remote `farm`. */
export async function addClusterRemote(machine: Machine, flags: string[] = [], kind: ClusterKind = 'plain') {
  const edit = `case " $* " in *" create "*) sed '${CLUSTERS[kind]}' | ${KUBECTL} "$@"; exit;; esac`;
  await machine.home.write('tools/kubectl', `#!/bin/sh\n${CLUSTERS[kind] && edit}\nexec ${KUBECTL} "$@"\n`, 0o755);
  machine.env.KUBECONFIG ??= KUBECONFIG;
  machine.env.PATH = `${machine.home.join('tools')}:${machine.env.PATH}`;
  await machine.ok(['remote', 'add', 'farm', 'kubernetes', '--image', IMAGE, ...flags]);
  // A test may want a broker of its own.
  await machine.stopBroker();
}
