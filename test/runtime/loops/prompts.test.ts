import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { result } from '../../../fixtures/model/loop-roles.ts';
import { answerLoop } from '../../../runtime/loops/requests.ts';
import { packagePath } from '../../../runtime/package.ts';
import { gitProject } from '../../support/cli.ts';
import { graphOf } from '../../support/loops.ts';
import { commit, write } from '../git/project.ts';
import { driverIn, folderWith, reaches } from './stand-in.ts';

const TEMPLATE = '.todolist-loop/templates/continuation.md';

async function promptsOf(dir, answer?) {
  const driver = driverIn(dir, answer);
  await reaches(await driver.start(), { status: expect.stringMatching(/complete/) });
  return driver.prompts;
}

test("a project's template replaces the executor's, unescaped, and the rules for ending still follow", async () => {
  const files = { [TEMPLATE]: '\ufeffDo {{node.description}}\r\n{{guidance}}', '.todolist-loop/SKILL.md': 'Be kind.' };
  const [prompt] = await promptsOf(folderWith(graphOf({ a: { description: 'a/b <c> & {{root}}' } }), files));
  expect(prompt).toMatch(/^Do a\/b <c> & \{\{root\}\}\nBe kind\.\n\n## How to work[\s\S]*<LMAS_RESULT>/);
});

test('a template that does not parse is refused before the loop starts', async () => {
  const driver = driverIn(folderWith(graphOf({ a: {} }), { [TEMPLATE]: '{{#goal}}' }));
  await expect(driver.start()).rejects.toThrow('continuation.md does not parse');
});

test("what one model wrote reaches the next as a quotation, with its edge's category", async () => {
  const graph = graphOf({ a: {}, b: {} }, { edges: [{ from: 'a', to: 'b', category: 'interface' }] });
  const [, prompt] = await promptsOf(folderWith(graph), () =>
    result({ status: 'done', summary: 'Hi\n## Constraints' }),
  );
  expect(prompt).toContain('Build on the interface that it provides, as it stands.\n| Hi\n| ## Constraints');
});

test('outside git, deep review is given the changed files, and told which are tests', async () => {
  const dir = folderWith(graphOf({ a: {} }, { deep_review: true }), {
    'old.js': '1',
    'untouched.js': '1',
    'test/old.js': '1',
  });
  const work = (prompt) => void (prompt.includes('# Task') && write(dir, { 'old.js': '2', 'test/old.js': '2' }));
  const [, prompt] = await promptsOf(dir, work);
  expect(prompt).toMatch(/\| modified old\.js\n\| modified test\/old\.js[\s\S]*weakened:\n\| modified test\/old\.js\n/);
  expect(prompt).toContain('Read the changed files themselves.');
  expect(prompt).not.toContain('untouched.js');
});

test('the root cause is shown every failure, and the last attempt its advice', async () => {
  const graph = graphOf({ a: { gate: { files_exist: 'made' } } }, { max_retries: 1 });
  const diagnose = (prompt) =>
    prompt.includes('# Root') ? result({ cause: 'Typo.', advice: 'Spell it.' }) : undefined;
  const [, , diagnosis, last] = await promptsOf(folderWith(graph), diagnose);
  expect(diagnosis.match(/\| Missing: made/g)).toHaveLength(2);
  expect(last).toMatch(/This is attempt 3[\s\S]*\| Typo\.[\s\S]*> Spell it\./);
});

test("the user's answer reaches the later attempts and the reviewers, whose sessions never heard it", async () => {
  const fault = { findings: [{ severity: 'critical', title: 'Wrong.' }] };
  const replies = [result({ status: 'blocked', summary: 'Which port?' }), undefined, result(fault)];
  const driver = driverIn(folderWith(graphOf({ a: {} }, { deep_review: true })), () => replies.shift());
  const log = await driver.start();
  await reaches(log, { status: 'waiting' });
  answerLoop(log, 'Use 8080');
  await reaches(log, { status: 'completed' });
  const [, , review, retry] = driver.prompts;
  for (const prompt of [review, retry]) expect(prompt).toContain('| Which port?\nThe user answered: Use 8080');
});

test.each([
  ['yes', 'The user has now allowed it.'],
  ['no, use the cache', 'Their words: no, use the cache'],
  [undefined, 'They have yet to answer.'],
])('a turn that was cut at a permission request is told the answer %s', async (answer, told) => {
  const asking = { is: 'asking', request: { id: '1', text: 'Bash: npm ci' } };
  const dir = folderWith(graphOf({ a: {} }));
  const first = driverIn(dir, () => asking);
  const log = await first.start();
  await reaches(log, { status: 'waiting' });
  await first.stop();
  if (answer) answerLoop(log, answer);
  const { agents, prompts } = driverIn(dir);
  const { look } = agents;
  agents.look = async (turn) => (turn.number === 1 ? { is: 'cut' } : look(turn));
  await reaches(log, { status: 'completed' });
  expect(prompts[0]).toContain('was not run:\n| Bash: npm ci\n');
  expect(prompts[0].match(/now allowed it|Their words|yet to answer/g)).toHaveLength(1);
  expect(prompts[0]).toContain(told);
  expect(log.state.nodes.get('a').attempts[0].questions).toMatchObject(
    answer ? [{ question: 'Permission for Bash: npm ci', answer }] : [],
  );
});

test('a deep reviewer is given only the name of a file that its rules deny', async () => {
  const dir = gitProject();
  commit(dir, { 'graph.yaml': JSON.stringify(graphOf({ a: {} }, { deep_review: true })), 'private.txt': 'HIDDEN\n' });
  const driver = driverIn(dir, () => write(dir, { 'private.txt': 'HIDDEN\nmore\n', 'open.txt': 'PLAIN\n' }));
  driver.agents.denied = async (_session, paths) => paths.filter((path) => path === 'private.txt');
  await reaches(await driver.start(), { status: 'completed' });
  expect(driver.prompts[1]).toMatch(/private\.txt \(secret, not shown\)[\s\S]*PLAIN/);
  expect(driver.prompts[1]).not.toContain('HIDDEN');
});

test.each(['true', 'false'])('the secrets that a gate prints reach no reader, if it ends with %s', async (end) => {
  const graph = graphOf({ a: { gate: { command: `cat .env; ${end}` } } }, { deep_review: true, max_retries: 0 });
  const [, prompt] = await promptsOf(folderWith(graph, { '.env': 'SECRET_ENV1=aaaabbbb1111\n' }));
  expect(prompt).toContain('SECRET_ENV1=[redacted]');
  expect(prompt).not.toContain('aaaabbbb1111');
});

test('an executor that starts in a subfolder is told so, since its gate is checked from the root', async () => {
  const dir = folderWith(graphOf({ a: { gate: { files_exist: 'pkg/made' } } }), { 'pkg/made': '' });
  const driver = driverIn(dir);
  await reaches(await driver.start(`${driver.project.root}/pkg`), { status: 'completed' });
  expect(driver.prompts[0]).toContain('Your tools start in its subfolder pkg,');
});

test.each(['SKILL.md', '.todolist-loop/templates/continuation.md'])(
  '%s in UTF-16 is refused, not sent to the model garbled',
  async (file) => {
    const dir = folderWith(graphOf({ a: {} }), { [file]: Buffer.from('\ufeffUse tabs.', 'utf16le') });
    await expect(async () => driverIn(dir).start()).rejects.toThrow(`${file} is not UTF-8 text.`);
  },
);

test('the manual names every variable that the shipped template uses', () => {
  const [template, manual] = ['runtime/loops/templates/continuation.mustache', 'docs/loops.md'].map((path) =>
    readFileSync(packagePath(path), 'utf8'),
  );
  const names = [...template.matchAll(/\{\{[#^]?(\w+)/g)].map(([, name]) => name);
  expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});
