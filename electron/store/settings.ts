import { DEFAULT_SETTINGS, type Settings } from '../contract/settings.ts';
import type { Connection } from './connection.ts';

/** The person's settings, and the few switches that must outlast a restart. */
export class SettingTable {
  readonly #store: Connection;

  constructor(store: Connection) {
    this.#store = store;
  }

  value(key: string): unknown {
    const row = this.#store.statement('SELECT value FROM settings WHERE key = ?').get(key);
    return row ? JSON.parse(String(row.value)) : undefined;
  }

  setValue(key: string, value: unknown): void {
    this.#store.durably(() =>
      this.#store.statement('INSERT OR REPLACE INTO settings VALUES (?, ?)').run(key, JSON.stringify(value)),
    );
  }

  get(): Settings {
    return { ...DEFAULT_SETTINGS, ...(this.value('preferences') as Partial<Settings> | undefined) };
  }

  /** Only what was changed is stored, so an untouched setting follows the default of each release. */
  set(changes: Partial<Settings>): Settings {
    const given = Object.entries<unknown>(changes).filter(([, value]) => value !== undefined);
    this.setValue('preferences', {
      ...(this.value('preferences') as object | undefined),
      ...Object.fromEntries(given),
    });
    return this.get();
  }
}
