import { sep } from 'node:path';
import type { Remedy, SetupItem } from '../contract/setup.ts';
import type { BroughtSecret } from '../gateway/box-gateway.ts';
import { isWithin } from '../system/paths.ts';
import { digestOf } from '../system/short-names.ts';
import { combine, type Launch } from './contribution.ts';

/** A path as the person would write it. */
export const shortPath = (path: string, home: string): string =>
  isWithin(path, home) ? `~${path.slice(home.length).replaceAll(sep, '/')}` : path;

/** What the parts of an agent's set-up add to a box, as it is gathered. */
export class Findings {
  readonly contribution = combine([]);
  /** `host:port` of the person's own MCP servers, and of the model servers in their settings. */
  readonly mcpHosts: string[] = [];
  readonly modelHosts: string[] = [];
  readonly #group: string;
  readonly #allowed: Launch['allowed'];

  constructor(group: string, allowed: Launch['allowed']) {
    this.#group = group;
    this.#allowed = allowed;
  }

  list(
    state: SetupItem['state'],
    name: string,
    detail: string,
    remedy: Remedy | null = null,
    allowedBy?: string,
  ): void {
    const { items } = this.contribution;
    if (items.some((item) => item.name === name && item.detail === detail)) return;
    items.push({ group: this.#group, name, state, detail, remedy, ...(allowedBy !== undefined && { allowedBy }) });
  }

  /** Whether the person lets a secret itself into the box. Either way the list says so. */
  admits(name: string, where: string): boolean {
    const consent = `secret:${name}`;
    const isAllowed = this.#allowed.has(consent);
    if (isAllowed) this.list('brought', name, `This secret ${where} is in the box, as you allowed.`, null, consent);
    else {
      const remedy = { consent, label: 'Put it in the box' };
      this.list('left-out', name, `A value ${where} looks like a secret, and no placeholder would work there.`, remedy);
    }
    return isAllowed;
  }

  /**
   * Hands a secret to the gateway, and returns the placeholder for it, which owes nothing to the value. A variable has
   * one placeholder wherever it goes. Any other secrets of one name may differ, as a server's do from project to project.
   */
  keepOutside(secret: Omit<BroughtSecret, 'placeholder'>, kind: 'variable' | 'setting' = 'setting'): string {
    const earlier =
      kind === 'variable' ? '' : this.contribution.secrets.filter(({ name }) => name === secret.name).length;
    const placeholder = `vitrine_placeholder_${digestOf(`${secret.name}${earlier}`, 32)}`;
    this.contribution.secrets.push({ ...secret, placeholder });
    return placeholder;
  }
}
