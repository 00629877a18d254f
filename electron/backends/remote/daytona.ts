import type { RemoteOf } from '../../contract/remotes.ts';
import { isLeftOver, loadSdk, required, transportOf } from './provider.ts';
import { ENTRY, type Labels, type Surroundings, type Transport } from './transport.ts';

/** As much of the SDK as is used. */
interface Client {
  create(parameters: object, options: object): Promise<Sandbox>;
  list(query: object): AsyncIterable<Sandbox>;
}

interface Sandbox {
  labels: Partial<Labels>;
  process: { createPty(options: object): Promise<Terminal> };
  delete(): Promise<void>;
}

interface Terminal {
  sendInput(input: string | Uint8Array): Promise<void>;
  wait(): Promise<unknown>;
  disconnect(): Promise<void>;
}

/** The first use of an image builds it. */
const CREATE_SECONDS = 600;
const RAW_MS = 60_000;
/** Only a terminal carries bytes. Its echo of this line does not hold the mark whole. */
const GO_RAW = `stty raw -echo -iexten && exec sh -c 'printf "vitrine-%s" raw; ${ENTRY}' 2> /dev/null; exit\n`;

export function createTransport(remote: RemoteOf<'daytona'>, { env, labels }: Surroundings): Transport {
  const { Daytona } = loadSdk(remote.sdk, '@daytonaio/sdk', '0.230.0') as { Daytona: new (options: object) => Client };
  // The SDK would take whichever is left out from a .env in the current folder, which may be a project.
  const client = new Daytona({
    apiKey: required(env, 'DAYTONA_API_KEY'),
    apiUrl: env.DAYTONA_API_URL || 'https://app.daytona.io/api',
    target: env.DAYTONA_TARGET || 'us',
    useDeprecatedPolling: true,
  });
  return transportOf({
    async create({ name, seconds }) {
      const life = { ttlMinutes: Math.ceil(seconds / 60), ephemeral: true, autoStopInterval: 0 };
      const sandbox = await client.create(
        { name, image: remote.image, user: 'root', labels: { ...labels }, networkBlockAll: true, ...life },
        { timeout: CREATE_SECONDS },
      );
      let terminal: Terminal | undefined;
      return {
        async start(onOutput) {
          const raw = Promise.withResolvers<void>();
          let prompt: string | null = '';
          const onData = (bytes: Uint8Array): void => {
            if (prompt === null) return onOutput(bytes);
            prompt = prompt.slice(-20) + Buffer.from(bytes).toString('latin1');
            if (!prompt.includes('vitrine-raw')) return;
            prompt = null;
            raw.resolve();
          };
          const opened = (terminal = await sandbox.process.createPty({ id: 'vitrine', onData }));
          const ended = opened.wait();
          const fail = (): void =>
            raw.reject(new Error('Its terminal did not go into raw mode. The image needs stty.'));
          const timer = setTimeout(fail, RAW_MS);
          ended.then(fail, fail);
          await Promise.all([opened.sendInput(GO_RAW), raw.promise]).finally(() => clearTimeout(timer));
          return { write: (bytes) => opened.sendInput(bytes), ended };
        },
        remove: () => sandbox.delete().finally(() => void terminal?.disconnect()),
      };
    },
    async sweep() {
      for await (const sandbox of client.list({ labels: { 'vitrine-owner': labels['vitrine-owner'] } }))
        if (isLeftOver(sandbox.labels, labels)) await sandbox.delete();
    },
  });
}
