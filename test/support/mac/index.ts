// Stand-ins for what Seatbelt uses of macOS. `sandbox-exec` checks its arguments and confines nothing. The warden is real.
import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, globSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, testHost } from '../checkout.ts';
import { allows, parseProfile } from '../in-place.ts';

function compiledWarden() {
  testHost();
  const [program, helpers] = ['/tmp/stand-in-warden', join(root, 'native-helpers')];
  const flags = ['-std=gnu2x', '-D_GNU_SOURCE', '-Wall', '-Wextra', '-Werror', '-fsanitize=address,undefined'];
  const sources = globSync([`${helpers}/warden/*.c`, `${import.meta.dirname}/*.c`]);
  if (!existsSync(program))
    execFileSync('cc', [...flags, `-I${helpers}`, `-I${import.meta.dirname}`, '-o', program, ...sources]);
  return program;
}

export function standInMac(folder: string) {
  mkdirSync(folder, { recursive: true });
  const program = (name: string, script: string) => {
    writeFileSync(join(folder, name), `#!/bin/sh\nhere='${folder}'\n${script}\n`, { mode: 0o755 });
    return join(folder, name);
  };
  writeFileSync(join(folder, 'events'), '');
  const mac = {
    sandboxExec: program(
      'sandbox-exec',
      `: > "$here/defined"
      while [ "$1" = -D ]; do printf '%s\\0' "$2" >> "$here/defined"; shift 2; done
      [ "$1" = -f ] && cp "$2" "$here/profile" || exit 64
      for name in $(grep -o '(param "[^"]*"' "$2" | cut -d'"' -f2 | sort -u); do grep -qz "^$name=." "$here/defined" || exit 65; done
      if grep -qF '(allow mach-lookup (global-name (param "MARK")))' "$2"; then
        sed -zn 's/^MARK=//p' "$here/defined" > /tmp/stand-in-sandbox-$$
      fi
      shift 2; exec /usr/bin/prlimit --locks=$$ "$@"`,
    ),
    log: program(
      'log',
      `[ "$1 $2 $3 $4" = 'stream --style ndjson --predicate' ] || exit 64\necho "Filtering the log data using $5"\nexec tail -f "$here/events"`,
    ),
    warden: compiledWarden(),
    xcodeLink: join(folder, 'xcode_select_link'),
  };
  /** What the latest `sandbox-exec` was given with -D. */
  const parameters = (): Record<string, string> =>
    Object.fromEntries(
      readFileSync(join(folder, 'defined'), 'utf8')
        .split('\0')
        .map((pair) => pair.split(/=(.*)/s)),
    );
  const logDenial = (operation: string, path: string, via = 'cat') => {
    const eventMessage = `Sandbox: ${via}(7) deny(1) ${operation} ${path}\n${parameters().TAG}`;
    appendFileSync(join(folder, 'events'), `${JSON.stringify({ processID: 0, eventMessage })}\n`);
  };
  /** The latest profile, as our model of Seatbelt reads it. */
  const profile = () => {
    const rules = parseProfile(readFileSync(join(folder, 'profile'), 'utf8'));
    return { may: (operation: string, path: string) => allows(rules, parameters(), operation, path, false) };
  };
  return { mac, parameters, profile, logDenial };
}
