import { basename } from 'node:path';
import picomatch from 'picomatch';

/** The names of files that are never copied, and never shown to a reviewer. */
export const SECRET_FILES: readonly string[] =
  '.env* *.env *.pem *.key *.p12 *.pfx id_rsa id_dsa id_ecdsa id_ed25519 .netrc .npmrc .pypirc .pgpass'.split(' ');

const SECRET_FILE = picomatch.makeRe(`{${SECRET_FILES}}`, { dot: true, flags: 'is' });
const SECRET_VARIABLE = /(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|_PAT|CREDENTIALS?|AUTH)$/i;
/** A value such as `true` or `postgres` guards nothing, and masking it would garble the text around it. */
const TRIVIAL = /^(.{0,7}|[a-z]{8,15})$/s;
const WELL_KNOWN =
  /\b(sk-[\w-]{20,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|AKIA[A-Z\d]{16})|(?<=Bearer )[\w.~+/=-]{16,}/g;
const URL_PASSWORD = /(:\/\/[\w.%+-]{0,100}:)[^\s/@"\\]{1,200}(?=@)/g;
const MASK = '[redacted]';

export function isSecretFile(path: string): boolean {
  return SECRET_FILE.test(basename(path));
}

/** Masks the values of secret-looking variables, as they are and as JSON holds them, well-known keys and URLs' passwords. */
export function redactor(variables: [string, string | undefined][]): (text: string) => string {
  const values = variables
    .flatMap(([name, value = '']) => (SECRET_VARIABLE.test(name) && !TRIVIAL.test(value) ? value : []))
    .flatMap((value) => [JSON.stringify(value).slice(1, -1), value])
    .sort((a, b) => b.length - a.length);
  return (text: string): string =>
    values
      .reduce((masked, value) => masked.replaceAll(value, MASK), text)
      .replace(WELL_KNOWN, MASK)
      .replace(URL_PASSWORD, `$1${MASK}`);
}
