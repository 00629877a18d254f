// A real Debian system and real packages for it. Both are made before the test host starts, since that needs the network.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { layer } from './images.ts';
import type { Origins } from './origins.ts';

const FOLDER = '/home/cache/debian';
export const REPOSITORY = 'packages.example.com';

/** Its one source of packages is `REPOSITORY`. */
export function debian(): Buffer[] {
  if (!existsSync(FOLDER)) throw new Error('there is no Debian system: "npm run test:full" makes it');
  const sources = `deb [trusted=yes] http://${REPOSITORY}/ ./\n`;
  return [readFileSync(join(FOLDER, 'root.tar')), layer({ 'etc/apt/sources.list': sources })];
}

/** Serves Redis and what it depends on. */
export function serveRepository(origin: Origins) {
  return origin.http(REPOSITORY, (request, response) => {
    const file = join(FOLDER, 'repository', basename(decodeURIComponent(request.url!)));
    if (existsSync(file)) response.end(readFileSync(file));
    else response.writeHead(404).end();
  });
}

/** A layer with some of this machine's programs, which is of the same release, and the libraries that they need. */
export function withPrograms(programs: string[], others: string[] = []): Buffer {
  const libraries = execFileSync('ldd', programs, { encoding: 'utf8' }).match(/(?<==> )\/\S+/g) ?? [];
  const files = [...programs, ...others, ...libraries].map((path) => join(realpathSync(dirname(path)), basename(path)));
  const options = ['--create', '--dereference', '--hard-dereference', '--directory', '/'];
  // A Node of the checkout's own goes where the image's PATH leads.
  const node = dirname(dirname(realpathSync(process.execPath)));
  if (!node.startsWith('/usr')) options.push(`--transform=s,^${node.slice(1)}/,usr/local/,`);
  return execFileSync('tar', [...options, ...new Set(files.map((path) => path.slice(1)))], { maxBuffer: 2 ** 30 });
}
