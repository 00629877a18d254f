// Runs the person's own ssh or kubectl.
import { Duplex } from 'node:stream';
import { VitrineError } from '../../contract/errors.ts';
import { DEFAULT_PATH, findProgram } from '../../system/search-path.ts';
import { lastWords, start, type Tool } from '../hosted/tool.ts';
import type { Link } from './transport.ts';

const PATIENCE_MS = 5000;

export function clientProgram(name: string, env: Record<string, string>): Tool {
  const path = findProgram(name, env.PATH ?? DEFAULT_PATH, '/');
  if (path === null) throw new VitrineError('unavailable', `${name} is not on your PATH, outside your projects.`);
  return { path, env };
}

/** A program whose standard streams lead to the remote's shell. */
export function linkThrough(program: Tool, args: string[]): Omit<Link, 'release'> {
  const { child, ended } = start(program, args);
  return {
    stream: Duplex.from({ readable: child.stdout, writable: child.stdin }).on('error', () => undefined),
    ended: ended.then(({ succeeded, errors }) => ({ succeeded, lastWords: lastWords(errors) })),
    // The helper ends the box when its input closes, and then the program ends by itself.
    hangUp() {
      child.stdin.destroy();
      setTimeout(() => child.kill('SIGKILL'), PATIENCE_MS).unref();
    },
  };
}
