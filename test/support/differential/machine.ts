import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import type { Case } from './index.ts';

const same = (name: string, does: string, shows: Case['shows']): Case => ({ name, does, shows });
const SHOT = '/tmp/differential-shot.png';

export const machineCases: Case[] = [
  same('lscpu and nproc count the processors', "lscpu | grep -E '^(CPU.s.|Model name|Thread)'; nproc", /CPU\(s\): +\d/),
  same('dpkg knows what is installed', "dpkg-query -W -f '${Status}' git", 'install ok installed'),
  same(
    'the date, the zone and the system’s name are the host’s',
    'date +%Z; uname -sr; . /etc/os-release; echo $ID',
    'Linux',
  ),
  same('the user has a name', 'id -un; whoami', 'tester\ntester'),
  same(
    'shared memory and semaphores work',
    "python3 -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1]))'",
    '[1]',
  ),
  same('a pseudo-terminal can be opened', "python3 -c 'import os; print(os.isatty(os.openpty()[1]))'", 'True'),
  same('process substitution and /dev/stdin work', "echo a | bash -c 'cat <(echo b) /dev/stdin'", 'b\na'),
  same(
    'a dev server can be reached by its own project',
    `node -e 'const s = require("http").createServer((_, r) => r.end("up")).listen(5199, async () => {
       console.log(await (await fetch("http://localhost:5199")).text()); process.exit() })'`,
    'up',
  ),
  same('a port that nobody listens on refuses at once', 'redis-cli -p 6391 ping 2>&1', 'Connection refused'),
  same(
    'an installer fills a folder in home and renames it',
    'mkdir ~/.tool.tmp && cd ~/.tool.tmp && for i in $(seq 200); do echo $i > f$i; done; cd; mv ~/.tool.tmp ~/.tool && ls ~/.tool | wc -l',
    /^200/,
  ),
  same(
    'a quick installer unpacks into a folder in home and renames it',
    `mkdir -p t/lib; (cd t/lib; seq 600 | xargs touch); cp -r t ~/.quick.tmp && mv ~/.quick.tmp ~/.quick && ls ~/.quick/lib | wc -l
     rm -r ~/.quick && echo removed`,
    '600\nremoved',
  ),
  same('a login shell keeps the person’s programs', "bash -c 'command -v git'; sh -lc 'git last'", 'Start'),
  same('file modes follow the usual mask', 'touch a; mkdir d; stat -c %a a d', '644\n755'),
  {
    name: 'the shell’s aliases stay outside',
    does: "bash -ic 'echo ${DEPLOY_TOKEN:+set}' 2>/dev/null",
    shows: /^set/,
    explained: /shell's start-up files/,
  },
  {
    name: 'a database on the host’s loopback asks',
    given: ({ origin }) =>
      origin.tcp('127.0.0.1', (socket) => socket.on('data', () => socket.write('+PONG\r\n')), { port: 6379 }),
    does: 'redis-cli ping',
    shows: 'PONG',
    asks: [/^connect (localhost|127.0.0.1):6379/],
  },
  {
    name: 'a file of the person’s in /tmp asks',
    given: ({ machine }) => (writeFileSync(SHOT, 'a picture'), machine.defer(() => rmSync(SHOT))),
    does: `cat ${SHOT}`,
    shows: 'a picture',
    asks: [/^read \/tmp\/differential-shot.png/],
  },
  {
    name: 'a socket that a flag names is reached',
    given: async ({ machine }) => {
      const server = createServer((socket) => socket.end('a daemon'));
      await once(server.listen(machine.home.folder('run').join('daemon.sock')), 'listening');
      machine.defer(() => server.close());
    },
    flags: ['--allow-write', '../run/daemon.sock'],
    does: 'socat -u UNIX-CONNECT:$HOME/run/daemon.sock -',
    shows: 'a daemon',
  },
  {
    name: 'a device that a flag names is reached',
    flags: ['--allow-write', '/dev/fuse'],
    does: "stat -c '%F %t:%T' /dev/fuse; : <> /dev/fuse && echo opened",
    shows: 'character special file a:e5\nopened',
  },
  {
    name: 'a variable of the shell is offered by name',
    given: () => undefined,
    does: 'echo "[$DATABASE_URL]"',
    shows: 'postgres://',
    explained: /Boxes do not get.*DATABASE_URL, STRIPE_SECRET_KEY.*vitrine project env/,
  },
  {
    name: 'a remembered variable comes from the shell',
    given: ({ machine }) => machine.ok(['project', 'env', 'DATABASE_URL']),
    does: 'echo $DATABASE_URL',
    shows: 'postgres://localhost/shop',
  },
];
