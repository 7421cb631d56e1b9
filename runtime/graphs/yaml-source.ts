import {
  type Alias,
  isAlias,
  isMap,
  isScalar,
  type LineCounter,
  type ParsedNode,
  type Scalar,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import { MAX_BYTES, MAX_VALUES } from './limits.ts';
import { type Finding, type Problem, quoted, type Severity } from './problem.ts';
import { parseYaml, QUOTE_IT, withoutPasteMarks } from './yaml-syntax.ts';

type Place = { key: number; value: number };
type Size = { values: number; characters: number };

/**
 * YAML or JSON as Maps, arrays and text, with the position of everything in it.
 * The library's own conversion is not used: its checks of keys and aliases are quadratic, and it forgets positions.
 */
export class YamlSource {
  readonly data: unknown;
  readonly problems: Problem[] = [];
  /** False if `data` is too far from what was meant for further checks to help. */
  isReadable = true;
  readonly #text: string;
  readonly #lines: LineCounter;
  readonly #places = new Map<unknown, Map<PropertyKey, Place>>();
  readonly #anchors = new Map<string, Size & { data: unknown; offset: number }>();
  readonly #usedAnchorOffsets = new Set<number>();
  readonly #size: Size = { values: 0, characters: 0 };

  constructor(text: string) {
    this.#text = withoutPasteMarks(text);
    const { contents = null, faults, lines } = parseYaml(this.#text);
    this.#lines = lines;
    for (const { offset, message } of faults) this.#refuse(offset, message);
    this.data = this.#read(contents);
  }

  /** As near to the finding's path as the file goes. */
  locate({ severity, path, inKey, message }: Finding): Problem {
    let data = this.data;
    let offset = 0;
    for (const [depth, step] of path.entries()) {
      if (step === 0 && !Array.isArray(data)) continue; // A single item stands for a list.
      const place = this.#places.get(data)?.get(step);
      if (!place) break;
      data = data instanceof Map ? data.get(step) : (data as unknown[])[step as number];
      offset = (inKey && depth === path.length - 1) || data instanceof Map ? place.key : place.value;
    }
    return this.#problem(severity, offset, message);
  }

  /** The top-level keys under which an anchor is set that some alias uses. */
  keysHoldingAnchors(): Set<PropertyKey> {
    const starts = [...(this.#places.get(this.data) ?? [])].sort(([, a], [, b]) => a.key - b.key);
    const holders = new Set<PropertyKey>();
    const offsets = [...this.#usedAnchorOffsets].sort((a, b) => a - b);
    for (const [key, place] of starts.reverse()) {
      for (; (offsets.at(-1) ?? -1) >= place.key; offsets.pop()) holders.add(key);
    }
    return holders;
  }

  #read(node: ParsedNode | null): unknown {
    if (!node || !this.isReadable) return null;
    const offset = node.range[0];
    if (isAlias(node)) return this.#readAlias(node, offset);
    // YAML would read `command: ! grep -q TODO src` as the command with its "!" taken off.
    if (node.tag?.startsWith('!')) this.#report('error', offset, `YAML drops the "!" before this value. ${QUOTE_IT}`);
    const before = { ...this.#size };
    this.#size.values += 1;
    let data: unknown;
    if (isScalar(node)) data = this.#readScalar(node);
    else data = isMap(node) ? this.#readMap(node) : this.#readList(node);
    if (node.anchor) {
      const characters = this.#size.characters - before.characters;
      this.#anchors.set(node.anchor, { data, offset, characters, values: this.#size.values - before.values });
    }
    return data;
  }

  #readScalar({ value, type, range: [, end] }: Scalar.Parsed): unknown {
    this.#size.characters += String(value).length;
    if (type === 'PLAIN' && value !== null && /^ #\d/.test(this.#text.slice(end, end + 3))) {
      this.#report('warning', end + 1, `YAML ignores the line from this "#" on. ${QUOTE_IT}`);
    }
    return value;
  }

  #readAlias({ source }: Alias, offset: number): unknown {
    const anchor = this.#anchors.get(source);
    if (!anchor) {
      const alias = quoted(`*${source}`);
      return this.#refuse(offset, `The alias ${alias} has no complete anchor above it. Set one with "&". ${QUOTE_IT}`);
    }
    this.#usedAnchorOffsets.add(anchor.offset);
    this.#size.values += anchor.values;
    this.#size.characters += anchor.characters;
    if (this.#size.values <= MAX_VALUES && this.#size.characters <= MAX_BYTES) return anchor.data;
    return this.#refuse(offset, 'Alias expansion takes the graph past 5 MB or 500,000 values. Use fewer aliases.');
  }

  #readList({ items }: YAMLSeq.Parsed): unknown[] {
    const list = items.map((item) => this.#read(item));
    this.#places.set(list, new Map(items.map(({ range: [start] }, index) => [index, { key: start, value: start }])));
    return list;
  }

  #readMap({ items }: YAMLMap.Parsed): Map<string, unknown> {
    const map = new Map<string, unknown>();
    const places = new Map<PropertyKey, Place>();
    const ownKeys = new Map<string, number>();
    this.#places.set(map, places);
    for (const pair of items) {
      if (!this.isReadable) break;
      const place = { key: pair.key.range[0], value: (pair.value ?? pair.key).range[0] };
      const name = this.#read(pair.key) ?? (isScalar(pair.key) ? pair.key.source : '');
      const value = this.#read(pair.value);
      if (typeof name !== 'string') this.#refuse(place.key, `A key must be text. ${QUOTE_IT}`);
      else if (name === '<<') this.#merge(map, value ?? [], place.value);
      else {
        const key = name.trim().normalize();
        const first = ownKeys.get(key);
        if (first === undefined) {
          ownKeys.set(key, place.key);
          map.set(key, value);
          places.set(key, place);
        } else {
          const { line } = this.#lines.linePos(first);
          this.#report('error', place.key, `Duplicate ${quoted(key)}, first on line ${line}. Rename or remove one.`);
        }
      }
    }
    return map;
  }

  #merge(map: Map<string, unknown>, sources: unknown, offset: number): void {
    for (const source of [sources].flat()) {
      if (!(source instanceof Map)) {
        this.#refuse(offset, 'Only a mapping can be merged. Give "<<" an alias of one, such as *defaults.');
        return;
      }
      for (const [key, place] of this.#places.get(source) ?? []) {
        if (map.has(String(key))) continue;
        map.set(String(key), source.get(key));
        this.#places.get(map)?.set(key, place);
      }
    }
  }

  #refuse(offset: number, message: string): null {
    this.#report('error', offset, message);
    this.isReadable = false;
    return null;
  }

  #report(severity: Severity, offset: number, message: string): void {
    this.problems.push(this.#problem(severity, offset, message));
  }

  #problem(severity: Severity, offset: number, message: string): Problem {
    const { line, col } = this.#lines.linePos(offset);
    return { severity, line, column: col, message };
  }
}
