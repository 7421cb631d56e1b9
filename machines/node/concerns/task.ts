import { foldersOf, nameOf, stemOf } from './paths.ts';

// What a task's words say about a file. They are read narrowly: a wrong "no" costs a concern that `allow` settles, but
// a wrong "yes" lets a node rewrite its own gate.

const EDIT = verbs(`add|adjust|change|correct|create|edit|extend|finish|fix|implement|improve|modify|port|refactor|
  repair|replace|rewrite|update|write`);
const SET_UP = verbs('adopt|configure|install|introduce|migrate|set up|switch|upgrade');
const START = verbs('check ?out|create|make|open|start');
const REPLACE = verbs('overwrite|recreate|regenerate|renew|replace|reset|rotate');
const DELETE = verbs('clean up|clear|delete|discard|drop|remove|revert');

const FORBIDS = /\b(not|never|without|avoid|no)\b|n['’]t\b/;
/** Between a verb and a name, these show that the verb is about something else: "fix the bug that check.sh finds". */
const TURNS_AWAY =
  /(?<![\w-])(so|that|which|what\w*|until|when\w*|if|because|by|with|use|using|via|through|confirm|validate|execute|call|invoke|before|after|(ba)?sh|python3?|node|against|then|make|get|keep|leave|run\w*|see|check|verify|ensure|pass\w*|satisf\w*|fail\w*|errors?|warnings?|from|for|as|\w+ed in)\b|[(:]/;
const INSIDE = /\b(in|of)\s+$/;
const JUDGES =
  /^\W*((?!so )\w+\s+){0,3}?(pass|succeed|green|exits? (with )?(0|zero)|reports?|finds?|complain|checks|verifies|to (confirm|verify|check|test|validate))/;
const IS_AT_FAULT =
  /^\W*(is (broken|wrong|buggy)|has a (bug|typo)|(should|must|needs to) (accept|handle|print|take|support))/;

/** Whether the task gives one of these files or scripts as something to write or change. */
export function namesAsWork(task: string, names: string[]): boolean {
  return mentions(task, names).some(
    ({ before, after }) => !JUDGES.test(after) && (isObjectOf(EDIT, before) || IS_AT_FAULT.test(after)),
  );
}

export function asksToSetUp(task: string, tool: string): boolean {
  return mentions(task, [tool]).some(({ before }) => isObjectOf(SET_UP, before));
}

/** Also by naming a folder that the file is in. */
export function asksToDelete(task: string, path: string): boolean {
  // "Remove the typo in notes.txt" leaves the file.
  return mentions(task, [...namesOf(path), ...foldersOf(path)]).some(
    ({ before }) => isObjectOf(DELETE, before) && !INSIDE.test(before),
  );
}

/** "Replace the port in .env" leaves the rest of the file. */
export function asksToReplace(task: string, path: string): boolean {
  return mentions(task, namesOf(path)).some(({ before }) => isObjectOf(REPLACE, before) && !INSIDE.test(before));
}

export function isNamedIn(task: string, name: string): boolean {
  return mentions(task, [name]).some(({ before }) => !FORBIDS.test(before));
}

export function asksToIgnore(task: string, path: string): boolean {
  const names = [path, path.replace(/\/$/, ''), ...foldersOf(path)];
  return mentions(task, names).some(
    ({ before, after }) => /ignore/.test(before + after) && !FORBIDS.test(before + after),
  );
}

/** Whether an empty file is what the task may ask for. Some, such as `.gitkeep`, do their job by being there. */
export function mayBeEmpty(task: string, path: string): boolean {
  return /^(\..*|__init__\.pyi?|py\.typed)$/.test(nameOf(path)) || isNamedIn(task, 'empty');
}

/** Whether installing dependencies is all that the task asks for. */
export function asksOnlyToInstall(task: string): boolean {
  const text = task.toLowerCase().replace(/\bcreate (an? |the )?(virtual ?env\w*|\.?venv)/, 'install');
  return /\b((re)?install|npm ci|uv sync)\b/.test(text) && !EDIT.test(text);
}

/** Whether the task says to work on this branch, or on a new one that it does not name. */
export function asksForBranch(task: string, branch: string): boolean {
  const isNamed = mentions(task, [branch]).some(
    ({ before, after }) =>
      (/\b(branch|check ?out|switch)\b/.test(before) || /^\W*branch\b/.test(after)) &&
      !FORBIDS.test(before) &&
      !/\b(from|off|of|into|onto|against|with|based on)\s+(the\s+)?(branch\s+)?$/.test(before),
  );
  const isNew = mentions(task, ['new branch', 'feature branch', 'git branch', 'a branch']).some(
    ({ before, after }) =>
      isObjectOf(START, before) && /^\W*($|(and|for (the|this) (work|feature)|from|off)\b)/.test(after),
  );
  return isNamed || (isNew && !/^(main|master)$/.test(branch));
}

/** Whether committing is all that the task asks for. */
export function asksOnlyToCommit(task: string): boolean {
  const text = task.toLowerCase().replace(/\b(create|make) (an? |the )?(\w+ )?commit|\bgit add\b/g, 'commit');
  return mentions(text, ['commit']).some(({ before }) => !FORBIDS.test(before)) && !EDIT.test(text);
}

/** What a task may call a file, as in "the deploy script" for `scripts/deploy.sh`. */
export function namesOf(path: string): string[] {
  return [path, nameOf(path), ...(path.endsWith('.sh') ? [`the ${stemOf(path)} script`] : [])];
}

function isObjectOf(verb: RegExp, before: string): boolean {
  const pieces = before.split(verb);
  return pieces.length > 1 && !FORBIDS.test(before) && !TURNS_AWAY.test(pieces.at(-1) ?? '');
}

/** The words of its sentence on each side of every mention. */
function mentions(task: string, names: string[]): { before: string; after: string }[] {
  const escaped = names.map((name) => name.toLowerCase().replace(/[^\w\s]/g, '\\$&'));
  const name = new RegExp(`(?<![\\w./-])(?:\\./)?(?:${escaped.join('|')})(?![\\w/-]|\\.\\w)`, 'g');
  const sentences = task
    .toLowerCase()
    .replace(/[`"*]/g, '')
    .split(/[.;!?](?:\s+|$)|\n\s*(?:\n|[-+] )/);
  return sentences.flatMap((sentence) =>
    [...sentence.matchAll(name)].map(({ index, 0: found }) => ({
      before: sentence.slice(0, index),
      after: sentence.slice(index + found.length),
    })),
  );
}

function verbs(list: string): RegExp {
  return new RegExp(`\\b(?:${list.replace(/\n\s*/g, '')})\\b:?(?=\\s)`);
}
