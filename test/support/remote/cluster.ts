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

/** Stands in for a cluster that gives every pod the runtime's seccomp filter, under which no namespace can be made. */
const FILTERING = `case " $* " in *" create "*)
  sed 's/"runAsUser":0/&,"seccompProfile":{"type":"RuntimeDefault"}/' | ${KUBECTL} "$@"; exit;; esac`;

/** Gives the machine kubectl, and the test host's cluster as its remote `farm`. */
export async function addClusterRemote(machine: Machine, flags: string[] = [], { filtering = false } = {}) {
  await machine.home.write('tools/kubectl', `#!/bin/sh\n${filtering ? FILTERING : ''}\nexec ${KUBECTL} "$@"\n`, 0o755);
  Object.assign(machine.env, { KUBECONFIG, PATH: `${machine.home.join('tools')}:${machine.env.PATH}` });
  await machine.ok(['remote', 'add', 'farm', 'kubernetes', '--image', IMAGE, ...flags]);
  // A test may want a broker of its own.
  await machine.stopBroker();
}
