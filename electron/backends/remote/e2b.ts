import type { RemoteOf } from '../../contract/remotes.ts';
import { isLeftOver, loadSdk, required, transportOf } from './provider.ts';
import { ENTRY, type Labels, type Surroundings, type Transport } from './transport.ts';

/** As much of the SDK as is used. */
interface Sdk {
  Sandbox: {
    create(template: string, options: object): Promise<Sandbox>;
    list(options: object): {
      hasNext: boolean;
      nextItems(): Promise<{ sandboxId: string; metadata: Partial<Labels> }[]>;
    };
    kill(id: string, options: object): Promise<boolean>;
  };
}

interface Sandbox {
  commands: { run(line: string, options: object): Promise<Command> };
  kill(): Promise<unknown>;
}

interface Command {
  sendStdin(bytes: Uint8Array): Promise<void>;
  wait(): Promise<unknown>;
}

const [LITERAL, HIGH] = [0x7e, 0x7f];

/** Undoes the helper's `text` mode, in which one of two marks goes before each byte that is a mark or has its top bit set. */
function fromSevenBits(): (text: string) => Buffer {
  let mark = 0;
  return (text) => {
    const bytes = Buffer.from(text, 'latin1');
    let length = 0;
    for (const byte of bytes) {
      const isMark = mark === 0 && (byte === LITERAL || byte === HIGH);
      if (!isMark) bytes[length++] = mark === HIGH ? byte | 0x80 : byte;
      mark = isMark ? byte : 0;
    }
    return bytes.subarray(0, length);
  };
}

export function createTransport(remote: RemoteOf<'e2b'>, { env, labels }: Surroundings): Transport {
  const { Sandbox } = loadSdk(remote.sdk, 'e2b', '2.62.1') as Sdk;
  const account = {
    apiKey: required(env, 'E2B_API_KEY'),
    domain: env.E2B_DOMAIN,
    apiUrl: env.E2B_API_URL,
    sandboxUrl: env.E2B_SANDBOX_URL,
  };
  return transportOf({
    // The SDK decodes all output as UTF-8.
    textOnly: true,
    async create({ seconds }) {
      const sandbox = await Sandbox.create(remote.image, {
        ...account,
        timeoutMs: seconds * 1000,
        metadata: labels,
        allowInternetAccess: false,
        network: { allowPublicTraffic: false },
      });
      return {
        async start(onOutput) {
          const decode = fromSevenBits();
          const command = await sandbox.commands.run(`exec sh -c '${ENTRY}'`, {
            ...{ background: true, stdin: true, user: 'root', timeoutMs: 0, retainOutput: false },
            onStdout: (text: string) => onOutput(decode(text)),
          });
          return { write: (bytes) => command.sendStdin(bytes), ended: command.wait() };
        },
        remove: () => sandbox.kill(),
      };
    },
    async sweep() {
      const pages = Sandbox.list({ ...account, query: { metadata: { 'vitrine-owner': labels['vitrine-owner'] } } });
      while (pages.hasNext) {
        for (const { sandboxId, metadata } of await pages.nextItems())
          if (isLeftOver(metadata, labels)) await Sandbox.kill(sandboxId, account);
      }
    },
  });
}
