import type { ReactElement } from 'react';
import { SUGGESTED_IMAGE } from '../../electron/contract/images.ts';
import { clearMark } from '../access/clear-mark.tsx';
import { call } from '../broker.ts';
import { navigate } from '../navigation.ts';
import { useForm } from '../new-box/form.ts';
import { attempt, Button, confirm, Prose } from '../ui/index.ts';

interface Remedy {
  /** The sentence with which the broker tells the command line what to run. */
  sentence: RegExp;
  label: string;
  run: (project: string, text: string) => unknown;
}

async function clearHomes(project: string): Promise<void> {
  const body =
    'The conversations, sign-ins and caches that boxes keep for this project will be deleted, with what it and its drafts have installed on images.';
  if (await confirm({ title: 'Clear the private homes?', body, action: 'Clear', danger: true })) {
    await call('projects.reset', { cwd: project, project });
  }
}

export const OFFERS_IMAGE = new RegExp(` Start one with: vitrine run --image ${SUGGESTED_IMAGE}$`);

const REMEDIES: Remedy[] = [
  {
    sentence: / To work on the whole repository, add --project .*$/s,
    label: 'Use the whole repository',
    run: (_project, text) => navigate({ page: 'new', project: /repository (.*), so git will not/s.exec(text)?.[1] }),
  },
  {
    sentence: / Choose the ones that this project needs in New box, or with `vitrine project env NAME`\.$/,
    label: 'Choose variables',
    run: (project) => navigate({ page: 'new', project }),
  },
  { sentence: / `vitrine clear` lifts that\.$/, label: 'Clear the mark…', run: (project) => clearMark({ project }) },
  {
    sentence: OFFERS_IMAGE,
    label: 'Choose an image',
    run(project) {
      useForm.setState(({ images }) => ({ images: { ...images, [project]: SUGGESTED_IMAGE } }));
      navigate({ page: 'new', project });
    },
  },
  { sentence: / `vitrine reset` clears the private home\.$/, label: 'Clear the private homes…', run: clearHomes },
  {
    sentence: /, with `vitrine disk --prune` for one,(?= and try again\.$)/,
    label: 'Free disk space',
    run: () => navigate({ page: 'settings', section: 'disk' }),
  },
];

/** One of the broker's messages about a project, with a button in place of the command that it names. */
export function Advice({ text, project }: { text: string; project: string }): ReactElement {
  const remedy = REMEDIES.find(({ sentence }) => sentence.test(text));
  if (!remedy) return <Prose text={text} />;
  return (
    <>
      <Prose text={text.replace(remedy.sentence, '')} />{' '}
      <Button size="small" onPress={() => attempt(Promise.try(remedy.run, project, text))}>
        {remedy.label}
      </Button>
    </>
  );
}
