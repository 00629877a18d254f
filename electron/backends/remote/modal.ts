import type { RemoteOf } from '../../contract/remotes.ts';
import { isLeftOver, loadSdk, transportOf } from './provider.ts';
import { ENTRY, type Labels, type Surroundings, type Transport } from './transport.ts';

/** As much of the SDK as is used. */
interface Client {
  apps: { fromName(name: string, options: object): Promise<{ appId: string }> };
  images: { fromRegistry(reference: string): object };
  sandboxes: {
    create(app: object, image: object, options: object): Promise<Sandbox>;
    list(options: object): AsyncIterable<Sandbox>;
  };
}

interface Sandbox {
  exec(
    command: string[],
    options: object,
  ): Promise<{ stdin: { writeBytes(bytes: Uint8Array): Promise<void> }; stdout: ReadableStream<Uint8Array> }>;
  getTags(): Promise<Partial<Labels>>;
  terminate(): Promise<unknown>;
}

/** A client keeps its connections, so each sign-in has one. */
const clients = new Map<string, Client>();

export function createTransport(remote: RemoteOf<'modal'>, { env, labels }: Surroundings): Transport {
  const { ModalClient } = loadSdk(remote.sdk, 'modal', '0.11.2') as { ModalClient: new (options: object) => Client };
  // Without these, the SDK reads ~/.modal.toml.
  const account = {
    tokenId: env.MODAL_TOKEN_ID,
    tokenSecret: env.MODAL_TOKEN_SECRET,
    environment: env.MODAL_ENVIRONMENT,
  };
  const key = JSON.stringify(account);
  const client = clients.get(key) ?? new ModalClient(account);
  clients.set(key, client);
  const app = (): Promise<{ appId: string }> => client.apps.fromName('vitrine', { createIfMissing: true });
  return transportOf({
    async create({ seconds }) {
      const image = client.images.fromRegistry(remote.image);
      const options = { timeoutMs: seconds * 1000, tags: labels, blockNetwork: true };
      const sandbox = await client.sandboxes.create(await app(), image, options);
      return {
        async start(onOutput) {
          const { stdin, stdout } = await sandbox.exec(['sh', '-c', ENTRY], { mode: 'binary', stderr: 'ignore' });
          return {
            write: (bytes) => stdin.writeBytes(bytes),
            ended: stdout.pipeTo(new WritableStream({ write: onOutput })),
          };
        },
        remove: () => sandbox.terminate(),
      };
    },
    async sweep() {
      const { appId } = await app();
      for await (const sandbox of client.sandboxes.list({ appId, tags: { 'vitrine-owner': labels['vitrine-owner'] } }))
        if (isLeftOver(await sandbox.getTags(), labels)) await sandbox.terminate();
    },
  });
}
