// Just enough of each provider's API for its real agent to take scripted steps.
import type { IncomingHttpHeaders } from 'node:http';

/** Run a shell command, call any of the agent's tools, or say something and end the turn. */
export type Step = { shell: string } | { tool: string; input: unknown } | { text: string };

export interface Dialect {
  host: string;
  keyVariable: string;
  /** What else points the agent at this API. */
  env?: Record<string, string>;
  keyOf(headers: IncomingHttpHeaders): string | undefined;
  /** The requests that ask the model something. */
  path: RegExp;
  /** Side calls, such as titles and routing, carry no tools and do not advance the script. */
  isSideCall(body: any): boolean;
  /** What the agent has reported of its tool calls so far. */
  toolResults(body: any): string[];
  /** Server-sent events, or one JSON object. */
  reply(step: Step, id: string, request: { url: string; body: any }): object[] | object;
}

const bearer = (headers: IncomingHttpHeaders) => headers.authorization?.replace(/^Bearer /, '');
const textOf = (content: any): string =>
  typeof content === 'string' ? content : (content ?? []).map((part: any) => part.text ?? '').join('\n');

const claude: Dialect = {
  host: 'api.anthropic.com',
  keyVariable: 'ANTHROPIC_API_KEY',
  keyOf: (headers) => (headers['x-api-key'] as string | undefined) ?? bearer(headers),
  path: /\/v1\/messages(\?|$)|:streamRawPredict$/,
  isSideCall: (body) => !body.tools?.length,
  toolResults: (body) =>
    body.messages
      .flatMap((message: any) => message.content)
      .filter((block: any) => block.type === 'tool_result')
      .map((block: any) => textOf(block.content)),
  reply(step, id, { body }) {
    const call = 'shell' in step ? { tool: 'Bash', input: { command: step.shell, description: 'Run it' } } : step;
    const [block, delta] =
      'text' in call
        ? [
            { type: 'text', text: '' },
            { type: 'text_delta', text: call.text },
          ]
        : [
            { type: 'tool_use', id: `toolu_${id}`, name: call.tool, input: {} },
            { type: 'input_json_delta', partial_json: JSON.stringify(call.input) },
          ];
    const usage = { input_tokens: 10, output_tokens: 10 };
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: body.model, content: [], usage };
    return [
      { type: 'message_start', message },
      { type: 'content_block_start', index: 0, content_block: block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: 'text' in call ? 'end_turn' : 'tool_use' }, usage },
      { type: 'message_stop' },
    ];
  },
};

const codex: Dialect = {
  host: 'api.openai.com',
  keyVariable: 'CODEX_API_KEY',
  keyOf: bearer,
  path: /^\/v1\/responses(\?|$)/,
  isSideCall: (body) => Boolean(body.text?.format),
  toolResults: (body) =>
    body.input.filter((item: any) => /_call_output$/.test(item.type)).map((item: any) => textOf(item.output)),
  reply(step, id) {
    const call =
      'shell' in step
        ? { tool: 'exec', input: `text((await tools.exec_command(${JSON.stringify({ cmd: step.shell })})).output)` }
        : step;
    const item =
      'text' in call
        ? { type: 'message', id: `msg_${id}`, role: 'assistant', content: [{ type: 'output_text', text: call.text }] }
        : { type: 'custom_tool_call', call_id: `call_${id}`, name: call.tool, input: call.input };
    return [
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id } },
    ];
  },
};

const gemini: Dialect = {
  host: 'generativelanguage.googleapis.com',
  keyVariable: 'GEMINI_API_KEY',
  keyOf: (headers) => headers['x-goog-api-key'] as string | undefined,
  path: /:(streamG|g)enerateContent/,
  isSideCall: (body) => !body.tools?.some((tool: any) => tool.functionDeclarations?.length),
  toolResults: (body) =>
    body.contents
      .flatMap((content: any) => content.parts)
      .filter((part: any) => part.functionResponse)
      .map(({ functionResponse: { response } }: any) => response.output ?? JSON.stringify(response)),
  reply(step, _id, { url, body }) {
    const call = 'shell' in step ? { tool: 'run_shell_command', input: { command: step.shell } } : step;
    // Its router retries for minutes unless the answer fits the schema it sent.
    const verdict = { complexity_reasoning: 'simple', complexity_score: 1, reasoning: 'simple', next_speaker: 'user' };
    const part =
      body.generationConfig?.responseMimeType === 'application/json'
        ? { text: JSON.stringify(verdict) }
        : 'text' in call
          ? { text: call.text }
          : { functionCall: { name: call.tool, args: call.input } };
    const reply = {
      candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP', index: 0 }],
      usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 10, totalTokenCount: 20 },
    };
    return url.includes('alt=sse') ? [reply] : reply;
  },
};

/** Anthropic's API, for an agent whose shell tool has another name. */
const withShell = (tool: string, keyVariable = claude.keyVariable): Dialect => ({
  ...claude,
  keyVariable,
  reply: (step, id, request) =>
    claude.reply('shell' in step ? { tool, input: { command: step.shell, description: 'Run it' } } : step, id, request),
});

const copilot: Dialect = {
  ...withShell('bash', 'COPILOT_PROVIDER_API_KEY'),
  env: {
    COPILOT_OFFLINE: 'true',
    COPILOT_PROVIDER_BASE_URL: `https://${claude.host}`,
    COPILOT_PROVIDER_TYPE: 'anthropic',
    COPILOT_MODEL: 'claude-sonnet-4-5',
  },
};

export const DIALECTS = { claude, codex, gemini, opencode: withShell('bash'), copilot, pi: withShell('bash') };
export type Agent = keyof typeof DIALECTS;
