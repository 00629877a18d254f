import type { Client, MethodName, Params, Result } from '../contract/api.ts';
import type { BrokerEvent } from '../contract/events.ts';
import { BrokerLeft } from './client.ts';

/** A session that carries on with the next broker, and tells its listeners of what ended with the last. */
export function lastingSession(open: () => Promise<Client>, mayGoOn: () => boolean): Client {
  const listeners = new Set<(event: BrokerEvent) => void>();
  const prompts = new Set<string>();
  const closed = Promise.withResolvers<void>();
  let isOpen = true;
  let isWatching = false;
  const tell = (event: BrokerEvent): void => {
    if (event.type === 'prompt') prompts.add(event.prompt.id);
    if (event.type === 'prompt-ended') prompts.delete(event.prompt);
    for (const listener of listeners) listener(event);
  };

  async function connect(): Promise<Client> {
    const client = await open();
    client.onEvent(tell);
    void client.closed.then(() => {
      if (!isOpen || !mayGoOn()) return closed.resolve();
      current = connect();
      current.catch(() => closed.resolve());
    });
    if (isWatching) {
      for (const prompt of [...prompts]) tell({ type: 'prompt-ended', prompt });
      const listed = client.call('events.watch', {}).then(() => client.call('boxes.list', {}));
      // If this broker has gone too, the next one is asked.
      for (const box of await listed.catch(() => [])) tell({ type: 'box', box });
    }
    return client;
  }
  let current = connect();
  current.catch(() => closed.resolve());

  async function call<Name extends MethodName>(method: Name, params: Params<Name>): Promise<Result<Name>> {
    const client = await current;
    try {
      const result = await client.call(method, params);
      isWatching ||= method === 'events.watch';
      if (method === 'prompts.list') for (const { id } of result as Result<'prompts.list'>) prompts.add(id);
      return result;
    } catch (error) {
      if (!(error instanceof BrokerLeft)) throw error;
      await client.closed;
      if ((await current) === client) throw error;
      return call(method, params);
    }
  }
  return {
    call,
    closed: closed.promise,
    onEvent(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    close() {
      isOpen = false;
      current.then((client) => client.close()).catch(() => undefined);
      return closed.promise;
    },
  };
}
