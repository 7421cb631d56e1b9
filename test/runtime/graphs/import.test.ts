import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { checkGraph } from '../../../runtime/graphs/check.ts';
import { importPlan } from '../../../runtime/graphs/import/import.ts';
import { readAsset } from '../../../runtime/package.ts';

const sample = (file) => readAsset(`fixtures/plans/${file}`);
const idsOf = ({ graph }) => graph.nodes.map(({ id, skip }) => (skip ? `(${id})` : id)).join(' ');
const edgesOf = ({ graph }) => graph.edges.map(({ from, to }) => `${from}>${to}`).join(' ');
const nodeOf = ({ graph }, id) => graph.nodes.find((node) => node.id === id);
const commandsOf = ({ graph }) => graph.nodes.flatMap(({ id, gate }) => (gate.command ? [[id, gate.command]] : []));
const prd = (...userStories) => JSON.stringify({ userStories });
const boxes = (...lines) => lines.map((line) => `- [ ] ${line}\n`).join('');

/** Every import must give a file that reads back, with no warning, as the graph that was reported. */
function read(text, tag?) {
  const imported = importPlan({ name: 'plan', text }, tag);
  expect(checkGraph(imported.text)).toEqual({ graph: imported.graph, problems: [] });
  return imported;
}

const MARKDOWN = ['spec-kit.md', 'ralphex.md', 'checklist.md'];

describe('Ralph', () => {
  test('priority gives the order, past a finished story, and the criteria are the checklist', () => {
    const imported = read(sample('prd.json'));
    expect([idsOf(imported), edgesOf(imported)]).toEqual(['US-001 (US-002) US-003', 'US-001>US-003']);
    expect(imported.graph.goal).toEqual({ description: 'Shelf: Lend books to members', sources: ['plan'] });
    expect(nodeOf(imported, 'US-003')).toMatchObject({
      name: 'Show overdue loans',
      description: expect.stringMatching(/which loans are overdue.*after 21 days/s),
      gate: { checklist: ['GET /loans?overdue lists only overdue loans', 'The oldest comes first'] },
    });
  });

  test('dependsOn takes the place of the order', () => {
    const imported = read(prd({ id: 'a', dependsOn: [] }, { id: 'b' }, { id: 'c', dependsOn: ['A'] }));
    expect(edgesOf(imported)).toBe('a>c');
  });

  test('a dangling dependency, a repeated id and a cycle are named, and stop nothing', () => {
    const stories = [{ id: 'a', dependsOn: ['b', 'z'] }, { id: 'b', dependsOn: 'a' }, { id: 'a' }, { id: 'a-2' }];
    const imported = read(prd(...stories));
    expect([idsOf(imported), edgesOf(imported)]).toEqual(['a b a-3 a-2', 'a>b']);
    expect(imported.notes).toEqual([
      'The id "a" is repeated, so the task "a" is now "a-3".',
      '"a" depends on "z", which is no task here. That was left out.',
      '"a" depends on "b", which closes a cycle. That was left out.',
    ]);
    expect(imported.text).toContain(`# ${imported.notes[1]}\n`);
  });
});

describe('Task Master', () => {
  test('subtasks come before their task, and finished or cancelled ones hold nothing up', () => {
    const imported = read(sample('task-master.json'));
    expect(idsOf(imported)).toBe('(1) 2 (3.1) 3.2 3.3 3 (4) 5');
    expect(edgesOf(imported)).toBe('2>3.2 2>3.3 3.2>3.3 2>3 3.2>3 3.3>3 3>5');
    expect(nodeOf(imported, '3')).toMatchObject({
      description: expect.stringMatching(/overdue.*src\/mail.js.*22 days/s),
      allow: ['no-change'],
    });
    expect(imported.notes).toEqual([expect.stringMatching(/--tag .*"fines"/)]);
  });

  test('--tag chooses, and a file may have one tag of any name, or none', () => {
    const { fines } = JSON.parse(sample('task-master.json'));
    expect(idsOf(read(sample('task-master.json'), 'fines'))).toBe('rate');
    expect(idsOf(read(JSON.stringify({ fines })))).toBe('rate');
    expect(idsOf(read(JSON.stringify(fines)))).toBe('rate');
    expect(() => read(sample('task-master.json'), 'fine')).toThrow('one of: "master", "fines".');
    expect(() => read(JSON.stringify({ a: fines, b: fines }))).toThrow('--tag one of: "a", "b".');
    expect(() => read(sample('prd.json'), 'fines')).toThrow('Only Task Master has tags');
  });

  test('a deferred task keeps what needs it from running, and that is said', () => {
    const imported = read(
      JSON.stringify({
        tasks: [
          { id: 1, status: 'deferred' },
          { id: 2, dependencies: [1] },
        ],
      }),
    );
    expect([idsOf(imported), edgesOf(imported)]).toEqual(['(1) 2', '1>2']);
    expect(imported.notes).toEqual(['"2" will be skipped, as it depends on the deferred "1".']);
  });
});

describe('Spec Kit', () => {
  const imported = read(sample('spec-kit.md'));

  test('tasks follow each other, and neighbours marked [P] stand side by side', () => {
    expect(idsOf(imported)).toBe('(T001) T002 T003 T004 (T005) T006 T007');
    expect(edgesOf(imported)).toBe('T002>T003 T002>T004 T002>T006 T003>T006 T004>T006 T006>T007');
  });

  test("a task is told its phase, and the phase's last task has its criteria", () => {
    expect(nodeOf(imported, 'T003')).toMatchObject({
      name: 'Test lending in test/lend.test.js',
      description: expect.stringMatching(/A member can borrow a book.*must fail before/s),
    });
    expect(nodeOf(imported, 'T006').gate.checklist).toEqual([
      'A book that is out cannot be lent again',
      expect.stringContaining('Implement lending'),
      'This is done: A loan has a due date',
    ]);
  });

  test('a command in a sentence is only offered, and a checkbox with no id is only counted', () => {
    expect(commandsOf(imported)).toEqual([]);
    const { graph } = parse(imported.text.replace('# command:', 'command:'));
    expect(graph.nodes.T007.gate.command).toBe('npm test');
    expect(imported.notes).toEqual([
      'Left out under "Before merging": 1 open item with no id.',
      expect.stringContaining('text of T007 are not gates'),
    ]);
  });

  test.each([
    'depends on T001, T002 and T003',
    'Depends on: T001–T003',
    'depends on T001 through T003',
    'blocked by T001-003',
  ])('%j is read', (words) => {
    const text = boxes('T001 [P] a', 'T002 [P] b', 'T003 [P] c', `T004 [P] d (${words})`);
    expect(edgesOf(read(text))).toBe('T001>T004 T002>T004 T003>T004');
  });

  test('a task that depends on a later one waits for it', () => {
    const later = read(boxes('**T001** a (depends on T003)', '[T002] b', 'T003: c', 'LINT-001 d', 'UTF-8 works'));
    expect([edgesOf(later), idsOf(later)]).toEqual(['T003>T001 T002>T003 T001>LINT-001', 'T001 T002 T003 LINT-001']);
  });

  test('two wide stages need no edge for every pair', () => {
    const stage = (first) => boxes(...Array.from({ length: 50 }, (_, index) => `T${first + index} [P] a`));
    expect(read(`## A\n${stage(100)}## B\n${stage(200)}`).graph.edges).toHaveLength(99);
  });
});

test('ralphex: open checkboxes are the checklist, and only the last task runs the validation commands', () => {
  const imported = read(sample('ralphex.md'));
  expect([idsOf(imported), edgesOf(imported)]).toEqual(['(1) 2 2a', '2>2a']);
  expect(commandsOf(imported)).toEqual([['2a', 'go test ./...\ngo vet ./...']]);
  expect(nodeOf(imported, '2')).toMatchObject({
    description: expect.stringContaining('- Create: `fine_test.go`'),
    gate: { checklist: ['This is done: test a loan that is three days late', expect.stringContaining('see it fail')] },
  });
  expect(imported.graph.goal.description).toBe('Fines: Charge for each day that a loan is overdue.');
  expect(imported.notes).toContain('Left out under "Afterwards": 1 open item with no task heading.');
});

test('ralphex: a cd in one validation command does not move the next, and prose is no command', () => {
  const plan =
    '## Validation Commands\n- `cd web && make`\n- Never run `make deploy`\n\n```sh\n$ make lint\n```\n## Task 1: a';
  expect(commandsOf(read(plan))).toEqual([['1', '(\ncd web && make\n)\nmake lint']]);
});

test('ralphex: an item may hold several commands, and may begin with "Run"', () => {
  const plan = '## Validation Commands\n- `go vet` and `go test`\n- Run `make lint`, not `make all`\n## Task 1: a';
  expect(commandsOf(read(plan))).toEqual([['1', 'go vet\ngo test\nmake lint']]);
});

test('a checklist: a struck-out task is not run, and an open item under a ticked one is named', () => {
  const imported = read('# Plan\n- [x] Parent\n  - [ ] Child\n- [ ] ~~Dropped~~\r\n- [ ] Use ~~old~~ new\n');
  expect(idsOf(imported)).toBe('(parent) (dropped) use-old-new');
  expect(imported.notes).toEqual(['Left out under "Plan": 1 open item with a ticked parent.']);
});

test('a checklist: each outer checkbox is a task, and those under it are its checks', () => {
  const imported = read(sample('checklist.md'));
  expect(idsOf(imported)).toBe('(remove-duplicate-books) normalise-the-authors-names search-by-isbn');
  expect(edgesOf(imported)).toBe('normalise-the-authors-names>search-by-isbn');
  expect(imported.graph.nodes[1]).toMatchObject({
    name: "Normalise the authors' names",
    gate: { checklist: [expect.stringContaining('Keep the accents.'), 'This is done: No trailing spaces'] },
  });
});

describe.each(MARKDOWN)('%s as people save it', (file) => {
  const clean = sample(file);
  const shape = (text) => {
    const imported = read(text);
    return [idsOf(imported), edgesOf(imported), imported.graph.nodes.map(({ name, gate }) => [name, gate])];
  };

  test.each([
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['[X]', clean.replaceAll('[x]', '[X]')],
    ['stars', clean.replace(/^( *)- /gm, '$1* ')],
    ['numbers', clean.replace(/^- \[/gm, '12. [')],
    ['mixed bullets', clean.replaceAll('- [x]', '+ [x]').replace(/^- \[ \]/gm, '• [ ]')],
    ['slips in the box', clean.replaceAll('- [ ]', '-[]').replaceAll('[x] ', '[ ✓]')],
    ['a title and front matter above', `---\ntags: plan\n---\nMy plan\n=======\n\nSome words.\n\n${clean}`],
    ['trailing spaces', clean.replaceAll('\n', '  \n')],
    ['tabs', clean.replace(/^ {2}/gm, '\t')],
    ['blank lines between items', clean.replace(/^- \[/gm, '\n$&')],
    ['the marks of a paste', `\`\`\`\`markdown\n${clean.replaceAll(' ', '\u00a0')}\`\`\`\`\n`],
  ])('with %s imports like the clean one', (_, text) => {
    expect(shape(text)).toEqual(shape(clean));
  });
});

test.each([
  ['indented too far', '# Plan\n\n    - [ ] a\n    - [ ] b\n'],
  ['in a fold', '<details>\n<summary>Plan</summary>\n- [ ] a\n- [ ] b\n</details>\n'],
  ['under plain items', '1. First\n   - [ ] a\n2. Then\n   - [ ] b\n- [x](link)\n'],
])('checkboxes %s are found', (_, text) => {
  expect(idsOf(read(text))).toBe('a b');
});

test('JSON may have comments and trailing commas, but may not be cut short', () => {
  const clean = sample('prd.json');
  expect(read(`// Loans\n${clean.replaceAll('""\n', '"",\n')}`).graph).toEqual(read(clean).graph);
  expect(() => read(clean.slice(0, 400))).toThrow(/plan is not valid JSON: .* on line \d+\./);
});

test.each([
  ['prose', '# Plan\n\n1. Do it\n', 'lmas graph build'],
  ['other JSON', '{"name": "x"}', 'is not a plan of'],
  ['an empty file', '\n', 'plan is empty'],
  ['endless nesting', '>'.repeat(100_000), 'nests too deep'],
  ['no stories', prd(), 'has no tasks'],
  ['a story of the wrong shape', prd({ title: {} }), 'userStories'],
  ['too many tasks', prd(...Array(5001).fill({})), 'limit of 5,000 nodes'],
])('%s is refused', (_, text, message) => {
  expect(() => read(text)).toThrow(message);
});

test('any text stays text, and adds no key or command', () => {
  const piece = fc.constantFrom(...':-[]{}"\'&*!|>#\n\r\t ', 'gate:', 'command: x', '```', '<<', 'null', 'a', '\u0085');
  const text = fc.array(piece, { maxLength: 8 }).map((pieces) => pieces.join(''));
  fc.assert(
    fc.property(text, text, (id, words) => {
      const { graph } = read(prd({ id, title: words, description: `a${words}z`, dependsOn: [words] }));
      expect(graph.nodes).toMatchObject([{ skip: false, gate: { command: undefined } }]);
      expect(graph.nodes[0].description).toBe(`a${words}z`);
    }),
    { numRuns: 100 },
  );
});
