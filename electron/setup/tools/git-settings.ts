// Which of git's settings may enter a box, and how one is written down again.
import type { Setting } from '../../gate/git-config.ts';
import { isSecretVariable, looksSecret, withoutLogins } from '../../policy/secret-patterns.ts';

/** Git's own sections, and those of extensions whose keys are known. Any other program may keep a token under any name. */
const SECTIONS = new Set(
  `add advice alias am apply attr author blame branch bundle checkout clean clone color column commit commitgraph committer
  completion core diff difftool fastimport feature fetch filter format fsck gc gpg grep help http i18n index init
  interactive log lsrefs mailinfo mailmap man merge mergetool notes pack pager pretty protocol pull push rebase receive
  remote remotes repack rerere revert safe sendemail sequence showbranch sparse splitindex ssh stash status submodule tag
  tar trailer transfer uploadpack url user versionsort worktree absorb branchless delta gitflow lfs`.split(/\s+/),
);

/** The gateway does these for the box: logins, proxies and trust. The rest would reach for the host's desktop or daemons. */
const DONE_OUTSIDE =
  /^(credential\..*|http\.(.*\.)?(proxy.*|sslca(info|path)|sslbackend)|core\.(askpass|fsmonitor|gitproxy)|(maintenance|trace2|gui|web|browser)\..*|remote\..*\.proxy)$/;
const CREDENTIALS = /^http\.(.*\.)?(extraheader|cookiefile|sslkey|sslcert)$/;

export const nameOf = ({ section, subsection, key }: Setting): string =>
  [section, ...(subsection === null ? [] : [withoutLogins(subsection)]), key].join('.');

export function judge(setting: Setting): 'harmless' | 'secret' | 'unknown' | 'done-outside' {
  const { section, subsection, key, value } = setting;
  const name = nameOf(setting);
  if (DONE_OUTSIDE.test(name)) return 'done-outside';
  // An alias may be called anything.
  if (CREDENTIALS.test(name) || (section !== 'alias' && name !== 'user.signingkey' && isSecretVariable(key)))
    return 'secret';
  if (!SECTIONS.has(section) && !/^(true|false|yes|no|on|off|\d{1,4})$/i.test(value ?? 'true')) return 'unknown';
  // A signing key is named by its fingerprint or its public half.
  if (name === 'user.signingkey' && !value?.includes('PRIVATE KEY')) return 'harmless';
  return [subsection, value].some((text) => looksSecret(withoutLogins(text ?? ''))) ? 'secret' : 'harmless';
}

const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

export function writeGitConfig(settings: Setting[]): string {
  const headerOf = ({ section, subsection }: Setting): string =>
    subsection === null ? `[${section}]\n` : `[${section} ${quoted(withoutLogins(subsection))}]\n`;
  return settings
    .map((setting, index) => {
      const before = settings[index - 1];
      const header = before && headerOf(before) === headerOf(setting) ? '' : headerOf(setting);
      return `${header}\t${setting.key}${setting.value === null ? '' : ` = ${quoted(withoutLogins(setting.value))}`}\n`;
    })
    .join('');
}
