// A pod for each box, through the person's own kubectl.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import type { RemoteOf } from '../../contract/remotes.ts';
import { reveal } from '../../contract/text.ts';
import { ask, lastWords, start, type Tool } from '../hosted/tool.ts';
import { clientProgram, linkThrough } from './client-program.ts';
import { DENY_ALL, endOf, obstacleOf, podFor, type Pod } from './pod.ts';
import { ENTRY, PlatformError, type Surroundings, type Transport, type Wanted } from './transport.ts';

const PASSING =
  /exceeded quota|too ?many ?requests|service ?unavailable|timeout|timed out|conflict|connection reset|EOF/i;
const DELETE = ['delete', 'pod', '--wait=false', '--ignore-not-found'];
const PATIENCE_MS = 60_000;
const ONE_LINE_EACH = 'jsonpath={"{"}"metadata":{.metadata},"status":{.status}{"}\\n"}';
const CONTEXT_LINES =
  'jsonpath={.current-context}{"\\n"}{.contexts[0].context.namespace}{"\\n"}{.clusters[0].cluster.server}';

/** The namespaces that this broker has given the policy, and why not where it could not. */
const policies = new Map<string, Promise<string | null>>();

const scopeOf = (remote: RemoteOf<'kubernetes'>): string[] =>
  (['context', 'namespace'] as const).flatMap((key) => (remote[key] ? [`--${key}=${remote[key]}`] : []));

/** What kubectl's own settings say of a remote's context. It asks no cluster. */
async function settingsOf(
  program: Tool,
  remote: RemoteOf<'kubernetes'>,
): Promise<{ context: string; namespace: string; server: string }> {
  const args = [...scopeOf(remote), 'config', 'view', '--minify', '-o', CONTEXT_LINES];
  const { succeeded, output, words } = await ask(program, args);
  if (!succeeded) {
    const context = remote.context === undefined ? 'no current context, so name one' : `no context ${remote.context}`;
    throw new VitrineError('not-found', `kubectl has ${context}. It said: ${words}`);
  }
  const [context = '', namespace = '', server = ''] = output.split('\n');
  return { context, namespace: namespace || 'default', server };
}

/**
 * Names the context and namespace that are current now. A remote that followed kubectl's current ones would send a project
 * to whichever cluster the person last looked at, and could not find its pods again after a switch.
 */
export async function pinned(
  remote: RemoteOf<'kubernetes'>,
  env: Record<string, string>,
): Promise<RemoteOf<'kubernetes'>> {
  try {
    const { context, namespace, server } = await settingsOf(clientProgram('kubectl', env), remote);
    return { ...remote, context, namespace: remote.namespace ?? namespace, server };
  } catch (error) {
    // In a pod, kubectl needs no settings and has only that pod's cluster.
    if (env.KUBERNETES_SERVICE_HOST && remote.context === undefined) return remote;
    throw error;
  }
}

export function createTransport(remote: RemoteOf<'kubernetes'>, { env, labels }: Surroundings): Transport {
  const program = clientProgram('kubectl', env);
  const scope = scopeOf(remote);

  async function kubectl(args: string[], object?: object): Promise<string> {
    const { child, ended } = start(program, [...scope, ...args]);
    const timer = setTimeout(() => child.kill('SIGKILL'), PATIENCE_MS);
    child.stdin.end(object && JSON.stringify(object));
    const [output, { succeeded, errors }] = await Promise.all([text(child.stdout).catch(() => ''), ended]);
    clearTimeout(timer);
    if (succeeded) return output;
    const why = reveal(lastWords(errors)) || 'kubectl timed out.';
    throw new PlatformError(why, PASSING.test(why));
  }

  /** Two files of settings may give one name to different clusters, as k3s calls every one `default`. */
  async function assertSameCluster(): Promise<void> {
    if (remote.server === undefined) return;
    const { context, server } = await settingsOf(program, remote);
    if (server === remote.server) return;
    throw new VitrineError(
      'refused',
      `The context ${reveal(context)} now leads to ${reveal(server)}, and not to ${reveal(remote.server)} as when the remote was added. Check KUBECONFIG, or remove the remote and add it again.`,
    );
  }

  const create = (object: object): Promise<string> => kubectl(['create', '--validate=false', '-f', '-'], object);

  async function denyAll(wanted: Wanted): Promise<void> {
    const key = JSON.stringify([scope, remote.server ?? env.KUBECONFIG]);
    const made =
      policies.get(key) ?? kubectl(['apply', '--validate=false', '-f', '-'], DENY_ALL).then(() => null, messageOf);
    policies.set(key, made);
    const problem = await made;
    if (problem === null) return;
    policies.delete(key);
    // The box is still tried from inside, and refused if it is open.
    wanted.notice(`The NetworkPolicy that closes Vitrine's pods could not be made. ${problem}`);
  }

  async function look(name: string): Promise<Pod | null> {
    return JSON.parse(
      (await kubectl(['get', 'pod', name, '--ignore-not-found', '-o', 'json'])) || 'null',
    ) as Pod | null;
  }

  function isRunning(pod: Pod | null, wanted: Wanted): boolean {
    const end = endOf(pod);
    if (end || !pod)
      throw new PlatformError(end?.detail ?? '', !/StartError|ContainerCannotRun/.test(end?.detail ?? ''));
    const obstacle = obstacleOf(pod);
    if (obstacle?.isHopeless) throw new PlatformError(obstacle.why, false);
    if (obstacle) wanted.waiting(obstacle.why);
    return pod.status.phase !== 'Pending';
  }

  async function untilRunning(wanted: Wanted): Promise<void> {
    const signal = AbortSignal.any([wanted.signal, AbortSignal.timeout(wanted.seconds * 1000)]);
    // The server ends a watch from time to time.
    while (!signal.aborted) {
      const { child } = start(program, [...scope, 'get', 'pod', wanted.name, '--watch', '-o', ONE_LINE_EACH]);
      const stop = (): void => void child.kill('SIGKILL');
      signal.addEventListener('abort', stop);
      try {
        for await (const line of createInterface(child.stdout)) if (isRunning(JSON.parse(line) as Pod, wanted)) return;
      } finally {
        signal.removeEventListener('abort', stop);
        stop();
      }
      if (isRunning(await look(wanted.name), wanted)) return;
      await pause(1000, undefined, { signal }).catch(() => undefined);
    }
    wanted.signal.throwIfAborted();
    throw new PlatformError(`Its pod found no room within ${wanted.seconds} s.`, false);
  }

  return {
    async open(wanted) {
      const { name } = wanted;
      const release = async (): Promise<void> => {
        await kubectl([...DELETE, name]).catch((error: unknown) => {
          throw new VitrineError(
            'platform',
            `The pod ${name} was not deleted, and ends by itself. ${messageOf(error)}`,
          );
        });
      };
      await assertSameCluster();
      await denyAll(wanted);
      try {
        await create(podFor(remote, labels, wanted));
        await untilRunning(wanted);
      } catch (error) {
        await release().catch(() => undefined);
        throw error;
      }
      return {
        ...linkThrough(program, [...scope, 'exec', '-i', name, '-c', 'box', '--', 'sh', '-c', ENTRY]),
        explain: () => look(name).then(endOf, () => undefined),
        release,
      };
    },
    async ownAddress() {
      // Connecting a datagram socket sends nothing. It only chooses the route.
      const socket = createSocket('udp4');
      try {
        socket.connect(443, new URL((await settingsOf(program, remote)).server).hostname);
        await once(socket, 'connect');
        const { address } = socket.address();
        return address.startsWith('127.') ? null : address;
      } catch {
        return null;
      } finally {
        socket.close();
      }
    },
    async sweep() {
      await assertSameCluster();
      const selector = `vitrine-owner=${labels['vitrine-owner']},vitrine-broker!=${labels['vitrine-broker']}`;
      await kubectl([...DELETE, '--selector', selector]);
    },
  };
}
