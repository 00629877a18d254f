// Tells secrets from settings, by what they are called and by how they look. Pure.

/** What stands in a setting where a secret was. */
export const LEFT_OUT = 'left-out-by-vitrine';

/** `${NAME}`, `${NAME:-default}`, `{env:NAME}` or `$NAME`: the ways in which agents' settings name a variable. */
const REFERENCE = /\$\{(?:env:)?(\w+)(?::-[^}]{0,1024})?\}|\{env:(\w+)\}|\$([A-Za-z_]\w*)/g;

export const variablesIn = (text: string): string[] =>
  [...text.matchAll(REFERENCE)].map((match) => match[1] ?? match[2] ?? match[3] ?? '');

/** The text as the agent would read it. A variable that is not set, and has no default, stays as it is written. */
export const expand = (text: string, env: Record<string, string>): string =>
  text.replace(REFERENCE, (whole) => env[variablesIn(whole)[0] ?? ''] ?? /:-([^}]*)/.exec(whole)?.[1] ?? whole);

const SECRET_WORDS =
  String.raw`\w*token \w*secret \w*password passwd passphrase pwd (smtp|store|key|ssh)?pass credentials?
  auth authorization bearer cookie pat otp dsn sig signature webhook(_url)? \w*apikey
  (api|access|secret|private|license|app|auth|service|master|signing|encryption|subscription)_?key(_id)?`
    .split(/\s+/)
    .join('|');
const ENDS_IN_SECRET_WORD = new RegExp(`(^|_)(${SECRET_WORDS})$`);
const HAS_SECRET_WORD = new RegExp(String.raw`(^|_)(${SECRET_WORDS}|key|tokens|secrets)\d*(_|$)`);
/** A name that ends so says where a secret is, or how it is used. */
const ABOUT_A_SECRET = /_(file|path|dir|url|uri|helper|type|mode|method|provider|name)$/;

const snakeCase = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/\W+/g, '_')
    .toLowerCase();

/** For a key of a settings file, where a bare `key` is usually one on the keyboard. */
export const isSecretKey = (name: string): boolean => ENDS_IN_SECRET_WORD.test(snakeCase(name));

/** For a variable, a flag, a query parameter or a tool's setting, in any spelling: `_authToken`, `npmAuthIdent`. */
export function isSecretVariable(name: string): boolean {
  const plain = snakeCase(name);
  return isSecretKey(name) || (HAS_SECRET_WORD.test(plain) && !ABOUT_A_SECRET.test(plain));
}

/** Under a secret's name, these still are none: a switch, a number, a path, or the name of a variable. */
export function isPlainValue(value: string): boolean {
  if (/^(|true|false|yes|no|on|off|none|oauth|\d{1,7})$/i.test(value)) return true;
  if (/^(~|\.{0,2})\/[\w./ @-]*$/.test(value) && !RANDOM_WORD.test(value.replaceAll('/', ' '))) return true;
  return /^(\w+ )?$/.test(value.replace(REFERENCE, '')) && !/:-[^}]/.test(value);
}

const WELL_KNOWN =
  /\b(sk-[\w-]{16,}|[sr]k_(live|test)_\w{10,}|gh[pousr]_\w{12,}|pypi-[\w-]{24,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30,}|npm_\w{30,}|hf_\w{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)|-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*/g;
/** People put their digits last, as in a host's or a user's name. A machine mixes them in. */
const RANDOM_WORD = /(?<![A-Za-z\d])(?=[A-Za-z\d]*\d[A-Za-z])[A-Za-z\d]{20,}/;
const UUID = /\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b/;
const VALUE = String.raw`("[^"]*"|'[^']*'|[^\s"'&;|)]+)`;
const ASSIGNMENT = new RegExp(
  String.raw`(?<![\w-])([\w-]{1,64})(=|": ?|: )(?!//|(?:Bearer|Basic|token) )${VALUE}`,
  'gi',
);
const FLAG = new RegExp(String.raw`(?<![\w-])(--?[\w-]{1,64})( +)(?!-)${VALUE}`, 'g');
const AFTER_SCHEME = /\b((?:Bearer|Authorization: *(?:Basic|token)) +)([^\s"']+)/gi;
const PASSWORD = /(:\/\/[^\s/:@]*:|(?:^|\s)(?:-u|--user) +["']?[^\s:]+:|\bsshpass +-p *["']?)([^\s/@"']+)/g;
const CONDA_TOKEN = /(?<=:\/\/[^/\s]{1,255}\/t\/)[^/\s]+/g;
/** The user and password of a URL. A user alone counts over HTTP, where tokens are often written so. */
const LOGIN_IN_URL = /(?<=https?:\/\/)[^/\s"']+@|(?<=:\/\/)[^/\s:@"']*:[^/\s"']*@/gi;

export const withoutLogins = (text: string): string => text.replace(LOGIN_IN_URL, '');

/** Text of any kind without the secrets that are beyond doubt. */
export function withoutEvidentSecrets(text: string): string {
  const drop = (whole: string, before: string, value: string): string =>
    isPlainValue(value.replace(/[:*)]+$/, '')) ? whole : before + LEFT_OUT;
  return text
    .replace(WELL_KNOWN, LEFT_OUT)
    .replace(PASSWORD, (whole, before: string, value: string, at: number, all: string) =>
      // Without an `@` after it, this is a host and its port.
      before.startsWith(':') && all[at + whole.length] !== '@'
        ? whole
        : before + (/^[$*]/.test(value) ? value : LEFT_OUT),
    )
    .replace(AFTER_SCHEME, (whole, before: string, value: string) =>
      /[\d_-]/.test(value) || value.length > 15 ? drop(whole, before, value) : whole,
    );
}

/** The same for a command line, an address or a variable's value, where a long random word is taken for a secret too. */
export function withoutSecrets(text: string): string {
  const named = (whole: string, name: string, between: string, value: string): string => {
    const [, quote = '', bare = value] = /^(["'])(.*)\1$/s.exec(value) ?? [];
    if (!isSecretVariable(name)) return name + between + quote + bare.replace(ASSIGNMENT, named) + quote;
    return isPlainValue(bare) || /^[$`]/.test(bare) ? whole : name + between + quote + LEFT_OUT + quote;
  };
  const isPathOrVersion = (word: string): boolean =>
    /^(~|\$\{?\w+\}?|\.{0,2})\/(?!\/)|^arn:|^git\+|sha\d+[:-]/.test(word);
  const random = new RegExp(`${RANDOM_WORD.source}|${UUID.source}`, 'g');
  return withoutEvidentSecrets(text)
    .replace(CONDA_TOKEN, LEFT_OUT)
    .replace(ASSIGNMENT, named)
    .replace(FLAG, named)
    .replace(/[^\s"'=]+/g, (word) => (isPathOrVersion(word) ? word : word.replace(random, LEFT_OUT)));
}

export const looksSecret = (text: string): boolean => withoutSecrets(text) !== text;

export const holdsSecret = (name: string, value: string): boolean =>
  (isSecretVariable(name) && !isPlainValue(value)) || looksSecret(value);
