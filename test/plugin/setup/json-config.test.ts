import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { JsonConfig } from '../../../plugin/setup/json-config.ts';
import { tempFolder } from '../../support/cli.ts';

const path = join(tempFolder(), 'config.jsonc');

function open(text) {
  writeFileSync(path, text);
  return new JsonConfig(path);
}

function edited(text, edit) {
  const config = open(text);
  edit(config);
  return config.toStep('').changes[0]?.after.toString() ?? text;
}

const add = (text) => edited(text, (config) => config.addItem('plugin', 'ours'));
const remove = (text) => edited(text, (config) => config.removeItems('plugin', (item) => item === 'ours'));

test.each([
  ['one line', '{"plugin":["a"],"x":1}', '{"plugin":["a", "ours"],"x":1}'],
  ['an empty list', '{"plugin": []}', '{"plugin": ["ours"]}'],
  ['no list', '{\n    "x": 1 // why\n}', '{\n    "x": 1, // why\n    "plugin": [ "ours" ]\n}'],
  [
    'a BOM, CRLF, tabs and trailing commas',
    '\uFEFF{\r\n\t"plugin": [\r\n\t\t"a", // mine\r\n\t],\r\n}',
    '\uFEFF{\r\n\t"plugin": [\r\n\t\t"a", // mine\r\n\t\t"ours",\r\n\t],\r\n}',
  ],
  ['an entry commented out', '{"plugin": [\n  // "a"\n]}', '{"plugin": [\n  // "a"\n  "ours"\n]}'],
  ['a bare placeholder', '{"port": {env:PORT}}', '{"port": {env:PORT}, "plugin": [ "ours" ]}'],
])('adds an entry in the style of a file with %s, and takes exactly that away again', (_, before, after) => {
  expect(add(before)).toBe(after);
  expect(remove(after)).toBe(before);
});

test.each(['', '\n', '// nothing yet'])('treats %j as an empty config', (text) => {
  expect(add(text).startsWith(text)).toBe(true);
  expect(open(add(text)).list('plugin')).toEqual(['ours']);
});

const gap = fc.constantFrom('', ' ', '\n', '\r\n\t', '\n\n  ', ' /* ], */ ', ' // "x", ]\n', '\n  // é\n  ');
const file = (items) =>
  fc.tuple(fc.infiniteStream(gap), fc.boolean()).map(([gaps, hasTrailingComma]) => {
    const list = items.flatMap((item) => [JSON.stringify(item), ',']).slice(0, hasTrailingComma ? undefined : -1);
    const tokens = ['{', '"x"', ':', '1', ',', '"plugin"', ':', '[', ...list, ']', '}'];
    return tokens.map((token) => token + gaps.next().value).join('');
  });

test('adding and removing gives back every byte, however the file is laid out', () => {
  const anyFile = fc.oneof(file([]), file(['a']), file(['a', ['b', {}]]));
  fc.assert(
    fc.property(anyFile, (text) => {
      expect(open(add(text)).list('plugin')).toEqual([...open(text).list('plugin'), 'ours']);
      expect(remove(add(text))).toBe(text);
    }),
  );
});

test('an entry that the user moved is removed, with no other entry or comment', () => {
  const comments = (text) => text.match(/\/\*.*?\*\/|\/\/.*/g);
  fc.assert(
    fc.property(fc.oneof(file(['ours', 'a', 'b']), file(['a', 'ours', 'b']), file(['a', 'b', 'ours'])), (text) => {
      expect(open(remove(text)).list('plugin')).toEqual(['a', 'b']);
      expect(comments(remove(text))).toEqual(comments(text));
    }),
  );
});

test.each([
  ['{\n  "a": 1\n  "b": 2\n}', 'comma expected on line 3'],
  ['[]', 'it is not an object'],
  ['{"plugin": ["a"], "plugin": ["b"]}', '"plugin" is in it twice'],
  ['{"plugin": "a"}', '"plugin" is not an array'],
  [Buffer.from('\uFEFF{}', 'utf16le'), 'it is not UTF-8'],
])('refuses %j by name and cause', (text, cause) => {
  expect(() => add(text)).toThrow(`Cannot read ${path}: ${cause}.`);
});
