// Java keeps its roots in a key store of its own, and no variable but a noisy one points it at another.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { realPathOrNull } from '../../system/paths.ts';
import { findProgram } from '../../system/search-path.ts';
import { randomId } from '../../system/short-names.ts';

const NAME = 'java.jks';

function number(value: number, bytes: number): Buffer {
  const buffer = Buffer.alloc(bytes);
  buffer.writeUIntBE(value, 0, bytes);
  return buffer;
}

const sized = (content: Buffer, bytes: number): Buffer => Buffer.concat([number(content.length, bytes), content]);

/** The JKS format, which every Java reads: trusted certificates only, under the password that all JDKs ship with. */
function keyStoreOf(bundle: string): Buffer {
  const certificates = [...bundle.matchAll(/-----BEGIN CERTIFICATE-----([^-]+)-/g)].map(([, text = '']) =>
    Buffer.from(text, 'base64'),
  );
  const [version, trustedEntry, date] = [number(2, 4), number(2, 4), Buffer.alloc(8)];
  const entries = certificates.flatMap((der, index) => [
    ...[trustedEntry, sized(Buffer.from(`root-${index}`), 2), date],
    ...[sized(Buffer.from('X.509'), 2), sized(der, 4)],
  ]);
  const body = Buffer.concat([number(0xfeedfeed, 4), version, number(certificates.length, 4), ...entries]);
  const password = Buffer.from('changeit', 'utf16le').swap16();
  return Buffer.concat([body, createHash('sha1').update(password).update('Mighty Aphrodite').update(body).digest()]);
}

/** The real paths of the key stores of the Java on `PATH` and the one that `JAVA_HOME` names. */
export function javaKeyStores({ PATH = '', JAVA_HOME }: Record<string, string>): string[] {
  const java = findProgram('java', PATH, '/');
  const homes = [JAVA_HOME, java && dirname(dirname(realPathOrNull(java) ?? java))].filter(
    (home) => typeof home === 'string',
  );
  const stores = homes.flatMap((home) =>
    ['lib', 'jre/lib'].flatMap((lib) => realPathOrNull(join(home, lib, 'security/cacerts')) ?? []),
  );
  return [...new Set(stores)];
}

/** Makes the key store that holds the roots of `bundle.pem`, beside it. Returns its name. */
export function keyStoreIn(trustFolder: string): string {
  const file = join(trustFolder, NAME);
  if (existsSync(file)) return NAME;
  const staging = `${file}.${randomId(8)}`;
  writeFileSync(staging, keyStoreOf(readFileSync(join(trustFolder, 'bundle.pem'), 'utf8')));
  renameSync(staging, file);
  return NAME;
}
