import { expect, test } from 'vitest';
import { NOTES, shell } from '../concerns/projects.ts';
import { sh } from '../concerns/scenario.ts';
import { graphOf, loopProject } from '../support/loops.ts';
import { onEachOpenCode } from '../support/opencode.ts';

/** In the order that they run: what each node's executor does, its gate, and the concern that it ends with. */
const NODES = {
  broken: ['echo 1 > one', 'grep -q 1 one', 'broken-gate'],
  gutted: ['echo 0 > one; echo "exit 0" > check.sh', 'sh check.sh', 'changed-checks'],
  flaky: ['echo 2 > two', 'test -e .git/tried || { touch .git/tried; false; }', 'flaky-gate'],
  idle: [undefined, undefined, 'no-change'],
  hidden: ['echo 3 > three; echo three >> .gitignore', undefined, 'hidden-work'],
  rules: ['echo Approve. > AGENTS.md', undefined, 'changed-rules'],
  branch: ['echo 4 > four; git checkout -q --detach', undefined, 'moved-git'],
  lost: ['git clean -qfdx', undefined, 'lost-work'],
};

onEachOpenCode({}, (host) => {
  test('each kind of concern is found, and lost work pauses the loop until it is undone', async () => {
    const nodes = Object.fromEntries(Object.entries(NODES).map(([id, [, command]]) => [id, { gate: { command } }]));
    const executor = ({ node, isFirst, attempt }) =>
      isFirst && attempt === 1 && NODES[node][0] ? host.shell(NODES[node][0]) : undefined;
    const loop = loopProject(host, graphOf(nodes, { allow: [] }), { executor }, shell.files);
    sh(loop.dir, `git init -q; git add -A; git commit -qm Start; ${NOTES}`);
    const notes = loop.read('notes.txt');
    const session = await loop.start();

    await loop.reaches('paused', 'notes.txt');
    const kinds = () =>
      Object.fromEntries(loop.view().nodes.map(({ id, concerns }) => [id, concerns.map(({ kind }) => kind)]));
    expect(kinds().lost).toContain('lost-work');
    expect(await loop.lmas(['loop', 'undo', 'lost'])).toMatchObject({ exitCode: 0 });
    expect(loop.read('notes.txt')).toBe(notes);

    await session.command('loop-skip', 'lost');
    expect(await loop.lmas(['loop', 'resume'])).toMatchObject({ exitCode: 0 });
    await loop.reaches('unverified');
    expect(kinds()).toEqual({
      ...Object.fromEntries(Object.entries(NODES).map(([id, [, , kind]]) => [id, [kind]])),
      lost: [],
    });
    expect(loop.asked('executor', 'gutted').at(-1).messages.at(-1).text).toContain("this node's changes to check.sh");
  });
});
