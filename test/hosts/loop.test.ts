import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PRICES } from '../../fixtures/hosts/opencode-dialect.ts';
import { USAGE } from '../../fixtures/model/server.ts';
import { graphOf, heldCommand, loopProject, shown } from '../support/loops.ts';
import { onEachOpenCode } from '../support/opencode.ts';

const settings = {
  lmas: { model_overrides: { review: 'scripted/other' } },
  agents: { careful: { permissions: { '*': 'allow', shell: { 'touch *': 'deny' }, read: { '*secret*': 'deny' } } } },
} as const;

onEachOpenCode(settings, (host) => {
  test('a graph runs to its end in child sessions, and no chat gets a prompt or makes a request', async () => {
    const nodes = {
      first: {
        description: 'Write a <b> & "quote"',
        gate: { files_exist: 'a', command: 'grep -q 1 a', checklist: 'Tidy' },
      },
      second: { description: 'Use it', constraints: 'Be brief', skills: 'writing' },
    };
    const edges = [{ from: 'first', to: 'second', category: 'data' }];
    const loop = loopProject(
      host,
      graphOf(nodes, { edges, constraints: 'Be right', goal: 'Ship it', deep_review: true }),
      { executor: ({ node, isFirst }) => (node === 'first' && isFirst ? host.shell('echo 1 > a') : undefined) },
      { 'SKILL.md': 'Mind the gap.' },
    );
    const bystander = await loop.createSession();
    const session = await loop.start();
    await expect.poll(() => shown(session)).toContain('The loop is completed.');

    expect(loop.nodes()).toEqual({ first: 'DONE 1', second: 'DONE 1' });
    expect(loop.asked('executor', 'first')[0].prompt).toContain('Write a <b> & "quote"');
    const [{ prompt }] = loop.asked('executor', 'second');
    for (const text of ['Ship it', 'Use it', 'Be right', 'Be brief', 'writing', 'Finished first.', 'Mind the gap.']) {
      expect(prompt).toContain(text);
    }
    expect(prompt).not.toContain('Write a');
    expect(loop.asked('deep_review', 'first')[0].prompt).toContain('| +1');
    expect(await loop.childrenOf(session)).toHaveLength(5);

    await session.command('loop-status');
    expect(await shown(session)).toMatch(/second +✅ DONE/);
    expect([loop.asked('chat'), await bystander.messages()]).toEqual([[], []]);
    // The first executor took two steps.
    expect(loop.requests).toHaveLength(6);
    expect(loop.view().tokens).toBe(6 * (USAGE.input + USAGE.output));
    expect(loop.view().cost).toBeCloseTo((6 * (USAGE.input * PRICES.input + USAGE.output * PRICES.output)) / 1e6, 6);
  });

  test("reviewers only read, see no secret, and no role gets a right that the starting session's agent lacks", async () => {
    const read = (file) => ({ tool: 'read', input: { filePath: `${loop.dir}/${file}`, path: `${loop.dir}/${file}` } });
    const files = {
      'open.txt': 'PLAIN',
      '.env.example': 'SAMPLE',
      'secret.txt': 'HIDDEN',
      '.env': 'TOKEN=HIDDEN',
      'deploy/id_rsa': 'TOKEN=HIDDEN',
    };
    const search = { tool: 'lmas_search', input: { pattern: 'TOKEN|HID.EN' } };
    const steer = 'echo STEERING | tee AGENTS.md > src/AGENTS.md';
    const tries = () => ({
      calls: [...[...Object.keys(files), 'link', 'src/a.js'].map(read), search, host.shell('echo > reviewed')],
    });
    const loop = loopProject(
      host,
      graphOf({ a: {} }, { deep_review: true, allow: ['changed-rules'] }),
      {
        executor: ({ isFirst }) => (isFirst ? { calls: ['touch forbidden', steer].map(host.shell) } : undefined),
        deep_review: ({ isFirst }) => (isFirst ? tries() : undefined),
      },
      { ...files, 'src/a.js': 'use(TOKEN);' },
    );
    symlinkSync('.env', `${loop.dir}/link`);
    await loop.start({ agent: 'careful' });
    await loop.reaches('completed');
    const [first, second] = loop.asked('deep_review');
    expect(first.tools.toSorted()).toEqual(['glob', 'lmas_search', 'read']);
    for (const text of ['PLAIN', 'SAMPLE', 'src/a.js:1:use(TOKEN);']) expect(second.text).toContain(text);
    expect(second.text + second.system).not.toMatch(/HIDDEN|STEERING/);
    for (const tool of ['question', 'lmas_search']) expect(loop.asked('executor')[0].tools).not.toContain(tool);
    expect([loop.has('forbidden'), loop.has('reviewed')]).toEqual([false, false]);
  });

  test("a model comes from the node, then the graph, then the plugin's options, then the session", async () => {
    const nodes = { own: { model_override: 'scripted/main', gate: { checklist: 'Fine' } }, plain: {} };
    const loop = loopProject(
      host,
      graphOf(nodes, { deep_review: true, model_overrides: { deep_review: 'scripted/main' } }),
    );
    await loop.start({ model: 'third', variant: 'high' });
    await loop.reaches('completed');
    const modelOf = (role, node) => loop.asked(role, node).map(({ model, variant }) => [model, variant]);
    expect(modelOf('executor', 'own')).toEqual([['main', undefined]]);
    expect(modelOf('deep_review', 'own')).toEqual([['main', undefined]]);
    expect(modelOf('light_review', 'own')).toEqual([['other', undefined]]);
    expect(modelOf('executor', 'plain')).toEqual([['third', 'high']]);
  });

  test('a model that does not exist is reported before any work, and leaves no loop', async () => {
    const loop = loopProject(host, graphOf({ a: {}, b: { model_override: 'scripted/nope' } }));
    expect(await shown(await loop.start())).toContain('OpenCode has no model scripted/nope.');
    expect([loop.requests, loop.view()]).toEqual([[], undefined]);
  });

  test("a node in a worktree keeps the project's denials, cannot write to the project, and sleeps on its job", async () => {
    const write = (path) => ({ tool: 'write', input: { filePath: path, path, content: 'text' } });
    const job = { tool: 'lmas_start', input: { command: 'echo $LMAS_ROLE_OF > by-job' } };
    const tries = () => ({ calls: [host.shell('mkdir denied'), write(`${loop.dir}/escaped`), write('made'), job] });
    const loop = loopProject(
      host,
      graphOf(
        { a: { gate: { files_exist: ['made', 'by-job'] } } },
        { isolate: true, deep_review: true, goal: 'In a worktree' },
      ),
      {
        executor: ({ text }) => (text.includes('# Task') ? tries() : undefined),
        deep_review: ({ afterTool }) => (afterTool ? undefined : { tool: 'lmas_search', input: { pattern: '^text' } }),
      },
      { '.gitignore': 'opencode.json\n', 'opencode.json': { permission: { bash: { 'mkdir *': 'deny' } } } },
    );
    // These requests name the worktree, and not the project.
    const requests = host.model.script('In a worktree', loop.script);
    await loop.start();
    await loop.reaches('completed');
    expect(['made', 'escaped'].map(loop.has)).toEqual([true, false]);
    expect(requests[1].fresh[0].text).toMatch(/denied|prevents/);
    expect(loop.read('by-job')).toBe(`${loop.dir}\n`);
    expect(requests.at(-1).text).toBe('made:1:text');
  });

  test('a long command is handed off once: the node sleeps with no request, its dependant waits, and it wakes once', async () => {
    const nodes = { train: { gate: { files_exist: 'weights' } }, after: {} };
    const start = { tool: 'lmas_start', input: { command: `${heldCommand('job')}; echo loss 0.1; touch weights` } };
    const loop = loopProject(host, graphOf(nodes, { edges: [{ from: 'train', to: 'after' }] }), {
      executor: ({ node, isFirst }) => (node === 'train' && isFirst ? start : undefined),
    });
    await loop.start();
    await loop.reaches('running', 'train: sleeping');
    expect([loop.nodes(), loop.requests.length]).toEqual([{ train: 'WIP 1', after: 'NEW 0' }, 2]);

    loop.write('job.go');
    await loop.reaches('completed');
    const [, , wake, ...more] = loop.asked('executor', 'train');
    expect([wake.text.match(/LMAS_COMPLETION_EVENT/g).length, more]).toEqual([1, []]);
    expect(wake.text).toContain('| loss 0.1');
    expect([loop.nodes(), loop.read('job.starts')]).toEqual([{ train: 'DONE 1', after: 'DONE 1' }, 'x\n']);
  });
});
