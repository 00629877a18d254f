import { EyeOff, FolderOpen, Globe, KeyRound } from 'lucide-react';
import type { ReactElement } from 'react';
import type { Preview } from '../../electron/contract/boxes.ts';
import { Advice } from '../boxes/Advice.tsx';
import type { Query } from '../broker.ts';
import { Notice, Prose, Untrusted } from '../ui/index.ts';

const ICONS = { files: FolderOpen, network: Globe, 'sign-in': KeyRound, hidden: EyeOff };

/** What the box would be able to reach, in the broker's words, or why it would be refused. */
export function Reach({ preview: { data, error } }: { preview: Query<Preview> }): ReactElement {
  if (error !== null) {
    return (
      <Notice tone="danger">
        <Untrusted text={error} multiline />
      </Notice>
    );
  }
  return (
    <section className="field">
      <h2 className="field-label">What it can reach</h2>
      {!data && (
        <p className="muted">Only the folder you choose, and its agent’s model. Anything else asks you first.</p>
      )}
      <ul className="reach">
        {data?.reach.map(({ topic, text }, index) => {
          const Icon = ICONS[topic];
          return (
            <li key={index}>
              <Icon aria-hidden />
              <Prose text={text} />
            </li>
          );
        })}
      </ul>
      {data?.notices.map((notice) => (
        <Notice key={notice} tone="warn">
          <Advice text={notice} project={data.project} />
        </Notice>
      ))}
    </section>
  );
}
