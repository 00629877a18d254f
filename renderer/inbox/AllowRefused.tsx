import type { ReactElement } from 'react';
import type { Params } from '../../electron/contract/api.ts';
import type { Remedy } from '../../electron/contract/prompts.ts';
import { reveal } from '../../electron/contract/text.ts';
import { call } from '../broker.ts';
import { removeDenial } from '../rules/review.tsx';
import { attempt, baseName, Button, confirm, toast, Untrusted, useAction } from '../ui/index.ts';
import { SCOPES, SecondStep } from './SecondStep.tsx';
import { asSentence } from './wording.ts';

type Refused = Params<'refusals.remedy'>;

const suggestedBy = (remedy: Remedy | undefined) =>
  remedy?.action === 'allow' ? remedy.choices.find(({ target }) => target === remedy.suggestion.target) : undefined;

async function apply(refused: Refused, remedy: Remedy): Promise<void> {
  if (remedy.action === 'none') return toast(asSentence(remedy.allowed ? 'A rule allows this now' : remedy.reason));
  if (remedy.action === 'remove-denial') return removeDenial(remedy.rule, remedy.reason);
  const { target, scope } = remedy.suggestion;
  const { caution, label = target } = suggestedBy(remedy) ?? {};
  const confirmed = caution !== undefined;
  if (confirmed) {
    const body = <SecondStep caution={caution} label={label} scope={scope} />;
    if (!(await confirm({ title: 'Make this rule?', body, action: 'Allow anyway', danger: true }))) return;
  }
  const rule = await call('refusals.allow', { ...refused, choice: target, scope, confirmed });
  toast(`It may now ${reveal(label)}, ${SCOPES[scope].reach}`, {
    action: { label: 'Undo', run: () => attempt(call('rules.remove', { rule })) },
  });
}

/** Makes the rule that a denied request's card would have suggested. `remedy` is given where the row already shows it. */
export function AllowRefused({ refused, remedy }: { refused: Refused; remedy?: Remedy }): ReactElement {
  const [allow, allowing] = useAction(async () => apply(refused, remedy ?? (await call('refusals.remedy', refused))));
  const asksFirst = remedy?.action === 'remove-denial' || suggestedBy(remedy)?.caution !== undefined;
  const inProject = remedy?.action === 'allow' && remedy.suggestion.scope === 'project';
  return (
    <Button size="small" isPending={allowing} onPress={() => allow()}>
      <span className="truncate">
        <Untrusted text={`Allow${inProject ? ` in ${baseName(refused.project)}` : ''}${asksFirst ? '…' : ''}`} />
      </span>
    </Button>
  );
}
