import { expect, test } from 'vitest';
import { checkTemplate, renderTemplate } from '../../runtime/template.ts';

test('a value is neither escaped nor expanded', () => {
  expect(renderTemplate('Run {{command}}', { command: 'a/b <c && {{x}} $&', x: 1 })).toBe('Run a/b <c && {{x}} $&');
});

test('a broken template is named', () => {
  expect(() => checkTemplate('{{#open}}', 'mine.md')).toThrow('mine.md does not parse: Unclosed section "open"');
});
