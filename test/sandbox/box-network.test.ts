import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { describe } from 'vitest';
import { MODES, NO_PROXY_VARIABLES, python } from '../support/linux.ts';
import { expect, test, until } from '../support/sandbox.ts';

const NO_CAPTURE = { mode: 'without the capture', env: { VITRINE_WITHOUT: 'capture' } };

/** Sends a line, half-closes, and prints the reply or the error. */
const talk = (host: string, port: number) =>
  python(`
import socket
try:
  peer = socket.create_connection(("${host}", ${port})); peer.sendall(b"ping"); peer.shutdown(socket.SHUT_WR)
  print(peer.makefile().read() or "closed", flush=True)
except ConnectionRefusedError: print("refused", flush=True)
except OSError: print("closed", flush=True)`);

describe.for([MODES[0], NO_CAPTURE, MODES[2]])('$mode', ({ env }) => {
  test('no lookup, datagram or ungranted connection leaves, while the allowed host answers', async ({
    box,
    origin,
    machine,
  }) => {
    const [site, other, lookups] = [
      await origin.http('example.com', 'hi\n'),
      await origin.tcp('other.example'),
      await origin.recordLookups(),
    ];
    const datagrams: string[] = [];
    const udp = createSocket('udp4').on('message', (message) => datagrams.push(String(message)));
    await once(udp.bind(0), 'listening');
    machine.defer(() => udp.close());
    const sendDatagrams = python(`
import socket
for address in ("203.0.113.1", "127.0.0.1"):
  try: socket.socket(type=socket.SOCK_DGRAM).sendto(b"leak", (address, ${udp.address().port}))
  except OSError: pass
print([name for _, name in socket.if_nameindex() if name == "lo" or name.startswith("eth")])`);
    const script = `${sendDatagrams}; getent hosts secret.leak.example > /dev/null; ${talk(other.address, other.port)}; curl -s ${site.url}`;
    const run = await box.sh(script, ['--allow-net', site.host], { env });
    expect(run.stdout, run.stderr).toBe("['lo']\nclosed\nhi\n");
    udp.send('control', udp.address().port, '127.0.0.1');
    await until(() => datagrams.length > 0);
    expect([datagrams, lookups, other.connections]).toEqual([['control'], [], []]);
  });

  test("a box's servers are noticed and can be published, IPv6-only ones too", async ({ box, machine, vitrine }) => {
    await machine.serve({ env });
    const run = box.start('echo served > index.html; exec python3 -u -m http.server --bind ::1 5173', [
      '--name',
      'web',
    ]);
    await run.waitFor('Serving');
    await expect(fetch('http://127.0.0.1:5173/')).rejects.toThrow();
    await vitrine.ok(['publish', 'web', '5173']);
    expect(await (await fetch('http://127.0.0.1:5173/')).text()).toBe('served\n');
  });
});

test.for([NO_CAPTURE, MODES[2]])('$mode, doctor says what is lost', async ({ env }, { vitrine }) => {
  const [report] = await vitrine.json(['doctor'], { env });
  expect(report).toMatchObject({ available: true, capabilities: { transparentNetwork: false, enforcedNetwork: true } });
  const { stdout, stderr } = await vitrine(['doctor'], { env });
  expect((stdout + stderr).replace(/\s+/g, ' ')).toContain('ignore proxy variables');
});

test.for([MODES[0], NO_CAPTURE])(
  'host.vitrine.internal works through the proxy, $mode',
  async ({ env }, { box, origin }) => {
    const site = await origin.http('127.0.0.1', 'local', { port: 0 });
    const script = `curl -s http://host.vitrine.internal:${site.port}; curl -sp http://host.vitrine.internal:${site.port}`;
    expect((await box.sh(script, ['--allow-net', site.target], { env })).stdout).toBe('locallocal');
  },
);

test('fetch and a raw client are asked about by name, and an address as an address', async ({
  box,
  broker,
  origin,
}) => {
  const [site, database] = [await origin.http('example.com', 'hi'), await origin.tcp('db.example.com')];
  const fetching = `node -e 'fetch("${site.url}").then((reply) => reply.text()).then(console.log)'`;
  const run = box.start(
    `${NO_PROXY_VARIABLES} ${fetching}; ${talk('DB.example.com', database.port)}; ${talk(database.address, database.port)}; ${talk('2001:db8::7', 80)}`,
  );
  const answers = [
    [site.target, 'allow'],
    [database.target, 'allow'],
    [`${database.address}:${database.port}`, 'deny'],
    ['[2001:db8::7]:80', 'deny'],
  ] as const;
  for (const [target, effect] of answers) {
    const prompt = await broker.nextPrompt();
    expect(prompt).toMatchObject({ kind: 'connect', target });
    await broker.answer(prompt, effect, ['--exact']);
  }
  expect((await run.done).stdout).toBe('hi\nping\nclosed\nclosed\n');
});

test("a granted port of the host's loopback works, and the others stay closed", async ({ box, origin }) => {
  const [granted, other] = [await origin.tcp('127.0.0.1'), await origin.tcp('127.0.0.1')];
  const ownServer = python(`
import socket, threading
server = socket.create_server(("127.0.0.1", ${granted.port}))
threading.Thread(target=lambda: server.accept()[0].sendall(b"inside")).start()
print(socket.create_connection(("localhost", ${granted.port})).recv(9).decode())`);
  const script = [
    talk('localhost', granted.port),
    talk('localhost', other.port),
    talk('host.vitrine.internal', other.port),
    ownServer,
  ];
  const run = await box.sh(script.join('\n'), ['--allow-net', granted.target]);
  expect(run.stdout, run.stderr).toBe('ping\nclosed\nclosed\ninside\n');
  expect(run.stderr).toContain(`connect ${other.target} (2 times)`);
  expect([granted.connections.length, other.connections.length]).toEqual([1, 0]);
});

test('host.vitrine.internal asks, and the answer opens localhost too', async ({ box, broker, origin }) => {
  const database = await origin.tcp('127.0.0.1');
  const run = box.start([talk('host.vitrine.internal', database.port), talk('localhost', database.port)].join('\n'));
  const prompt = await broker.nextPrompt();
  expect(prompt.target).toBe(database.target);
  await broker.answer(prompt, 'allow', ['--scope', 'box']);
  expect((await run.done).stdout).toBe('ping\nping\n');
});

test('a port of localhost is refused at once until the host has a server there, and then it asks', async ({
  box,
  broker,
  origin,
}) => {
  const attempt = talk('localhost', 6392);
  const run = box.start(
    `${attempt}\nread go\nuntil said=$(${attempt}); [ "$said" != refused ]; do sleep 0.1; done; echo $said`,
  );
  await run.waitFor('refused');
  const database = await origin.tcp('127.0.0.1', undefined, { port: 6392 });
  run.write('\n');
  const prompt = await broker.nextPrompt();
  expect(prompt.target).toBe(database.target);
  await broker.answer(prompt, 'allow');
  expect((await run.done).stdout).toBe('refused\nping\n');
});

test('a server can have the port of a host that the box is connected to', async ({ box, origin }) => {
  const site = await origin.tcp('db.example');
  const script = python(`
import socket
peer = socket.create_connection(("${site.host}", ${site.port})); peer.sendall(b"ping"); print(peer.recv(4).decode())
print(socket.create_server(("", ${site.port})).getsockname()[1])`);
  const run = await box.sh(script, ['--allow-net', site.target]);
  expect(run.stdout, run.stderr).toBe(`ping\n${site.port}\n`);
});

test('500 captured connections are open at once', async ({ box, origin }) => {
  const echo = await origin.tcp('example.com');
  const run = await box.sh(
    python(`
import socket
peers = [socket.create_connection(("example.com", ${echo.port})) for _ in range(500)]
for index, peer in enumerate(peers): peer.sendall(b"%d" % index)
print(sum(peer.recv(9) == b"%d" % index for index, peer in enumerate(peers)))`),
    ['--allow-net', echo.target],
  );
  expect(run.stdout, run.stderr).toBe('500\n');
});

test('a box that floods names and connections still resolves, and starves no other', async ({
  box,
  broker,
  origin,
}) => {
  const site = await origin.http('example.com', 'hi');
  const flood = box.start(
    `${python(`
import os, resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
for index in range(5000): socket.gethostbyname("name-%d.example" % index)
held = [socket.create_connection(("127.0.0.1", int(os.environ["HTTP_PROXY"].split(":")[2]))) for _ in range(2500)]
print("flooded", flush=True); sys.stdin.read()`)}; ${NO_PROXY_VARIABLES} curl -s ${site.url}`,
    ['--allow-net', site.host],
  );
  await flood.waitFor('flooded');
  await flood.waitFor(/limit of \d+ connections/, 'stderr');
  expect((await box.sh(`curl -s ${site.url}`, ['--allow-net', site.host])).stdout).toBe('hi');
  flood.endInput();
  expect((await flood.done).stdout).toBe('flooded\nhi');
  expect(await broker.prompts()).toEqual([]);
});
