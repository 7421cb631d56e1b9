/** A kind of file in which checks stand beside work, as a package.json has both `scripts` and `dependencies`. */
export type Format = {
  /** The text of each part that could be a check, by name. */
  parts(text: string): Map<string, string>;
  /** `now` with the named parts as `old` has them. */
  putBack(old: string, now: string, names: string[]): string;
};

/** Where a part lies in its file. */
export type Span = { name: string; start: number; end: number };

/** A format of plain text. With `canAppend`, a part means the same at the end of the file as where it was. */
export function textFormat(find: (text: string) => Span[], { canAppend = true } = {}): Format {
  const parts = (text: string): Map<string, string> => {
    const found = new Map<string, string>();
    for (const { name, start, end } of find(text)) found.set(name, (found.get(name) ?? '') + text.slice(start, end));
    return found;
  };
  const putBack = (old: string, now: string, names: string[]): string => {
    const waiting = find(old).filter(({ name }) => names.includes(name));
    const textOf = (span: Span | undefined): string => (span ? old.slice(span.start, span.end) : '');
    let result = '';
    let position = 0;
    for (const { name, start, end } of find(now).filter((span) => names.includes(span.name))) {
      const index = waiting.findIndex((span) => span.name === name);
      const was = textOf(index < 0 ? undefined : waiting.splice(index, 1)[0]);
      // A part that ended its file may lack the line break that it needs here.
      result += now.slice(position, start) + was + (now[end - 1] === '\n' && !was.endsWith('\n') ? '\n' : '');
      position = end;
    }
    if (waiting.length > 0 && !canAppend) return old;
    return [result + now.slice(position), ...waiting.map(textOf)].join('\n');
  };
  // `find` is given plain line ends, whichever the file was saved with.
  const plain = (text: string): string => text.replaceAll('\r\n', '\n');
  return {
    parts: (text) => parts(plain(text)),
    putBack: (old, now, names) =>
      putBack(plain(old), plain(now), names).replaceAll('\n', now.includes('\r\n') ? '\r\n' : '\n'),
  };
}

/** Each match of a global pattern, named by its first group. */
export function matches(pattern: RegExp, text: string): Span[] {
  return [...text.matchAll(pattern)].map(({ index, 0: whole, 1: name = whole }) => ({
    name: name.trim(),
    start: index,
    end: index + whole.length,
  }));
}

const BRACES = /r(#+)"[\s\S]*?"\1|"(?:\\[\s\S]|[^"\\])*"|'(?:\\.|[^'\\])'|\/\/.*|\/\*[\s\S]*?\*\/|[{}]/g;

/** Each match of a pattern that ends in `{`, up to the brace that closes it. Blocks inside one are part of it. */
export function blocks(opening: RegExp, text: string, tokens = BRACES): Span[] {
  const found: Span[] = [];
  for (const span of matches(opening, text)) {
    if (span.start < (found.at(-1)?.end ?? 0)) continue;
    let depth = 1;
    let end = text.length;
    for (const { 0: token, index } of text.slice(span.end).matchAll(tokens)) {
      depth += Number(token === '{') - Number(token === '}');
      if (depth > 0) continue;
      end = span.end + index + 1;
      break;
    }
    found.push({ ...span, end });
  }
  return found;
}

export function inOrder(...spans: Span[][]): Span[] {
  const sorted = spans.flat().sort((a, b) => a.start - b.start);
  let end = 0;
  return sorted.filter((span) => {
    if (span.start < end) return false;
    end = span.end;
    return true;
  });
}
