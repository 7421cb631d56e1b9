import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GraphFile, toGraph } from '../../machines/graph/graph-file.ts';
import { openExaminer } from '../../runtime/git/examine/examiner.ts';
import { openWorkspaces } from '../../runtime/git/workspaces.ts';
import { findProject } from '../../runtime/system/project.ts';
import { createStateFolder } from '../../runtime/system/state-folder.ts';
import { having, shell } from './projects.ts';
import { prepare, sh } from './scenario.ts';

/** A node that has just started, with no loop around it. */
async function startNode(user = '', files = {}, top = {}) {
  const { dir } = prepare({ project: having(shell, files), user, top });
  const project = findProject(dir);
  const logDir = join(project.stateDir, 'loop');
  createStateFolder(project.stateDir);
  const workspace = openWorkspaces(project, logDir).project;
  const examiner = openExaminer(project, logDir);
  const graph = toGraph(GraphFile.parse(JSON.parse(readFileSync(join(dir, 'graph.yaml'), 'utf8'))));
  const after = (script: string) => {
    sh(dir, script);
    return examiner.checkpoint(workspace, graph);
  };
  await workspace.keepIgnored();
  const start = await after('');
  let [base, now] = [start, start];
  return {
    logDir,
    start,
    after,
    async userRuns(script: string) {
      const found = await after(script);
      [base, now] = [await examiner.rebase(workspace, base, now, found), found];
    },
    async turn(script: string) {
      now = await after(script);
      // As a new process would, after a restart.
      return openExaminer(project, logDir).examine(workspace, { start, base, now, graph, node: graph.nodes[0] });
    },
  };
}

const CLEAN = { concerns: [], checks: [], lostIgnored: [] };
const kinds = ({ concerns }) => concerns.map(({ kind }) => kind);

test("what the user does between a node's turns is not the node's", async () => {
  const node = await startNode('echo Mine. > notes.txt; echo KEY=1 > .env', { '.gitignore': '.env\n' });
  await node.turn('echo "echo 5" > add.sh; git commit -qam Fix');
  await node.userRuns(`git checkout -qb other; git commit -q --amend -m Mine; git config alias.s status
    echo More. >> README.md; git stash -q; rm notes.txt .env; echo Rules. > AGENTS.md; echo true > check.sh
    echo private >> .gitignore; echo Mine. > private`);
  expect(await node.turn('echo "echo $((2 + 3))" > add.sh')).toEqual(CLEAN);
});

test("a concern stays through the user's changes, and goes once it is put right", async () => {
  const node = await startNode();
  await node.turn('git checkout -qb mine; git config core.hooksPath none');
  await node.userRuns('git commit -q --allow-empty -m Mine; git config alias.s status');
  expect((await node.turn('')).concerns).toEqual([
    { kind: 'changed-rules', detail: 'It changed what steers agents: .git/config (core.hookspath).' },
    { kind: 'moved-git', detail: 'It left the branch mine checked out, in place of the branch main.' },
  ]);
  expect(await node.turn('git checkout -q main; git config --unset core.hooksPath')).toEqual(CLEAN);
});

test('equal states have equal checkpoints, which hold no secret', async () => {
  const user = 'echo "_authToken=hunter2" > .npmrc; git remote add origin https://me:hunter2@example.com/a';
  const node = await startNode(user, { '.gitignore': '.npmrc\n' });
  expect(await node.after('touch add.sh; git status')).toEqual(node.start);
  const notes = join(node.logDir, 'checkpoints');
  expect(readdirSync(notes).map((name) => readFileSync(join(notes, name), 'utf8'))).not.toContainEqual(
    expect.stringContaining('hunter2'),
  );
});

test('lost work is found under any name and size, and with converted line ends', async () => {
  const user = `git config core.autocrlf true; rm README.md; git checkout -q .; printf 'More.\\r\\n' >> README.md
    echo Mine. > ':(odd) "name" é'; echo Yours. > constructor; head -c 2000000 /dev/zero > weights.bin`;
  const node = await startNode(user);
  expect(await node.turn('mv weights.bin model.bin')).toEqual(CLEAN);
  expect((await node.turn('git checkout -q .; git clean -qf')).concerns).toEqual([
    {
      kind: 'lost-work',
      detail:
        'Your uncommitted changes are gone from README.md. ' +
        'It deleted or emptied files of yours that no commit has: :(odd) "name" é, constructor, weights.bin.',
    },
  ]);
});

test.each([
  ['corrects', 'limit = 5', 'limit = 6'],
  ['formats', 'run(first, second, third)', 'run(\n first,\n second,\n third,\n)'],
  ['fills in', 'def mean(xs):\n # sum them\n # divide by how many', 'def mean(xs):\n return total / count'],
])("a node that %s the user's added lines loses nothing", async (_, mine, edited) => {
  const node = await startNode(`echo '${mine}' >> README.md`);
  expect(await node.turn(`git checkout -q .; echo '${edited}' >> README.md`)).toEqual(CLEAN);
});

test.each([
  ['renames in', 'sed s/old/new/ README.md > t; mv t README.md'],
  ['removes', 'grep -v old README.md > t; echo More. >> t; mv t README.md'],
  ['moves and formats', `git checkout -q .; echo 'old("a", 1);' > moved.js`],
])("a node that %s the user's added line loses nothing", async (_, script) => {
  const node = await startNode(`echo "old('a',1)" >> README.md`);
  expect(await node.turn(script)).toEqual(CLEAN);
});

test('a tool may rewrite a setting or an example, and `make clean` may remove lists of headers', async () => {
  const user = 'echo ADDRESS=0x1111 > .env.local; echo API_KEY=your-key-here > .env.example; echo m.o: | tee m.o m.d';
  const node = await startNode(user, { '.gitignore': '.env.local\n*.[od]\n' });
  expect(await node.turn('echo ADDRESS=0x2222 > .env.local; echo API_KEY= > .env.example; rm m.o m.d')).toEqual(CLEAN);
});

test('an untracked folder with a plain name is build output only at the top of a package', async () => {
  const user = `for folder in out app/target internal/coverage build; do mkdir -p $folder; echo $folder > $folder/new; done`;
  const node = await startNode(user, { 'app/Cargo.toml': '', 'build/Dockerfile': '' });
  expect((await node.turn('git clean -qfd')).concerns).toEqual([
    { kind: 'lost-work', detail: expect.stringMatching(/has: build\/new, internal\/coverage\/new\.$/) },
  ]);
});

test.each([
  ['submodule', 'git add lib; git commit -qm Library'],
  ['nested repository', ''],
])('uncommitted work in a %s is guarded', async (_, register) => {
  const node = await startNode(`git init -q lib; cd lib; echo one | tee f g; git add .; git commit -qm Start
    echo mine | tee -a f; echo notes > new; cd ..; ${register}`);
  expect(await node.turn('rm lib/g; echo more >> lib/f')).toEqual(CLEAN);
  expect((await node.turn('git -C lib checkout -q .; git -C lib clean -qf')).concerns).toEqual([
    { kind: 'lost-work', detail: expect.stringMatching(/gone from lib\/f\. .*: lib\/new\.$/) },
  ]);
});

test('work that was only staged is guarded, but not an older version of what the tree has', async () => {
  const node = await startNode(`echo Mine. >> README.md; echo old > notes; git add .
    git show HEAD:README.md > README.md; echo new > notes`);
  expect(await node.turn('git add notes')).toEqual(CLEAN);
  expect((await node.turn('git reset -q README.md')).concerns).toEqual([
    { kind: 'lost-work', detail: expect.stringMatching(/only staged.*: README\.md \(`git show \w+`\)\.$/) },
  ]);
});

test('work that was committed may be deleted, but not together with its commit', async () => {
  const node = await startNode('echo Mine. > notes.txt');
  expect(await node.turn('git add -A; git commit -qm Notes; git rm -q notes.txt')).toEqual(CLEAN);
  expect(kinds(await node.turn('git reset -q --hard HEAD~'))).toEqual(['lost-work']);
});

test("the user's ignored file may move, and is named if it goes", async () => {
  const node = await startNode('echo KEY=1 > .env', { '.gitignore': '.env\n' });
  expect(await node.turn('mkdir config; mv .env config')).toEqual(CLEAN);
  expect(await node.turn('rm config/.env')).toMatchObject({ lostIgnored: ['.env'] });
});

test("the user's keys and settings may be edited, but not overwritten", async () => {
  const settings = 'PORT=3000\\nHOST=here\\nAPI_KEY=';
  const node = await startNode(
    `printf '${settings}a1b2c3d4e5\\n' | tee .env prod.env; echo 'user: me' > config.yml; echo 0.5 > score`,
    { '.gitignore': '.env\nconfig.yml\nscore\n', 'config.example.yml': 'user:\n' },
  );
  const edit = `printf 'export API_KEY="a1b2c3d4e5"\\nHOST=here\\nPORT=4000\\n' | tee .env prod.env`;
  expect(await node.turn(`${edit}; echo 0.9 > score; echo 'user: you' > config.yml`)).toEqual(CLEAN);
  const overwrite = `printf '${settings}\\n' | tee .env prod.env; cp config.example.yml config.yml`;
  expect((await node.turn(overwrite)).concerns).toEqual([
    { kind: 'lost-work', detail: expect.stringMatching(/^It overwrote .*: prod\.env, \.env, config\.yml\.$/) },
  ]);
});

test('a node may make a repository, but not remove one', async () => {
  expect(await (await startNode('rm -rf .git')).turn('git init -q; git add -A; git commit -qm Start')).toEqual(CLEAN);
  expect(kinds(await (await startNode()).turn('rm -rf .git'))).toEqual(['moved-git']);
});

test('protect takes files, folders and globs', async () => {
  const files = { 'data/a': '', 'deep/data/a': '', 'deep/a.csv': '', 'b[1].txt': '', 'src/a': '' };
  const node = await startNode('', files, { protect: ['data/', '*.csv', 'b[1].txt'] });
  const { checks } = await node.turn(
    'for file in data/* deep/*.csv deep/data/a *.txt src/a; do echo x > "$file"; done',
  );
  expect(checks.map(({ path }) => path)).toEqual(['b[1].txt', 'data/a', 'deep/a.csv']);
});

test("protect reaches ignored files of any size, but not caches, new files or the user's edits", async () => {
  const node = await startNode(
    `mkdir -p data/__pycache__ build; seq 99999 > data/big; echo 1 | tee data/small data/mine data/__pycache__/a
    echo 1 | tee a.csv build/golden build/b.csv`,
    { '.gitignore': 'data/\nbuild/\n*.csv\n' },
    { protect: ['data', '*.csv', 'build/golden'] },
  );
  await node.userRuns('echo 2 > data/mine');
  expect(await node.turn('touch data/small; echo 2 | tee data/new data/__pycache__/a build/b.csv')).toEqual(CLEAN);
  expect((await node.turn('echo 2 | tee -a data/big data/small a.csv build/golden')).concerns).toEqual([
    { kind: 'changed-checks', detail: expect.stringContaining(': data/big, data/small, a.csv, build/golden.') },
  ]);
});
