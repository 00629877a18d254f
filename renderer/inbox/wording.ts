/** A grant such as a pack, whose label says more than its target. A host that happens to have such a name ends in a port. */
export function isNamedGrant(target: string): boolean {
  return /^(pack|list|sign-in|site|web):(?!\d+$)/.test(target);
}

export function sentenceCase(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** The broker's reasons are phrases, made to be quoted in the log and on the command line too. */
export function asSentence(text: string): string {
  return sentenceCase(text) + (/[.?]$/.test(text) ? '' : '.');
}
