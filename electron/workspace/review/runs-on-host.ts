import { textOf } from '../../contract/decode.ts';
import { HIDDEN_CHARACTERS } from '../../contract/text.ts';

const words = (text: string): string[] => text.trim().split(/\s+/);

/** A file or folder of this name, at any depth, is read by a program on the host that runs what it says. */
const NAMES = new Set([
  // Git and its hook managers.
  ...words(`.gitmodules .gitattributes .gitconfig .husky .githooks .pre-commit-config.yaml .lefthook lefthook.yml
    lefthook.yaml .lefthook.yml lefthook-local.yml .hg .jj`),
  // Editors.
  ...words(`.vscode .idea .zed .devcontainer .devcontainer.json .exrc .vimrc .nvim.lua .nvimrc .lazy.lua .helix
    .dir-locals.el`),
  // Agents.
  ...words(`.claude .codex .gemini .cursor .windsurf .continue .opencode opencode.json opencode.jsonc .aider.conf.yml
    .mcp.json .vitrine.json`),
  // Shells, and tools that act on entering a folder.
  ...words(`.envrc .direnv .autoenv mise.toml .mise.toml mise.local.toml .mise.local.toml .mise .bashrc .bash_profile
    .profile .zshrc .zshenv .zprofile .gdbinit .lldbinit .ripgreprc`),
  // Package managers.
  ...words('.npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs bunfig.toml setup.py'),
  // CI.
  ...words(`.gitlab-ci.yml .circleci .buildkite .travis.yml .drone.yml .woodpecker .woodpecker.yml jenkinsfile
    azure-pipelines.yml bitbucket-pipelines.yml .ci`),
]);

const PATHS =
  /(^|\/)(\.(github|gitea|forgejo)\/(workflows|actions)|\.cargo\/config(\.toml)?|\.yarn\/(plugins|releases))(\/|$)|(^|\/)\.(github|cargo|yarn)$|\.code-workspace$/;

/** Installed packages bring thousands of such files, which nothing on the host reads from there. */
const INSTALLED = /(^|\/)(node_modules|site-packages)\/.*/s;

/** As a file system that ignores case, normalisation and invisible characters would see it. */
export function folded(path: string): string {
  return /^[ -~]*$/.test(path)
    ? path.toLowerCase()
    : path.replace(HIDDEN_CHARACTERS, '').normalize('NFKC').toLowerCase();
}

export function nameRunsOnHost(path: string): boolean {
  const own = folded(path).replace(INSTALLED, '');
  return PATHS.test(own) || own.split('/').some((name) => NAMES.has(name));
}

/** A manifest counts only where its scripts change: most edits to it are to versions. */
export function hasScripts(path: string): boolean {
  return /(^|\/)(package|composer)\.json$/.test(folded(path).replace(INSTALLED, ''));
}

/** Null stands for content that could not be read, which is assumed to differ. */
export function scriptsDiffer(before: Buffer | null, after: Buffer | null): boolean {
  const scripts = (bytes: Buffer): string =>
    JSON.stringify(bytes.length === 0 ? {} : ((JSON.parse(textOf(bytes)) as { scripts?: unknown }).scripts ?? {}));
  try {
    return before === null || after === null || scripts(before) !== scripts(after);
  } catch {
    return true;
  }
}
