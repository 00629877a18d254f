// Signs a box's commits with the person's OpenPGP key. The box's side, in `setup/tools/signing.ts`, is a script around
// curl, so this speaks just enough HTTP, on the socket that otherwise stands for the ssh agent.
import { messageOf } from '../contract/errors.ts';
import type { OpenPgp } from './box-gateway.ts';
import { MAX_AGENT_MESSAGE_BYTES } from './limits.ts';
import type { Passage } from './passage.ts';
import { Refusal } from './refusal.ts';
import type { Parsed } from './wire/parsed.ts';
import { headLength } from './wire/proxy-opening.ts';
import { readParsed } from './wire/read.ts';

interface Asked {
  path: string;
  key: string;
  body: Buffer;
}

function parseAsked(bytes: Buffer): Parsed<Asked> {
  const start = headLength(bytes);
  if (start === null) return null;
  const head = bytes.toString('utf8', 0, start);
  const header = (name: string): string => new RegExp(`^${name}: (.*)$`, 'im').exec(head)?.[1] ?? '';
  const consumed = start + Number(/^\d+/.exec(header('content-length'))?.[0] ?? 0);
  const value = { path: head.split(' ')[1] ?? '', key: header('key'), body: bytes.subarray(start, consumed) };
  return bytes.length < consumed ? null : { value, consumed };
}

/** The same key signs mail and releases, so nothing but git's own objects is accepted. */
function purposeOf(body: Buffer): string {
  const text = body.toString();
  const kinds = {
    commit: /^tree [\da-f]{40,64}\n/,
    tag: /^object [\da-f]{40,64}\n/,
    push: /^certificate version 0\.1\n/,
  };
  const kind = Object.entries(kinds).find(([, start]) => start.test(text))?.[0];
  if (kind === undefined) throw new Refusal(403, 'Vitrine signs only commits, tags and pushes with your OpenPGP key.');
  return `The ${kind} “${/\n\n(.{0,80})/.exec(text)?.[1] ?? ''}”`;
}

async function answer(passage: Passage, openPgp: OpenPgp, { path, key, body }: Asked): Promise<string> {
  if (path === '/public-keys') return openPgp.publicKeys();
  if (path === '/fingerprints') return (await openPgp.fingerprints()).map((each) => `${each}:6:\n`).join('');
  const detail = purposeOf(body);
  const [fingerprint] = await openPgp.fingerprints(key);
  if (fingerprint === undefined) throw new Refusal(403, 'gpg has no secret key of that name outside the box.');
  await passage.require({ kind: 'sign', target: `OpenPGP:${fingerprint}`, detail });
  return openPgp.sign(fingerprint, body);
}

export async function serveOpenPgp(passage: Passage, openPgp: OpenPgp): Promise<void> {
  const asked = await readParsed(passage.stream, parseAsked, { maxBytes: MAX_AGENT_MESSAGE_BYTES });
  const text = asked ? await answer(passage, openPgp, asked).catch(messageOf) : '';
  passage.endWith(Buffer.from(`HTTP/1.1 200 OK\r\nContent-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`));
}
