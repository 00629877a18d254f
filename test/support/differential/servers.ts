// The servers that the furnished home's person works with.
import { spawn } from 'node:child_process';
import { rmSync, symlinkSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { gitOverHttp } from '../git-server.ts';
import { canary, onHost } from './home.ts';
import type { World } from './index.ts';

const BARE = 'git clone -q --bare . ~/served/shop.git';

/** `https://git.example/shop.git`, which wants the login that git's helper has saved. */
export async function forgeOverHttps({ machine, origin }: World) {
  await onHost(machine, BARE);
  machine.env.GIT_SSL_CAINFO = origin.caFile;
  return origin.https('git.example', gitOverHttp(machine.home.join('served'), canary('git')));
}

/** `forge:served/shop.git`, under the name that the person's ssh settings give it, with its key among their known hosts. */
export async function forgeOverSsh({ machine, origin }: World) {
  const { home } = machine;
  await onHost(
    machine,
    `${BARE}; ssh-keygen -q -t ed25519 -N '' -f ~/served/host
     echo "git.example $(cat ~/served/host.pub)" > ~/.ssh/known_hosts`,
  );
  // Outside a box, ssh finds the home folder in /etc/passwd and not in HOME.
  const link = join(userInfo().homedir, '.ssh');
  symlinkSync(home.join('.ssh'), link);
  machine.defer(() => rmSync(link));
  const settings = [`AuthorizedKeysFile=${home.join('.ssh/id_ed25519.pub')}`, 'StrictModes=no', 'UsePAM=no'];
  const sshd = ['-i', '-f', '/dev/null', '-h', home.join('served/host'), ...settings.flatMap((each) => ['-o', each])];
  return origin.tcp(
    'git.example',
    (socket) => {
      const server = spawn('/usr/sbin/sshd', sshd, { stdio: ['pipe', 'pipe', 'ignore'] });
      socket.pipe(server.stdin.on('error', () => {}));
      server.stdout.pipe(socket);
    },
    { port: 22 },
  );
}

/** A script that packs `tiny-1.0.0.tgz`, whose install script would leave a mark, in the current folder. */
export const PACK_TINY = `mkdir package
  echo '{"name":"tiny","version":"1.0.0","bin":{"tiny":"cli.js"},"scripts":{"postinstall":"touch ran"}}' > package/package.json
  printf '#!/usr/bin/env node\\nconsole.log("tiny runs")\\n' > package/cli.js
  tar czf tiny-1.0.0.tgz package; rm -r package`;

/** The private registry of `~/.npmrc`, which has `@acme/tiny` and answers `refusal` to anyone without the token. */
export async function privateRegistry({ machine, origin }: World, refusal = 401) {
  await onHost(machine, `mkdir -p ~/served; cd ~/served; ${PACK_TINY}`);
  const { stdoutBytes: tarball } = await machine.exec(['cat', machine.home.join('served/tiny-1.0.0.tgz')]);
  const version = { name: '@acme/tiny', version: '1.0.0', dist: { tarball: 'https://npm.acme.example/tiny.tgz' } };
  const listing = JSON.stringify({
    name: '@acme/tiny',
    'dist-tags': { latest: '1.0.0' },
    versions: { '1.0.0': version },
  });
  return origin.https('npm.acme.example', (request, response) => {
    if (request.headers.authorization !== `Bearer ${canary('npm')}`) response.writeHead(refusal).end();
    else response.end(request.url!.endsWith('.tgz') ? tarball : listing);
  });
}
