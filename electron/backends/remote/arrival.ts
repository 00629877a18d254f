// The conversation with a remote before its box exists: the helper is installed, and given the box's files.
import { existsSync, readFileSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import { VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { hashOf } from '../../system/files/content.ts';
import { nativeHelper } from '../../system/installation.ts';
import { decodeFields, encodeFields, encodeFrame, FRAME, FrameReader, MAX_PAYLOAD } from '../guest/frames.ts';
import type { Step } from '../guest/ways-out.ts';
import type { Architecture } from '../hosted/filter.ts';
import { guestHelper } from '../hosted/kit.ts';
import type { Objects, StoredObject } from './objects.ts';

/** How long the helper lives without a word from the broker. */
export const LEASE_SECONDS = 600;
/** A login may print what it likes before this. */
const GREETING = /vitrine-greeting\t([^\n]*)\n/;
const MOST_BEFORE_GREETING = 64 * 1024;
/** Some transports take whatever they are given, and would hold a whole project in memory. */
const MOST_UNSETTLED_BYTES = 32 * 1024 * 1024;
const MOST_ANSWERS = 4_000_000;
const ARCHITECTURES: Record<string, Architecture | undefined> = { 'Linux x86_64': 'x64', 'Linux aarch64': 'arm64' };

/** What the remote says of itself. */
export interface Machine {
  architecture: Architecture;
  uid: number;
  gid: number;
  searchPath: string;
  hasBubblewrap: boolean;
  /** A folder for this box alone. */
  folder: string;
  helper: string;
}

/** The stream ended. The link knows why. */
export class Cut extends Error {}

const helpers = new Map<Architecture, { name: string; bytes: Buffer }>();

function helperFor(architecture: Architecture): { name: string; bytes: Buffer } {
  const known = helpers.get(architecture);
  if (known) return known;
  const other = nativeHelper(`vitrine-guest-${architecture}`);
  if (architecture !== process.arch && !existsSync(other))
    throw new VitrineError(
      'unavailable',
      `It is an ${architecture} machine, and this Vitrine has no helper for those.`,
    );
  const bytes = readFileSync(architecture === process.arch ? guestHelper() : other);
  const helper = { name: `guest-${hashOf(bytes).slice(0, 16)}`, bytes };
  helpers.set(architecture, helper);
  return helper;
}

/** One line of shell. `before` must enter the folder that keeps objects, and set `$box`. */
function script({ before, after }: { before: string[]; after: string[] }, mode: string): string {
  const facts = ['$(uname -sm)', '$(id -u)', '$(id -g)', '$PATH', '$(command -v bwrap)', '$box', '$PWD'];
  const kept = ['$(echo guest-*)', '$([ -e used ] || echo fresh)'];
  const install = 'head -c "$size" > "$box/incoming" && chmod 755 "$box/incoming" && mv "$box/incoming" "$helper"';
  return [
    ...before,
    `printf 'vitrine-greeting\\t%s\\t%s\\t%s\\t%s\\t%s\\t%s\\t%s\\t%s\\t%s\\n' ${[...facts, ...kept].map((fact) => `"${fact}"`).join(' ')}`,
    `read -r helper size && { [ "$size" = 0 ] || { ${install}; }; } && touch used "$helper" && "./$helper" ${mode}`,
    'status=$?',
    ...after,
    'exit $status\n',
  ].join('; ');
}

export class Arrival {
  readonly #stream: Duplex;
  readonly #reader = new FrameReader();
  readonly #heard: () => void;
  #isFresh = false;

  /** `heard` is called whenever the remote shows that it is there, which a helper at work does every second. */
  constructor(stream: Duplex, heard: () => void) {
    this.#stream = stream;
    this.#heard = heard;
  }

  /** Resolves with the helper listening there. */
  async greet(shell: Parameters<typeof script>[0], mode: string, check: (machine: Machine) => void): Promise<Machine> {
    this.#stream.write(script(shell, mode));
    let said = Buffer.alloc(0);
    let greeting: string | undefined;
    while ((greeting = GREETING.exec(said.toString())?.[1]) === undefined) {
      said = Buffer.concat([said, await this.#read()]);
      if (said.length > MOST_BEFORE_GREETING) throw new VitrineError('failed', 'Its shell does not stop printing.');
    }
    const [system = '', uid, gid, searchPath = '', bwrap, folder = '', store, kept = '', fresh] = greeting.split('\t');
    const architecture = ARCHITECTURES[system];
    if (!architecture)
      throw new VitrineError('unavailable', `It is ${reveal(system)}. A box needs Linux on x86-64 or arm64.`);
    const { name, bytes } = helperFor(architecture);
    const ids = { uid: Number(uid), gid: Number(gid) };
    const machine = {
      architecture,
      ...ids,
      searchPath,
      hasBubblewrap: Boolean(bwrap),
      folder,
      helper: `${store}/${name}`,
    };
    check(machine);
    this.#isFresh = Boolean(fresh);
    const sent = kept.split(' ').includes(name) ? Buffer.alloc(0) : bytes;
    this.#stream.write(Buffer.concat([Buffer.from(`${name} ${sent.length}\n`), sent]));
    // Not sooner: `head` may read beyond what it was asked for.
    await this.#answers(FRAME.hello);
    await this.take([['lease', LEASE_SECONDS]]);
    return machine;
  }

  /** Sends those of the objects beneath `tops` that the remote lacks. */
  async send(objects: Objects, tops: StoredObject[], progress: (bytes: number) => void): Promise<void> {
    const sent = new Set<string>();
    const missingIn = async (listings: StoredObject[]): Promise<StoredObject[]> => {
      const digests = new Set(await this.take(listings.map(({ digest, size }) => ['need', digest, size])));
      return [...digests].flatMap((digest) => (sent.has(digest) ? [] : (objects.all.get(digest) ?? [])));
    };
    let [bytes, settled] = [0, 0];
    let missing = this.#isFresh ? [...objects.all.values()] : await missingIn(tops);
    while (missing.length > 0) {
      for (const object of missing) {
        for await (const chunk of object.content()) {
          for (let at = 0; at < chunk.length; at += MAX_PAYLOAD)
            await this.#write(FRAME.data, chunk.subarray(at, at + MAX_PAYLOAD));
          progress((bytes += chunk.length));
          if (bytes - settled < MOST_UNSETTLED_BYTES) continue;
          settled = bytes;
          await this.take([]);
        }
        await this.#write(FRAME.step, encodeFields(['keep', object.digest]));
        sent.add(object.digest);
      }
      missing = this.#isFresh ? [] : await missingIn(missing.filter(({ isListing }) => isListing));
    }
  }

  /** Resolves to the steps' answers, once all have been taken. */
  async take(steps: Step[]): Promise<string[]> {
    for (const step of [...steps, ['settle']]) await this.#write(FRAME.step, encodeFields(step));
    return this.#answers(FRAME.answer);
  }

  /** Hands the stream to a line of shell, which starts the box's own helper. */
  become(line: string): void {
    this.#stream.write(encodeFrame(FRAME.step, 0, encodeFields(['become', line])));
  }

  async #write(type: number, payload: Buffer): Promise<void> {
    if (!this.#stream.writable) throw new Cut();
    if (!this.#stream.write(encodeFrame(type, 0, payload))) await this.#until('drain');
    this.#heard();
  }

  #until(event: string): Promise<void> {
    return new Promise((resolve) => {
      const events = [event, 'end', 'close'];
      const done = (): void => {
        for (const each of events) this.#stream.off(each, done);
        resolve();
      };
      for (const each of events) this.#stream.on(each, done);
    });
  }

  async #read(): Promise<Buffer> {
    for (;;) {
      const chunk = this.#stream.read() as Buffer | null;
      if (chunk) return chunk;
      if (!this.#stream.readable) throw new Cut();
      await this.#until('readable');
    }
  }

  /** Reads up to HELLO, or to the empty ANSWER. */
  async #answers(expected: number): Promise<string[]> {
    const answers: string[] = [];
    for (;;) {
      for (const { type, payload } of this.#reader.read(await this.#read())) {
        this.#heard();
        const [text = ''] = decodeFields(payload).map(String);
        if (type === FRAME.failed)
          throw new VitrineError('failed', `Its helper reported: ${reveal(text.slice(0, 500))}`);
        if (type !== expected || answers.length > MOST_ANSWERS)
          throw new VitrineError('failed', 'It broke the protocol.');
        if (type === FRAME.hello || text === '') return answers;
        if (text !== 'working') answers.push(text.slice(0, 64));
      }
    }
  }
}
