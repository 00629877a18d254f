// Linux puts a process in its parent's control group, whose limits bind it and whose end kills it.

/** The scope that a broker which was started on demand asks systemd for. */
export const brokerScope = (pid: number): string => `vitrine-broker-${String(pid)}.scope`;

const LIMIT_FILES = ['memory.max', 'memory.high', 'cpu.max'];

/**
 * Whether the group is a scope of the person's own systemd, as those of a desktop's terminals are, and sets no limit. A
 * service's group, or a limit, is the person's choice. Nor must a broker move from a login over ssh: with nothing left in
 * that login, systemd would end all of the person's units. `read` gives a file's text, or nothing.
 */
export function mayLeave(membership: string, read: (path: string) => string): boolean {
  const [, manager, inner] = /^0::(.*\/user@\d+\.service)\/(.+\.scope)$/m.exec(membership) ?? [];
  if (manager === undefined || inner === undefined) return false;
  const groups = inner.split('/').map((_, depth, names) => names.slice(0, depth + 1).join('/'));
  return !groups.some((group) =>
    LIMIT_FILES.some((name) => /^\d/.test(read(`/sys/fs/cgroup${manager}/${group}/${name}`))),
  );
}

/** Whether the group is a broker's own or a whole login's, and so belongs to no single terminal, job or service. */
export const outlivesClients = (membership: string): boolean =>
  /\/(vitrine-broker-\d+|session-\w+)\.scope$/m.test(membership);
