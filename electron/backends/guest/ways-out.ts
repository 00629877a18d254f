import type { Duplex } from 'node:stream';
import type { BoxHost } from '../backend.ts';
import { boxEnvironment, CLIPBOARD_TOOLS, OPENER, PROXY_PORT } from '../linux/inside.ts';
import { BOX_RUNTIME } from '../../system/places.ts';
import type { Plan } from '../plan.ts';
import { check, decodeNumber } from './frames.ts';

/** One set-up operation for the guest helper: its name, then its fields. docs/internals/guest-protocol.md lists them. */
export type Step = readonly [name: string, ...fields: (string | number)[]];

/** Where the helper's own file must be in the box, for programs there to run it as their browser. */
export const HELPER_IN_BOX = `${BOX_RUNTIME}/guest`;

/** On an image, in a system that `vitrine setup` made: that system's /usr/local, which has the agents. */
export const MACHINE_PROGRAMS = `${BOX_RUNTIME}/machine`;

/** On an image: the upper layer of the box's root, where the helper looks whether anything was written. */
export const UPPER_IN_BOX = `${BOX_RUNTIME}/written`;

const SIGNING_SOCKET = `${BOX_RUNTIME}/ssh-agent.sock`;
const SYSTEM_PATH = ['/usr/local/bin', '/usr/bin', '/bin'];
const MAX_URL_BYTES = 16 * 1024;

export function waysOutSteps(plan: Plan): Step[] {
  return [
    ...[OPENER, ...CLIPBOARD_TOOLS].map((path) => ['link', path, HELPER_IN_BOX] as const),
    ['listen', 'proxied', PROXY_PORT],
    ['listen', 'open-url', `${BOX_RUNTIME}/open.sock`],
    ...(plan.signing ? [['listen', 'signing', SIGNING_SOCKET] as const] : []),
  ];
}

/** The variables of every Linux box, as `NAME=value`. The guest's own programs come last on `PATH`. */
export function guestEnvironment(plan: Plan): string[] {
  const PATH = [...new Set([...(plan.env.PATH?.split(':') ?? []), ...SYSTEM_PATH])].join(':');
  const signing: Plan['env'] = plan.signing ? { SSH_AUTH_SOCK: SIGNING_SOCKET } : {};
  return boxEnvironment({ env: { ...signing, ...plan.env, PATH }, signing: false });
}

function serveOpenUrl(channel: Duplex, host: BoxHost): void {
  let url = Buffer.alloc(0);
  channel.on('data', (bytes: Buffer) => {
    url = Buffer.concat([url, bytes]);
    if (url.length > MAX_URL_BYTES) channel.destroy();
  });
  channel.on('end', () => {
    host.openUrl(url.toString()).then(
      (refusal) => channel.end(refusal ?? 'ok'),
      () => channel.destroy(),
    );
  });
}

/** Checks the fields of a guest's OPEN, and returns what takes the channel. */
export function wayOutFor(fields: string[], plan: Plan, host: BoxHost): (channel: Duplex) => void {
  const [kind, name = '', port] = fields;
  if (kind === 'captured') {
    check(fields.length === 3 && /^[\w.-]{1,253}$/.test(name), 'a malformed destination');
    const destination = { host: name, port: decodeNumber(port, 1, 65_535) };
    return (channel) => host.captured(channel, destination);
  }
  check(fields.length === 1, 'a malformed request for a channel');
  if (kind === 'proxied') return (channel) => host.proxied(channel);
  if (kind === 'open-url') return (channel) => serveOpenUrl(channel, host);
  check(kind === 'signing' && plan.signing, 'a request for a channel that it was not offered');
  return (channel) => host.signing(channel);
}
