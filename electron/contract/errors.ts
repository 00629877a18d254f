export type ErrorCode =
  /** The caller's arguments or files are wrong. */
  | 'usage'
  | 'not-found'
  /** Something else holds the name, lock or file. */
  | 'conflict'
  /** Policy or a safety check forbids it. */
  | 'refused'
  /** This machine lacks what it takes. */
  | 'unavailable'
  | 'limit'
  | 'store'
  /** A remote failed, and not the command: an eviction, a quota, a rate limit or an expired login. */
  | 'platform'
  | 'cancelled'
  | 'failed';

/** A failure that a person can act on. The message names the cause and, where there is one, the remedy. */
export class VitrineError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = 'VitrineError';
    this.code = code;
  }
}

/** How an error crosses a socket or IPC. */
export interface WireError {
  code: ErrorCode;
  message: string;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function toWireError(error: unknown): WireError {
  return { code: error instanceof VitrineError ? error.code : 'failed', message: messageOf(error) };
}

/** The `code` of a system call's error, such as `ENOENT`. */
export function errnoOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}
