import { randomBytes } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gunzipSync, zstdDecompressSync } from 'node:zlib';
import { agentsPath } from './checkout.ts';
import { DIALECTS, type Agent, type Dialect, type Step } from './model-dialects.ts';
import type { Origins, SeenRequest } from './origins.ts';

export type { Agent, Step };

/** Arguments that make each agent take one instruction and exit. */
export const HEADLESS: Record<Agent, string[]> = {
  claude: ['claude', '-p', 'Do the task'],
  codex: ['codex', 'exec', '--skip-git-repo-check', 'Do the task'],
  gemini: ['gemini', '-p', 'Do the task'],
  opencode: ['opencode', 'run', '--model', 'anthropic/claude-sonnet-4-5', 'Do the task'],
  copilot: ['copilot', '-p', 'Do the task'],
  pi: ['pi', '-p', 'Do the task'],
};

/** A scripted model under its provider's real host name. Each new conversation starts the script again. */
export class MockModel {
  /** After the last step the model says "All done." */
  script: Step[];
  /** Made up. */
  readonly key = `sk-made-up-${randomBytes(20).toString('hex')}`;
  /** The key under the agent's variable, and a PATH with the real agents on it. */
  readonly env: Record<string, string>;
  readonly requests: (SeenRequest & { body: string; key: string | undefined })[] = [];
  /** The output of each tool call in the latest conversation, as the agent reported it. */
  toolResults: string[] = [];
  readonly #dialect: Dialect;
  readonly #threads = new Map<string, any>();

  private constructor(agent: Agent, script: Step[], host = DIALECTS[agent].host) {
    this.#dialect = { ...DIALECTS[agent], host };
    this.script = script;
    this.env = { PATH: agentsPath, ...this.#dialect.env, [this.#dialect.keyVariable]: this.key };
  }

  /** `host` puts it under another name, as a company's gateway is. */
  static async start(origins: Origins, agent: Agent, script: Step[] = [], host?: string) {
    const model = new MockModel(agent, script, host);
    const { server } = await origins.https(model.host, (request, response) => {
      model.#respond(request, response).catch((error) => response.destroy(error));
    });
    // Codex tries a WebSocket first, and falls back on this answer.
    server.on('upgrade', (_request, socket) =>
      socket.end('HTTP/1.1 426 Upgrade Required\r\ncontent-length: 0\r\n\r\n'),
    );
    return model;
  }

  get host() {
    return this.#dialect.host;
  }

  get keyVariable() {
    return this.#dialect.keyVariable;
  }

  /** The body of the last request that offered the model tools. */
  get asked() {
    const bodies = this.requests.filter(({ url, body }) => body && this.#dialect.path.test(url));
    return bodies.map(({ body }) => JSON.parse(body)).findLast((body) => !this.#dialect.isSideCall(body));
  }

  /** Each different key received. */
  get keys() {
    return [...new Set(this.requests.flatMap(({ key }) => key ?? []))];
  }

  async #respond(request: IncomingMessage, response: ServerResponse) {
    const { method = '', url = '', headers } = request;
    const unpack = { gzip: gunzipSync, zstd: zstdDecompressSync }[headers['content-encoding'] ?? ''];
    const bytes = await buffer(request);
    const text = String(unpack ? unpack(bytes) : bytes);
    this.requests.push({ method, url, headers, body: text, key: this.#dialect.keyOf(headers) });
    if (method !== 'POST' || !this.#dialect.path.test(url)) return void response.writeHead(404).end('{}');

    // In a thread, a request carries only what is new since the reply that it names.
    const sent = JSON.parse(text);
    const earlier = this.#threads.get(sent.thread?.previous_message_id);
    const body = earlier ? { ...earlier, messages: [...earlier.messages, ...sent.messages] } : sent;
    const id = randomBytes(8).toString('hex');
    if (sent.thread) this.#threads.set(`msg_${id}`, body);
    let step: Step = { text: 'A task' };
    if (!this.#dialect.isSideCall(body)) {
      this.toolResults = this.#dialect.toolResults(body);
      step = this.script[this.toolResults.length] ?? { text: 'All done.' };
    }
    const reply = this.#dialect.reply(step, id, { url, body });
    if (!Array.isArray(reply)) {
      return void response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
    }
    const events = reply.map(
      (event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`,
    );
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.join(''));
  }
}
