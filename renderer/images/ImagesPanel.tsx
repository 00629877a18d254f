import { Layers } from 'lucide-react';
import type { ReactElement } from 'react';
import type { StoredImage } from '../../electron/contract/images.ts';
import { formatBytes, plural } from '../../electron/contract/text.ts';
import { call, useQuery } from '../broker.ts';
import { useStore } from '../store.ts';
import {
  attempt,
  Badge,
  Button,
  confirm,
  Empty,
  Loaded,
  Section,
  Table,
  toast,
  Untrusted,
  useAction,
  type Column,
} from '../ui/index.ts';

const shortDigest = ({ digest }: StoredImage): string => digest.replace('sha256:', '').slice(0, 12);
const sizeOf = (images: StoredImage[]): string =>
  formatBytes(images.reduce((total, { bytes, installedBytes }) => total + bytes + installedBytes, 0));

async function remove(image: StoredImage): Promise<void> {
  const { digest, projects } = image;
  const lost =
    projects.length > 0
      ? `What these projects and their drafts installed on it is deleted: ${projects.join(', ')}. `
      : '';
  const body = <Untrusted multiline text={`${lost}The next box that needs the image gets it again.`} />;
  if (!(await confirm({ title: `Free ${sizeOf([image])}?`, body, action: 'Remove', danger: true }))) return;
  toast(`Freed ${formatBytes((await call('images.remove', { image: digest, force: projects.length > 0 })).bytes)}`);
}

const COLUMNS: Column<StoredImage>[] = [
  {
    title: 'Image',
    width: '2fr',
    cell: ({ names }) =>
      names.length > 0 ? <Untrusted text={names.join(', ')} /> : <span className="muted">Replaced by a newer one</span>,
  },
  { title: 'Digest', width: '120px', cell: (image) => <span className="mono">{shortDigest(image)}</span> },
  {
    title: 'Status',
    width: '140px',
    cell: ({ kept, projects }) =>
      kept === null ? (
        <span className="muted">Can be pruned</span>
      ) : (
        <Badge tone={kept === 'running' ? 'ok' : 'neutral'}>
          {kept === 'running' ? 'Running' : `Used by ${plural(projects.length, 'project')}`}
        </Badge>
      ),
  },
  { title: 'Size', width: '72px', align: 'end', cell: (image) => <span className="numeric">{sizeOf([image])}</span> },
  {
    title: 'Remove',
    hideTitle: true,
    width: '80px',
    align: 'end',
    cell: (image) =>
      image.kept !== 'running' && (
        <Button size="small" variant="quiet" onPress={() => attempt(remove(image))}>
          Remove…
        </Button>
      ),
  },
];

export function ImagesPanel(): ReactElement {
  const revision = useStore(({ boxes }) =>
    boxes.flatMap(({ image, id, state }) => (image === null ? [] : id + state)).join(),
  );
  const query = useQuery('images.list', {}, { topics: ['images'], revision });
  const images = query.data ?? [];
  const prunable = images.filter(({ kept }) => kept === null);
  const [prune, pruning] = useAction(async () => {
    const body =
      'This removes the images on which no box is running and no project or draft has installed anything. The next box that needs one gets it again.';
    if (!(await confirm({ title: `Free ${sizeOf(prunable)}?`, body, action: 'Prune', danger: true }))) return;
    toast(`Freed ${formatBytes((await call('images.prune', {})).bytes)}`);
  });
  return (
    <Section
      title="Images"
      description={images.length > 0 && `${sizeOf(images)} in all, with what projects have installed on them.`}
      actions={
        <Button isDisabled={prunable.length === 0} isPending={pruning} onPress={() => prune()}>
          Prune images…
        </Button>
      }
    >
      <Loaded query={query}>
        {(rows) => (
          <Table
            label="Images"
            columns={COLUMNS}
            rows={rows}
            rowKey={({ digest }) => digest}
            empty={
              <Empty icon={Layers} title="No images">
                Choose an image in New box, and the agent can install packages with sudo.
              </Empty>
            }
          />
        )}
      </Loaded>
    </Section>
  );
}
