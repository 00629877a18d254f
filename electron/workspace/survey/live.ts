import { VitrineError } from '../../contract/errors.ts';
import { changesSince } from '../checkpoint/compare.ts';
import { readListing, readManifest } from '../checkpoint/listing.ts';
import type { Workspace } from '../workspace.ts';
import type { Pair } from './pair.ts';

/** Compares a project with its checkpoint. */
export async function surveyLive(workspace: Workspace, known: Map<string, Pair>): Promise<Pair[]> {
  const { folder, project, record } = workspace;
  const listing = (await readListing(folder)) ?? (await readManifest(folder));
  if (listing === null) throw new VitrineError('store', `The checkpoint in ${folder} is missing.`);
  const pairs = await changesSince(listing, project, record.project);
  // An earlier look may have fetched the content from git.
  return pairs.map((pair) => ({ ...pair, before: known.get(pair.path)?.before ?? pair.before }));
}
