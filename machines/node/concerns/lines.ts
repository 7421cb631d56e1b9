/** The distinct lines of a text that hold a letter or a digit, without their indentation. */
export function linesOf(text: string | undefined): Set<string> {
  const lines = (text ?? '').split('\n').map((line) => line.trim());
  return new Set(lines.filter((line) => /[\p{L}\d]/u.test(line)));
}

/** Whether at least half of `lines` are among `elsewhere`, which is how git tells a moved file from a deleted one. */
export function isMostlyIn(lines: ReadonlySet<string>, elsewhere: ReadonlySet<string>): boolean {
  return 2 * [...lines].filter((line) => elsewhere.has(line)).length >= lines.size;
}

export function without(all: ReadonlySet<string>, some: ReadonlySet<string>): Set<string> {
  return new Set([...all].filter((item) => !some.has(item)));
}

export function wordsOf(text: string | undefined): Set<string> {
  return new Set(text?.match(/[\p{L}_$][\p{L}\d_$]*/gu));
}
