import type { Commit } from '../../contract/changes.ts';
import { textOf } from '../../contract/decode.ts';
import { nameFromBytes } from '../../system/files/names.ts';
import { revisions, type ScratchRepository } from './scratch.ts';

const MOST_COMMITS = 500;
const MOST_FILES = 1000;
const LONGEST_SUBJECT = 200;
const MOST_PATCH_BYTES = 2_000_000;
/** A merge is shown against its first parent, so that it can hide nothing. */
const AS_STORED = ['--root', '--diff-merges=first-parent', '--no-renames', '--no-ext-diff', '--no-textconv'];

/** The commits of `tips` beyond `have`, newest first, and how many more there are. They must have been packed. */
export async function commitsBeyond(
  scratch: ScratchRepository,
  tips: string[],
  have: string[],
): Promise<{ commits: Commit[]; moreCommits: number }> {
  const options = { input: revisions(tips, have) };
  // No name is empty and no message holds a NUL, so neither can pass for the start of a commit.
  const format = '--format=%x00%H%x00 %an%x00 %s';
  const args = [
    'log',
    '--stdin',
    '--topo-order',
    `--max-count=${MOST_COMMITS}`,
    '-z',
    '--name-only',
    format,
    ...AS_STORED,
  ];
  const records = `\0${nameFromBytes(await scratch.run(args, options))}`.split('\0\0').slice(1);
  const commits = records.map((record): Commit => {
    const [id = '', author = '', subject = '', ...names] = record.split('\0');
    const files = names.map((name, at) => (at === 0 ? name.slice(1) : name)).filter((name) => name !== '');
    return {
      id,
      author: author.slice(1, LONGEST_SUBJECT),
      subject: subject.slice(1, LONGEST_SUBJECT),
      files: files.slice(0, MOST_FILES),
      fileCount: files.length,
    };
  });
  const count =
    commits.length < MOST_COMMITS
      ? commits.length
      : Number(await scratch.line(['rev-list', '--stdin', '--count'], options));
  return { commits, moreCommits: count - commits.length };
}

export async function showCommit(scratch: ScratchRepository, id: string): Promise<string> {
  const bytes = await scratch.run(['show', '--format=medium', ...AS_STORED, id, '--']);
  const rest = bytes.length > MOST_PATCH_BYTES ? '\nThe rest is not shown: the commit is larger than 2 MB.\n' : '';
  return textOf(bytes.subarray(0, MOST_PATCH_BYTES)) + rest;
}
