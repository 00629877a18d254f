import { Argument, type Command } from 'commander';
import { ensureGuestHelper, ensureHelpers } from '../../system/first-build.ts';
import { say } from '../output.ts';

const BACKENDS = ['wsl', 'apple-container'] as const;

export function register(program: Command): void {
  program
    .command('setup')
    .description('make the Linux system that WSL or Apple container runs boxes in')
    .addArgument(new Argument('<backend>').choices(BACKENDS))
    .option(
      '--from <source>',
      'your own system in place of Debian: a root archive for wsl, an image for apple-container',
    )
    .option('--force', 'bring the newest packages and agents, even if it is set up')
    .action(async (backend: (typeof BACKENDS)[number], flags: { from?: string; force?: boolean }) => {
      await ensureHelpers();
      await ensureGuestHelper();
      const { setUpBackend } = await import('../../broker/main.ts');
      await setUpBackend(backend, { ...flags, say });
      say(`Ready. Start a box with: vitrine run --backend ${backend} claude`);
    });
}
