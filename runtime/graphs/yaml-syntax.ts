import { Composer, type CST, isScalar, Lexer, LineCounter, type ParsedNode, Parser, type YAMLError } from 'yaml';
import { MAX_DEPTH, MAX_NODES, MAX_VALUES, TOO_MANY_NODES } from './limits.ts';

export type Fault = { offset: number; message: string };

/** With any fault, there are no `contents`. */
export type Syntax = { contents?: ParsedNode | null; faults: Fault[]; lines: LineCounter };

export const QUOTE_IT = 'If this is text, put all of it in quotes.';

const FIXES: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'Indent with spaces.',
  BLOCK_AS_IMPLICIT_KEY: 'Put text that holds ": " in quotes, and line keys up with their neighbours.',
  BAD_DQ_ESCAPE: 'Use single quotes around text that holds a backslash.',
  BAD_SCALAR_START: QUOTE_IT,
  UNEXPECTED_TOKEN: `Check the indentation. ${QUOTE_IT}`,
};

const ITEM_MARKS = new Set([',', '-', ':', '?']);

/** Text copied from a web page or a chat has no-break spaces, and often its code fence. No line or column moves. */
export function withoutPasteMarks(text: string): string {
  return text
    .replace(/\r\n?/g, '\n')
    .replaceAll('\u00a0', ' ')
    .replace(/^```\w* *$/gm, '');
}

/** The one document in `text`, in which every scalar is text or null. */
export function parseYaml(text: string): Syntax {
  const lines = new LineCounter();
  const tokens = tokenise(text, lines);
  if (!Array.isArray(tokens)) return { faults: [tokens], lines };
  const composer = new Composer({
    schema: 'failsafe',
    customTags: ['null'],
    resolveKnownTags: false,
    uniqueKeys: false,
  });
  const documents = [...composer.compose(tokens)];
  // One slip makes the parser complain several times, so a line keeps only its first complaint.
  const errors = new Map<number, YAMLError>();
  for (const error of documents.flatMap((document) => document.errors)) {
    const { line } = lines.linePos(error.pos[0]);
    errors.set(line, errors.get(line) ?? error);
  }
  const faults = [...errors.values()].map(toFault);
  const [first, second] = documents.filter(({ contents }) => !isScalar(contents) || contents.value);
  if (second) {
    faults.push({ offset: second.range[0], message: 'A second YAML document starts here. Keep one graph in a file.' });
  }
  return { contents: faults.length > 0 ? undefined : first?.contents, faults, lines };
}

/** Stops at the first limit that is passed: parsing 5 MB of brackets to the end takes gigabytes. */
function tokenise(text: string, lines: LineCounter): CST.Token[] | Fault {
  lines.addNewLine(0);
  const parser = new Parser(lines.addNewLine);
  const tokens: CST.Token[] = [];
  let items = 0;
  for (const lexeme of new Lexer().lex(text)) {
    const { offset, stack } = parser;
    tokens.push(...parser.next(lexeme));
    if (ITEM_MARKS.has(lexeme)) items += 1;
    if (items > MAX_VALUES) return { offset, message: 'The file is over the limit of 500,000 values. Split it.' };
    if (stack.length > MAX_DEPTH) return { offset, message: `This nests more than ${MAX_DEPTH} deep. Flatten it.` };
    // The parser may hold an unfinished entry more, so check.ts makes the exact count.
    if (entryCount(stack.at(-1)) > MAX_NODES + 2) return { offset, message: TOO_MANY_NODES };
  }
  return [...tokens, ...parser.end()];
}

function entryCount(token: CST.Token | undefined): number {
  const isMapping = token?.type === 'block-map' || (token?.type === 'flow-collection' && token.start.source === '{');
  return isMapping ? token.items.length : 0;
}

function toFault({ code, pos: [offset], message }: YAMLError): Fault {
  const fix = FIXES[code] ?? 'Check the indentation, quotes and brackets up to here.';
  return { offset, message: `This is not valid YAML: ${message.slice(0, 200)}. ${fix}` };
}
