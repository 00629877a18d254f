import { expect, test } from 'vitest';
import { parseGitConfig } from '../../electron/gate/git-config.ts';
import { judge, writeGitConfig } from '../../electron/setup/tools/git-settings.ts';
import { siftSetting } from '../../electron/setup/tools/package-managers.ts';
import { FORMATS } from '../../electron/setup/tools/settings-formats.ts';

const sieve = (name: string, value: string) => {
  const verdict = siftSetting(name, value);
  return typeof verdict === 'string' ? null : verdict.value;
};

test.for([
  ['_authToken', 'abc'],
  ['npmScopes.acme.npmAuthIdent', 'ada:abc'],
  ['registries.acme.token', 'abc'],
  ['signing.keyPassword', 'abc'],
  ['UV_INDEX_ACME_PASSWORD', 'abc'],
  ['anything', 'ghp_abcdefghijklmnop'],
  ['anything', '0f3c1a9b7e5d4c2b8a6f0e1d3c5b7a99'],
  ['runner', 'deploy --password hunter2'],
])('%s = %s is a secret', ([name, value]) => expect(siftSetting(name!, value!)).toBe('secret'));

test.for(['https://conda.example/t/abc/main', 'https://files.example/?token=abc'])(
  'the address %s loses its secret, and still takes the place of the public one',
  (value) => expect(siftSetting('index', value)).toEqual({ value: value.replace('abc', 'left-out-by-vitrine') }),
);

test.for([
  ['linker', '/nix/store/0c4e67cbd404cbf449350a3fb480eec0-clang/bin/clang'],
  ['init-author-name', 'Ada Person'],
  ['always-auth', 'true'],
  ['GOPROXY', 'https://go.example,direct'],
  ['target.x86_64-unknown-linux-gnu.linker', 'clang'],
  ['org.gradle.jvmargs', '-Xmx2g -XX:MaxMetaspaceSize=512m'],
  ['index', 'ssh://git@git.example/index'],
])('%s = %s comes along', ([name, value]) => expect(siftSetting(name!, value!)).toEqual({ value }));

test.for(['\n', '\r\n'])('a value over several lines stays one setting, with line ends of %j', (end) => {
  const text =
    '[global]\n# password = old\nextra-index-url =\n  https://a:b@one.example\n  https://two.example\npassword =\n  hunter2\ntimeout: 7\n';
  expect(FORMATS.lines(text.replaceAll('\n', end), sieve).replaceAll('\r', '')).toBe(
    '[global]\nextra-index-url =\n  https://one.example\n  https://two.example\ntimeout: 7\n',
  );
});

test('an indented secret does not pass as part of the setting before it', () => {
  expect(FORMATS.lines('fund=false\n  _password=abc\n', sieve)).toBe('fund=false\n');
});

test('Maven keeps its mirrors and loses its logins', () => {
  const text =
    '<settings><servers><server><id>a</id></server></servers><!-- x --><mirror><url>https://m.example</url></mirror><gpg.passphrase>p</gpg.passphrase></settings>';
  expect(FORMATS.xml(text, sieve)).toBe('<settings><mirror><url>https://m.example</url></mirror></settings>');
});

test('git’s settings are written so that they read the same again', () => {
  const settings = parseGitConfig(
    Buffer.from('[alias]\n a = "!f() { echo \\"x\\\\y\\" ; # z\\n}; f "\n b\n[diff "a\\"b"]\n c =\n'),
  )!;
  expect(settings.map(judge)).toEqual(['harmless', 'harmless', 'harmless']);
  expect(parseGitConfig(Buffer.from(writeGitConfig(settings)))).toEqual(settings);
});
