// A pod for each box, through the person's own kubectl.
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import type { RemoteOf } from '../../contract/remotes.ts';
import { reveal } from '../../contract/text.ts';
import { lastWords, start } from '../hosted/tool.ts';
import { clientProgram, linkThrough } from './client-program.ts';
import { DENY_ALL, endOf, obstacleOf, podFor, type Pod } from './pod.ts';
import { ENTRY, PlatformError, type Surroundings, type Transport, type Wanted } from './transport.ts';

const PASSING =
  /exceeded quota|too ?many ?requests|service ?unavailable|timeout|timed out|conflict|connection reset|EOF/i;
const DELETE = ['delete', 'pod', '--wait=false', '--ignore-not-found'];
const PATIENCE_MS = 60_000;
const ONE_LINE_EACH = 'jsonpath={"{"}"metadata":{.metadata},"status":{.status}{"}\\n"}';

/** The namespaces that this broker has given the policy, and why not where it could not. */
const policies = new Map<string, Promise<string | null>>();

export function createTransport(remote: RemoteOf<'kubernetes'>, { env, labels }: Surroundings): Transport {
  const program = clientProgram('kubectl', env);
  const scope = (['context', 'namespace'] as const).flatMap((key) => (remote[key] ? [`--${key}=${remote[key]}`] : []));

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

  const create = (object: object): Promise<string> => kubectl(['create', '--validate=false', '-f', '-'], object);

  async function denyAll(wanted: Wanted): Promise<void> {
    const key = JSON.stringify([scope, env.KUBECONFIG]);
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
    async sweep() {
      const selector = `vitrine-owner=${labels['vitrine-owner']},vitrine-broker!=${labels['vitrine-broker']}`;
      await kubectl([...DELETE, '--selector', selector]);
    },
  };
}
