import type { Machine } from './machine.ts';
import { HEADLESS, type Agent, type MockModel } from './model.ts';

/** Arguments that make an agent take `words` and exit. */
export const saying = (agent: Agent, words: string) => [...HEADLESS[agent].slice(0, -1), words];

/** Which of the `code-…-word`s the model was sent, in the requests that had `latest`. */
export function heardWith({ requests }: MockModel, latest: string) {
  const bodies = requests.map(({ body }) => body).filter((body) => body.includes(latest));
  return [...new Set(bodies.join().match(/code-[a-z]+-word/g))].sort();
}

/** Runs `vitrine` with the mock's key, and expects it to succeed. */
export function runner(machine: Machine, mock: MockModel) {
  return (...args: string[]) => machine.ok(args, { env: mock.env });
}
