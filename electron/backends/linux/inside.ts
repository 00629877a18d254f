// What a box finds at fixed places. The ports, sockets and descriptors are also in native-helpers/box/inside.h.
import { BOX_RUNTIME } from '../../system/places.ts';
import type { Plan } from '../plan.ts';

export const INIT = `${BOX_RUNTIME}/init`;
export const PROGRAMS = `${BOX_RUNTIME}/bin`;
export const SOCKETS = `${BOX_RUNTIME}/sockets`;
export const OPENER = `${PROGRAMS}/xdg-open`;
/** In a box that has a container engine: `docker` and `docker-compose`. */
export const ENGINE_CLIENTS = `${BOX_RUNTIME}/engine/bin`;
const CLIPBOARD = `${BOX_RUNTIME}/clipboard`;
/** Stand-ins that say why there is no clipboard. They are also named in native-helpers/common/clipboard.c. */
export const CLIPBOARD_TOOLS: string[] = ['xclip', 'xsel', 'wl-paste', 'wl-copy'].map((name) => `${CLIPBOARD}/${name}`);

export const RUN_BYTES = 64 * 1024 ** 2;

export const PROXY_PORT = 61080;
export const CAPTURE_PORT = 61081;
export const RESOLVER = '127.0.0.53';
/** Always means the host's loopback, whatever listens in the box. */
export const HOST_NAME = 'host.vitrine.internal';

export const FD_FILTER = 5;
export const FD_FIRST_SOURCE = 6;

export function boxEnvironment({ env, signing }: Pick<Plan, 'env' | 'signing'>): string[] {
  const proxy = `http://127.0.0.1:${PROXY_PORT}`;
  const direct = 'localhost,127.0.0.1,::1,0.0.0.0,.localhost';
  const all = {
    BROWSER: OPENER,
    ...(signing && { SSH_AUTH_SOCK: `${SOCKETS}/ssh-agent` }),
    HTTP_PROXY: proxy,
    HTTPS_PROXY: proxy,
    NO_PROXY: direct,
    http_proxy: proxy,
    https_proxy: proxy,
    no_proxy: direct,
    ...env,
    // The opener is last, so that it shadows nothing: the system's own xdg-open, finding no desktop, runs $BROWSER.
    PATH: `${CLIPBOARD}:${env.PATH ?? '/usr/local/bin:/usr/bin:/bin'}:${PROGRAMS}`,
  };
  return Object.entries(all).map(([name, value]) => `${name}=${value}`);
}
