// The kinds of value that several keys of a profile share.
import * as z from 'zod';

/** Relative to home, and staying inside it. */
export const inHome = z.string().regex(/^(?!\/)(?!.*(^|\/)\.\.(\/|$)).+$/, 'must be a path inside home');
export const hostAndPort = z.string().regex(/^[a-z0-9.-]+:\d+$/, 'must be host:port');
export const words = z.array(z.string()).default([]);

export const modelKey = z.strictObject({
  /** What the agent reads. In the box it holds a placeholder. */
  variable: z.string(),
  /** The client's variables that may hold the value, in order. */
  from: z.array(z.string()),
  header: z.string(),
  /** Where it may be sent, if not to every model host. Where the key is set, the box may reach them. */
  hosts: z.array(hostAndPort).optional(),
  /** With `hosts`: the variable that sends this key's requests to another server. */
  baseUrlVariable: z.string().optional(),
  /** The name that the agent's settings give this key's provider, where they hold a key but no address. */
  provider: z.string().optional(),
});
