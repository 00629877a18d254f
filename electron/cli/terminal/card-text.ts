import type { Choice, Prompt } from '../../contract/prompts.ts';
import type { Scope } from '../../contract/requests.ts';
import { plural, reveal } from '../../contract/text.ts';
import { verbOf, WANTS } from '../../contract/window.ts';

const REACH: Record<Scope, string> = {
  box: 'for this box only',
  project: 'for every box in this project',
  everywhere: 'for every box in every project',
};
const CONCERNS = new Map([
  ['private-address', 'This name leads to your private network.'],
  ['runs-on-host', 'What is written here later runs outside the box, as you.'],
  ['credential', 'It would act with your credential.'],
]);
const MOST_READ = 4;

export const bold = (text: string): string => `\x1b[1m${text}\x1b[22m`;
const warning = (text: string): string => `\x1b[33m! ${text}\x1b[39m`;
const sentence = (text: string): string =>
  reveal(text.charAt(0).toUpperCase() + text.slice(1)) + (/[.?]$/.test(text) ? '' : '.');

/** A row of keys, each with what it does. */
export function keyRow(keys: Record<string, string | false>): string {
  return Object.entries(keys)
    .flatMap(([key, action]) => (action ? [`\x1b[7m ${key} \x1b[27m ${action}`] : []))
    .join('   ');
}

/** One line that says what is asked. */
export function headline({ held, kind, target, choices, alsoReads, isFolder }: Prompt, name: string): string {
  if (!held) return reveal(`${name} could ${choices[0]?.label ?? WANTS[kind].verb}`);
  const words = [name, 'wants to', alsoReads && 'read and', verbOf(kind, target), isFolder && 'the folder', target];
  return reveal(words.filter(Boolean).join(' '));
}

/** What is asked, why, and what is at stake. Whatever the box chose to say is spelled out and labelled so. */
export function requestLines(prompt: Prompt, name: string): string[] {
  const { http, detail, via, concern, afterReading } = prompt;
  const others = afterReading.length - MOST_READ;
  const read =
    afterReading.slice(0, MOST_READ).map(reveal).join(', ') + (others > 0 ? ` and ${plural(others, 'other')}` : '');
  const concerning = CONCERNS.get(concern ?? '');
  return [
    bold(headline(prompt, name)),
    http && `  | ${reveal(`${http.method} ${http.path}`)}`,
    ...(detail?.split('\n') ?? []).map((line) => `  | ${reveal(line)}`),
    prompt.command && `It says that it ran: ${reveal(prompt.command)}`,
    (via ? `Via ${reveal(via)} (unverified). ` : '') + sentence(prompt.reason),
    prompt.abandoned && 'Whatever asked has given up, so your answer is only for next time.',
    prompt.denialLasts && 'You denied this in another box, so Deny also stops the asking in this project.',
    concerning && warning(concerning),
    prompt.sensitive &&
      warning('This is sensitive, and the model’s provider will see it. Every other way out closes first.'),
    read && warning(`This box has read private data: ${read}. Allowing this could let it out.`),
  ].filter((line) => typeof line === 'string' && line !== '') as string[];
}

export function ruleLines(choice: Choice | undefined, scope: Scope): string[] {
  if (!choice) return [`Your answer is ${REACH[scope]}.`];
  const caution = choice.caution ?? (choice.broad ? 'This is a broad rule.' : null);
  return [
    `Allow makes the rule: ${bold(reveal(choice.label))}, ${REACH[scope]}.`,
    ...(caution ? [warning(reveal(caution))] : []),
  ];
}
