import { expect, test } from 'vitest';
import { scrubbed } from '../../electron/cli/doctor/report.ts';

const ADA = {
  home: '/Users/ada',
  names: ['ada', 'adas-mac'],
  env: { PIN: 'open sesame', TERM: 'xterm', HOME: '/Users/ada' },
};

test.for([
  ['Sandbox: git deny file-read-data /Users/ada/Tax returns/2026.pdf', 'Sandbox: git deny file-read-data ~/…'],
  ['Sandbox: ssh deny file-read-data /Users/ada/.ssh/id_work', 'Sandbox: ssh deny file-read-data ~/.ssh/…'],
  ['deny file-read-data /System/Volumes/Data/Users/ada/Tax returns/2026.pdf', 'deny file-read-data ~/…'],
  ['deny file-read-data /System/Volumes/Data/srv/merger', 'deny file-read-data <path>'],
  ['cc: bad option -I/Users/ada/merger/include', 'cc: bad option -I~/…'],
  ['deny network-outbound 192.0.2.7:443, not 127.0.0.1:80', 'deny network-outbound <address>, not 127.0.0.1:80'],
  ['deny file-read-data /Volumes/Client A/plan', 'deny file-read-data <path>'],
  ['cannot run /usr/bin/git in /srv/merger', 'cannot run /usr/bin/git in <path>'],
  ['PATH=/usr/bin:/srv/merger/bin', 'PATH=/usr/bin:<path>'],
  ['name="/home/bob/a b" comm="bwrap"', 'name="<path>" comm="bwrap"'],
  ["EPERM: lstat 'C:\\Users\\Ada L\\x'", "EPERM: lstat '<path>"],
  ['lost \\\\server\\share', 'lost <path>'],
  ['no route to http://ada:pw@proxy.corp.example:8080 for ada@corp.example', 'no route to <address> for <address>'],
  ['said open sesame to adas-mac as Ada', 'said <variable> to <name> as <name>'],
  ['vitrine: denied pypi.merger.example:443.', 'vitrine: denied <address>.'],
  ['lost adas-mac.local and www.bücher.example', 'lost <address> and <address>'],
  ['no answer from api.js.merger.example (10.1.2.3)', 'no answer from <address> (<address>)'],
  ['refused by [2001:db8::7]:443, not ::1', 'refused by [<address>]:443, not ::1'],
  ['curl: (6) Could not resolve host: intranet', 'curl: (6) Could not resolve host: <address>'],
  ['Failed to connect to buildbox port 80', 'Failed to connect to <address> port 80'],
  ['getaddrinfo ENOTFOUND merger, by way of squid:3128', 'getaddrinfo ENOTFOUND <address>, by way of <address>'],
  ["HTTPSConnectionPool(host='mirror', port=443)", "HTTPSConnectionPool(host='<address>', port=443)"],
  ['Sandbox: curl deny(1) network-outbound merger.example', 'Sandbox: curl deny(1) network-outbound <address>'],
  ['key sk-made-up-0123456789abcdefghij refused', 'key <token> refused'],
])('a report keeps nothing private of: %s', ([line, kept]) => {
  expect(scrubbed(line!, ADA)).toBe(kept);
});

test('home is found where the account has a name as long as a secret', () => {
  const person = { home: '/Users/augustaada', names: ['augustaada'], env: { USER: 'augustaada' } };
  expect(scrubbed('augustaada: -L/Users/augustaada/merger', person)).toBe('<name>: -L~/…');
});

test.for([
  'Sandbox: codex deny mach-lookup com.apple.cfprefsd.agent',
  'Sandbox: node deny file-read-data /Library/Preferences/Logging/com.apple.diagnosticd.filter.plist',
  'Sandbox: node deny(1) sysctl-read kern.boottime',
  '✓ wsl (2.6.1.0, starts in 900 ms)',
  'Node 24.1.0, linux x64 5.14.0-427.el9.aarch64, #1 SMP',
  '    script.cjs: wsl.exe 2.6.1 failed in std::fs at 10:30:15, asking com.apple.trustd',
  'It ended with status 1: first / second, and/or xterm',
])('a report keeps what helps: %s', (line) => {
  expect(scrubbed(line, ADA)).toBe(line);
});
