// The real Docker, inside the real QEMU guest.
import { request } from 'node:http';
import { freePort } from '../support/conformance/sites.ts';
import { lendImage } from '../support/guest-image.ts';
import { busybox, imageArchive, layer, startRegistry } from '../support/images.ts';
import type { Machine } from '../support/machine.ts';
import type { Origins } from '../support/origins.ts';
import { expect, test } from '../support/sandbox.ts';

const IMAGE = 'registry.example/tiny:1';

/** A real registry, at a public name and behind TLS. */
async function serveImage(machine: Machine, origin: Origins) {
  const registry = await startRegistry(machine);
  await registry.push('tiny:1', { layers: [busybox(), layer({ 'bin/httpd': { link: 'busybox' } })] });
  return origin.https('registry.example', (asked, response) => {
    const { method, headers } = asked;
    const passed = request(`http://${registry.host}${asked.url}`, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
    );
    asked.pipe(passed);
  });
}

const DOCKERFILE = `FROM ${IMAGE}
RUN --mount=type=cache,target=/cache mkdir /site && wget -qO /site/page http://example.com:8080
`;

const COMPOSE = `services:
  web:
    build: .
    command: httpd -f -p 80 -h /site
    ports: ['8080:80']
  client:
    image: ${IMAGE}
    command: sh -c 'for try in $$(busybox seq 60); do wget -qO /out/by-name http://web/page && exit; sleep 1; done'
    volumes: ['.:/out']
`;

test('containers are pulled, built, composed and published in a QEMU box, and their connections raise cards', async ({
  machine,
  vitrine,
  origin,
  project,
}) => {
  lendImage(machine);
  const broker = await machine.serve();
  const registry = await serveImage(machine, origin);
  // The port that Compose publishes later, which a captured connection must not keep from it.
  const site = await origin.http('example.com', 'hello\n', { port: 8080 });
  const other = await origin.http('example.org');
  await project.write('Dockerfile', DOCKERFILE);
  await project.write('compose.yaml', COMPOSE);
  // The gateway reads these connections, so the engine must trust it.
  await vitrine.ok(['rules', 'add', 'allow', 'connect', registry.target, '--read-only']);
  const port = await freePort();
  const run = machine.box.start('echo up; cat', ['--backend', 'qemu', '--name', 'vm', '--publish', `${port}:8080`]);
  await run.waitFor('up');
  const start = (script: string) =>
    vitrine.spawn(['exec', 'vm', 'sh', '-c', `${script} || tail /run/vitrine/engine/log >&2`], { stdin: '' });

  const fetching = start(`docker run --rm --user 101 ${IMAGE} sh -c 'cat /etc/flavour; wget http://no-such-service
    wget -qO- ${site.url}; wget -qO- ${other.url}; busybox head -1 $SSL_CERT_FILE'`);
  for (const [{ target }, effect] of [
    [site, 'allow'],
    [other, 'deny'],
  ] as const) {
    const prompt: any = await Promise.race([broker.nextPrompt(), fetching.done]);
    expect(prompt.target, fetching.stderr).toBe(target);
    await broker.answer(prompt, effect, ['--scope', 'box', '--exact']);
  }
  const fetched = await fetching.done;
  expect(fetched.stdout, fetched.stderr).toBe('busybox\nhello\n-----BEGIN CERTIFICATE-----\n');
  expect(fetched.stderr).toContain("bad address 'no-such-service'");
  expect(fetched.stderr).not.toContain('WARNING');
  expect(other.requests).toEqual([]);
  expect(registry.requests.map(({ url }) => url)).toContain('/v2/tiny/manifests/1');

  const composed = await start('docker compose up -d >&2 && docker wait project_client_1 && cat by-name').done;
  expect(composed.stdout, composed.stderr).toBe('0\nhello\n');
  expect(await (await fetch(`http://127.0.0.1:${port}/page`)).text()).toBe('hello\n');
  const bridged = await start(`docker run --rm ${IMAGE} wget -qO- http://172.17.0.1:8080/page &&
    docker exec project_web_1 sh -c 'ls $SSL_CERT_FILE'`).done;
  expect(bridged.stdout, bridged.stderr).toBe('hello\n/dev/vitrine-trust/bundle.pem\n');
  expect(run.stderr).toContain('volumes go when the box ends');

  await vitrine.ok(['stop', 'vm']);
  await vitrine.ok(['apply', 'vm']);
  expect(await project.read('by-name')).toBe('hello\n');
});

test('a box on an image that lacks Docker, and even a C library, has the engine too', async ({
  machine,
  origin,
  project,
}) => {
  lendImage(machine);
  const registry = await serveImage(machine, origin);
  await project.write('note', 'from the project\n');
  const image = imageArchive(machine, { layers: [busybox()] });
  const run = await machine.box.sh(
    `docker run --rm -v "$PWD:/in" ${IMAGE} cat /in/note; docker compose version --short`,
    [...['--backend', 'qemu', '--image', image, '--allow-net', registry.target]],
  );
  expect(run.stdout, run.stderr).toMatch(/^from the project\n\d+\.\d+/);
});

test('a box with no engine is told where there is one', async ({ machine, box, home }) => {
  await home.write('tools/docker', '#!/bin/sh\nexit 1\n', 0o755);
  const env = { PATH: `${home.join('tools')}:/usr/bin:/bin` };
  const image = imageArchive(machine, { layers: [busybox()] });
  for (const flags of [[], ['--image', image]]) {
    const run = await box.sh('docker ps', flags, { env });
    expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining('vitrine run --backend qemu') });
  }
});
