import { useCallback, useEffect, useEffectEvent, useRef, useState } from 'react';
import type { MethodName, Params, Result } from '../electron/contract/api.ts';
import { messageOf, VitrineError } from '../electron/contract/errors.ts';
import type { Topic } from '../electron/contract/events.ts';
import type { Bridge, ShellMethodName, ShellParams, ShellResult, WindowEvent } from '../electron/contract/shell.ts';

const bridge = (window as unknown as { vitrine: Bridge }).vitrine;

export const platform: string = bridge.platform;
export const pathOf: (file: File) => string = bridge.pathOf;

async function send(method: string, params: unknown): Promise<unknown> {
  const reply = await bridge.call(method, params);
  if ('error' in reply) throw new VitrineError(reply.error.code, reply.error.message);
  return reply.result;
}

/** Asks the broker. Rejects with a `VitrineError`. */
export function call<Name extends MethodName>(method: Name, params: Params<Name>): Promise<Result<Name>> {
  return send(method, params) as Promise<Result<Name>>;
}

/** Asks the desktop: dialogs, the clipboard, the browser. */
export function callShell<Name extends ShellMethodName>(
  method: Name,
  params: ShellParams<Name>,
): Promise<ShellResult<Name>> {
  return send(method, params) as Promise<ShellResult<Name>>;
}

const listeners = new Set<(event: WindowEvent) => void>();
bridge.onEvent((event) => {
  for (const listener of listeners) listener(event);
});

/** Returns the function that stops listening. */
export function onEvent(listener: (event: WindowEvent) => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useBrokerEvent(listener: (event: WindowEvent) => void): void {
  const latest = useEffectEvent(listener);
  useEffect(() => onEvent((event) => latest(event)), []);
}

export interface Query<Data> {
  /** Kept while the same question is asked again, so a refresh does not flicker. */
  data: Data | undefined;
  error: string | null;
  loading: boolean;
  reload: () => void;
}

export interface QueryOptions {
  /** Fetch again when one of these changes. */
  topics?: Topic[];
  /** Ignore changes that name another box. */
  box?: string;
  /** Fetch again whenever this value differs. */
  revision?: string | number;
  /** Show the last answer until the one for new parameters arrives, as when typing in a search field. */
  keepPrevious?: boolean;
}

/** The shortest pause between two fetches, so that a busy box cannot keep the window fetching. */
const REFETCH_PAUSE_MS = 200;

/** Fetches, and keeps the answer fresh. Parameters are compared by value; null asks nothing. */
export function useQuery<Name extends MethodName>(
  method: Name,
  params: Params<Name> | null,
  { topics = [], box, revision, keepPrevious = false }: QueryOptions = {},
): Query<Result<Name>> {
  const key = params === null ? null : JSON.stringify([method, params]);
  const [answer, setAnswer] = useState<{ key: string; data?: Result<Name>; error?: string } | null>(null);
  const refetch = useRef<(() => void) | null>(null);

  useEffect(() => {
    if (key === null) return;
    const asked = JSON.parse(key) as [Name, Params<Name>];
    let current = true;
    let busy = false;
    let stale = false;
    const run = async (): Promise<void> => {
      stale = true;
      if (busy) return;
      busy = true;
      while (stale && current) {
        stale = false;
        const outcome = await call(...asked).then(
          (data) => ({ data }),
          (error: unknown) => ({ error: messageOf(error) }),
        );
        if (current) setAnswer({ key, ...outcome });
        await new Promise((resolve) => setTimeout(resolve, REFETCH_PAUSE_MS));
      }
      busy = false;
    };
    refetch.current = () => void run();
    return () => {
      current = false;
    };
  }, [key]);

  const reload = useCallback(() => refetch.current?.(), []);
  useEffect(reload, [reload, key, revision]);
  useBrokerEvent((event) => {
    if (event.type !== 'changed' || !topics.includes(event.topic)) return;
    if (box === undefined || event.box === undefined || event.box === box) reload();
  });

  const fresh = answer?.key === key;
  return {
    data: fresh || (keepPrevious && key !== null) ? answer?.data : undefined,
    error: fresh ? (answer.error ?? null) : null,
    loading: key !== null && !fresh,
    reload,
  };
}
