import { Transform, type Duplex } from 'node:stream';
import { createBrotliDecompress, createUnzip, createZstdDecompress } from 'node:zlib';
import type { ResponseFilter } from '../http/exchange.ts';
import { without } from '../http/headers.ts';
import { Refusal } from '../refusal.ts';
import { Scrubber, spellingsOf } from './scrubber.ts';
import { WebSocketScrubber } from './websocket-scrubber.ts';

const DECODERS = new Map<string, () => Duplex>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
  ['zstd', createZstdDecompress],
]);

function stage(scrubber: { push(chunk: Buffer): Buffer; end?(): Buffer }): Transform {
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      let scrubbed: Buffer;
      try {
        scrubbed = scrubber.push(chunk);
      } catch (error) {
        return done(error as Error);
      }
      done(null, scrubbed);
    },
    flush: (done) => done(null, scrubber.end?.()),
  });
}

const lastOfOwner = new WeakMap<object, { key: string; filter: ResponseFilter }>();

/** Working out the spellings would delay every request, so the filter is kept for as long as `owner` and the values last. */
export function echoFilterFor(owner: object, values: string[], encodings: string[]): ResponseFilter {
  const key = JSON.stringify([values, encodings]);
  const last = lastOfOwner.get(owner);
  if (last?.key === key) return last.filter;
  const filter = echoFilter(values, encodings);
  lastOfOwner.set(owner, { key, filter });
  return filter;
}

/** Keeps `values`, and the `encodings` of them that were sent, out of everything a bound host answers. */
function echoFilter(values: string[], encodings: string[]): ResponseFilter {
  const spellings = [...encodings, ...values.flatMap(spellingsOf)];
  const needles = spellings.map((text) => Buffer.from(text));
  return {
    text: (text) =>
      spellings.some((spelling) => text.includes(spelling))
        ? new Scrubber(needles).whole(Buffer.from(text, 'latin1')).toString('latin1')
        : text,

    body(reply, received, empty) {
      // A session cookie would be a second credential, and inside the box.
      const headers = without(received, 'set-cookie', 'alt-svc');
      if (empty) return { headers, stages: [] };
      // Part of a compressed file cannot be unpacked. It is checked as the bytes that it is, like any other part.
      const coding = (reply.statusCode !== 206 && reply.headers['content-encoding']?.toLowerCase()) || 'identity';
      const decoder = DECODERS.get(coding);
      const framed = (reply.headers['transfer-encoding']?.toLowerCase() ?? 'chunked') === 'chunked';
      if (!framed || (!decoder && coding !== 'identity')) {
        throw new Refusal(
          502,
          'Vitrine withheld the response: it is in an encoding that cannot be checked for secrets.',
        );
      }
      const scrub = stage(new Scrubber(needles));
      return decoder
        ? { headers: without(headers, 'content-encoding', 'content-length'), stages: [decoder(), scrub] }
        : { headers, stages: [scrub] };
    },

    upgraded: () => stage(new WebSocketScrubber(needles)),
  };
}
