import { gzipSync } from 'node:zlib';
import { expect, test, until } from '../support/sandbox.ts';

const PROXY = '-x "$http_proxy" --noproxy ""';

test.for([
  ['caught', '--noproxy "*"'],
  ['by proxy', PROXY],
])('a request whose client has given up is never sent, %s', async ([, route], { box, broker, origin }) => {
  const site = await origin.http('shop.example', 'ordered');
  const run = box.start(
    `head -c 500000 /dev/zero > big; for body in ORDER @big; do curl -s ${route} -m1 --data-binary $body ${site.url}/stale; done
     echo gave up; read go; curl -s ${route} -d ORDER ${site.url}/fresh`,
  );
  const prompt = await broker.nextPrompt();
  await run.waitFor('gave up');
  await broker.answer(prompt, 'allow');
  run.write('\n');
  expect((await run.done).stdout).toBe('gave up\nordered');
  expect(site.requests.map(({ url }) => url)).toEqual(['/fresh']);
});

test('a send whose client has given up is never sent', async ({ box, broker, machine, origin }) => {
  const site = await origin.http('shop.example', 'ok');
  await machine.ok(['rules', 'add', 'allow', 'connect', site.host, '--read-only']);
  const run = box.start(`curl -s -m2 -d ORDER ${site.url}/stale; echo gave up; read go; curl -s ${site.url}/fresh`);
  const prompt = await broker.nextPrompt();
  await run.waitFor('gave up');
  await broker.answer(prompt, 'allow');
  run.write('\n');
  await run.done;
  expect(site.requests.map(({ url }) => url)).toEqual(['/fresh']);
});

test('plain HTTP by proxy ends as it would without a box', async ({ box, origin }) => {
  const site = await origin.http('plain.example', (request, response) => {
    const { socket } = request;
    if (request.url === '/reset') {
      socket.write('HTTP/1.1 200 OK\r\n\r\nhalf');
      setTimeout(() => socket.resetAndDestroy(), 300);
    } else if (request.url === '/whole') socket.end('HTTP/1.1 200 OK\r\n\r\nwhole');
    else if (request.url === '/early') {
      socket.write('HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\nConnection: close\r\n\r\n', () => socket.destroy());
    } else request.resume().on('end', () => response.end('fine'));
  });
  const curl = `curl -s ${PROXY}`;
  const { stdout } = await box.sh(
    `${curl} ${site.url}/reset || echo " failed"; ${curl} ${site.url}/whole && echo " ended"
     head -c 20000000 /dev/zero > big
     for round in 1 2 3; do ${curl} -H Expect: --data-binary @big -w '%{http_code}\n' ${site.url}/early; done
     ${curl} --http2 ${site.url}; ${curl} --http2 -d body ${site.url}`,
    ['--allow-net', site.host],
  );
  expect(stdout).toBe('half failed\nwhole ended\n413\n413\n413\nfinefine');
});

test('a host with a secret takes ?key=name, serves part of a compressed file, and logs a POST once', async ({
  box,
  broker,
  machine,
  origin,
}) => {
  const packed = gzipSync('text '.repeat(1000));
  const site = await origin.https('api.example', ({ url }, response) => {
    if (url !== '/part') return void response.end('ok');
    response.writeHead(206, { 'content-encoding': 'gzip', 'content-range': `bytes 0-19/${packed.length}` });
    response.end(packed.subarray(0, 20));
  });
  await machine.ok(['secret', 'set', 'TOKEN', '--host', site.host], { stdin: 'real-secret-value' });
  await machine.ok(['rules', 'add', 'allow', 'connect', site.host, '--read-only']);
  const run = box.start(
    `curl -s '${site.url}/?key=name'; curl -so /dev/null -w '%{http_code}' '${site.url}/?key=AIzaSyA-someone-elses-key-0123456789'
     curl -s -r 0-19 ${site.url}/part | wc -c; curl -s -H "Authorization: Bearer $TOKEN" -d x ${site.url}/post`,
    ['--secret', 'TOKEN'],
  );
  await broker.answer(await broker.nextPrompt(), 'allow');
  expect((await run.done).stdout).toBe('ok40320\nok');
  const posts = async () => (await broker.log()).filter(({ reason }: any) => reason.startsWith('POST'));
  await until(async () => (await posts()).length > 0);
  expect(await posts()).toHaveLength(1);
  expect(await broker.log()).toContainEqual(expect.objectContaining({ decision: 'deny', rule: 'guard' }));
});
