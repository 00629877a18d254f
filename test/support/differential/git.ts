import { execFileSync } from 'node:child_process';
import { canary, onHost, signCommits, startSshAgent } from './home.ts';
import type { Case } from './index.ts';
import { forgeOverHttps, forgeOverSsh } from './servers.ts';

const COMMIT = 'git commit -q --allow-empty -m x';
const same = (name: string, does: string, shows: Case['shows']): Case => ({ name, does, shows });

export const gitCases: Case[] = [
  same('a commit carries the person’s name', `${COMMIT} && git log -1 --format="%an <%ae>"`, 'Ada Person <ada@home'),
  same('the name is a global setting, where scaffolders look for it', 'git config --global user.name', 'Ada Person'),
  same('the global ignore file applies', 'touch a.swp b.txt; git status --short', /^\?\? b.txt\n\nexit 0/),
  same('aliases work, shell aliases too', 'touch a; git st; git last; git count', '?? a\nStart\n1\n'),
  same('insteadOf rewrites an address', 'git ls-remote --get-url ex:shop.git', 'https://git.example/shop.git'),
  same('a new repository gets the default branch', 'git init -q n && git -C n branch --show-current', 'trunk'),
  same('an included file applies', 'git log -1 --format=%ad', /^\d{4}-\d\d-\d\dT/),
  same(
    'an include that depends on the remote applies as soon as the remote is added',
    'git config user.email; git remote add origin https://work.example/a/b; git config user.email',
    'ada@home.example\nada@work.example',
  ),
  same('the global hooks run', `${COMMIT} && git log -1 --format=%B`, 'Checked-by: hook'),
  same(
    'the commit template is offered',
    'GIT_EDITOR="sed -i 1s/$/!/" git commit -q --allow-empty && git last',
    'Subject from the template!',
  ),
  same('global attributes pick a diff driver', 'echo quiet > a.shout; git add a.shout; git diff --cached', '+QUIET'),
  same(
    'diffs and hashes are written the person’s way',
    'echo b >> README.md; git diff',
    /\w{12}\.\.\w{12}[^]*--- README/,
  ),
  same('names outside ASCII are not escaped', 'touch é; git status --short', '?? é'),
  same('tags sort by version', 'git tag v10; git tag v9; git tag', 'v9\nv10'),
  same(
    'a conflict is shown in the person’s style, and rerere records it',
    `git checkout -qb b; echo b > README.md; git commit -qam b; git checkout -q main; echo c > README.md
     git commit -qam c; git merge b 2>&1 | grep Recorded; grep -c '^|||||||' README.md`,
    /Recorded preimage.*\n1\n/,
  ),
  same(
    'stash and rebase work',
    `touch a; git stash -uq; ${COMMIT}; git rebase -q -i HEAD~; git stash pop -q; git st`,
    '?? a',
  ),
  same(
    'LFS stores a pointer and brings the content back',
    `git lfs track '*.dat' >/dev/null; seq 5000 > big.dat; git add -A; git commit -qm big; git cat-file -p HEAD:big.dat
     rm big.dat; git checkout -q big.dat; wc -l big.dat`,
    /^version https:\/\/git-lfs[^]*5000 big.dat/,
  ),
  {
    name: 'hooks in the manner of husky are set up, and stop a commit',
    does: `mkdir .husky; printf '#!/bin/sh\\necho checked; exit 1\\n' > .husky/pre-commit; chmod +x .husky/pre-commit
      git config core.hooksPath .husky; ${COMMIT} 2>&1; git last`,
    shows: 'checked\nStart',
    asks: [/^write .*\.git\/config/],
  },
  {
    name: 'the repository’s own hooks run',
    given: ({ machine }) =>
      onHost(
        machine,
        `git config --global --unset core.hooksPath
         printf '#!/bin/sh\\ngreet; exit 1\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`,
      ),
    does: `${COMMIT} 2>&1; git last`,
    shows: 'hello from ~/.local/bin\nStart',
  },
  {
    name: 'LFS works in a repository that keeps its hooks in .git',
    given: ({ machine }) =>
      onHost(machine, 'git config --global --unset core.hooksPath; git lfs install --local; git lfs track "*.dat"'),
    does: 'seq 5000 > big.dat; git add -A; git commit -qm big; git cat-file -s HEAD:big.dat; git lfs fsck',
    shows: /^130\n.*fsck OK/,
  },
  {
    name: 'a commit is made in a submodule',
    given: ({ machine }) =>
      onHost(
        machine,
        'git clone -q . ~/lib; git -c protocol.file.allow=always submodule add -q ~/lib lib; git commit -qm lib',
      ),
    does: `cd lib; ${COMMIT}; cd ..; git st`,
    shows: ' M lib',
  },
  {
    name: 'an include that depends on the folder applies there only',
    given: ({ machine }) => onHost(machine, 'git config --global includeIf.gitdir:~/project/.path ~/.gitconfig.work'),
    does: 'git config user.email; cd $(mktemp -d); git init -q; git config user.email',
    shows: 'ada@work.example\nada@home.example',
  },
  {
    name: 'an include that depends on the branch follows a checkout',
    given: ({ machine }) => onHost(machine, 'git config --global includeIf.onbranch:work/.path ~/.gitconfig.work'),
    does: 'git config user.email; git checkout -qb work/a; git config user.email',
    shows: 'ada@home.example\nada@work.example',
  },
  {
    name: 'settings that variables make apply',
    given: ({ machine }) =>
      Object.assign(machine.env, {
        GIT_AUTHOR_NAME: 'Pair',
        ...{ GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'user.email', GIT_CONFIG_VALUE_0: 'pair@example.com' },
      }),
    does: `${COMMIT}; git log -1 --format='%an %ae'`,
    shows: 'Pair pair@example.com',
  },
  {
    name: 'a commit is signed with an ssh key in the agent, and verifies',
    given: ({ machine }) => signCommits(machine),
    does: `${COMMIT} && git log -1 --format='%G? %GS'`,
    shows: 'G ada@home.example',
    asks: [/^sign SHA256:/],
  },
  {
    name: 'signing works where the setting names the private key',
    given: async ({ machine }) => {
      await signCommits(machine);
      await onHost(machine, 'git config --global user.signingKey ~/.ssh/id_ed25519');
    },
    does: "git tag -s v1 -m v1 && git tag -v v1 2>&1 | grep -o 'Good.*example'",
    shows: 'Good "git" signature for ada@home.example',
    asks: [/^sign SHA256:/],
  },
  {
    name: 'with no ssh agent, a commit is never made unsigned',
    given: async ({ machine }) => {
      await signCommits(machine);
      await onHost(machine, 'git config --global user.signingKey ~/.ssh/id_ed25519');
      delete machine.env.SSH_AUTH_SOCK;
    },
    does: `${COMMIT}; git log --format=%G?`,
    flags: ['--no-ask'],
    shows: /^G\nN/,
    explained: /Git cannot sign in this box.*ssh-add/,
  },
  {
    name: 'a commit is signed with an OpenPGP key, and verifies',
    given: async ({ machine }) => {
      machine.defer(() => execFileSync('gpgconf', ['--kill', 'all'], { env: machine.env }));
      await onHost(
        machine,
        `gpg --batch --passphrase '' --quick-gen-key 'Ada Person <ada@home.example>' ed25519 2>/dev/null
         git config --global commit.gpgSign true`,
      );
    },
    does: `${COMMIT} && git log -1 --format='%G? %GS %GF'`,
    shows: 'G Ada Person <ada@home.example>',
    asks: [/^sign OpenPGP:[\dA-F]{40}$/],
  },
  {
    name: 'a clone over HTTPS uses the saved login',
    given: forgeOverHttps,
    does: 'git clone -q ex:shop.git copy && cat copy/README.md',
    shows: 'A shop.',
    asks: [/^connect git.example:443/, /^sign login:git.example:443/],
  },
  {
    name: 'a clone over ssh finds the server by its short name, and knows its key',
    given: async (world) => (await startSshAgent(world.machine), forgeOverSsh(world)),
    does: 'git clone -q forge:$HOME/served/shop.git copy && cat copy/README.md',
    shows: 'A shop.',
    asks: [/^connect git.example:22/, /^sign SHA256:/],
  },
  {
    name: 'git’s own ssh command chooses which of the agent’s keys signs in',
    given: async (world) => {
      await startSshAgent(world.machine);
      await onHost(
        world.machine,
        `cd ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f work; ssh-add -q work
         git config --global core.sshCommand 'ssh -v -i ~/.ssh/work -o IdentitiesOnly=yes'`,
      );
      await forgeOverSsh(world);
      await onHost(world.machine, 'cd ~/.ssh; rm id_ed25519; mv id_ed25519.pub old.pub; cp work.pub id_ed25519.pub');
    },
    does: "git ls-remote tester@git.example:$HOME/served/shop.git 2>&1 | grep 'Server accepts' | grep -o '.ssh/work'",
    shows: '.ssh/work',
    asks: [/^connect git.example:22/, /^sign SHA256:/],
  },
  {
    name: 'ssh’s included settings apply',
    given: forgeOverSsh,
    does: "ssh -G build | grep -E '^(hostname|port|user|serveraliveinterval) '",
    shows: /user ci\nhostname build.work.example\nport 2222\nserveraliveinterval 42/,
  },
  {
    name: 'gh uses its saved login and its aliases',
    given: async ({ machine, origin }) => {
      machine.env.SSL_CERT_FILE = origin.caFile;
      await origin.https('api.github.com', (request, response) => {
        const status = request.headers.authorization === `token gho_${canary('gh')}` ? 200 : 401;
        request.resume();
        response.writeHead(status, { 'content-type': 'application/json' }).end('{"login":"ada"}');
      });
    },
    does: "gh api user -q .login; gh api graphql -f query='{ viewer { login } }' -q .login; gh alias list",
    shows: /ada\nada\nmine/,
    asks: [/^connect api.github.com:443/, /^sign login:api.github.com:443/],
  },
  {
    name: 'an alias that holds a token is left out by name',
    does: 'git config alias.deploy | wc -l',
    shows: /^1/,
    explained: /alias\.deploy.*secret/,
  },
  {
    name: 'a subfolder as the project is offered the repository’s root',
    does: async (run, { machine }) => (await run(['git', 'last'], { cwd: machine.project.join('docs') })).stdout,
    flags: ['--project', '.', '--no-ask'],
    shows: 'Start',
    explained: /git will not work.*--project \S+\/project\b/,
  },
];
