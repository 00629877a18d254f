// What the rule for any public web page lets through. Whatever a box puts in a request reaches a stranger, so it is bounded.
import { MAX_PAGE_HEADER_BYTES, MAX_PAGE_URL_BYTES } from '../limits.ts';
import { findCredentials } from '../secrets/credentials.ts';
import type { Asked } from './reading.ts';

/** Why a request that only reads is still more than the fetching of a public page. Null where it is not. */
export function whyNotPublicPage({ path, headers }: Asked): string | null {
  if (path.length > MAX_PAGE_URL_BYTES) return `Its address is longer than ${String(MAX_PAGE_URL_BYTES)} characters`;
  if (headers.flat().join('').length > MAX_PAGE_HEADER_BYTES) {
    return `Its headers come to more than ${String(MAX_PAGE_HEADER_BYTES)} characters`;
  }
  const { foreign } = findCredentials([], headers, path);
  return foreign === null ? null : `It has a credential in ${foreign}`;
}
