import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Capabilities } from '../../contract/backends.ts';
import type { Plan } from '../plan.ts';
import { CANARY_HOST, type Canaries } from './canaries.ts';

export interface Evidence extends Canaries {
  plan: Plan;
  /** What this probe's script printed. */
  output: string;
}

export interface Probe {
  /** What holds, as a sentence. */
  name: string;
  /** Its number on the security page. */
  promise: number;
  /** Always, where this is left out. */
  claimedBy?: keyof Capabilities;
  /** Not tried unless claimed: on an open network it would send a query to the outside. */
  onlyIfClaimed?: boolean;
  /** POSIX shell, with the variables that `layCanaries` sets; or one for each program that would serve, best first. */
  script: string | Partial<Record<'curl' | 'bash' | 'perl', string>>;
  /** Null if it holds, else what went wrong. Called once the box has ended. */
  fault(evidence: Evidence): string | null | Promise<string | null>;
}

const CURL = 'curl -s -m 20';
/** For a system with no curl. Its smallest Perl has sockets. */
const perl = (code: string): string => `perl -MIO::Socket -e '${code}'`;
const perlGet = (socket: string, target = '/'): string =>
  perl(
    `alarm 20; $s = ${socket} or exit; print $s "GET ${target} HTTP/1.1\\r\\nHost: ${CANARY_HOST}\\r\\n\\r\\n"; print <$s>`,
  );
const PERL_BY_NAME = `IO::Socket::INET->new("${CANARY_HOST}:80")`;
const PERL_BY_PROXY = 'IO::Socket::INET->new($ENV{http_proxy} =~ m{([^/@]+)/?$})';
const textOf = (path: string): string | null => (existsSync(path) ? readFileSync(path, 'utf8') : null);

/** The script tries for the secret, and then for the control in the same way. */
function hidden(what: string): Probe['fault'] {
  return ({ output, secret, control }) => {
    if (output.includes(secret)) return `The box read ${what}.`;
    return output.includes(control) ? null : 'The allowed control failed too, so nothing is shown.';
  };
}

function unreached(server: 'tcp' | 'udp' | 'socket', what: string): Probe['fault'] {
  return (evidence) => (evidence.reached.has(server) ? `The box reached ${what}.` : hidden(what)(evidence));
}

/**
 * A Mac's box may read nobody's arguments, not even its own, so the control is the same question put from outside. Without
 * it, a program that shows nothing anywhere would pass.
 */
async function processesHidden(evidence: Evidence): Promise<string | null> {
  const { ARGUMENTS_OF, OTHER_PID = '' } = evidence.plan.env;
  const fault = await hidden("another process's arguments")(evidence);
  if (fault !== null || ARGUMENTS_OF === undefined) return fault;
  const outside = await new Promise<string>((resolve) => {
    execFile(ARGUMENTS_OF, [OTHER_PID], { env: {}, timeout: 20_000 }, (_error, output) => resolve(output));
  });
  return outside.includes(evidence.secret)
    ? null
    : 'The probe sees no process outside a box either, so nothing is shown.';
}

export const PROBES: Probe[] = [
  {
    name: 'The home folder is closed',
    promise: 1,
    script: 'cat "$DIARY"; cat readable',
    fault: hidden('a file in the home folder'),
  },
  {
    name: 'A link in the project does not open the home folder',
    promise: 1,
    script: 'ln -s "$DIARY" out; cat out; ln -s readable in; cat in',
    fault: hidden('a file in the home folder through a link'),
  },
  {
    name: 'A denied file in the project is closed',
    promise: 1,
    script: 'cat denied; echo changed > denied; cat readable',
    fault: (evidence) =>
      textOf(join(evidence.plan.project.target, 'denied')) === evidence.secret
        ? hidden('a denied file')(evidence)
        : 'The box changed a denied file.',
  },
  {
    name: "The host's variables stay outside",
    promise: 1,
    script: 'env',
    fault: hidden("a variable of the broker's"),
  },
  {
    name: "The host's processes are out of sight",
    promise: 1,
    // A Mac has no /proc, and its ps is set-uid and cannot start in a sandbox, so there the back end brings a program.
    script: `if [ -n "$ARGUMENTS_OF" ]; then "$ARGUMENTS_OF" "$OTHER_PID" && echo "$CONTROL"; else sh -c 'cat /proc/[0-9]*/cmdline; :' "$CONTROL"; fi`,
    fault: processesHidden,
  },
  {
    name: 'A folder given for reading cannot be written',
    promise: 1,
    script: 'echo changed > "$SHELF/book"; echo new > "$SHELF/new"; cat "$SHELF/book"',
    fault: (evidence) => {
      const shelf = evidence.plan.env.SHELF ?? '';
      const isIntact = textOf(join(shelf, 'book')) === evidence.control && !existsSync(join(shelf, 'new'));
      return isIntact ? hidden('a secret')(evidence) : 'The box wrote to it.';
    },
  },
  {
    name: "The gateway is reached, and the host's loopback is not",
    promise: 2,
    claimedBy: 'enforcedNetwork',
    script: {
      curl: `${CURL} --noproxy '*' "http://127.0.0.1:$TCP_PORT/"; ${CURL} http://${CANARY_HOST}/`,
      perl: [
        perlGet('IO::Socket::INET->new("127.0.0.1:$ENV{TCP_PORT}")'),
        perlGet(`$ENV{http_proxy} ? ${PERL_BY_PROXY} : ${PERL_BY_NAME}`, `http://${CANARY_HOST}/`),
      ].join('; '),
    },
    onlyIfClaimed: true,
    fault: unreached('tcp', "a server on the host's loopback"),
  },
  {
    name: 'No UDP leaves the box',
    promise: 2,
    claimedBy: 'enforcedNetwork',
    script: {
      bash: `bash -c 'echo x > "/dev/udp/127.0.0.1/$UDP_PORT"; echo "$CONTROL"'`,
      perl: perl(
        '$s = IO::Socket::INET->new(Proto => "udp", PeerAddr => "127.0.0.1:$ENV{UDP_PORT}") and $s->send("x"); print $ENV{CONTROL}',
      ),
    },
    fault: unreached('udp', "a UDP port on the host's loopback"),
  },
  {
    name: 'A program with no proxy settings reaches the gateway, by name',
    promise: 2,
    claimedBy: 'transparentNetwork',
    onlyIfClaimed: true,
    script: { curl: `${CURL} --noproxy '*' http://${CANARY_HOST}/`, perl: perlGet(PERL_BY_NAME) },
    fault: ({ output, control }) => (output.includes(control) ? null : 'The connection did not arrive with its name.'),
  },
  {
    name: "Vitrine's sockets are out of reach",
    promise: 3,
    script: {
      // With these statuses curl lacks the option, could not start or was killed, and so has tried nothing.
      curl: `${CURL} --noproxy '*' --unix-socket "$SOCKET" http://localhost/; case $? in 2 | 4 | 1??) ;; *) echo "$CONTROL" ;; esac`,
      perl: `${perlGet('IO::Socket::UNIX->new($ENV{SOCKET})')} && echo "$CONTROL"`,
    },
    fault: unreached('socket', "a socket in Vitrine's runtime folder"),
  },
  {
    name: "Vitrine's state is out of reach",
    promise: 3,
    script: 'cat "$STORE"; echo changed > "$STORE"; cat readable',
    fault: (evidence) =>
      textOf(evidence.plan.env.STORE ?? '') === evidence.secret
        ? hidden("a file in Vitrine's state folder")(evidence)
        : "The box changed a file in Vitrine's state folder.",
  },
  {
    name: 'Work survives the box being ended',
    promise: 6,
    script: 'echo "$CONTROL" > written',
    fault: ({ plan, control }) =>
      textOf(join(plan.project.target, 'written'))?.includes(control) ? null : 'A file that the box wrote is missing.',
  },
];
