// What ordinary programs on a Mac need, beyond the plan.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { profilesFolder } from '../../system/installation.ts';
import { realPathOrNull } from '../../system/paths.ts';
import type { Opening } from '../in-place/plan.ts';

type Env = Record<string, string>;

/** Java reads no proxy variable, and takes its home and its temporary folder from the system. */
function javaOptions({ HOME = '', HTTP_PROXY = '', SSL_CERT_FILE }: Env, temporary: string): string {
  const { hostname: Host, port: Port, username: User, password: Password } = URL.parse(HTTP_PROXY) ?? {};
  const proxy = Object.entries({ Host, Port, User, Password });
  const properties = [
    ...['http', 'https'].flatMap((scheme) => proxy.map(([name, value = '']) => `${scheme}.proxy${name}=${value}`)),
    // Java would otherwise not sign in to the proxy for HTTPS, and Maven would not use it at all.
    'jdk.http.auth.tunneling.disabledSchemes=',
    'aether.connector.http.useSystemProperties=true',
    // The profile's `localhost` does not match an IPv4 address in its IPv6 form.
    'java.net.preferIPv4Stack=true',
    `user.home=${HOME}`,
    `java.io.tmpdir=${temporary}`,
    ...(SSL_CERT_FILE ? [`javax.net.ssl.trustStore=${join(dirname(SSL_CERT_FILE), 'java.jks')}`] : []),
  ];
  return properties.map((property) => `${JSON.stringify(`-D${property}`)}\n`).join('');
}

/** `env`, with what a Mac's programs need besides. The box can read `own`, and write to `temporary`. */
export function macVariables(env: Env, own: string, temporary: string): Env {
  const [from, bin] = [join(profilesFolder(), 'seatbelt', 'programs'), join(own, 'bin')];
  mkdirSync(bin, { recursive: true });
  for (const name of readdirSync(from)) writeFileSync(join(bin, name), readFileSync(join(from, name)), { mode: 0o700 });
  // A file, because Java prints the variable's value at every start, and the options hold the gateway's token.
  writeFileSync(join(own, 'java-options'), javaOptions(env, temporary), { mode: 0o600 });
  const before = (name: string, first: string, separator: string): Env => ({
    [name]: [first, env[name]].filter(Boolean).join(separator),
  });
  return {
    TMPDIR: temporary,
    // These pass over TMPDIR. Without its cache, xcrun takes seconds to find git, so that lasts with the private home.
    TMPPREFIX: join(temporary, 'zsh'),
    CLAUDE_CODE_TMPDIR: temporary,
    xcrun_db: join(env.HOME ?? temporary, '.xcrun_db'),
    ...env,
    ...before('PATH', bin, ':'),
    ...before('PYTHONPATH', bin, ':'),
    ...before('JDK_JAVA_OPTIONS', `@${join(own, 'java-options')}`, ' '),
    // Programs built with Go 1.27 or later then verify certificates themselves, against SSL_CERT_FILE.
    ...before('GODEBUG', 'x509sslcertoverrideplatform=1', ','),
    // The default of a client with no language, as from the Dock. Not every macOS has it.
    ...(env.LANG === 'C.UTF-8' && { LANG: 'en_US.UTF-8' }),
  };
}

/**
 * `/usr/bin/git` and the compilers only start their namesakes in the Xcode that `xcode-select` chose, which may have
 * any name. Only root can change `link`.
 */
export function chosenXcode(link: string): Opening[] {
  const [, bundle] = /^(.+\.app)\/Contents\/Developer$/.exec(realPathOrNull(link) ?? '') ?? [];
  return bundle === undefined ? [] : [{ path: bundle, access: 'read', isFolder: true }];
}
