import { GitCommitHorizontal, GitPullRequest, Upload } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import type { Box } from '../../electron/contract/boxes.ts';
import type { ShipOptions } from '../../electron/contract/resume.ts';
import { reveal } from '../../electron/contract/text.ts';
import { call } from '../broker.ts';
import { navigate } from '../navigation.ts';
import { windowOptions } from '../new-box/launch.ts';
import { Button, Dialog, TextField, useAction } from '../ui/index.ts';

type Step = ShipOptions['step'];

const WORDS: Record<Step, { title: string; action: string; note: (branch: string) => string }> = {
  commit: {
    title: 'Commit',
    action: 'Commit',
    note: (branch) => `This commits every uncommitted change in the folder to ${branch}, your own included.`,
  },
  push: { title: 'Push', action: 'Push', note: (branch) => `This pushes the commits of ${branch} to its remote.` },
  'pull-request': {
    title: 'Open a pull request',
    action: 'Push and open',
    note: (branch) => `This pushes the commits of ${branch}, and opens a pull request for them with gh.`,
  },
};

function ShipDialog({ box, step, onClose }: { box: Box; step: Step; onClose: () => void }): ReactElement {
  const [subject, setSubject] = useState(box.title ?? '');
  const [body, setBody] = useState('');
  // A running box could switch branches while the dialog is open.
  const [branch] = useState(box.branch ?? '');
  const { title, action, note } = WORDS[step];
  // Its own page shows what git says, and leaves the cards that it may raise within reach.
  const [run, starting] = useAction(async () => {
    const { id } = await call('boxes.ship', { box: box.id, step, branch, subject, body, ...windowOptions() });
    onClose();
    navigate({ page: 'box', box: id });
  });
  const footer = (
    <>
      <Button onPress={onClose}>Cancel</Button>
      <Button
        variant="primary"
        isDisabled={step !== 'push' && subject.trim() === ''}
        isPending={starting}
        onPress={() => run()}
      >
        {action}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} footer={footer}>
      {step !== 'push' && (
        <>
          <TextField label={step === 'commit' ? 'Subject' : 'Title'} autoFocus value={subject} onChange={setSubject} />
          <TextField label="Description" rows={4} placeholder="Optional" value={body} onChange={setBody} />
        </>
      )}
      <p className="muted">{note(reveal(branch))} Git runs in a box, and so do its hooks.</p>
    </Dialog>
  );
}

/** For a box that works on real files and a branch. A draft is applied first. */
export function Ship({ box }: { box: Box }): ReactElement {
  const [step, setStep] = useState<Step | null>(null);
  return (
    <>
      <Button size="small" icon={GitCommitHorizontal} onPress={() => setStep('commit')}>
        Commit…
      </Button>
      <Button size="small" icon={Upload} onPress={() => setStep('push')}>
        Push…
      </Button>
      <Button size="small" icon={GitPullRequest} onPress={() => setStep('pull-request')}>
        Pull request…
      </Button>
      {step && <ShipDialog box={box} step={step} onClose={() => setStep(null)} />}
    </>
  );
}
