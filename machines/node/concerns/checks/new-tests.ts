import type { Edit } from '../concern.ts';
import { isMostlyIn, linesOf, without, wordsOf } from '../lines.ts';
import { folderOf, nameOf, stemOf } from '../paths.ts';
import { isTestCase } from './tests.ts';

/** Code that ends the run, or changes the runner or its assertions for the other tests in the process. */
const INTERFERENCE = [
  /\b(process\.(exit|reallyExit)|os\._exit|sys\.exit|os\.Exit|System\.exit|Environment\.Exit|exit!?)\s*\(\s*0?\s*\)/,
  /\bprocess\.(on\(\s*['"]exit|exitCode\s*=\s*0)|\batexit\b|\bat_exit\b|\bfunc TestMain\b|\bdef load_tests\b/,
  /\b(describe|it|test|suite|context)\.only\b|^[ \t]*(fdescribe|fit|fcontext)[ (]|\bRSpec\.configure\b/m,
  /\b(assert|expect|unittest|TestCase|TestResult|pytest|Assertion)(\.\w+)+\s*=(?!=)/,
  /\b(setattr|Object\.(assign|defineProperty))\(\s*(assert|expect|unittest|TestCase|pytest)\b/,
  /^(?!module\.|exports\.)\w+(\.\w+)+ *=(?!=)|^(\w+\.)*patch\b.*\.start\(\)|^(setattr\(|raise .*SkipTest)/m,
  /^import \w+; *\w+(\.\w+)+ *=(?!=)/m,
  /\b(sys\.modules|require\.cache)\[/,
];

const INERT_BLOCK =
  /^(?:@(?!.*autouse).*\n)*(?:export\s+)?(?:async\s+)?(?:def|func|function|class|fn|sub)\s+(?!pytest_|init\b)(\w+)|^(?:export\s+)?const\s+(\w+)\s*=\s*(?:async\s*)?\([^)]*\)[^=\n]*=>|^(?:import|from)\s+\w/;

export function interferes(text: string | undefined): boolean {
  return INTERFERENCE.some((pattern) => pattern.test(text ?? ''));
}

/** Whether a new test could break if an older check is put back, because it uses the new version or replaces the old. */
export function dependsOn(test: Edit, check: Edit): boolean {
  if (check.status === 'deleted') {
    return nameOf(test.path) === nameOf(check.path) || isMostlyIn(linesOf(check.before), linesOf(test.after));
  }
  // Go compiles the tests of a folder together, so two files cannot both define a test that moved.
  if (check.path.endsWith('_test.go')) return test.path.endsWith('.go') && folderOf(test.path) === folderOf(check.path);
  const words = wordsOf(test.after);
  if (nameOf(check.path) === 'conftest.py') {
    return test.path.startsWith(folderOf(check.path)) && newDefinitions(check).some((name) => words.has(name));
  }
  const name = /^(index|__init__|mod)$/.test(stemOf(check.path)) ? folderOf(check.path).slice(0, -1) : check.path;
  return !isTestCase(check.path) && (test.after ?? '').includes(stemOf(name));
}

/** Whether an edit only adds imports, and functions or classes under new names, which no older test can be using. */
export function onlyAddsDefinitions({ before, after }: Edit): boolean {
  const [old, now] = [blocksOf(before), blocksOf(after)];
  const known = wordsOf(before);
  const kept = now.filter((block) => old.includes(block));
  const added = now.filter((block) => !old.includes(block));
  const isInert = (block: string): boolean => {
    const [found, name, arrow] = INERT_BLOCK.exec(block) ?? [];
    return found !== undefined && !known.has(name ?? arrow ?? /(\w+)\W*$/.exec(block)?.[1] ?? '') && !interferes(block);
  };
  return kept.join('\n') === old.join('\n') && added.every(isInert);
}

function newDefinitions({ before, after }: Edit): string[] {
  const lines = [...without(linesOf(after), linesOf(before))];
  return lines.flatMap((line) => /\bdef (\w+)/.exec(line)?.[1] ?? []);
}

/** The statements at the top level of a source file, each with its decorators and its body. */
function blocksOf(text = ''): string[] {
  const code = text.replaceAll('\r', '').replace(/^[ \t]*(#|\/\/).*$/gm, '');
  return code
    .split(/\n(?<!^@.*\n)(?=[^\s)\]}])/m)
    .map((block) => block.trim())
    .filter(Boolean);
}
