import './images.css';
import { useState, type ReactElement } from 'react';
import { DEV_CONTAINER, NO_IMAGE, SUGGESTED_IMAGE, type DevContainerReview } from '../../electron/contract/images.ts';
import { call, useQuery } from '../broker.ts';
import { Button, Dialog, Notice, Segmented, TextField, Untrusted, useAction } from '../ui/index.ts';

const NOTES = {
  [NO_IMAGE]: 'Your own programs, read-only. Nothing can be installed with sudo.',
  image: 'A registry reference or an archive. The box can use sudo.',
  [DEV_CONTAINER]: "The system that this project's devcontainer.json describes.",
};

function Approval({ project, review }: { project: string; review: DevContainerReview }): ReactElement {
  // What is approved is what was shown, even if a box changes the files while the dialog is open.
  const [shown, setShown] = useState<DevContainerReview | null>(null);
  const [approve, approving] = useAction(async (digest: string) => {
    await call('images.approve', { cwd: project, project, digest }).finally(() => setShown(null));
  });
  const read = async (): Promise<void> => setShown((await call('images.review', { cwd: project, project })) ?? review);
  const [open] = useAction(read);
  return (
    <>
      <Notice
        tone="warn"
        action={
          <Button size="small" onPress={() => open()}>
            Read and approve…
          </Button>
        }
      >
        A box or a commit may have written this dev container, so it needs your approval.
      </Notice>
      {shown && (
        <Dialog
          title="Use this dev container?"
          wide
          onClose={() => setShown(null)}
          footer={
            <>
              <Button onPress={() => setShown(null)}>Cancel</Button>
              <Button variant="primary" isPending={approving} onPress={() => approve(shown.digest)}>
                Approve
              </Button>
            </>
          }
        >
          <ul className="dev-container-facts">
            {[...shown.does, ...shown.leftOut.map((line) => `Left out: ${line}.`)].map((line) => (
              <li key={line}>
                <Untrusted multiline text={line} />
              </li>
            ))}
          </ul>
          {shown.files.map(({ path, text }) => (
            <div key={path} className="field">
              <span className="field-label">
                <Untrusted mono text={path} />
              </span>
              <div className="panel dev-container-file">
                <Untrusted
                  mono
                  multiline
                  text={text?.trimEnd().replace(/\r\n/g, '\n').replaceAll('\t', '  ') ?? 'This is not text.'}
                />
              </div>
            </div>
          ))}
        </Dialog>
      )}
    </>
  );
}

interface SystemPickerProps {
  project: string;
  /** As for `--image`. */
  value: string;
  isDraft: boolean;
  onChange: (image: string) => void;
}

export function SystemPicker({ project, value, isDraft, onChange }: SystemPickerProps): ReactElement {
  const review = useQuery('images.review', { cwd: project, project }, { topics: ['images'] });
  // Kept apart from `value`, so that the field stays while a name such as "none-such" is being typed.
  const [isTyping, setTyping] = useState(false);
  const kind = !isTyping && (value === NO_IMAGE || value === DEV_CONTAINER) ? value : 'image';
  return (
    <div className="field">
      <div className="launch-options">
        <Segmented
          label="System"
          hideLabel={false}
          options={[
            { value: NO_IMAGE, label: 'This machine' },
            { value: 'image', label: 'Image' },
            { value: DEV_CONTAINER, label: 'Dev container', disabled: review.data === null && kind !== DEV_CONTAINER },
          ]}
          value={kind}
          onChange={(next) => {
            setTyping(false);
            onChange(next === 'image' ? SUGGESTED_IMAGE : next);
          }}
        />
        {kind === 'image' && (
          <TextField
            label="Image"
            className="grow"
            mono
            placeholder={SUGGESTED_IMAGE}
            value={value}
            onChange={(next) => {
              setTyping(true);
              onChange(next);
            }}
          />
        )}
      </div>
      <p className="field-note">
        {NOTES[kind]}
        {kind !== NO_IMAGE && ` What it installs lasts for ${isDraft ? 'its draft' : 'this project'}.`}
      </p>
      {kind === DEV_CONTAINER && review.error !== null && (
        <Notice tone="danger">
          <Untrusted text={review.error} multiline />
        </Notice>
      )}
      {kind === DEV_CONTAINER && review.data?.approved === false && <Approval project={project} review={review.data} />}
    </div>
  );
}
