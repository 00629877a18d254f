// Preloaded into the real broker: stops it just before its Nth change to the file system, with SIGKILL.
// Only changes that match VITRINE_DIE_ON count, from the first that matches VITRINE_DIE_FROM.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

let counting = false;
let remaining = Number(process.env.VITRINE_DIE_AT);
for (const name of ['rename', 'unlink', 'rmdir', 'rm', 'mkdir', 'chmod', 'fchmod', 'link', 'symlink']) {
  const original = fs[`${name}Sync`];
  fs[`${name}Sync`] = (...args) => {
    const call = `${name} ${args.join(' ')}`;
    counting ||= new RegExp(process.env.VITRINE_DIE_FROM ?? '').test(call);
    if (counting && new RegExp(process.env.VITRINE_DIE_ON ?? '').test(call) && --remaining === 0) {
      process.kill(process.pid, 'SIGKILL');
    }
    return original(...args);
  };
}
syncBuiltinESMExports();
