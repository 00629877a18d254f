import { resolve } from 'node:path';
import type { Command } from 'commander';
import { VitrineError } from '../../contract/errors.ts';
import type { DevContainerReview } from '../../contract/images.ts';
import { formatBytes, plural, reveal, shellWord } from '../../contract/text.ts';
import { clientEnvironment } from '../../control/connect.ts';
import { currentFolder } from '../../control/run-options.ts';
import { withBroker } from '../connection.ts';
import { printJson, printRows, say } from '../output.ts';
import { progressLine } from '../progress.ts';

interface Flags {
  json?: boolean;
  force?: boolean;
  project?: string;
}

const short = (digest: string): string => digest.replace('sha256:', '').slice(0, 12);

async function list({ json }: Flags): Promise<void> {
  printRows(await withBroker((client) => client.call('images.list', {})), {
    json,
    columns: {
      DIGEST: ({ digest }) => short(digest),
      SIZE: ({ bytes }) => formatBytes(bytes),
      INSTALLED: ({ installedBytes }) => (installedBytes > 0 ? formatBytes(installedBytes) : null),
      KEPT: ({ kept }) => kept,
      NAMES: ({ names }) => names.join(', '),
    },
    empty: 'No images. `vitrine run --image debian:12 bash` gets one.',
  });
}

async function pull(image: string, { project, json }: Flags): Promise<void> {
  const pulled = await withBroker((client) => {
    const print = progressLine();
    client.onEvent((event) => event.type === 'progress' && event.job === 'images' && print(event.text));
    return client.call('images.pull', { cwd: currentFolder(), project, image, clientEnv: clientEnvironment() });
  });
  if (json) return printJson(pulled);
  say(`${reveal(image)} is ${short(pulled.digest)}.`);
  if (pulled.replaced !== null)
    say(`It was ${short(pulled.replaced)}. What projects installed on that is not on the new one.`);
}

async function remove(names: string[], { force }: Flags): Promise<void> {
  for (const name of names) {
    const image = /^\.|\.(tar(\.\w+)?|tgz)$/.test(name) ? resolve(name) : name;
    const { bytes } = await withBroker((client) => client.call('images.remove', { image, force }));
    say(`removed ${reveal(name)}, ${formatBytes(bytes)}`);
  }
}

async function prune(): Promise<void> {
  const { removed, bytes } = await withBroker((client) => client.call('images.prune', {}));
  say(`removed ${plural(removed, 'image')}, ${formatBytes(bytes)}`);
}

function describe({ files, does, leftOut }: DevContainerReview): string[] {
  return [
    ...files.flatMap(({ path, text }) => [
      `${path}:`,
      ...(text?.trimEnd().split(/\r?\n/) ?? ['(not text)']).map((line) => `  | ${line.replaceAll('\t', '  ')}`),
    ]),
    ...does,
    ...leftOut.map((line) => `Left out: ${line}.`),
  ];
}

async function approve(digest: string | undefined, { project, json }: Flags): Promise<void> {
  const where = { cwd: currentFolder(), project };
  if (digest !== undefined) {
    await withBroker((client) => client.call('images.approve', { ...where, digest }));
    return say('The dev container is approved. Use it with: vitrine run --image devcontainer');
  }
  const review = await withBroker((client) => client.call('images.review', where));
  if (!review) throw new VitrineError('not-found', 'This project has no .devcontainer/devcontainer.json.');
  if (json) return printJson(review);
  process.stdout.write(
    describe(review)
      .map((line) => `${reveal(line)}\n`)
      .join(''),
  );
  const command = `vitrine images approve ${review.digest}${project === undefined ? '' : ` --project ${shellWord(project)}`}`;
  if (!review.approved) say(`To approve exactly this: ${command}`);
  else say(`You have approved this.${review.isForOneBuild ? ` To allow one more build: ${command}` : ''}`);
}

export function register(program: Command): void {
  const images = program.command('images').description('list, fetch and remove the images that boxes run on');
  const JSON_FLAG = ['--json', 'one object for each line'] as const;
  const PROJECT = ['--project <dir>', 'default: this project'] as const;
  images
    .command('list', { isDefault: true })
    .description('list them, newest first')
    .option(...JSON_FLAG)
    .action(list);
  images
    .command('pull <image>')
    .description('fetch or build one again, even if it is kept')
    .option(...PROJECT)
    .option(...JSON_FLAG)
    .action(pull);
  images
    .command('rm <image...>')
    .description('remove them, by name or digest')
    .option('--force', 'also remove what projects have installed on them')
    .action(remove);
  images.command('prune').description('remove those with no running box and nothing installed').action(prune);
  images
    .command('approve [digest]')
    .description("show the project's dev container; with its digest, approve it")
    .option(...PROJECT)
    .option(...JSON_FLAG)
    .action(approve);
}
