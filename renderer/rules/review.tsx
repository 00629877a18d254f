import type { Params } from '../../electron/contract/api.ts';
import type { Rule } from '../../electron/contract/rules.ts';
import { WANTS } from '../../electron/contract/window.ts';
import { call } from '../broker.ts';
import { SecondStep } from '../inbox/SecondStep.tsx';
import { useStore } from '../store.ts';
import { confirm, shortenHome, toast, Untrusted } from '../ui/index.ts';

/** Adds a rule after the second step that its card would have had. Resolves to null where the person backs out. */
export async function addReviewed(rule: Params<'rules.add'>): Promise<Rule | null> {
  const { target, caution, notes, suggestion } = await call('rules.review', rule);
  const remarks = [
    ...notes,
    ...(suggestion ? [`A card would suggest only this: ${suggestion.label} (${suggestion.target}).`] : []),
  ];
  if (caution !== null) {
    const body = (
      <div className="stack">
        <SecondStep
          caution={caution}
          label={`${WANTS[rule.kind].verb} ${shortenHome(target, useStore.getState().home)}`}
          scope={rule.scope ?? 'project'}
        />
        {remarks.map((remark) => (
          <p key={remark} className="muted">
            <Untrusted text={remark} />
          </p>
        ))}
      </div>
    );
    if (!(await confirm({ title: 'Make this rule?', body, action: 'Allow anyway', danger: true }))) return null;
  } else if (notes.length > 0) toast(notes.join(' '));
  return call('rules.add', rule);
}

/** Revoking a grant only closes things. Revoking a denial may open them, so it is confirmed. */
export async function removeDenial(rule: string, reason: string): Promise<void> {
  const body = (
    <Untrusted text={`${reason}. Without that rule, boxes can ask for it, and a wider rule may allow it.`} />
  );
  if (await confirm({ title: 'Remove this denial?', body, action: 'Remove' })) await call('rules.remove', { rule });
}
