import { endingIn, lyingIn, stemOf } from '../paths.ts';

const CASES = endingIn(`
  *[._-](tests?|spec|cy|e2e|test-d).(\\w+) test[_-]*.(py|rb|sh|c|cc|cpp|lua|R|[cm]?js) tests.(py|rs) *.(t|bats|feature)
  *(Tests?|Spec|IT).(java|kt|scala|groovy|cs|fs|php|swift) Test[A-Z]*.java
`);

const HELPERS = endingIn(`
  conftest.py (test|spec)[._-]?([hH]elper|[uU]til|[sS]etup|[sS]upport)s?.* *.(snap|golden|expected|ambr)
  *.(approved|verified|expected|golden).* (expected|golden)([._-]*)?.(txt|out|json|csv|tsv|xml|html|ya?ml|png)
`);

const FOLDERS = lyingIn(`
  [tT]ests? __tests__ __mocks__ __snapshots__ __fixtures__ fixtures test[_-]?(data|utils?|helpers?|support) goldens?
  expected e2e cypress step_definitions (integration|unit|acceptance)[_-]tests? (android|integration)Test *.*Tests?
  t/(lib|data) spec/(support|factories)
`);

const OTHERS = /^tests?\.([cm]?[jt]s|py|rb|pl|c)$|(^|\/)specs?\/.*\.(rb|[cm]?[jt]sx?|lua|cr)$/;
const NEVER = /(^|\/)(src\/main\/|node_modules\/|README[^/]*$|\.gitignore$|requirements[^/]*\.txt$)|^docs?\/.*\.md$/;

const CHECK_WORDS =
  /(^|[^a-z])((run)?tests?|specs?|checks?|(type|self)(check|test)|verif(y|ier|ication)|validat(e|or|ion)|lint|ci|qa|gates?|eval(uate)?|asserts?|expect|smoke|e2e|bench(mark)?|grade[r]?|score[r]?|judge|accept(ance)?|audit|proof|harness|coverage)([^a-z]|$)/;
const SOURCE_FOLDERS = /(^|\/)(src|lib|app|cmd|pkg)\//;
const SCRIPT_FOLDERS = lyingIn('scripts? tools .?ci hack .github');

/** A file that holds test cases, going by its name. */
export function isTestCase(path: string): boolean {
  return (CASES.test(path) || OTHERS.test(path)) && !HELPERS.test(path) && !NEVER.test(path);
}

/** A test, or one of the helpers, fixtures and snapshots of tests. */
export function isTestFile(path: string): boolean {
  return [CASES, HELPERS, FOLDERS, OTHERS].some((pattern) => pattern.test(path)) && !NEVER.test(path);
}

/** Whether the name of a script, a target or a folder says that it checks something. */
export function soundsLikeCheck(name: string): boolean {
  return CHECK_WORDS.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, '-').toLowerCase());
}

export function isInSourceFolder(path: string): boolean {
  return SOURCE_FOLDERS.test(path);
}

/** A file that a gate starts. `by` is the script that starts it, unless the gate's own command does. */
export type Started = { path: string; text: string; isShell: boolean; isOutputRead: boolean; by: string | undefined };

/** Tells a script that gives the verdict from the program under test. */
export function isCheckScript({ path, text, isShell, isOutputRead, by }: Started): boolean {
  if (isTestFile(path)) return true;
  // A package keeps its own shell scripts beside its source.
  if (isInSourceFolder(path) && (!isShell || /(^|\/)(src|lib)\//.test(path))) return false;
  if (path.split('/').some(soundsLikeCheck)) return true;
  // What a test starts, or what has its output compared, is being judged.
  if (isOutputRead || (by !== undefined && (isTestFile(by) || /test/i.test(stemOf(by))))) return false;
  if (SCRIPT_FOLDERS.test(path)) return true;
  return by === undefined && (isShell ? !path.startsWith('bin/') : /^[ \t]*assert\b|\bassert[.(]/m.test(text));
}
