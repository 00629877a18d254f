import type { ReactElement } from 'react';
import type { Box, Lights as Lit } from '../../electron/contract/boxes.ts';
import { clearMark } from '../access/clear-mark.tsx';
import { useQuery } from '../broker.ts';
import { Ago, attempt, Button, Loaded, Popover, Target } from '../ui/index.ts';

const LIGHTS: Record<keyof Lit, { label: string; title: string; on: string; off: string }> = {
  privateData: {
    label: 'private',
    title: 'Private data',
    on: 'This box, or one that shares its home or project, was given sensitive data. Every way out asks again, except its model.',
    off: 'This box has been given nothing sensitive.',
  },
  untrustedInput: {
    label: 'untrusted',
    title: 'Untrusted input',
    on: 'It has taken in text that someone else may have written, and an agent may obey what it reads.',
    off: 'It has taken in nothing from outside. Text in the project itself can still steer it.',
  },
  wayOut: {
    label: 'way out',
    title: 'A way out',
    on: 'It has been allowed something that can carry data out.',
    off: 'It has used no way out but its model.',
  },
};

function Events({ box, light }: { box: Box; light: keyof Lit }): ReactElement {
  const lit = box.lights[light];
  const events = useQuery('boxes.lights', { box: box.id }, { topics: ['log'], box: box.id, revision: String(lit) });
  return (
    <>
      <p className="muted">{LIGHTS[light][lit ? 'on' : 'off']}</p>
      {lit && (
        <Loaded query={events}>
          {(all) => (
            <ul className="light-events">
              {all[light].map(({ time, kind, target }, index) => (
                <li key={index}>
                  <span className="muted">{kind}</span>
                  <span className="grow">
                    <Target value={target} />
                  </span>
                  <span className="muted">
                    <Ago time={time} />
                  </span>
                </li>
              ))}
            </ul>
          )}
        </Loaded>
      )}
      {lit && light === 'privateData' && (
        <Button slot="close" onPress={() => attempt(clearMark({ box: box.id }))}>
          Clear the mark…
        </Button>
      )}
    </>
  );
}

export function Lights({ box }: { box: Box }): ReactElement[] {
  return (Object.keys(LIGHTS) as (keyof Lit)[]).map((light) => {
    const { label, title } = LIGHTS[light];
    const lit = box.lights[light];
    const trigger = (
      <Button variant="quiet" size="small" aria-label={`${title}: ${lit ? 'on' : 'off'}`}>
        <span className="light" data-lit={lit} data-light={light} />
        {label}
      </Button>
    );
    return (
      <Popover key={light} title={title} trigger={trigger}>
        <Events box={box} light={light} />
      </Popover>
    );
  });
}
