import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { VitrineError } from '../contract/errors.ts';
import { isProgram, withoutOwnFolders } from './search-path.ts';

/** By absolute path: the broker's `PATH` may lead into a project, where a box could have left its own `xdg-open`. */
function opener(): string[] {
  if (process.platform === 'darwin') return ['/usr/bin/open'];
  if (process.platform === 'win32') {
    return [join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'rundll32.exe'), 'url.dll,FileProtocolHandler'];
  }
  const candidates = [
    process.env.BROWSER ?? '',
    '/usr/bin/xdg-open',
    '/usr/local/bin/xdg-open',
    '/run/current-system/sw/bin/xdg-open',
  ];
  return candidates.filter((path) => path.startsWith('/') && isProgram(path)).slice(0, 1);
}

/** Opens a URL in the person's browser, for a broker that has no window. */
export async function openInBrowser(url: string): Promise<void> {
  const [program, ...args] = opener();
  if (program === undefined) {
    throw new VitrineError(
      'unavailable',
      'No browser can be opened: install xdg-utils, or set BROWSER to a full path.',
    );
  }
  // xdg-open is a shell script, which looks up the programs that it runs.
  const env = { ...process.env, PATH: withoutOwnFolders(process.env.PATH) };
  const child = spawn(program, [...args, url], { cwd: '/', env, stdio: 'ignore', detached: true });
  child.unref();
  await once(child, 'spawn');
}
