// A real single-node Kubernetes in the test host's network, with mounts, processes and control groups of its own. It prints
// "ready", and ends with all its pods when its input does. It has run only on version 1 of control groups.
import { spawn } from 'node:child_process';
import { createHash, generateKeyPairSync, randomUUID } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, mkdtempSync, openSync, readFileSync, realpathSync } from 'node:fs';
import { symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { modules } from '../checkout.js';
import { Failure, main, output, status, succeeds } from '../commands.js';
import { clusterTools } from '../setup/remotes.js';
import { RUN } from './files.js';

/** @type {import('./index.js').Settings} */
const settings = JSON.parse(process.argv[3] ?? '');
const NODE_ADDRESS = '10.88.0.1';
const IMAGE = 'vitrine.test/box:1';
const KUBECONFIG = `${RUN}/kubeconfig`;
/** The kubelet writes these unless they already hold what it wants, so it is shown files that do. */
const WANTED_OF_KERNEL = {
  'vm/overcommit_memory': 1,
  'vm/panic_on_oom': 0,
  'kernel/panic': 10,
  'kernel/panic_on_oops': 1,
  'kernel/keys/root_maxkeys': 1_000_000,
  'kernel/keys/root_maxbytes': 25_000_000,
};

/** @param {string[]} args */
const mount = (...args) => output('mount', ['--no-mtab', ...args], { cwd: '/' });

/** @type {(path: string, content: unknown) => string} */
function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}

function outside() {
  for (const { group } of settings.clusterGroups) {
    mkdirSync(group, { recursive: true });
    for (const name of ['cpuset.cpus', 'cpuset.mems'])
      if (existsSync(join(group, name))) writeFileSync(join(group, name), readFileSync(join(group, '..', name)));
    writeFileSync(join(group, 'cgroup.procs'), '0');
  }
  const namespaces = ['--mount', '--uts', '--ipc', '--cgroup', '--pid', '--kill-child', '--mount-proc'];
  const inner = [process.execPath, import.meta.filename, 'inside', JSON.stringify(settings)];
  return status('unshare', [...namespaces, 'sh', '-c', '"$@"; exit $?', 'init', ...inner]);
}

/** @param {string} work */
function seal(work) {
  for (const { hierarchy, group } of settings.clusterGroups) mount('--bind', group, hierarchy);
  // What is under net/ belongs to the test host's own namespace. Nothing else there can be written.
  mount('--bind', '/proc/sys/net', '/proc/sys/net');
  mount('--rbind', '/proc/sys', '/proc/sys');
  mount('-o', 'remount,bind,ro', '/proc/sys');
  for (const [name, value] of Object.entries(WANTED_OF_KERNEL))
    mount('--bind', write(join(work, 'kernel', name), `${value}\n`), `/proc/sys/${name}`);
  for (const folder of ['/var/log', '/var/lib', '/opt', '/usr/libexec'].filter(existsSync)) {
    mkdirSync(join(work, folder), { recursive: true });
    mount('--bind', join(work, folder), folder);
  }
  mount('--make-rshared', '/');
  output('hostname', ['node']);
  if (succeeds('ip', ['link', 'show', 'pods'])) return;
  output('ip', ['-batch', '-'], {
    input: `link add pods type bridge\naddress add ${NODE_ADDRESS}/16 dev pods\nlink set pods up\n`,
  });
}

/**
 * An image that holds next to nothing. Every container is lent this machine's programs, which spares packing them.
 * @param {string} work
 */
function packImage(work) {
  const [tree, archive] = [join(work, 'tree'), join(work, 'image')];
  write(join(tree, 'etc/passwd'), 'root:x:0:0::/root:/bin/sh\n');
  cpSync(join(clusterTools, 'debian/bin/busybox'), join(tree, 'busybox'));
  for (const name of ['bin', 'sbin', 'lib', 'lib64']) symlinkSync(`usr/${name}`, join(tree, name));
  const node = dirname(realpathSync(process.execPath));
  const config = {
    Cmd: ['/busybox', 'sleep', '1000000'],
    Env: [`PATH=${realpathSync(modules)}/.bin:${node}:/usr/local/bin:/usr/bin:/bin`],
  };
  mkdirSync(archive);
  output('tar', ['-cf', join(archive, 'layer.tar'), '-C', tree, '.']);
  const digest = createHash('sha256').update(readFileSync(join(archive, 'layer.tar')));
  const rootfs = { type: 'layers', diff_ids: [`sha256:${digest.digest('hex')}`] };
  write(join(archive, 'config.json'), {
    architecture: process.arch.replace('x64', 'amd64'),
    os: 'linux',
    config,
    rootfs,
  });
  write(join(archive, 'manifest.json'), [{ Config: 'config.json', RepoTags: [IMAGE], Layers: ['layer.tar'] }]);
  output('tar', ['-cf', `${archive}.tar`, '-C', archive, 'manifest.json', 'config.json', 'layer.tar']);
  return {
    file: `${archive}.tar`,
    lent: ['/usr', '/etc/alternatives', '/etc/ld.so.cache', dirname(node), realpathSync(modules)],
  };
}

/** @param {string} work */
async function inside(work) {
  process.env.PATH = [join(clusterTools, 'bin'), join(clusterTools, 'debian/usr/bin'), process.env.PATH].join(':');
  Object.assign(process.env, { KUBECONFIG, HOME: work, CONTAINERD_ADDRESS: `${work}/containerd.sock` });
  seal(work);
  /** @type {(program: string, flags: Record<string, string | boolean>) => void} */
  const start = (program, flags) => {
    const log = join(work, `${program}.log`);
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    spawn(program, args, { stdio: ['ignore', openSync(log, 'a'), openSync(log, 'a')] }).once('exit', () => {
      process.stderr.write(`${program} has ended:\n${readFileSync(log, 'utf8').slice(-2000)}\n`);
      process.exit(1);
    });
  };
  /** @type {(program: string, ...args: string[]) => Promise<void>} */
  const until = async (program, ...args) => {
    for (let tries = 0; !succeeds(program, args); tries++) {
      if (tries === 200) throw new Failure(`the cluster did not come up: ${output(program, args)}`);
      await delay(1000);
    }
  };

  const token = randomUUID();
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const key = write(join(work, 'accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  write(KUBECONFIG, {
    ...{ apiVersion: 'v1', kind: 'Config', 'current-context': 'test' },
    clusters: [{ name: 'test', cluster: { server: `https://${NODE_ADDRESS}:6443`, 'insecure-skip-tls-verify': true } }],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
  });
  start('etcd', { 'data-dir': join(work, 'etcd'), 'unsafe-no-fsync': true });
  start('kube-apiserver', {
    'etcd-servers': 'http://127.0.0.1:2379',
    'cert-dir': join(work, 'certificates'),
    'token-auth-file': write(join(work, 'tokens'), `${token},admin,admin,system:masters\n`),
    'service-account-key-file': key,
    'service-account-signing-key-file': key,
    'service-account-issuer': 'https://cluster.test',
    'service-cluster-ip-range': '10.96.0.0/24',
    'advertise-address': NODE_ADDRESS,
    'kubelet-preferred-address-types': 'InternalIP',
  });

  const image = packImage(work);
  const spec = JSON.parse(output('ctr', ['oci', 'spec']));
  spec.mounts = spec.mounts.filter((/** @type {{ destination: string }} */ each) => each.destination !== '/run');
  spec.mounts.push(
    ...image.lent.map((path) => ({ destination: path, source: path, type: 'bind', options: ['bind', 'ro'] })),
  );
  delete spec.process.rlimits;
  // This network plugin accepts a NetworkPolicy and does not enforce it, as on many real clusters.
  const network = { type: 'bridge', bridge: 'pods', ipam: { type: 'host-local', subnet: '10.88.0.0/16' } };
  write(join(work, 'cni/pods.conflist'), { cniVersion: '1.0.0', name: 'pods', plugins: [network] });
  const containerd = `version = 2
    root = "${work}/containerd"
    state = "${work}/running"
    grpc = { address = "${work}/containerd.sock" }
    [plugins."io.containerd.grpc.v1.cri"]
    sandbox_image = "${IMAGE}"
    restrict_oom_score_adj = true
    disable_apparmor = true
    disable_hugetlb_controller = true
    netns_mounts_under_state_dir = true
    cni = { bin_dir = "${clusterTools}/debian/usr/lib/cni", conf_dir = "${work}/cni" }
    [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
    runtime_type = "io.containerd.runc.v2"
    base_runtime_spec = "${write(join(work, 'spec.json'), spec)}"\n`;
  start('containerd', { config: write(join(work, 'containerd.toml'), containerd) });
  await until('ctr', '-n', 'k8s.io', 'images', 'import', image.file);
  await until('kubectl', 'get', '--raw=/readyz');

  const alone = { kubeconfig: KUBECONFIG, 'leader-elect': false, 'secure-port': '0' };
  start('kube-scheduler', alone);
  const controllers = 'serviceaccount,root-ca-cert-publisher,nodelifecycle,resourcequota,podgc';
  start('kube-controller-manager', { ...alone, controllers });
  const kubelet = {
    ...{ apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' },
    containerRuntimeEndpoint: `unix://${work}/containerd.sock`,
    authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
    authorization: { mode: 'AlwaysAllow' },
    ...{ cgroupsPerQOS: false, enforceNodeAllocatable: [], failSwapOn: false, makeIPTablesUtilChains: false },
    ...{ oomScoreAdj: 0, evictionHard: { 'memory.available': '1Mi' }, imageGCHighThresholdPercent: 100 },
  };
  start('kubelet', {
    kubeconfig: KUBECONFIG,
    config: write(join(work, 'kubelet.json'), kubelet),
    'node-ip': NODE_ADDRESS,
  });
  await until('kubectl', 'wait', '--for=condition=Ready', '--timeout=60s', 'node/node');
  await until('kubectl', 'get', 'serviceaccount', 'default');
  process.stdout.write('ready\n');
}

if (process.argv[2] === 'outside') await main(outside);
else {
  process.stdin.resume().once('end', () => process.exit());
  await main(() => inside(mkdtempSync('/tmp/cluster-')));
  if (process.exitCode) process.exit();
}
