/** The largest request head, SOCKS greeting or TLS ClientHello. */
export const MAX_HEAD_BYTES = 64 * 1024;
/** A box has this long to say where a connection is going. */
export const HANDSHAKE_MS = 30_000;
/** For one name's addresses together, or a company proxy's answer. */
export const DIAL_MS = 30_000;
/** A client that has been silent for this long is taken to be waiting for the server to speak first. */
export const FIRST_BYTES_MS = 1000;
/** How long a refused client has to read why. */
export const LINGER_MS = 2000;
/** How long the bytes that a box wrote just before it ended have to get out. */
export const LAST_BYTES_MS = 2000;
/** For each box. Every connection costs the broker descriptors, which all boxes share. */
export const MAX_OPEN = 2048;
/** Of a box's open connections, those that wait for a person. */
export const MAX_HELD = 1024;
/** Requests sent ahead on one connection. */
export const MAX_PIPELINED = 128;
/** A GraphQL body above this is not read, so it counts as sending. */
export const MAX_QUERY_BYTES = 256 * 1024;
/** OpenSSH's own bound on a message to its agent. */
export const MAX_AGENT_MESSAGE_BYTES = 256 * 1024;
/** Under the rule for any public web page: the path with its query, and all headers together. */
export const MAX_PAGE_URL_BYTES = 512;
export const MAX_PAGE_HEADER_BYTES = 2048;
/** How much of a held connection is read ahead to see its client leave. Only a box's first few get the larger share. */
export const readAheadBytes = (held: number): number => (held < 16 ? 8 * 1024 * 1024 : 64 * 1024);
