import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import {
  createScanner,
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { ifPresent, LmasError } from '../../runtime/errors.ts';
import { changeFile, type Step } from './steps.ts';

/** OpenCode fills these in before it parses, so they may stand outside quotes. */
const PLACEHOLDER = /\{(env|file):[^}"\n]+\}/g;

/**
 * Somebody else's JSON file, with or without comments. An edit adds or removes one entry and leaves every other byte,
 * which jsonc-parser's own `modify` does not: it reformats the neighbouring lines and drops their comments.
 */
export class JsonConfig {
  readonly path: string;
  readonly exists: boolean;
  readonly #blank: string;
  #text: string;
  #isEdited = false;

  /** `blank` is what a new file starts from. */
  constructor(path: string, blank = '{\n}\n') {
    const bytes = ifPresent(() => readFileSync(path));
    this.path = path;
    this.exists = bytes !== undefined;
    this.#blank = blank;
    this.#text = bytes?.toString() ?? blank;
    if (bytes && !isUtf8(bytes)) throw this.#refusal('it is not UTF-8');
    if (this.#root()) this.#expect([], 'object');
  }

  get(...location: string[]): unknown {
    const node = this.#find(location);
    return node && getNodeValue(node);
  }

  list(key: string): unknown[] {
    return this.#expect([key], 'array')?.children?.map(getNodeValue) ?? [];
  }

  /** Appends to the top-level list `key`. */
  addItem(key: string, item: string): void {
    this.#add(key, 'array', JSON.stringify(item));
  }

  removeItems(key: string, isOurs: (item: unknown) => boolean): void {
    for (let index = this.list(key).findIndex(isOurs); index >= 0; index = this.list(key).findIndex(isOurs)) {
      this.#remove(key, this.#find([key])?.children?.[index]);
    }
  }

  /** Sets `name` in the top-level object `key`. */
  setMember(key: string, name: string, value: unknown): void {
    const old = this.#find([key, name]);
    if (old) this.#splice(old.offset, old.offset + old.length, JSON.stringify(value));
    else this.#add(key, 'object', `${JSON.stringify(name)}: ${JSON.stringify(value)}`);
  }

  removeMember(key: string, name: string): void {
    this.#remove(key, this.#find([key, name])?.parent);
  }

  removeKey(key: string): void {
    const property = this.#find([key])?.parent;
    if (property) this.#cut(property);
  }

  /** The edits so far. */
  toStep(summary: string): Step {
    return { summary, changes: this.#isEdited ? changeFile(this.path, this.#text) : [] };
  }

  #add(key: string, type: 'array' | 'object', entry: string): void {
    // A file with nothing but comments counts as an empty object.
    if (!this.#root()) this.#splice(this.#text.length, this.#text.length, `${this.#text && '\n'}${this.#blank}`);
    const container = this.#expect([key], type);
    if (container) this.#append(container, entry);
    else this.#append(this.#root() as Node, newProperty(key, type, entry));
  }

  #remove(key: string, entry: Node | undefined): void {
    const property = entry?.parent?.parent;
    if (!entry?.parent || !property) return;
    // The key goes too if it is still exactly as `#add` wrote it.
    const isOurKey = this.#source(property) === newProperty(key, entry.parent.type, this.#source(entry));
    this.#cut(isOurKey ? property : entry);
  }

  #append(container: Node, entry: string): void {
    const last = container.children?.at(-1);
    const inside = this.#source(container).slice(0, -1);
    // After any comment that trails the last entry.
    const end = container.offset + inside.trimEnd().length;
    const lineBreak = /\r?\n/.exec(inside)?.[0];
    const indent = last ? this.#indentAt(last.offset) : `${this.#indentAt(container.offset)}  `;
    const gap = lineBreak ? lineBreak + indent : last ? ' ' : '';
    const hasTrailingComma = last && this.#commaAfter(last) !== undefined;
    this.#splice(end, end, gap + entry + (hasTrailingComma ? ',' : ''));
    if (last && !hasTrailingComma) this.#splice(last.offset + last.length, last.offset + last.length, ',');
  }

  #cut(entry: Node): void {
    const siblings = entry.parent?.children ?? [];
    const previous = siblings[siblings.indexOf(entry) - 1];
    const ownComma = this.#commaAfter(entry);
    const previousComma = previous && this.#commaAfter(previous);
    if (ownComma !== undefined) this.#splice(ownComma, ownComma + 1);
    const end = entry.offset + entry.length;
    const head = this.#text.slice(0, entry.offset).trimEnd();
    const startsLine = this.#text.slice(head.length, entry.offset).includes('\n');
    // That line break may be what ends a comment, so it stays if more follows on this line.
    const isGapNeeded = startsLine && /\/\/.*$/.test(head) && !/^\r?\n/.test(this.#text.slice(end));
    this.#splice(isGapNeeded ? entry.offset : head.length, end);
    if (ownComma === undefined && previousComma !== undefined) this.#splice(previousComma, previousComma + 1);
  }

  #commaAfter(entry: Node): number | undefined {
    const scanner = createScanner(this.#text, true);
    scanner.setPosition(entry.offset + entry.length);
    scanner.scan();
    return this.#text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined;
  }

  #indentAt(offset: number): string {
    return /^[ \t]*/.exec(this.#text.slice(this.#text.lastIndexOf('\n', offset) + 1))?.[0] ?? '';
  }

  #source({ offset, length }: Node): string {
    return this.#text.slice(offset, offset + length);
  }

  #splice(start: number, end: number, text = ''): void {
    this.#text = this.#text.slice(0, start) + text + this.#text.slice(end);
    this.#isEdited = true;
  }

  #expect(location: string[], type: 'array' | 'object'): Node | undefined {
    const node = this.#find(location);
    // We would edit the first of two, and a host reads the last.
    const namesakes = node?.parent?.parent?.children?.filter(
      ({ children }) => children?.[0]?.value === location.at(-1),
    );
    if (namesakes?.[1]) throw this.#refusal(`"${location.join('.')}" is in it twice`);
    if (!node || node.type === type) return node;
    throw this.#refusal(`${location.length > 0 ? `"${location.join('.')}"` : 'it'} is not an ${type}`);
  }

  #find(location: string[]): Node | undefined {
    const root = this.#root();
    return root && findNodeAtLocation(root, location);
  }

  #root(): Node | undefined {
    // Both replacements keep the text's length, so the offsets still hold.
    const text = this.#text.replace(/^\uFEFF/, ' ').replace(PLACEHOLDER, (found) => '1'.repeat(found.length));
    const errors: ParseError[] = [];
    const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (!errors[0]) return root;
    const problem = printParseErrorCode(errors[0].error).replace(/\B[A-Z]/g, ' $&');
    throw this.#refusal(`${problem.toLowerCase()} on line ${text.slice(0, errors[0].offset).split('\n').length}`);
  }

  #refusal(problem: string): LmasError {
    return new LmasError(`Cannot read ${this.path}: ${problem}.`, 'It was left as it is. Mend it and try again.');
  }
}

function newProperty(key: string, type: Node['type'], entry: string): string {
  return `${JSON.stringify(key)}: ${type === 'array' ? `[ ${entry} ]` : `{ ${entry} }`}`;
}
