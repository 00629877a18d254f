import { SquarePen } from 'lucide-react';
import type { ReactElement } from 'react';
import { attempt, IconButton } from '../ui/index.ts';
import { openInEditor } from './editor.ts';

/** `path` is relative to the box's project. */
export function OpenInEditor({ box, path }: { box: string; path: string }): ReactElement {
  return (
    <IconButton
      size="small"
      icon={SquarePen}
      label="Open in your editor"
      onPress={() => attempt(openInEditor(box, { path }))}
    />
  );
}
