import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import type { OpenPgp } from './box-gateway.ts';
import { MAX_AGENT_MESSAGE_BYTES } from './limits.ts';
import { serveOpenPgp } from './openpgp.ts';
import type { Passage } from './passage.ts';
import { readParsed } from './wire/read.ts';
import { AGENT_FAILURE, parseAgentMessage, readAgentRequest } from './wire/ssh-agent.ts';

export interface Signers {
  agentSocket: string | null;
  openPgp: OpenPgp | null;
}

/** A key on a token waits for a touch, and an idle ssh keeps its agent's connection, so neither side is hurried. */
function nextMessage(stream: Duplex): Promise<Buffer | null> {
  return readParsed(stream, parseAgentMessage, { firstByteMs: Infinity, maxBytes: MAX_AGENT_MESSAGE_BYTES });
}

async function answer(passage: Passage, agentSocket: string | null, message: Buffer): Promise<Buffer> {
  const request = readAgentRequest(message);
  // Adding, removing and locking keys, loading a provider's library, and every extension.
  if (request.kind === 'other' || agentSocket === null) return AGENT_FAILURE;
  if (request.kind === 'sign')
    await passage.require({ kind: 'sign', target: request.fingerprint, detail: request.purpose });
  const agent = passage.own(connect(agentSocket));
  try {
    agent.write(message);
    return (await nextMessage(agent)) ?? AGENT_FAILURE;
  } finally {
    agent.destroy();
    passage.release();
  }
}

/** Stands between a box and the person's ssh agent. The box may list public keys, and ask for each signature. */
export async function serveSigning(passage: Passage, { agentSocket, openPgp }: Signers): Promise<void> {
  const { stream } = passage;
  // An agent's message starts with its length, whose first byte is zero.
  const first = await readParsed(stream, (bytes) => ({ value: bytes[0], consumed: 0 }), { firstByteMs: Infinity });
  if (first && openPgp) return serveOpenPgp(passage, openPgp);
  for (let message = await nextMessage(stream); message; message = await nextMessage(stream)) {
    const reply = await answer(passage, agentSocket, message).catch(() => AGENT_FAILURE);
    await new Promise((written) => stream.write(reply, written));
  }
  stream.end();
}
