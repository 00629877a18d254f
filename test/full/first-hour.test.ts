import { onHost, signCommits } from '../support/differential/home.ts';
import { attendedMachine } from '../support/differential/index.ts';
import { forgeOverHttps, PACK_TINY } from '../support/differential/servers.ts';
import { expect, test } from '../support/sandbox.ts';

test('installing, testing, serving, and pushing a signed commit raise five cards at most', async ({ origin }) => {
  const { machine, cards } = await attendedMachine(async (own) => {
    await signCommits(own);
    await forgeOverHttps({ machine: own, origin });
    await onHost(
      own,
      `git remote add origin ex:shop.git; npm config set registry https://mirror.example/; cd ~/served; ${PACK_TINY}`,
    );
    const { stdoutBytes: tarball } = await own.exec(['cat', own.home.join('served/tiny-1.0.0.tgz')]);
    const version = { name: 'tiny', version: '1.0.0', dist: { tarball: 'https://mirror.example/tiny.tgz' } };
    const listing = JSON.stringify({ name: 'tiny', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } });
    await origin.https('mirror.example', (request, response) =>
      response.end(request.url!.endsWith('.tgz') ? tarball : listing),
    );
  });
  try {
    const run = await machine.box.sh(
      `set -e; npm install -s tiny; npm test >/dev/null
       node -e 'require("http").createServer((_, r) => r.end("up")).listen(5173)' &
       curl -s --retry 30 --retry-connrefused --retry-delay 1 localhost:5173; kill $!
       git checkout -qb work
       for n in 1 2; do echo $n >> README.md; git add -A; git commit -qm "Step $n"; git push -qu origin work; done`,
    );
    expect(run, run.stderr).toMatchObject({ code: 0, stdout: 'up' });
    const pushed = await onHost(machine, "git -C ~/served/shop.git log -2 --format='%G? %s' work");
    expect(pushed).toBe('G Step 2\nG Step 1\n');
    process.stdout.write(`${cards.join('\n')}\n`);
    expect(cards.length, cards.join('\n')).toBeLessThanOrEqual(5);
  } finally {
    await machine.close();
  }
});
