import type { Duplex } from 'node:stream';
import type { Denied } from '../policy/decision.ts';
import type { BoxHost } from './backend.ts';

const reason = "Vitrine's own boxes get nothing beyond their files";
const refusal: Denied = { effect: 'deny', rule: null, reason, remedy: null, quiet: false };
const hangUp = (stream: Duplex): void => void stream.destroy();

/** The host of a box that Vitrine starts for itself. It grants nothing. */
export const closedHost: BoxHost = {
  authority: {
    peek: () => refusal,
    request: () => Promise.resolve(refusal),
    refuse: () => undefined,
    exceptionsBeneath: () => [],
    patternsBeneath: () => [],
    fileGrants: () => [],
    onChange: () => () => undefined,
  },
  proxied: hangUp,
  captured: hangUp,
  signing: hangUp,
  openUrl: () => Promise.resolve(refusal.reason),
  hostLoopbackPorts: () => [],
  notice: () => undefined,
};
