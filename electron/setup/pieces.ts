import type { Piece } from './contribution.ts';
import { toolEnvironment } from './tools/environment.ts';
import { git } from './tools/git.ts';
import { logins } from './tools/logins.ts';
import { packageManagers } from './tools/package-managers.ts';
import { ssh } from './tools/ssh.ts';

/** What comes along besides the agent's own set-up, in the order in which it is listed. Each piece heeds `bare` itself. */
export const PIECES: Piece[] = [git, ssh, packageManagers, toolEnvironment, logins];
