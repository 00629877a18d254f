import type { ReactElement } from 'react';
import type { Prompt } from '../../electron/contract/prompts.ts';
import type { Concern } from '../../electron/contract/requests.ts';
import { plural } from '../../electron/contract/text.ts';
import { verbOf, WANTS } from '../../electron/contract/window.ts';
import { useBox } from '../store.ts';
import { Notice, Target, Untrusted } from '../ui/index.ts';
import { asSentence, isNamedGrant } from './wording.ts';

const CONCERNS: Record<Concern, string> = {
  'private-address': 'This name leads to your private network.',
  'runs-on-host': 'What is written here later runs outside the box, as you.',
  credential: 'It would act with your credential.',
};
const MOST_READ = 4;

export function BoxName({ id }: { id: string }): ReactElement {
  return <Untrusted text={useBox(id)?.name ?? id} />;
}

/** What is being asked. The headline is the broker's facts; what the box chose to say is labelled so. */
export function Request({ prompt, headingId }: { prompt: Prompt; headingId: string }): ReactElement {
  const { kind, target, via, http, detail, concern, afterReading, boxes, held } = prompt;
  return (
    <>
      <h3 id={headingId} className="card-headline">
        <strong>
          <BoxName id={prompt.box} />
        </strong>{' '}
        {boxes.length > 1 && `and ${plural(boxes.length - 1, 'other fork')} `}
        {held ? (
          `${boxes.length > 1 ? 'want' : 'wants'} to ${prompt.alsoReads ? 'read and ' : ''}${verbOf(kind, prompt.target)}`
        ) : (
          <>
            could <Untrusted text={prompt.choices[0]?.label ?? WANTS[kind].verb} />
          </>
        )}
        {prompt.isFolder && ' the folder'}{' '}
        {(held || !isNamedGrant(target)) && (
          <span className="card-target">
            <Target value={target} />
          </span>
        )}
      </h3>
      {http && (
        <p className="card-quote">
          <Untrusted mono text={`${http.method} ${http.path}`} />
        </p>
      )}
      {detail && (
        <p className="card-quote">
          <Untrusted mono multiline={!held} text={detail} />
        </p>
      )}
      {prompt.command && (
        <p className="card-quote">
          <span className="muted small">It says that it ran </span>
          <Untrusted mono text={prompt.command} />
        </p>
      )}
      <p className="muted small">
        {via && (
          <>
            Via <Untrusted mono text={via} /> (unverified).{' '}
          </>
        )}
        {afterReading.length === 0 && <Untrusted text={asSentence(prompt.reason)} />}
      </p>
      {concern && <Notice tone="warn">{CONCERNS[concern]}</Notice>}
      {prompt.sensitive && (
        <div className="card-warning">
          <strong>The model’s provider will see it</strong>
          Whatever an agent reads goes to its model. Every other way out closes first, and asks you again.
        </div>
      )}
      {afterReading.length > 0 && (
        <div className="card-warning">
          <strong>This box has read private data</strong>
          <ul>
            {afterReading.slice(0, MOST_READ).map((read) => (
              <li key={read}>
                <Target value={read} />
              </li>
            ))}
            {afterReading.length > MOST_READ && <li>and {afterReading.length - MOST_READ} more</li>}
          </ul>
          Allowing this could let it out.
        </div>
      )}
    </>
  );
}
