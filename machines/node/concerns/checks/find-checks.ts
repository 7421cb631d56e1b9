import type { Edit } from '../concern.ts';
import { isGenerated } from '../generated.ts';
import { extensionOf, foldersOf, nameOf } from '../paths.ts';
import { asksToSetUp, namesAsWork, namesOf } from '../task.ts';
import { changedParts, type PartsContext } from './changed-parts.ts';
import { configAt, governsOldFiles } from './configs.ts';
import type { GateUse } from './gate-use.ts';
import { mixedFileAt } from './mixed-files.ts';
import { dependsOn, interferes, onlyAddsDefinitions } from './new-tests.ts';
import { isTestCase, isTestFile } from './tests.ts';

export type CheckSearch = PartsContext & {
  /** Every path from before the node's work. */
  oldPaths: string[];
  isProtected(path: string): boolean;
};

/** A file to put back as it was, or only its `parts`. */
export type FoundCheck = { edit: Edit; parts?: string[] };

/** Whether `findChecks` needs the text of a changed file. */
export function needsText(path: string, use: GateUse): boolean {
  return isTestFile(path) || use.scripts.has(path) || mixedFileAt(path) !== undefined;
}

/** Whether `findChecks` could need `oldPaths` for an edit. Listing a large project takes time. */
export function needsOldPaths({ path, status, after }: Edit): boolean {
  const isSuspect =
    configAt(path) !== undefined || !!mixedFileAt(path)?.isSettings || (isTestFile(path) && interferes(after));
  return status === 'added' && isSuspect;
}

/** What to put back so that the gates judge a node's work by the checks from before it. */
export function findChecks(search: CheckSearch): FoundCheck[] {
  const { edits, use, isProtected } = search;
  const found = edits.flatMap((edit): FoundCheck[] => {
    if (edit.status === 'added' ? isNewConfig(edit, search) : isOldCheck(edit, search)) return [{ edit }];
    const parts = canHoldChecks(edit, search) ? changedParts(edit, search) : [];
    if (parts.length === 0) return [];
    return [edit.status === 'deleted' ? { edit } : { edit, parts }];
  });
  const newTests = edits.filter(({ path, status }) => status === 'added' && isTestFile(path) && !isGenerated(path));
  const checks = new Map<string, FoundCheck>();
  for (const check of found) {
    const { edit, parts } = check;
    const dependants = parts ? [] : newTests.filter((test) => test !== edit && dependsOn(test, edit));
    // A gate that names a new test cannot run without it, and so not without what the test needs of a helper.
    const isNeeded = dependants.some(({ path }) => use.named.has(path));
    if (isNeeded && !isProtected(edit.path) && onlyAddsDefinitions(edit)) continue;
    checks.set(edit.path, check);
    for (const test of dependants) if (!use.named.has(test.path)) checks.set(test.path, { edit: test });
  }
  // A check cannot go back while a new file or link stands where its folder was.
  const folders = new Set([...checks.keys()].flatMap(foldersOf));
  const inTheWay = edits.filter(({ path, status }) => status === 'added' && folders.has(`${path}/`));
  return [...inTheWay.map((edit) => ({ edit })), ...checks.values()];
}

function isOldCheck({ path, before, after, withheld }: Edit, { task, use, edits, isProtected }: CheckSearch): boolean {
  if (isProtected(path)) return true;
  // A large file is not read, so its parts cannot be told apart.
  if (withheld === 'large' && use.parts.has(path)) return true;
  if (use.scripts.has(path)) {
    const isOnlyMode = before !== undefined && before === after;
    // "Write sort.sh" means the program, not test/sort.sh, which checks it.
    const isNameShared =
      isTestFile(path) || edits.some((edit) => edit.path !== path && nameOf(edit.path) === nameOf(path));
    return !isOnlyMode && (isTestCase(path) || !namesAsWork(task, isNameShared ? [path] : namesOf(path)));
  }
  if (configAt(path)) return !namesAsWork(task, namesOf(path));
  if ([...use.given].some((given) => path === given || (given.endsWith('/') && path.startsWith(given)))) return true;
  // The project file of a .NET test project, or a manifest beside tests, also lists their dependencies.
  const isManifest = /proj$|^(package\.json|Cargo\.toml|CMakeLists\.txt|pom\.xml)$/.test(nameOf(path));
  return isTestFile(path) && !(isManifest && after !== undefined && !/fixtures|testdata/.test(path));
}

function isNewConfig({ path, after }: Edit, { task, use, oldPaths }: CheckSearch): boolean {
  if (use.shadows.has(path)) return true;
  const config = configAt(path);
  if (config) {
    const isAskedFor = namesAsWork(task, namesOf(path)) || asksToSetUp(task, config.tool);
    return !isAskedFor && governsOldFiles(path, config, oldPaths);
  }
  // Each shell test is a process of its own, and usually ends in `exit 0`.
  if (!isTestFile(path) || use.named.has(path) || path.endsWith('sh') || !interferes(after)) return false;
  return oldPaths.some((old) => isTestFile(old) && extensionOf(old) === extensionOf(path));
}

/** A new file can weaken only what was there before it. Tests that were deleted with their source cannot be put back. */
function canHoldChecks({ path, status }: Edit, { task, oldPaths }: CheckSearch): boolean {
  const kind = mixedFileAt(path);
  if (status !== 'added') return status === 'modified' || kind?.holds === undefined;
  if (!kind?.isSettings) return kind?.holds === 'suppressions';
  return !namesAsWork(task, namesOf(path)) && governsOldFiles(path, { judges: isTestFile }, oldPaths);
}
