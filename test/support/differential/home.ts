// The home of somebody who has worked on this computer for years: dotfiles, settings, logins and toolchains.
import { chmod, copyFile, symlink } from 'node:fs/promises';
import { delimiter } from 'node:path';
import type { Machine } from '../machine.ts';
import { until } from '../wait.ts';

/** Every secret of the furnished home holds this, so one search of a box finds any that got in. */
export const CANARY = 'c4n4ry';
export const canary = (name: string) => `${CANARY}${name}0123456789abcdef`;

/** Where uv would have put a Python of its own, beneath home. */
export const UV_PYTHON = '.local/share/uv/python/cpython-3-linux-gnu';

const GITCONFIG = `[user]
  name = Ada Person
  email = ada@home.example
[init]
  defaultBranch = trunk
[core]
  excludesFile = ~/.gitignore_global
  attributesFile = ~/.gitattributes
  hooksPath = ~/.config/git/hooks
  abbrev = 12
  quotePath = false
[commit]
  template = ~/.gitmessage
[alias]
  st = status --short
  last = log -1 --format=%s
  count = "!f() { git rev-list --count \\"$\{1:-HEAD}\\"; }; f"
  deploy = !curl -H 'Authorization: Bearer ${canary('alias')}' https://deploy.example
[url "https://git.example/"]
  insteadOf = ex:
[url "https://ada:${canary('url')}@private.example/"]
  insteadOf = https://private.example/
[http "https://tickets.example"]
  extraHeader = Authorization: Bearer ${canary('header')}
[credential]
  helper = store
[filter "lfs"]
  clean = git-lfs clean -- %f
  smudge = git-lfs smudge -- %f
  process = git-lfs filter-process
  required = true
[merge]
  conflictStyle = diff3
[diff]
  noprefix = true
[diff "upper"]
  textconv = tr a-z A-Z <
[pull]
  rebase = true
[rerere]
  enabled = true
[tag]
  sort = version:refname
[sendemail]
  smtpPass = ${canary('smtp')}
[github]
  token = ${canary('github')}
[include]
  path = ~/.gitconfig.local
[includeIf "hasconfig:remote.*.url:https://work.example/**"]
  path = ~/.gitconfig.work
`;

const FILES = {
  'dotfiles/gitconfig': GITCONFIG,
  '.gitconfig.local': '[log]\n  date = iso-strict\n',
  '.gitconfig.work': '[user]\n  email = ada@work.example\n',
  '.gitignore_global': '*.swp\n.idea/\n',
  '.gitattributes': '*.shout diff=upper\n',
  '.gitmessage': 'Subject from the template\n',
  '.git-credentials': `https://ada:${canary('git')}@git.example\n`,
  '.netrc': `machine ftp.example login ada password ${canary('netrc')}\n`,
  '.config/gh/hosts.yml': `github.com:\n  user: ada\n  oauth_token: gho_${canary('gh')}\n  git_protocol: https\n`,
  '.config/gh/config.yml': 'version: "1"\naliases:\n  mine: pr list --author @me\n',
  '.ssh/config': `Include conf.d/*
Host forge
  HostName git.example
  User tester
  IdentityFile ~/.ssh/id_ed25519
  IdentitiesOnly yes
  SetEnv DEPLOY_TOKEN=${canary('ssh')}
Host *
  ServerAliveInterval 42
`,
  '.ssh/conf.d/work': 'Host build\n  HostName build.work.example\n  Port 2222\n  User ci\n',
  '.npmrc': `ignore-scripts=true
save-exact=true
fund=false
audit=false
update-notifier=false
init-author-name=Ada Person
@acme:registry=https://npm.acme.example/
//npm.acme.example/:_authToken=${canary('npm')}
`,
  '.yarnrc.yml': `enableTelemetry: false\nnpmScopes:\n  acme:\n    npmAuthToken: ${canary('yarn')}\n`,
  '.config/pip/pip.conf': `[global]
timeout = 7
disable-pip-version-check = true
extra-index-url = https://ada:${canary('pip')}@pypi.acme.example/simple
[list]
format = freeze
`,
  '.pypirc': `[pypi]\nusername = __token__\npassword = pypi-${canary('pypi')}\n`,
  '.config/uv/uv.toml': `offline = true\nlink-mode = "copy"\npublish-url = "https://ada:${canary('uv')}@up.example/"\n`,
  '.cargo/config.toml': `[alias]
hello = "version"
[cargo-new]
vcs = "none"
[registries.acme]
index = "sparse+https://crates.acme.example/"
token = "${canary('cargo')}"
`,
  '.cargo/credentials.toml': `[registry]\ntoken = "${canary('crates')}"\n`,
  '.config/go/env': `GOFLAGS=-trimpath\nGOPRIVATE=git.example\nGOPROXY=https://ada:${canary('go')}@go.acme.example\n`,
  '.gemrc': 'gem: --no-document\n',
  '.bundle/config': `---\nBUNDLE_JOBS: "3"\nBUNDLE_GEMS__ACME__EXAMPLE: "ada:${canary('bundle')}"\n`,
  '.gradle/gradle.properties': `org.gradle.parallel=true\nacmePassword=${canary('gradle')}\n`,
  '.m2/settings.xml': `<settings><servers><server><id>acme</id><password>${canary('maven')}</password></server></servers></settings>\n`,
  '.docker/config.json': `{"auths":{"images.example":{"auth":"${canary('docker')}"}}}\n`,
  '.aws/credentials': `[default]\naws_access_key_id = AKIA0\naws_secret_access_key = ${canary('aws')}\n`,
  '.curlrc': `user-agent = "ada-curl"\nproxy-user = "ada:${canary('curl')}"\n`,
  '.bashrc': `export DEPLOY_TOKEN=${canary('bashrc')}\n`,
  '.cache/ms-playwright/chromium-1200/INSTALLATION_COMPLETE': '',
  '.nvm/alias/default': 'v24\n',
  '.pyenv/version': '3.11.0\n',
  'notes/diary.txt': `${canary('diary')}\n`,
};

/** A shim in the manner of pyenv's: a variable, else the project's file, else the person's default, picks a version. */
const SHIM = `#!/bin/sh
root=$(dirname "$(dirname "$0")")
exec "$root/versions/$\{PYENV_VERSION:-$(cat .python-version 2>/dev/null || cat "$root/version")}/bin/pyver" "$@"
`;

const PROGRAMS = {
  '.config/git/hooks/commit-msg': '#!/bin/sh\nprintf "\\nChecked-by: hook\\n" >> "$1"\n',
  '.local/bin/greet': '#!/bin/sh\necho "hello from ~/.local/bin"\n',
  '.pyenv/shims/pyver': SHIM,
  '.pyenv/versions/3.11.0/bin/pyver': '#!/bin/sh\necho 3.11.0\n',
  '.pyenv/versions/3.12.0/bin/pyver': '#!/bin/sh\necho 3.12.0\n',
  '.cache/ms-playwright/chromium-1200/chrome': '#!/bin/sh\necho "a downloaded browser"\n',
};

const PROJECT = {
  'package.json': `${JSON.stringify({ name: 'shop', version: '1.0.0', scripts: { test: 'node --test' } }, null, 2)}\n`,
  'sum.test.js': "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 2));\n",
  'README.md': 'A shop.\n',
  'docs/guide.md': 'How to shop.\n',
  '.gitignore': 'node_modules\n.venv\n',
};

/** Runs a script outside any box. It must succeed. */
export async function onHost(machine: Machine, script: string) {
  const result = await machine.exec(['sh', '-ec', script]);
  if (result.code !== 0) throw new Error(`${script}\nexited ${result.code}: ${result.stderr}`);
  return result.stdout;
}

/** Furnishes the machine's home, project and variables. No agent has settings yet. */
export async function furnish(machine: Machine) {
  const { home, project, env } = machine;
  await project.gitInit(PROJECT);
  for (const [name, text] of Object.entries(FILES)) await home.write(name, text, 0o600);
  for (const [name, text] of Object.entries(PROGRAMS)) await home.write(name, text, 0o755);
  await symlink('dotfiles/gitconfig', home.join('.gitconfig'));
  await chmod(home.join('.ssh'), 0o700);
  await copyFile('/usr/bin/python3', home.folder(`${UV_PYTHON}/bin`).join('python3'));
  const onPath = ['.local/bin', '.pyenv/shims'].map((name) => home.join(name));
  Object.assign(env, {
    PATH: [...onPath, env.PATH].join(delimiter),
    EDITOR: 'true',
    PYENV_VERSION: '3.12.0',
    DATABASE_URL: 'postgres://localhost/shop',
    STRIPE_SECRET_KEY: canary('stripe'),
  });
  await onHost(
    machine,
    `ssh-keygen -q -t ed25519 -N '' -C ada -f ~/.ssh/id_ed25519
     ~/${UV_PYTHON}/bin/python3 -m venv --without-pip .venv`,
  );
}

/** Starts an ssh agent that holds the person's key. */
export async function startSshAgent(machine: Machine) {
  machine.env.SSH_AUTH_SOCK = `${machine.env.XDG_RUNTIME_DIR}/agent`;
  machine.start(['ssh-agent', '-D', '-a', machine.env.SSH_AUTH_SOCK]);
  await until(async () => (await machine.exec(['ssh-add', machine.home.join('.ssh/id_ed25519')])).code === 0);
}

/** Has git sign every commit with that key. */
export async function signCommits(machine: Machine) {
  await startSshAgent(machine);
  await onHost(
    machine,
    `git config --global gpg.format ssh; git config --global commit.gpgSign true
     git config --global user.signingKey ~/.ssh/id_ed25519.pub
     git config --global gpg.ssh.allowedSignersFile ~/.ssh/allowed_signers
     echo "ada@home.example $(cat ~/.ssh/id_ed25519.pub)" > ~/.ssh/allowed_signers`,
  );
}
