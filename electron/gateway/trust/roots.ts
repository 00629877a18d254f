import { existsSync, readFileSync, statSync } from 'node:fs';

type Env = Record<string, string | undefined>;

/** Debian and Alpine, Fedora, openSUSE, macOS. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const COMPANY_VARIABLES = ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'REQUESTS_CA_BUNDLE', 'CURL_CA_BUNDLE'];

/** The files that trust is read from. The packaged app's Node ignores `NODE_EXTRA_CA_CERTS`, so it is read here. */
function trustFiles(env: Env): { system: string[]; company: string[] } {
  return {
    system: SYSTEM_BUNDLES.filter(existsSync).slice(0, 1),
    company: [...new Set(COMPANY_VARIABLES.flatMap((name) => env[name] || []))],
  };
}

/** Differs whenever the trusted certificates may. */
export function trustStamp(env: Env): string {
  const { system, company } = trustFiles(env);
  const versions = [...system, ...company].map((file) => [file, existsSync(file) && statSync(file).ctimeMs]);
  // The keychains of macOS and Windows have no file to watch, so they are read again each day.
  return JSON.stringify([versions, process.platform === 'linux' ? '' : new Date().toDateString()]);
}

/** Certificates alone: these go into boxes, and a company's file may hold a private key as well. */
function certificatesIn(file: string): string[] {
  try {
    const text = readFileSync(file, 'latin1').replaceAll('\r', '');
    return text.match(/-----BEGIN CERTIFICATE-----[A-Za-z\d+/=\s]+-----END CERTIFICATE-----/g) ?? [];
  } catch {
    return [];
  }
}

/** What this computer trusts, as PEM. `company` is the part that the variables add. */
export function trustedCertificates(env: Env): { all: string[]; company: string[] } {
  const files = trustFiles(env);
  const system = files.system.flatMap(certificatesIn);
  if (process.platform !== 'linux' || system.length === 0) {
    const tls = process.getBuiltinModule('node:tls');
    system.push(...[...tls.rootCertificates, ...tls.getCACertificates('system')].map((pem) => pem.trim()));
  }
  const company = [...new Set(files.company.flatMap(certificatesIn))];
  return { all: [...new Set([...system, ...company])], company };
}
