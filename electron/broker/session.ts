import * as z from 'zod';
import { methods, type Client, type MethodName, type Params, type Result } from '../contract/api.ts';
import { VitrineError } from '../contract/errors.ts';
import type { BrokerEvent } from '../contract/events.ts';
import { wordingOf } from './parameter-problems.ts';
import type { Caller, Handlers } from './caller.ts';

function checked(method: MethodName, params: unknown): object {
  if (!Object.hasOwn(methods, method)) {
    throw new VitrineError('usage', `The running broker does not know ${method}. Restart it after an upgrade.`);
  }
  const schema: z.ZodType<object> = methods[method].params;
  // Compiling a schema costs more than the few calls of each kind gain from it.
  const result = schema.safeParse(params, { jitless: true, error: wordingOf });
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => [path.join('.'), message].filter(Boolean).join(': '));
  throw new VitrineError('usage', problems.join('; '));
}

/** One client's session. Every call, from the window or a socket, is checked here and nowhere else. */
export function openSession(handlers: Handlers<typeof methods>, { env, umask }: Pick<Caller, 'env' | 'umask'>): Client {
  const listeners = new Set<(event: BrokerEvent) => void>();
  const cleanUps = new Set<() => void | Promise<void>>();
  const closed = Promise.withResolvers<void>();
  let isOpen = true;

  const caller: Caller = {
    env,
    umask,
    send(event) {
      for (const listener of listeners) listener(event);
    },
    onClose(cleanUp) {
      // A launch that was under way when its session ended must still be ended with it.
      if (!isOpen) queueMicrotask(() => void cleanUp());
      cleanUps.add(cleanUp);
      return () => cleanUps.delete(cleanUp);
    },
  };

  return {
    closed: closed.promise,
    async call<Name extends MethodName>(method: Name, given: Params<Name>): Promise<Result<Name>> {
      if (!isOpen) throw new VitrineError('cancelled', 'This session with the broker has been closed.');
      const params = checked(method, given);
      const handler = handlers[method] as (params: object, caller: Caller) => unknown;
      return (await handler(params, caller)) as Result<Name>;
    },
    onEvent(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    close() {
      if (isOpen) {
        isOpen = false;
        void Promise.allSettled([...cleanUps].map(async (cleanUp) => cleanUp())).then(() => {
          closed.resolve();
        });
      }
      return closed.promise;
    },
  };
}
