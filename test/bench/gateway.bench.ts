// The way out of a real box: plain streams against sandbox-runtime's proxy, inspected ones against no sandbox at all.
import { copyFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { interleavedValues, time, type Bench } from './harness/index.ts';
import { memoryOfOtherProcesses } from './harness/memory.ts';
import { sandboxRuntimeCommandLine } from './harness/peers.ts';

const MEGABYTE = Buffer.alloc(1e6, 'data: some words\n\n');

function megabytes(count: number) {
  return Readable.from(Array.from({ length: count }, () => MEGABYTE));
}

export default async ({ quick, machine, origin, report }: Bench) => {
  const { project } = machine;
  copyFileSync(join(import.meta.dirname, 'gateway-client.py'), project.join('client.py'));
  await origin.tcp(
    'example.com',
    (socket) =>
      socket
        .on('end', () => socket.destroy())
        .once('data', (count) => {
          // The client closes: the peer's proxy can drop the end of a stream that the server closes.
          if (Number(count)) megabytes(Number(count)).pipe(socket, { end: false });
          else socket.end('.');
        }),
    { port: 80 },
  );
  await origin.https('api.anthropic.com', (request, response) => {
    let received = 0;
    request.on('data', (chunk) => (received += chunk.length));
    request.on('end', () => {
      if (request.method === 'PUT') megabytes(received / 1e6).pipe(response);
      else response.write('data: first\n\n', () => response.end('data: last\n\n'));
    });
  });
  await machine.serve();

  const srt = await sandboxRuntimeCommandLine(machine);
  const withKey = { flags: ['--profile', 'claude'], env: { ANTHROPIC_API_KEY: 'sk-ant-made-up-0123456789' } };
  const inBox = (script: string, { flags, env } = { flags: ['--allow-net', 'example.com'], env: {} }) =>
    machine.ok(['run', ...flags, '--', 'sh', '-c', script], { env });
  const figure = (run: (script: string) => Promise<unknown>, args: string) => async () => {
    rmSync(project.join('figure'), { force: true });
    await run(`python3 client.py ${args}`);
    return Number(await project.read('figure'));
  };
  const inSrt = async (script: string) =>
    srt(project.path, await project.write('client', `#!/bin/sh\n${script}`, 0o755));
  const rounds = { rounds: quick ? 1 : 3, warmUp: quick ? 0 : 1 };
  const captured = (script: string) => inBox(`HTTP_PROXY= ${script}`);
  for (const { measure, args, ...target } of [
    { measure: 'Throughput', args: `throughput example.com ${quick ? 200 : 400}`, unit: 'MB/s', atLeast: 2.5 },
    {
      measure: 'Connect and one round trip',
      args: `latency example.com ${quick ? 300 : 1000}`,
      unit: 'ms',
      atMost: 0.333,
    },
  ]) {
    const { peer, ...ours } = await interleavedValues(
      { CONNECT: figure(inBox, args), captured: figure(captured, args), peer: figure(inSrt, args) },
      rounds,
    );
    for (const [way, value] of Object.entries(ours)) {
      report({ measure: `${measure}, ${way}`, value, against: { name: 'sandbox-runtime', value: peer }, ...target });
    }
  }

  // A package arrives from a host that is allowed for reading only, which takes inspection.
  const fileSize = quick ? 200 : 300;
  await origin.https('example.com', (_, response) =>
    megabytes(fileSize).pipe(response.setHeader('content-length', fileSize * 1e6)),
  );
  copyFileSync(origin.caFile, project.join('origin.pem'));
  const download =
    (run: (script: string) => Promise<unknown>, flags = '') =>
    async () => {
      const curl = `curl -sSf ${flags} -o /dev/null -w '%{speed_download}' https://example.com/ > figure`;
      await run(`${curl} && ${curl}`);
      return Number(await project.read('figure')) / 1e6;
    };
  await machine.ok(['rules', 'add', 'allow', 'connect', 'example.com:443', '--read-only']);
  const speed = await interleavedValues(
    {
      inspected: download((script) => inBox(script, { flags: [], env: {} })),
      uninspected: download(inBox),
      peer: download(inSrt, '--cacert origin.pem'),
    },
    rounds,
  );
  const against = { name: 'sandbox-runtime, uninspected', value: speed.peer };
  report({ measure: 'HTTPS download, inspected', value: speed.inspected, unit: 'MB/s', against, atLeast: 1 });
  report({ measure: 'HTTPS download, uninspected', value: speed.uninspected, unit: 'MB/s', against });

  const args = `first-byte api.anthropic.com ${quick ? 300 : 1000}`;
  const unboxed = (script: string) => machine.exec(['sh', '-c', script], { env: { SSL_CERT_FILE: origin.caFile } });
  const first = await interleavedValues(
    { inspected: figure((script) => inBox(script, withKey), args), direct: figure(unboxed, args) },
    rounds,
  );
  report({
    measure: 'Added to first byte by a box with inspection, warm',
    value: first.inspected - first.direct,
    unit: 'ms',
    atMost: 2,
  });

  /** Uploads a body and gets as much back, while the memory of the broker, the inspector and the box is watched. */
  const transfer = async (size: number) => {
    const curl = 'curl -sS -T - -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/';
    let peak = 0;
    const watching = setInterval(() => (peak = Math.max(peak, memoryOfOtherProcesses())), 100);
    const ms = await time(() =>
      inBox(`test $(head -c ${size}MB /dev/zero | ${curl} | wc -c) = ${size * 1e6}`, withKey),
    ).finally(() => clearInterval(watching));
    return { peak, speed: (2 * size * 1000) / ms };
  };
  const size = quick ? 400 : 1000;
  const [small, large] = [await transfer(size / 4), await transfer(size)];
  report({
    measure: `Peak memory, ${size} MB inspected each way`,
    value: large.peak,
    unit: 'MiB',
    against: { name: 'a quarter of that', value: small.peak },
    atMost: 1.2,
  });
  report({ measure: 'Throughput with a secret, up and down', value: large.speed, unit: 'MB/s' });
};
