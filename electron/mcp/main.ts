// Offers the SDK's box as tools over standard input and output. Whoever calls them is as little trusted as a box: the
// person sets the bounds with flags, and no tool takes a rule, answers a prompt or reaches a box that it did not make.
import { McpServer, type CallToolResult } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { isUtf8 } from 'node:buffer';
import { finished } from 'node:stream/promises';
import * as z from 'zod';
import { VitrineError } from '../contract/errors.ts';
import { connect, type Box, type CreateOptions, type Vitrine } from '../sdk/index.ts';
import { version } from '../system/installation.ts';

const MOST_BOXES = 32;
/** What a tool returns goes into a model's context. */
const MOST_OUTPUT_BYTES = 100_000;
const MOST_FILE_BYTES = 1_000_000;
const MOST_CHANGES = 1000;
const DEFAULT_SECONDS = 600;

const box = z.string().describe('The id that create or fork returned');
const path = z.string().describe('Relative to the project');
const encoding = z.enum(['utf8', 'base64']).default('utf8');

/** The boxes that this server has made. */
class OwnBoxes {
  readonly #boxes = new Map<string, Box>();
  #starting = 0;
  #session: Promise<Vitrine>;

  constructor(vitrine: Vitrine) {
    this.#session = Promise.resolve(vitrine);
  }

  /** The server outlives a broker, as when the person quits the app. That one's boxes have ended, and their drafts are kept. */
  create(bounds: CreateOptions): Promise<{ box: string }> {
    const answering = this.#session.then((vitrine) => vitrine.prompts().then(() => vitrine));
    const session = (this.#session = answering.catch(() => {
      this.#boxes.clear();
      return connect();
    }));
    return session.then((vitrine) => this.add(() => vitrine.create(bounds)));
  }

  async close(): Promise<void> {
    await this.#session.then((vitrine) => vitrine.close()).catch(() => undefined);
  }

  async add(start: () => Promise<Box>): Promise<{ box: string }> {
    if (this.#boxes.size + this.#starting >= MOST_BOXES)
      throw new VitrineError('limit', `There are ${String(MOST_BOXES)} boxes already. Destroy one first.`);
    this.#starting++;
    const made = await start().finally(() => this.#starting--);
    this.#boxes.set(made.id, made);
    return { box: made.id };
  }

  get(id: string): Box {
    const found = this.#boxes.get(id);
    if (found) return found;
    throw new VitrineError('not-found', 'There is no such box. Make one with create.');
  }

  async destroy(id: string): Promise<object> {
    await this.get(id).destroy();
    this.#boxes.delete(id);
    return { destroyed: id };
  }
}

function contentOf(bytes: Buffer, as: 'utf8' | 'base64'): { content: string } {
  if (bytes.length > MOST_FILE_BYTES)
    throw new VitrineError('limit', 'The file is over 1 MB. Read a part of it with exec.');
  if (as === 'utf8' && !isUtf8(bytes)) throw new VitrineError('usage', 'The file is not UTF-8. Ask for it as base64.');
  return { content: bytes.toString(as) };
}

function serverFor(bounds: CreateOptions, boxes: OwnBoxes): McpServer {
  const server = new McpServer({ name: 'vitrine', version: version() });
  const tool = <Shape extends z.ZodRawShape>(
    name: string,
    description: string,
    shape: Shape,
    use: (input: z.output<z.ZodObject<Shape>>, signal: AbortSignal) => Promise<object>,
    readOnlyHint = false,
  ): void => {
    const inputSchema: z.ZodType = z.strictObject(shape);
    server.registerTool(
      name,
      { description, inputSchema, annotations: { readOnlyHint } },
      async (input, { mcpReq }): Promise<CallToolResult> => {
        const result = { ...(await use(input as z.output<z.ZodObject<Shape>>, mcpReq.signal)) };
        return { content: [{ type: 'text', text: JSON.stringify(result) }], structuredContent: result };
      },
    );
  };

  const isDraft = bounds.workspace === 'draft' || bounds.workspace === 'copy';
  const where = isDraft ? 'The project changes only on apply.' : 'It writes to real files, so it needs no apply.';
  tool('create', `Starts a sandbox on the project, which stays up until it is destroyed. ${where}`, {}, () =>
    boxes.create(bounds),
  );
  tool(
    'exec',
    'Runs a command in a box, and returns its status and the first 100 kB of each stream. What the box may not reach is refused, or waits while a person is asked.',
    {
      box,
      command: z
        .array(z.string())
        .min(1)
        .describe('The program and its arguments. For a line of shell: ["sh", "-c", LINE]'),
      cwd: path.optional(),
      env: z.record(z.string(), z.string()).optional(),
      input: z.string().optional().describe('Its standard input'),
      timeout: z.number().positive().default(DEFAULT_SECONDS).describe('Seconds, after which it ends with status 124'),
    },
    async ({ box: id, command, ...options }, signal) =>
      boxes.get(id).exec(command, { ...options, signal, maxOutputBytes: MOST_OUTPUT_BYTES }),
  );
  tool(
    'read_file',
    'Reads a file of up to 1 MB in a box.',
    { box, path, encoding },
    async (input) => contentOf(await boxes.get(input.box).readFile(input.path), input.encoding),
    true,
  );
  tool(
    'write_file',
    'Writes a file in a box, and makes the folders on the way.',
    { box, path, content: z.string(), encoding },
    async (input) => {
      if (input.encoding === 'base64' && !z.base64().safeParse(input.content).success)
        throw new VitrineError('usage', 'The content is not base64.');
      const bytes = Buffer.from(input.content, input.encoding);
      await boxes.get(input.box).writeFile(input.path, bytes);
      return { bytes: bytes.length };
    },
  );
  tool(
    'fork',
    'Starts a second box with the same files. Neither sees what the other writes afterwards.',
    { box },
    (input) => boxes.add(() => boxes.get(input.box).fork()),
  );
  tool(
    'diff',
    'Lists the files that a box has changed: the first 1,000, and how many there are.',
    { box },
    async (input) => {
      const changes = (await boxes.get(input.box).diff()).sort((a, b) => Number(a.ignored) - Number(b.ignored));
      return { changes: changes.slice(0, MOST_CHANGES), count: changes.length };
    },
    true,
  );
  // It takes no paths: naming a file is how a person agrees to one that their machine would run.
  tool(
    'apply',
    "Writes a box's changes to the real project. Files that the person's machine would run are held back for them to review.",
    { box },
    async (input) => boxes.get(input.box).apply(),
  );
  tool('destroy', 'Ends a box, and discards the changes that were not applied.', { box }, (input) =>
    boxes.destroy(input.box),
  );
  return server;
}

/** Serves until its input ends. Its boxes then stop, and their drafts are kept for the person. */
export async function serveMcp(flags: CreateOptions): Promise<void> {
  const boxes = new OwnBoxes(await connect());
  const serving = serveStdio(() => serverFor({ workspace: 'draft', ...flags }, boxes));
  await finished(process.stdin).catch(() => undefined);
  await serving.close().finally(() => boxes.close());
}
