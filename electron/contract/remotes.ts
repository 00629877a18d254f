import * as z from 'zod';
import { REMOTE_KINDS, type BackendReport, type RemoteKind } from './backends.ts';
import { environment, id, returning } from './method.ts';

/** Each goes on a command line, where a leading dash would make it an option. */
const word = () => z.string().regex(/^(?!-)[^\s\0]{1,255}$/, 'must be one word that does not begin with a dash');

function remoteSchema() {
  const common = {
    /** Seconds after which a box is ended, whatever has become of its broker. */
    deadline: z.int().min(5).max(2_000_000).optional(),
    /** How many boxes may be starting at once. */
    concurrency: z.int().min(1).max(512).optional(),
  };
  const rented = {
    ...common,
    image: word(),
    /** A server that a box could reach if its network were open. */
    probe: z
      .string()
      .refine((text) => {
        const [address, port, ...rest] = text.split(':');
        return (
          z.ipv4().safeParse(address).success &&
          /^[1-9]\d*$/.test(port ?? '') &&
          Number(port) < 65_536 &&
          rest.length === 0
        );
      }, 'must be an IPv4 address and a port')
      .optional(),
  };
  const absolute = z.string().regex(/^(\/|[A-Za-z]:\\)[^\n\0]*$/, 'must be an absolute path');
  /** `sdk` is the folder in which the provider's SDK was installed. */
  const hosted = { ...rented, sdk: absolute };
  return z.discriminatedUnion(
    'kind',
    [
      z.strictObject({
        kind: z.literal('ssh'),
        ...common,
        host: word(),
        /** Folders of that machine with programs in them. */
        tools: z.array(absolute).max(32).optional(),
      }),
      z.strictObject({
        kind: z.literal('kubernetes'),
        ...rented,
        context: word().optional(),
        namespace: word().optional(),
        /** The address of the context's cluster when the remote was added. */
        server: z.string().max(2048).optional(),
        runtimeClass: word().optional(),
      }),
      z.strictObject({ kind: z.literal('e2b'), ...hosted }),
      z.strictObject({ kind: z.literal('modal'), ...hosted }),
      z.strictObject({ kind: z.literal('daytona'), ...hosted }),
    ],
    `must be one of ${REMOTE_KINDS.join(', ')}`,
  );
}

/** A place, other than this machine, where the person has chosen to run boxes. */
export type Remote = z.infer<ReturnType<typeof remoteSchema>>;
export type RemoteOf<Kind extends RemoteKind> = Extract<Remote, { kind: Kind }>;

const RENTED = ['image', 'probe', 'deadline', 'concurrency'];
const HOSTED = { needs: ['image', 'sdk'], takes: [...RENTED, 'sdk'] };
/** For a client that asks for a remote's fields. */
export const REMOTE_FIELDS: Record<RemoteKind, { needs: string[]; takes: string[] }> = {
  ssh: { needs: ['host'], takes: ['host', 'tools', 'deadline', 'concurrency'] },
  kubernetes: { needs: ['image'], takes: [...RENTED, 'context', 'namespace', 'runtimeClass'] },
  e2b: HOSTED,
  modal: HOSTED,
  daytona: HOSTED,
};

const PROVIDER = 'Never run against the service. Its real SDK has run boxes on a stand-in.';
export const REMOTES_VERIFIED: Record<RemoteKind, string> = {
  ssh: 'Passes the conformance suite from Linux, against a real sshd.',
  kubernetes: 'Passes the conformance suite from Linux, on a real cluster with runc. Never run with Kata or gVisor.',
  e2b: PROVIDER,
  modal: PROVIDER,
  daytona: PROVIDER,
};

/** Where a remote is, in a few words. */
export function whereIs(remote: Remote): string {
  if (remote.kind === 'ssh') return `${remote.host} over ssh`;
  if (remote.kind !== 'kubernetes') return { e2b: 'E2B', modal: 'Modal', daytona: 'Daytona' }[remote.kind];
  const { context, namespace } = remote;
  return ['Kubernetes', context && `context ${context}`, namespace && `namespace ${namespace}`]
    .filter(Boolean)
    .join(', ');
}

export const remoteMethods = {
  /** Resolves to the remote as it is stored, with the context and namespace that a cluster was given. */
  'remotes.add': returning<Remote>()(() => ({
    name: z.string().regex(/^[a-z\d][\w.-]{0,39}$/i, 'must be up to 40 letters, digits, dots and dashes'),
    remote: remoteSchema(),
    clientEnv: environment.optional(),
  })),
  'remotes.remove': returning<null>()(() => ({ name: id })),
  /** Really starts a trivial box there, and clears away what an earlier broker left. */
  'remotes.check': returning<BackendReport<RemoteKind>>()(() => ({ name: id, clientEnv: environment.optional() })),
};
