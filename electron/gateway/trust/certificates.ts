import { KeyObject, randomBytes, subtle, createPrivateKey } from 'node:crypto';
import 'reflect-metadata';
import * as x509 from '@peculiar/x509';
import { isAddress } from '../../policy/host.ts';
import { LEAF_LIFE_MS, type Identity } from './identity.ts';

const DAY_MS = 86_400_000;
const CA_LIFE_MS = 3650 * DAY_MS;
const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

interface Contents {
  subject: string;
  lifeMs: number;
  extensions: x509.Extension[];
}

/** Makes a key and its certificate, which signs itself where there is no `ca`. */
async function certify({ subject, lifeMs, extensions }: Contents, ca: Identity | null): Promise<Identity> {
  const { publicKey, privateKey } = await subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const issuer = ca && new x509.X509Certificate(ca.cert);
  const issuersId = issuer?.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  const cert = await x509.X509CertificateGenerator.create({
    subject,
    issuer: issuer?.subjectName ?? subject,
    // A guest's clock may be behind.
    notBefore: new Date(Date.now() - 2 * DAY_MS),
    notAfter: new Date(Date.now() + lifeMs),
    publicKey: publicKey as CryptoKey,
    signingKey: (ca ? createPrivateKey(ca.key).toCryptoKey(ALGORITHM, false, ['sign']) : privateKey) as CryptoKey,
    signingAlgorithm: ALGORITHM,
    extensions: [
      ...extensions,
      await x509.SubjectKeyIdentifierExtension.create(publicKey as CryptoKey),
      ...(issuersId ? [new x509.AuthorityKeyIdentifierExtension(issuersId)] : []),
    ],
  });
  const key = KeyObject.from(privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
  return { key, cert: `${cert.toString('pem')}\n` };
}

export function createCa(): Promise<Identity> {
  const extensions = [
    new x509.BasicConstraintsExtension(true, 0, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
  ];
  return certify(
    { subject: `CN=Vitrine box CA ${randomBytes(4).toString('hex')}`, lifeMs: CA_LIFE_MS, extensions },
    null,
  );
}

/** `host` is a name or an address. */
export function createLeaf(ca: Identity, host: string): Promise<Identity> {
  const extensions = [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
    new x509.SubjectAlternativeNameExtension([{ type: isAddress(host) ? 'ip' : 'dns', value: host }]),
  ];
  return certify({ subject: 'CN=Inspected by Vitrine', lifeMs: LEAF_LIFE_MS, extensions }, ca);
}
