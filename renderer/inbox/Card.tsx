import {
  FileCheck,
  FileText,
  Globe,
  KeyRound,
  PenLine,
  Radio,
  ShieldAlert,
  SquareArrowOutUpRight,
  Upload,
  type LucideIcon,
} from 'lucide-react';
import { useEffect, useId, useMemo, useRef, useState, type KeyboardEvent, type ReactElement } from 'react';
import type { Prompt } from '../../electron/contract/prompts.ts';
import type { Effect } from '../../electron/contract/requests.ts';
import { ALLOW_GUARD_MS } from '../../electron/contract/window.ts';
import { call } from '../broker.ts';
import { focusTerminal } from '../terminal/requests.ts';
import { Button, Segmented, Untrusted, useAction, useNow } from '../ui/index.ts';
import { Choices } from './Choices.tsx';
import { useArmed } from './guard.ts';
import { Request } from './Request.tsx';
import { SCOPES, SecondStep } from './SecondStep.tsx';
import { asSentence, isNamedGrant } from './wording.ts';

export const KIND_SIGNS: Record<Prompt['kind'], { icon: LucideIcon; title: string }> = {
  connect: { icon: Globe, title: 'Network' },
  send: { icon: Upload, title: 'Sending data' },
  read: { icon: FileText, title: 'Reading' },
  write: { icon: PenLine, title: 'Writing' },
  'open-url': { icon: SquareArrowOutUpRight, title: 'Browser' },
  sign: { icon: KeyRound, title: 'Signing' },
  publish: { icon: Radio, title: 'Publishing' },
  policy: { icon: FileCheck, title: 'Project policy' },
};

function TimeLeft({ expires }: { expires: string }): ReactElement {
  const seconds = Math.max(0, Math.ceil((Date.parse(expires) - useNow(1000)) / 1000));
  const clock =
    seconds >= 3600
      ? `${Math.round(seconds / 3600)} h`
      : `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`;
  return (
    <span className="card-time numeric" role="timer">
      denied in {clock}
    </span>
  );
}

/** The second press of a double click lands on the next card, which the person has not seen. */
let lastAnswered = -Infinity;

function useSettled(): boolean {
  const [wait] = useState(() => lastAnswered + ALLOW_GUARD_MS - performance.now());
  const [settled, setSettled] = useState(wait <= 0);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(true), wait);
    return () => clearTimeout(timer);
  }, [wait]);
  return settled;
}

function noteAnswer(): void {
  lastAnswered = performance.now();
}

/** One held request. Nothing here takes the focus, and no single key allows. */
export function Card({ prompt }: { prompt: Prompt }): ReactElement {
  const { id, kind, sensitive, held, choices, scopes, suggestion } = prompt;
  const [target, setTarget] = useState(suggestion.target);
  const [scope, setScope] = useState(suggestion.scope);
  const [scopeChosen, setScopeChosen] = useState(false);
  const [confirming, setConfirming] = useState(false);
  const card = useRef<HTMLElement>(null);
  const allowButton = useRef<HTMLButtonElement>(null);
  const content = useMemo(() => [prompt, target, scope, confirming], [prompt, target, scope, confirming]);
  const armed = useArmed(id, content, allowButton);
  const pressedArmed = useRef(false);
  const settled = useSettled();
  const headingId = useId();

  const [answer, answering] = useAction(async (effect: Effect) => {
    const hadFocus = card.current?.contains(document.activeElement);
    // A denial is for this box and this target, unless the person has asked for more.
    const rule =
      effect === 'allow'
        ? { target: choices.length > 0 ? target : undefined, scope, sensitive }
        : { scope: scopeChosen ? scope : undefined };
    noteAnswer();
    await call('prompts.answer', { prompt: id, effect, ...rule });
    if (hadFocus) focusTerminal();
  });
  const marked = prompt.afterReading.length > 0;
  const choice = choices.find((each) => each.target === target);
  const caution = choice?.caution ?? (choice?.broad ? 'This is a broad rule.' : undefined);
  const twoSteps = caution !== undefined;
  const denyScope = scopeChosen ? scope : 'box';
  const allow = (): void => {
    if (!armed || !pressedArmed.current || answering) return;
    if (!twoSteps || confirming) return answer('allow');
    setConfirming(true);
    // A second Enter must not be enough.
    card.current?.focus();
  };
  const onKeyDownCapture = (event: KeyboardEvent): void => {
    if (event.repeat && (event.key === 'Enter' || event.key === ' ')) {
      event.preventDefault();
      event.stopPropagation();
    }
    if (event.key === 'Escape') (confirming ? () => setConfirming(false) : focusTerminal)();
  };

  const { icon: Icon, title } = sensitive ? { icon: ShieldAlert, title: 'Sensitive' } : KIND_SIGNS[kind];
  const tone = sensitive || marked ? 'danger' : held ? 'warn' : 'accent';
  return (
    <article
      ref={card}
      className="card"
      data-tone={tone}
      data-grave={sensitive || marked}
      aria-labelledby={headingId}
      tabIndex={-1}
      onKeyDownCapture={onKeyDownCapture}
    >
      <div className="card-head">
        <Icon aria-hidden />
        <span className="grow">{held || !isNamedGrant(prompt.target) ? title : 'Suggestion'}</span>
        {held &&
          (prompt.abandoned || prompt.paused ? (
            <span className="card-time">{prompt.paused ? 'paused' : 'nobody waits'}</span>
          ) : (
            <TimeLeft expires={prompt.expires} />
          ))}
      </div>
      <div className="card-body">
        <Request prompt={prompt} headingId={headingId} />
        {held && !twoSteps && choices.length === 1 && (
          <p className="small">
            Allow makes the rule: <Untrusted text={choices[0]?.label ?? target} />.
          </p>
        )}
        {!confirming && choices.length > 1 && (
          <Choices choices={choices} requested={prompt.target} value={target} onChange={setTarget} />
        )}
        {!confirming && prompt.because && (
          <p className="muted small">
            <Untrusted text={asSentence(prompt.because)} />
          </p>
        )}
        {!confirming && scopes.length > 1 && (
          // A click on the scope that is already selected changes nothing, but it does choose it for Deny.
          <div onClickCapture={() => setScopeChosen(true)}>
            <Segmented
              label="Applies to"
              options={scopes.map((value) => ({ value, label: SCOPES[value].label }))}
              value={scope}
              onChange={(next) => {
                setScope(next);
                setScopeChosen(true);
              }}
            />
          </div>
        )}
        {!confirming && scopes.length <= 1 && <p className="muted small">Your answer is {SCOPES[scope].reach}.</p>}
        {confirming && twoSteps && <SecondStep caution={caution} label={choice?.label ?? target} scope={scope} />}
        <div className="card-actions">
          <Button aria-disabled={!settled} onPress={() => answering || !settled || answer('deny')}>
            {held ? 'Deny' : 'Decline'}
          </Button>
          <Button
            ref={allowButton}
            variant={confirming ? 'danger' : sensitive || marked ? 'default' : 'primary'}
            className="allow"
            aria-disabled={!armed}
            onPressStart={() => (pressedArmed.current = armed)}
            onPress={allow}
          >
            {confirming ? 'Allow anyway' : twoSteps ? 'Allow…' : 'Allow'}
          </Button>
        </div>
        {held && (scopes.length > 1 || prompt.denialLasts) && (
          <p className="muted small">
            {prompt.denialLasts && denyScope === 'box'
              ? 'You denied this in another box, so Deny also stops the asking in this project.'
              : `Deny is ${SCOPES[denyScope].reach}.`}
          </p>
        )}
        {prompt.abandoned && (
          <p className="muted small">The program gave up, so nothing is sent. Your answer is for its next try.</p>
        )}
      </div>
    </article>
  );
}
