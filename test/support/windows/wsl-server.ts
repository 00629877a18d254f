import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import type { Folder } from '../folder.ts';

/** Runs the stand-in `wsl.exe` for each call of wsl-client.cjs. `drive` is where Linux has `C:\`. */
export async function serveWsl(folder: Folder, onLinux: (path: string) => string, drive: string) {
  const read = (name: string) => readFileSync(join(import.meta.dirname, '../hosted', name), 'utf8');
  await folder.write('linux_system.py', read('linux_system.py'));
  await folder.write('drive', drive);
  const program = await folder.write('wsl.exe', read('wsl.py'), 0o755);
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    let head = Buffer.alloc(0);
    const reply = (what: string, value: unknown) => socket.write(`${JSON.stringify([what, value])}\n`);
    const begin = (chunk: Buffer) => {
      head = Buffer.concat([head, chunk]);
      const end = head.indexOf('\n');
      if (end < 0) return;
      const args = JSON.parse(head.toString('utf8', 0, end)) as string[];
      const child = spawn(program, args.includes('--exec') ? args : args.map(onLinux), { env: { WSL_UTF8: '1' } });
      child.stdin.on('error', () => undefined).write(head.subarray(end + 1));
      socket.off('data', begin).pipe(child.stdin);
      socket.on('close', () => child.stdin.end());
      for (const name of ['stdout', 'stderr'] as const)
        child[name].on('data', (bytes: Buffer) => reply(name, bytes.toString('base64')));
      child.on('close', (code) => {
        // Wine can neither see nor remove the link that the self-test leaves.
        spawnSync('find', [join(drive, 'users'), '-path', '*/trials/*', '-type', 'l', '-delete']);
        reply('exit', code ?? 1);
        socket.end().resume();
      });
    };
    socket.on('error', () => undefined).on('data', begin);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}
