import { useState, type ReactElement } from 'react';
import { KINDS, type Kind } from '../../electron/contract/requests.ts';
import { useQuery } from '../broker.ts';
import { useStore } from '../store.ts';
import { attempt, baseName, chooseFolder, Select, shortenHome } from '../ui/index.ts';

const OTHER = 'other';

export const KIND_OPTIONS = KINDS.map((value) => ({ value, label: value }));

export const EXAMPLES: Record<Kind, string> = {
  connect: 'example.com',
  send: 'api.example.com',
  read: '~/notes',
  write: '~/code/other',
  'open-url': 'https://example.com/login',
  publish: '5173',
  sign: 'SHA256:…',
};

export interface ProjectChoice {
  /** The latest project until the person picks one. */
  project: string | undefined;
  recent: string[];
  choose: (project: string) => void;
}

export function useProjectChoice(): ProjectChoice {
  const recent = useQuery('projects.recent', {}).data?.map(({ project }) => project) ?? [];
  const [chosen, choose] = useState<string>();
  return { project: chosen ?? recent[0], recent, choose };
}

export function ProjectPicker({ choice: { project, recent, choose } }: { choice: ProjectChoice }): ReactElement {
  const home = useStore((state) => state.home);
  const paths = [...new Set(project === undefined ? recent : [...recent, project])];
  const options = paths.map((path) => ({ value: path, label: baseName(path), description: shortenHome(path, home) }));
  const pick = async (value: string): Promise<void> => {
    const path = value === OTHER ? await chooseFolder('Choose a project') : value;
    if (path !== null) choose(path);
  };
  return (
    <Select
      label="Project"
      options={[...options, { value: OTHER, label: 'Another folder…' }]}
      value={project ?? null}
      onChange={(value) => attempt(pick(value))}
    />
  );
}
