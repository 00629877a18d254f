import type { Choice } from '../contract/prompts.ts';
import type { Request } from '../contract/requests.ts';
import { PUBLIC_WEB } from '../contract/text.ts';
import type { Undecided } from './decision.ts';

/**
 * What the person must be told before this rule is made, in a step of its own. Cards, the digest, Add rule, Add a folder
 * and import all ask here.
 */
export function cautionFor(
  { target, broad }: Pick<Choice, 'target' | 'broad'>,
  { kind, concern }: Request,
  { sensitive, afterMark }: Pick<Undecided, 'sensitive' | 'afterMark'>,
): string | undefined {
  if (concern === 'runs-on-host') return 'What is written there later runs outside the box, as you.';
  if (sensitive && kind === 'write') return 'It is sensitive, and what a box does there outlasts the box.';
  if (sensitive) return 'It is sensitive, and what a box has seen cannot be taken back.';
  if (afterMark) return 'What it has read could leave.';
  if (kind === 'sign' || concern === 'credential') return 'It would act as you.';
  if (target === PUBLIC_WEB) return 'A URL can carry data out, so a box could pass what it has read to any site.';
  return broad ? 'This is a broad rule.' : undefined;
}
