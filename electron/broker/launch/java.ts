import { join } from 'node:path';
import type { Backend } from '../../backends/backend.ts';
import type { Mount, Plan } from '../../backends/plan.ts';
import { runsOwnSystem, type AnyBackendName } from '../../contract/backends.ts';
import { BOX_RUNTIME } from '../../system/places.ts';
import { javaKeyStores, keyStoreIn } from '../../setup/tools/java-trust.ts';

/** Java trusts the gateway: its key store is covered where that can be done, and otherwise a variable names ours. */
export function withJavaTrust(
  plan: Plan,
  backend: Pick<Backend<AnyBackendName>, 'name' | 'inPlace' | 'declared'>,
  clientEnv: Record<string, string>,
): Plan {
  const trust = plan.mounts.find(({ target }) => target === `${BOX_RUNTIME}/trust`);
  if (trust?.source.kind !== 'bind') return plan;
  // A Mac's `java` only starts the real one, so whether there is one cannot be told. Its back end names the store.
  if (backend.inPlace) return (keyStoreIn(trust.source.path), plan);
  const stores = javaKeyStores(clientEnv);
  if (stores.length === 0) return plan;
  const name = keyStoreIn(trust.source.path);
  if (runsOwnSystem(backend) || plan.system) {
    const option = `-Djavax.net.ssl.trustStore=${trust.target}/${name}`;
    return { ...plan, env: { ...plan.env, JAVA_TOOL_OPTIONS: `${option} ${plan.env.JAVA_TOOL_OPTIONS ?? ''}`.trim() } };
  }
  const source = { kind: 'bind', path: join(trust.source.path, name) } as const;
  const isShown = (store: string): boolean =>
    /^\/(usr|etc\/(ssl\/certs|pki\/(java|ca-trust)))\//.test(store) ||
    plan.mounts.some(({ target }) => store.startsWith(`${target}/`));
  const covers = stores.filter(isShown).map((target): Mount => ({ source, target, access: 'read', isFolder: false }));
  return { ...plan, mounts: [...plan.mounts, ...covers] };
}
