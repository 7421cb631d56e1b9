import { expect, test } from 'vitest';
import { bullets, code, fenced, plain } from '../../runtime/markdown.ts';

test.each([
  ['max_retries is 3.', 'max_retries is 3.'],
  ['a\n# b | c', String.raw`a \# b \| c`],
  ['![x](http://a) <img> `y` _z_', String.raw`!\[x\](http://a) \<img\> \`y\` \_z\_`],
  ['    - item', String.raw`\- item`],
  ['12. item', String.raw`12\. item`],
  ['@team, fixes #12', String.raw`@&#8288;team, fixes \#&#8288;12`],
  ['\u001b[31mred', 'red'],
])('%j stays text', (text, markdown) => {
  expect(plain(text)).toBe(markdown);
});

test('code cannot close its own span or fence', () => {
  expect(code('a `b`\nc')).toBe('`` a `b` c ``');
  expect(fenced('```\n# x', 'sh')).toBe('````sh\n```\n# x\n````');
});

test('an item of several lines stays inside its bullet', () => {
  expect(bullets([`a\n${bullets(['b'])}`, 'c'])).toBe('- a\n  - b\n- c');
});
