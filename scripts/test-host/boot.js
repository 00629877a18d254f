// Runs first inside the test host's namespaces, while it may still mount and configure; then drops every privilege.
import { spawn } from 'node:child_process';
import { realpathSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Failure, main, output, status, succeeds } from '../commands.js';
import { root } from '../checkout.js';
import { enterGroups } from './cgroups.js';
import { mountFiles, RUN, USER } from './files.js';
import { offerRemotes } from './remotes.js';

/** @type {import('./index.js').Settings} */
const settings = JSON.parse(process.argv[2] ?? '');
const { uid, gid } = settings;
const AS_USER = [
  ...(settings.startedAsRoot ? [`--reuid=${uid}`, `--regid=${gid}`, '--clear-groups'] : []),
  '--inh-caps=-all',
  '--ambient-caps=-all',
];
const SYSTEM_PATH = '/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin';
const OPEN_LOW_PORTS = '/proc/sys/net/ipv4/ip_unprivileged_port_start';

/**
 * Starts a program as the test user and waits for the line that says it is ready.
 * @param {string[]} command
 * @returns {Promise<{ pid: string, line: string }>}
 */
function startService(command) {
  const child = spawn('setpriv', [...AS_USER, ...command], { stdio: ['ignore', 'pipe', 'pipe'] });
  let errors = '';
  child.stderr.on('data', (chunk) => (errors = (errors + chunk).slice(-2000)));
  return new Promise((resolve, reject) => {
    child.stdout.once('data', (chunk) => resolve({ pid: String(child.pid), line: String(chunk).trim() }));
    child.on('close', () => reject(new Failure(`${command[0]} did not start: ${errors.trim()}`)));
  });
}

/**
 * Origins live in a second network namespace, so that their addresses are not the broker's own. The test user owns it,
 * which lets tests open listening sockets there. 10.203.0.0/24 stands for a company's private network.
 */
async function connectOrigins() {
  const hold = `echo 0 > ${OPEN_LOW_PORTS} && echo ready && exec tail -f /dev/null`;
  const { pid } = await startService(['unshare', '--map-root-user', '--net', 'sh', '-c', hold]);
  writeFileSync(OPEN_LOW_PORTS, '0');
  const near = `link set lo up
    link add eth0 type veth peer name origins netns ${pid}
    address add 203.0.113.1/24 dev eth0
    link set eth0 up
    route add 10.203.0.0/24 via 203.0.113.2\n`;
  const far = `link set lo up
    address add 203.0.113.2/24 dev origins
    link set origins up
    route add local 203.0.113.128/25 dev lo
    route add local 10.203.0.0/24 dev lo\n`;
  output('ip', ['-batch', '-'], { input: near });
  output('nsenter', ['--target', pid, '--net', 'ip', '-batch', '-'], { input: far });
  return pid;
}

function makeAuthority() {
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${RUN}/ca.key`];
  const certificate = ['-subj', '/CN=Test origins', '-addext', 'keyUsage=critical,keyCertSign', '-days', '2'];
  output('setpriv', [...AS_USER, 'openssl', 'req', '-x509', ...key, ...certificate, '-out', `${RUN}/ca.pem`]);
}

async function boot() {
  const wanted = /^(CI|TERM|NO_COLOR|FORCE_COLOR|DEBUG|ELECTRON_OVERRIDE_DIST_PATH|VITRINE_TEST_.*)$/;
  const passed = Object.fromEntries(Object.entries(process.env).filter(([name]) => wanted.test(name)));
  process.env = { PATH: SYSTEM_PATH };
  process.umask(0o022);
  enterGroups(settings.groups);
  mountFiles(settings);
  if (!succeeds('setpriv', [...AS_USER, 'test', '-r', `${root}/package.json`])) {
    throw new Failure(`the tests run as an unprivileged user, who cannot read the checkout: chmod -R go+rX ${root}`);
  }
  const xvfb = ['Xvfb', '-displayfd', '1', '-screen', '0', '1920x1200x24', '-nolisten', 'tcp', '-noreset'];
  const [origins, display] = await Promise.all([connectOrigins(), settings.display ? startService(xvfb) : undefined]);
  makeAuthority();
  if (settings.startedAsRoot) await offerRemotes(settings, AS_USER);
  return status('setpriv', [...AS_USER, ...settings.command], {
    env: {
      ...passed,
      PATH: `${realpathSync(dirname(process.execPath))}:${SYSTEM_PATH}`,
      HOME: `/home/${USER}`,
      USER,
      LANG: 'C.UTF-8',
      XDG_RUNTIME_DIR: `/run/user/${uid}`,
      NODE_EXTRA_CA_CERTS: `${RUN}/ca.pem`,
      VITRINE_TEST_ORIGINS_PID: origins,
      DISPLAY: display && `:${display.line}`,
    },
  });
}

await main(boot);
// The services would keep this process alive; they end with the namespace.
process.exit();
