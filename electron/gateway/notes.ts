import { messageOf } from '../contract/errors.ts';
import type { Places } from '../system/places.ts';
import { companyProxyFor } from './company-proxy.ts';
import { launchInspector } from './inspect/launch.ts';
import type { Vault } from './secrets/vault.ts';
import type { Uplink } from './uplink.ts';

async function vaultNote(vault: Vault): Promise<string | null> {
  const inFiles = vault.list().filter(({ storage }) => storage === 'file');
  if ((await vault.storage()) === 'file') {
    const remedy =
      process.platform === 'linux' ? ' To use one, run a Secret Service such as GNOME Keyring or KWallet.' : '';
    return `No system keychain answers here, so secrets are kept unencrypted in files that only you can read, in ${vault.folder}.${remedy}`;
  }
  const names = inFiles.map(({ name }) => name).join(', ');
  return names ? `Kept in a file, not the keychain: ${names}. Set a secret again to move it.` : null;
}

/** Really starts one, as only that shows which confinement works here. */
async function inspectorNote(places: Places): Promise<string | null> {
  const inspector = await launchInspector(places).catch(() => null);
  if (!inspector)
    return 'The inspector does not start, so no box can use a secret, a read-only host or plain HTTP. Install Vitrine again.';
  inspector.stop();
  const subject = 'The process that parses TLS and HTTP from boxes';
  if (inspector.confinement === 'permissions')
    return `${subject} is confined by Node’s permission model only, not by the kernel.`;
  if (inspector.confinement === 'sandbox') return null;
  const remedy =
    process.platform === 'darwin' ? ' Install Node with Homebrew or from nodejs.org and Vitrine will sandbox it.' : '';
  return `${subject} holds no secrets, but is not confined.${remedy}`;
}

function proxyNote({ env }: Uplink): string | null {
  const elsewhere = { host: 'example.invalid', port: 443, target: 'example.invalid:443' };
  const proxy = companyProxyFor(env, elsewhere, false) ?? companyProxyFor(env, elsewhere, true);
  return (
    proxy &&
    `Connections go through the proxy at ${proxy.host}, which looks names up itself: vetting of addresses is advisory.`
  );
}

export async function gatewayNotes(places: Places, vault: Vault, uplink: Uplink): Promise<string[]> {
  const notes = [vaultNote(vault), inspectorNote(places), Promise.resolve(uplink).then(proxyNote)];
  return (await Promise.all(notes.map((note) => note.catch(messageOf)))).filter((note) => note !== null);
}
