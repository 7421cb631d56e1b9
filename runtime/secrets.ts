import { basename } from 'node:path';
import picomatch from 'picomatch';

const SECRET_NAMES =
  '.env* *.env *.pem *.key *.p12 *.pfx id_rsa id_dsa id_ecdsa id_ed25519 .netrc .npmrc .pypirc .pgpass'.split(' ');

/** The names of files that are never copied, and never shown to a reviewer. A conflict's or an editor's copy adds `~`. */
export const SECRET_FILES: readonly string[] = SECRET_NAMES.flatMap((name) =>
  name.endsWith('*') ? name : [name, `${name}~*`],
);

const SECRET_FILE = picomatch.makeRe(`{${SECRET_FILES}}`, { dot: true, flags: 'is' });
const SECRET_VARIABLE =
  /(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL)S?(_|\d|$)|(_PASS|_PWD|_PAT|AUTH)(_?\d+)?$/i;
/** A name such as `TOKEN_FILE`, `MAX_TOKENS` or `SORT_KEY` holds no secret. */
const NO_SECRET = [
  /_(FILE|PATH|DIR|ROOT|URL|URI|ENDPOINT|HOST|REGION|NAME|TYPE|HEADER|PREFIX|MODEL|VERSION|ALGORITHM)$/i,
  /_(TTL|EXPIRY|EXPIRATION|EXPIRES_IN|LIFETIME|TIMEOUT|LIMIT|BUDGET|LENGTH|SIZE|MS|SECONDS|MINUTES)$/i,
  /(^|_)(MAX_(\w+_)?TOKENS|(SORT|PARTITION|CACHE)_KEY|GIT_CONFIG_KEY_\d+)$/i,
];
/** A value such as `true` or `postgres` guards nothing, and masking it would garble the text around it. */
const TRIVIAL = /^(.{0,7}|[a-z]{8,15})$/s;
const WELL_KNOWN = new RegExp(
  [
    /\b(sk-|[sr]k_live_|glpat-|xox[abprs]-)[\w-]{20,}/,
    /\b(gh[pousr]_|github_pat_)\w{30,}/,
    /\b(hf_|npm_)[A-Za-z\d]{30,}/,
    /\b(AKIA[A-Z\d]{16}|AIza[\w-]{35})/,
    /(?<=Bearer )[\w.~+/=-]{16,}/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);
/** From its first line to its last, or as far as long lines of base64 go if the output stops before that. */
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.{0,20000}?-----END [A-Z ]*-----|([\s|]+[A-Za-z\d+/=]{16,})+)/gs;
const URL_PASSWORD = /(:\/\/[\w.%+-]{0,100}:)[^\s/@"\\]{1,200}(?=@)/g;
const MASK = '[redacted]';

export function isSecretFile(path: string): boolean {
  return SECRET_FILE.test(basename(path));
}

/** Masks the values of secret-looking variables, also line by line and as JSON holds them, keys of known forms and URLs' passwords. */
export function redactor(variables: [string, string | undefined][]): (text: string) => string {
  const values = variables
    .flatMap(([name, value = '']) =>
      SECRET_VARIABLE.test(name) && !NO_SECRET.some((pattern) => pattern.test(name))
        ? [value, ...value.split(/\r?\n/)]
        : [],
    )
    .filter((value) => !TRIVIAL.test(value))
    .flatMap((value) => [JSON.stringify(value).slice(1, -1), value])
    .sort((a, b) => b.length - a.length);
  return (text: string): string =>
    values
      .reduce((masked, value) => masked.replaceAll(value, MASK), text.replace(PRIVATE_KEY, maskLines))
      .replace(WELL_KNOWN, MASK)
      .replace(URL_PASSWORD, `$1${MASK}`);
}

/** Every line stays, with the mark of a quotation or a diff before it, since a patch counts its lines. */
function maskLines(key: string): string {
  return key.replace(/(^[-+| ]*)?[A-Za-z\d+/=]{16,}/gm, `$1${MASK}`);
}
