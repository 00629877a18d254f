import { expect, test } from 'vitest';
import { scrubbed } from '../../electron/cli/doctor/report.ts';

const ADA = {
  home: '/Users/ada',
  names: ['ada', 'adas-mac.local'],
  env: { PIN: 'open sesame', TERM: 'xterm', HOME: '/Users/ada' },
};

test.for([
  ['Sandbox: git deny file-read-data /Users/ada/Tax returns/2026.pdf', 'Sandbox: git deny file-read-data ~/…'],
  ['Sandbox: ssh deny file-read-data /Users/ada/.ssh/id_work', 'Sandbox: ssh deny file-read-data ~/.ssh/…'],
  ['deny file-read-data /Volumes/Client A/plan', 'deny file-read-data <path>'],
  ['cannot run /usr/bin/git in /srv/merger', 'cannot run /usr/bin/git in <path>'],
  ['PATH=/usr/bin:/srv/merger/bin', 'PATH=/usr/bin:<path>'],
  ['name="/home/bob/a b" comm="bwrap"', 'name="<path>" comm="bwrap"'],
  ["EPERM: lstat 'C:\\Users\\Ada L\\x'", "EPERM: lstat '<path>"],
  ['lost \\\\server\\share', 'lost <path>'],
  ['no route to http://ada:pw@proxy.corp.example:8080 for ada@corp.example', 'no route to <address> for <address>'],
  ['said open sesame to adas-mac.local as Ada', 'said <variable> to <name> as <name>'],
  ['key sk-made-up-0123456789abcdefghij refused', 'key <token> refused'],
])('a report keeps nothing private of: %s', ([line, kept]) => {
  expect(scrubbed(line!, ADA)).toBe(kept);
});

test.for([
  'Sandbox: codex deny mach-lookup com.apple.cfprefsd.agent',
  'Sandbox: node deny file-read-data /Library/Preferences/Logging/com.apple.diagnosticd.filter.plist',
  'It ended with status 1: first / second, and/or xterm',
])('a report keeps what helps: %s', (line) => {
  expect(scrubbed(line, ADA)).toBe(line);
});
