// Takes what must not enter a box out of a tool's settings file, in each format that such files have.

/** Given a setting's name, with the names of the tables above it, returns the value to keep or null. */
export type Sieve = (name: string, value: string) => string | null;

/** `key = value` lines under optional `[section]`s: npm, pip, Go, Gradle, curl and wget. Comments can hold old tokens. */
function siftLines(text: string, sieve: Sieve): string {
  // pip continues a value on indented lines, and Java after a backslash.
  const entries = text.split(/(?<!\\\r?)\n(?![ \t]+[^\s=]+[ \t]*\r?$)/m).map((entry) => entry.trim());
  const kept = entries.flatMap((entry) => {
    if (/^([#;!]|$)/.test(entry)) return [];
    if (/^\[[\w .:-]+\]$/.test(entry)) return [entry];
    // npm's keys for one registry hold colons.
    const [, name = '', between = '', value = ''] = /^([/@][^=\s]*|[^=:\s]*)(\s*[=:]?\s*)(.*)$/s.exec(entry) ?? [];
    const clean = sieve(name, value);
    return clean === null ? [] : [name + between + clean];
  });
  return kept.map((entry) => `${entry}\n`).join('');
}

function siftTree(node: unknown, name: string, sieve: Sieve): unknown {
  if (Array.isArray(node)) return node.map((each) => siftTree(each, name, sieve)).filter((each) => each !== undefined);
  if (typeof node === 'string') return sieve(name, node) ?? undefined;
  if (typeof node !== 'object' || node === null || node instanceof Date)
    return sieve(name, String(node)) === null ? undefined : node;
  const entries = Object.entries(node).map(([key, value]) => [
    key,
    siftTree(value, name ? `${name}.${key}` : key, sieve),
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Maven's. Its servers and proxies are nothing but logins. */
function siftXml(text: string, sieve: Sieve): string {
  return text
    .replace(/<!--.*?-->/gs, '')
    .replace(/<(servers|proxies)\b.*?<\/\1>/gs, (_, name: string) => (sieve(`${name}.credentials`, ''), ''))
    .replace(/<([\w.-]+)>((?:<!\[CDATA\[.*?\]\]>|[^<])*)<\/\1>/gs, (_, name: string, value: string) => {
      const clean = sieve(name, value);
      return clean === null ? '' : `<${name}>${clean}</${name}>`;
    });
}

export const FORMATS = {
  lines: siftLines,
  xml: siftXml,
  async toml(text: string, sieve: Sieve): Promise<string> {
    const { parse, stringify } = await import('smol-toml');
    return stringify(siftTree(parse(text), '', sieve));
  },
  async yaml(text: string, sieve: Sieve): Promise<string> {
    const { parse, stringify } = await import('yaml');
    // Bundler finds its settings only after the line that starts a document.
    return stringify(siftTree(parse(text) ?? {}, '', sieve), { directives: true, lineWidth: 0 });
  },
};
