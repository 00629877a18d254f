// Tells a secret from a setting. A wrong "secret" costs one line in the list of what was left out, so doubt says yes.

const SECRET_WORDS =
  /token|secret|passw|passphrase|credential|api_?key|access_?key|private_?key|(^|_)(auth|authorization|ident|pass|pwd|pat|key|otp|cookie|bearer|dsn)(_|$)|(smtp|store|key)pass|auth$/;

/** The user and password of a URL. A user alone counts over HTTP, where tokens are often written so. */
const LOGIN_IN_URL = /(?<=https?:\/\/)[^/\s"']+@|(?<=:\/\/)[^/\s:@"']*:[^/\s"']*@/gi;

const SECRET_SHAPES = [
  LOGIN_IN_URL,
  /-----BEGIN [A-Z ]*PRIVATE KEY/,
  /\b(gh[pousr]_|github_pat_|glpat-|npm_(?!config)|pypi-|sk[-_]|xox[a-z]-|hf_|AKIA|ASIA|AIza|eyJ)[\w-]{12}/,
  /\b(bearer|basic)\s+[\w+/=.-]{8}/i,
  // A literal that is assigned to, or follows, a telling name. `$TOKEN` and `$(pass show x)` are only references.
  /(token|secret|passw(or)?d|pass|api[-_]?key|authorization|cookie|[?&](key|sig))["']?[=:]\s*["']?[^\s$"'`]/i,
  /--(token|password|secret|api-key)\s+["']?[^\s$"'`-]|sshpass|(^|\s)(-u|--user)\s*["']?[^\s:]+:[^\s$]/,
  // Conda writes its tokens into the path.
  /:\/\/[^/\s]+\/t\//,
];

/** Words and versions are joined by separators. Twenty-four letters and digits without one were made by a machine. */
const isRandom = (word: string): boolean => word.length >= 24 && /\d/.test(word) && /[a-z]/i.test(word);

/** For a key or a variable in any spelling: `_authToken`, `npmAuthIdent`, `proxy-user`, `AWS_SECRET_ACCESS_KEY`. */
export function isSecretName(name: string): boolean {
  const words = name.replace(/(?<=[a-z])(?=[A-Z])|[^a-zA-Z\d]+/g, '_');
  return SECRET_WORDS.test(words.toLowerCase());
}

export function holdsSecret(text: string): boolean {
  return SECRET_SHAPES.some((shape) => text.search(shape) >= 0) || text.split(/[^a-z\d]+/i).some(isRandom);
}

/** The same text, with each URL's login taken out. */
export const withoutLogins = (text: string): string => text.replace(LOGIN_IN_URL, '');
