import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { checker } from '../checkers.ts';
import { modules } from '../checkout.ts';
import type { Machine } from '../machine.ts';
import { onHost, UV_PYTHON } from './home.ts';
import type { Case, World } from './index.ts';
import { PACK_TINY, privateRegistry } from './servers.ts';

const same = (name: string, does: string, shows: Case['shows']): Case => ({ name, does, shows });

/** As an installer would leave it: a link in `~/.local/bin`. */
const install = ({ home }: Machine, name: string, program: string) =>
  symlinkSync(program, home.join('.local/bin', name));
const withUv = ({ machine }: World) => install(machine, 'uv', checker('uv'));
const withPnpm = ({ machine }: World) =>
  install(machine, 'pnpm', join(modules, `@pnpm/exe.linux-${process.arch}/pnpm`));

/** Puts a folder of the person's on their PATH, for installs outside a box. */
const onPath = ({ env, home }: Machine, folder: string) => (env.PATH = `${home.folder(folder).path}:${env.PATH}`);

const BUILD_WHEEL = `mkdir -p w/hi-1.dist-info; cd w; echo 'def main(): print("hi runs")' > hi.py
  printf 'Metadata-Version: 2.1\\nName: hi\\nVersion: 1\\n' > hi-1.dist-info/METADATA; : > hi-1.dist-info/RECORD
  printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' > hi-1.dist-info/WHEEL
  printf '[console_scripts]\\nhi = hi:main\\n' > hi-1.dist-info/entry_points.txt
  python3 -m zipfile -c ../hi-1-py3-none-any.whl *; cd ..`;

export const toolchainCases: Case[] = [
  same('a program in ~/.local/bin runs', 'greet', 'hello from'),
  same('a variable selects a version manager’s version', 'pyver', '3.12.0'),
  same(
    'so does its default, and the project’s file',
    'unset PYENV_VERSION; pyver; echo 3.12.0 > .python-version; pyver',
    '3.11.0\n3.12.0',
  ),
  same(
    'an environment runs the Python that uv downloaded',
    '.venv/bin/python -c "import sys; print(sys._base_executable)"',
    UV_PYTHON,
  ),
  same('a browser that Playwright downloaded is there', '~/.cache/ms-playwright/chromium-1200/chrome', 'a downloaded'),
  same(
    'another can be downloaded beside it',
    'mkdir ~/.cache/ms-playwright/webkit-1 && ls ~/.cache/ms-playwright',
    'chromium-1200\nwebkit-1',
  ),
  same('npm runs the tests', 'npm test 2>&1 | grep "pass "', 'pass 1'),
  same(
    'npm obeys ignore-scripts',
    `${PACK_TINY}; npm i -s ./tiny-1.0.0.tgz; ls node_modules/tiny`,
    /^cli.js\npackage.json\n\n/,
  ),
  same('npm init knows the author', 'mkdir n; cd n; npm init -y | grep author', 'Ada Person'),
  same(
    'npm config can be changed',
    'npm config set init-license MIT && npm config get init-license save-exact',
    /MIT\nsave-exact=true/,
  ),
  same('pip obeys its settings', 'pip3 config get global.timeout; pip3 list 2>/dev/null | head -1', /^7\n\S+==/),
  same('Go obeys its settings', 'go env GOFLAGS GOPRIVATE', '-trimpath\ngit.example'),
  same('RubyGems obeys its settings', 'ruby -e \'puts Gem.configuration["gem"]\'', '--no-document'),
  same('curl obeys its settings', 'curl -s --libcurl - file:///dev/null | grep USERAGENT', 'ada-curl'),
  same('C compiles and runs', 'echo "int main(void){return 7;}" > a.c; make -s a; ./a; echo $?', /^7/),
  same(
    'Java compiles and runs',
    'echo \'class A { public static void main(String[] a) { System.out.println("ok"); } }\' > A.java; java A.java 2>&1',
    /^ok\n/,
  ),
  {
    name: 'a global npm install runs, and is the project’s alone',
    given: ({ machine }) => (
      onPath(machine, '.npm-global/bin'),
      onHost(machine, 'npm config set prefix ~/.npm-global')
    ),
    does: `test -e ~/.npm-global/bin/tiny && echo leaked; ${PACK_TINY}; npm i -sg ./tiny-1.0.0.tgz && tiny`,
    shows: /^tiny runs/,
  },
  {
    name: 'pipx installs a program that runs',
    given: ({ machine }) => onHost(machine, 'printf "[install]\\nno-index = true\\n" >> ~/.config/pip/pip.conf'),
    does: `${BUILD_WHEEL}; pipx install ./hi-1-py3-none-any.whl >&2 && hi`,
    shows: 'hi runs',
  },
  {
    name: 'pip installs for the user, beside what the person installed',
    given: ({ machine }) =>
      onHost(machine, 'd=$(python3 -m site --user-site || true); mkdir -p $d; echo "x = 41" > $d/mine.py'),
    does: `${BUILD_WHEEL}; pip3 install -q --no-index --user --break-system-packages hi-1*.whl && hi; python3 -c 'import mine; print(mine.x)'`,
    shows: 'hi runs\n41',
  },
  {
    name: 'go install gives a program that runs',
    given: ({ machine }) => onPath(machine, 'go/bin'),
    does: 'mkdir g; cd g; go mod init gone 2>/dev/null; echo \'package main; func main() { println("go runs") }\' > m.go; go install && gone 2>&1',
    shows: 'go runs',
  },
  {
    name: 'cargo obeys its settings, and installs a program that runs',
    given: ({ machine }) => onPath(machine, '.cargo/bin'),
    does: 'cargo hello; cargo new -q crab; ls -A crab; cargo install -q --offline --path crab && crab',
    shows: /^cargo .*\nCargo.toml\nsrc\nHello, world/,
  },
  {
    name: 'a version that nvm installed, and is not on PATH, can be switched to',
    given: ({ machine }) => machine.home.write('.nvm/versions/node/v20.0.0/bin/node', '#!/bin/sh\necho v20\n', 0o755),
    does: 'PATH=~/.nvm/versions/node/v20.0.0/bin:$PATH node',
    shows: 'v20',
  },
  {
    name: 'a tool’s settings that Vitrine does not know are asked for',
    given: ({ machine }) => machine.home.write('.config/ruff/ruff.toml', 'line-length = 77\n'),
    does: 'cat ~/.config/ruff/ruff.toml',
    shows: '77',
    asks: [/^read .*ruff.toml/],
  },
  {
    name: 'a cache that the person moved is the box’s own',
    given: ({ machine }) => onHost(machine, 'npm config set cache ~/big/npm'),
    does: 'npm config get cache',
    shows: 'big/npm',
    explained: /cache of ~\/.npmrc: A box has caches/,
  },
  {
    name: 'gem install gives a program that runs',
    given: ({ machine }) => (onPath(machine, '.gems/bin'), (machine.env.GEM_HOME = machine.home.join('.gems'))),
    does: `mkdir bin; echo 'puts "gem runs"' > bin/ruby-hi
      echo 'Gem::Specification.new("hi", "1") { |s| s.summary = "x"; s.authors = ["a"]; s.files = ["bin/ruby-hi"]; s.executables = ["ruby-hi"] }' > hi.gemspec
      gem build -q hi.gemspec >&2 && gem install -l hi-1.gem >&2 && ruby-hi`,
    shows: 'gem runs',
  },
  {
    name: 'uv run keeps the environment',
    given: withUv,
    does: `printf '[project]\\nname = "shop"\\nversion = "1"\\n' > pyproject.toml; touch .venv/kept
      uv run -q python -c 'print("ran")'; ls .venv/kept`,
    shows: 'ran\n.venv/kept',
  },
  {
    name: 'uv tool install gives a program that runs',
    given: withUv,
    does: `${BUILD_WHEEL}; uv tool install -q --python /usr/bin/python3 ./hi-1-py3-none-any.whl && hi`,
    shows: 'hi runs',
  },
  {
    name: 'pnpm adds to what it installed outside',
    given: (world) => (
      withPnpm(world),
      onHost(world.machine, `${PACK_TINY}; pnpm add --offline --ignore-scripts ./tiny-1.0.0.tgz`)
    ),
    does: 'cp tiny-1.0.0.tgz c.tgz; pnpm add --offline --ignore-scripts second@file:c.tgz >&2 && ls node_modules',
    shows: 'second\ntiny',
  },
  ...[401, 404].map((refusal): Case => ({
    name: `npm installs from a private registry that answers ${refusal} to strangers`,
    given: (world) => privateRegistry(world, refusal),
    does: 'npm i -s @acme/tiny && grep acme package.json',
    shows: '"@acme/tiny": "1.0.0"',
    asks: [/^connect npm.acme.example:443/, /^sign login:npm.acme.example:443/],
  })),
  {
    name: 'an activated environment outside the project is the one that runs',
    given: async ({ machine }) => {
      await onHost(machine, 'python3 -m venv --without-pip ~/envs/shop');
      machine.env.VIRTUAL_ENV = machine.home.join('envs/shop');
      onPath(machine, 'envs/shop/bin');
    },
    does: 'echo $VIRTUAL_ENV; python -c "import sys; print(sys.prefix)"',
    shows: /envs\/shop\n.*envs\/shop\n/,
  },
  {
    name: 'an installation that only a variable names is there',
    given: async ({ machine }) => {
      await machine.home.write('Android/Sdk/tools/adb', '#!/bin/sh\necho adb\n', 0o755);
      machine.env.ANDROID_HOME = machine.home.join('Android/Sdk');
    },
    does: '$ANDROID_HOME/tools/adb',
    shows: 'adb',
  },
  {
    name: 'Java fetches from a host that is granted for reading',
    given: async ({ machine, origin }) => {
      await origin.https('repo.example', 'an artifact');
      await machine.ok(['rules', 'add', 'allow', 'connect', 'repo.example', '--read-only']);
      await onHost(
        machine,
        `keytool -importcert -noprompt -file ${origin.caFile} -keystore ~/roots.jks -storepass changeit`,
      );
    },
    // The test host's own authority is not among Java's roots, so outside it is named.
    does: `echo 'class A { public static void main(String[] a) throws Exception {
        new java.net.URL("https://repo.example/").openStream().transferTo(System.out); } }' > A.java
      [ -n "$VITRINE_BOX" ] || roots="-Djavax.net.ssl.trustStore=$HOME/roots.jks -Djavax.net.ssl.trustStorePassword=changeit"
      java $roots A.java 2>&1`,
    shows: /^an artifact/,
  },
];
