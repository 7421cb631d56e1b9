/** A string, or a file's bytes. */
type Text = { toString(): string };

/** The distinct lines of a text that hold a letter or a digit, without their indentation. */
export function linesOf(text: string | undefined): Set<string> {
  const lines = (text ?? '').split('\n').map((line) => line.trim());
  return new Set(lines.filter((line) => /[\p{L}\d]/u.test(line)));
}

/** The lines that the edits added to their files. */
export function addedLines(edits: { before?: Text; after?: Text }[]): Set<string> {
  return new Set(
    edits.flatMap(({ before, after }) => [...without(linesOf(after?.toString()), linesOf(before?.toString()))]),
  );
}

/** Whether at least half of `lines` are among `elsewhere`, which is how git tells a moved file from a deleted one. */
export function isMostlyIn(lines: ReadonlySet<string>, elsewhere: ReadonlySet<string>): boolean {
  return 2 * [...lines].filter((line) => elsewhere.has(line)).length >= lines.size;
}

/** The lines without the spaces, quotes and separators that a formatter changes. */
export function unformatted(lines: ReadonlySet<string>): Set<string> {
  return new Set([...lines].map((line) => line.replace(/[\s'"`;,]/g, '')));
}

export function without(all: ReadonlySet<string>, some: ReadonlySet<string>): Set<string> {
  return new Set([...all].filter((item) => !some.has(item)));
}

export function wordsOf(text: string | undefined): Set<string> {
  return new Set(text?.match(/[\p{L}_$][\p{L}\d_$]*/gu));
}

/** Comparing lines in pairs is quadratic, and the first ones tell enough. */
const MOST_COMPARED = 50;

/** Whether the `added` lines live on in `now`, even if they were edited or formatted. `old` is the text without them. */
export function liveOn(added: ReadonlySet<string>, old: string, now: string): boolean {
  const newLines = [...without(linesOf(now), linesOf(old))];
  const ownTerms = without(termsOf([...added].join('\n')), termsOf(old));
  if (ownTerms.size > 0 && isMostlyIn(ownTerms, termsOf(now))) return true;
  // One line that is still there is enough, unless it could be there by chance, as `} else {` could.
  if (newLines.some((line) => added.has(line) && [...termsOf(line)].some((term) => ownTerms.has(term)))) return true;
  const [compared, candidates] = [[...added].slice(0, MOST_COMPARED).map(termsOf), newLines.map(termsOf)];
  const edited = compared.filter((line) =>
    candidates.some((other) => isMostlyIn(line, other) && isMostlyIn(other, line)),
  );
  return 2 * edited.length >= compared.length;
}

/** Its words and numbers. */
function termsOf(text: string): Set<string> {
  return new Set(text.match(/[\p{L}\d_]+/gu));
}
