import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createCodex } from '../../fixtures/hosts/codex.ts';
import { createEngineHost, type EngineHost } from '../../fixtures/hosts/engines.ts';
import { result } from '../../fixtures/model/loop-roles.ts';
import { processesOf } from '../support/engines.ts';
import { graphOf, heldCommand, loopProject } from '../support/loops.ts';

const AGENT = /(claude|codex)(\.exe)? (--print|app-server)/;
const WAKE = 'LMAS_COMPLETION_EVENT v1';

// No test here has OpenCode on its PATH, or a setting that the agent does not come with.
describe.each(['Claude Code', 'Codex'] as const)('%s', (name) => {
  let host: EngineHost;
  beforeAll(async () => {
    host = await createEngineHost(name);
  });
  afterAll(() => host.dispose());

  /** Runs a command of a role's first step, and leaves the rest to the agreeable defaults. */
  const once =
    (command: string) =>
    ({ afterTool }) =>
      afterTool ? undefined : host.shell(command);

  test('a loop ends rightly after a false "done", a sleeping node, a question and a killed driver', async () => {
    const nodes = {
      claim: { gate: { command: 'test -s claim.txt', checklist: ['It is there'] } },
      train: { gate: { command: 'test -s train.starts' } },
      ask: { gate: { command: 'grep -q blue colour.txt' } },
      killed: { gate: { command: 'test -s killed.txt' } },
    };
    const executors = {
      claim: (request) => (request.attempt === 1 ? undefined : once('echo x > claim.txt')(request)),
      train({ text, afterTool }) {
        if (text.includes(WAKE)) return undefined;
        return afterTool ? 'Waiting.' : host.startJob(heldCommand('train'));
      },
      ask({ text, afterTool }) {
        if (afterTool) return undefined;
        return text.includes('Make it blue')
          ? host.shell('echo blue > colour.txt')
          : result({ status: 'blocked', summary: 'Which colour?' });
      },
      killed() {
        if (project.has('killed.txt')) return undefined;
        return host.shell(project.has('killed.starts') ? 'echo x > killed.txt' : heldCommand('killed'));
      },
    };
    const project = loopProject(host, graphOf(nodes, { deep_review: true, allow: [] }), {
      executor: (request) => executors[request.node](request),
    });
    const answer = (text: string) => project.lmas(['loop', 'answer', text], { reject: true });

    let run = project.lmas(['loop', 'run']);
    if (name === 'Claude Code') {
      // Its sandbox cannot hold a job, so the first one needs the user's answer.
      expect(await run).toMatchObject({ exitCode: 3, stdout: expect.stringContaining('a job outside the sandbox') });
      await answer('yes');
      run = project.lmas(['loop', 'run']);
    }
    await expect
      .poll(() => project.has('train.starts') && project.asked('executor', 'train').at(-1).afterTool)
      .toBe(true);
    await expect.poll(() => processesOf(host.home, AGENT)).toEqual([]);
    expect(project.asked('executor', 'ask')).toEqual([]);
    project.write('train.go');
    expect(await run).toMatchObject({ exitCode: 3, stdout: expect.stringContaining('Which colour?') });

    await answer('Make it blue');
    run = project.lmas(['loop', 'run']);
    await expect.poll(() => project.has('killed.starts')).toBe(true);
    run.kill('SIGKILL');
    await run;
    expect(await project.lmas(['loop', 'run'])).toMatchObject({ exitCode: 0 });

    expect(project.nodes()).toEqual({ claim: 'DONE 2', train: 'DONE 1', ask: 'DONE 1', killed: 'DONE 1' });
    expect([project.read('train.starts'), project.read('killed.starts')]).toEqual(['x\n', 'x\n']);
    expect(project.asked('executor', 'train').filter(({ text }) => text.includes(WAKE))).toHaveLength(1);
    expect([project.asked('light_review').length, project.asked('deep_review').length]).toEqual([1, 4]);
    const usage = project.view();
    expect(usage.tokens).toBeGreaterThanOrEqual(1100 * (project.requests.length - 1));
    expect(usage.cost > 0).toBe(name === 'Claude Code');
    await expect.poll(() => processesOf(host.home, /./).map((entry) => entry.command())).toEqual([]);
  });

  test('from inside the agent, the skill starts a loop, and the session is woken by its question and by its end', async () => {
    await host.home.lmas(host.home.path, ['install', '--agent', host.agent], { reject: true });
    const lmas = join(host.home.path, '.local/share/lmas/bin/lmas');
    const unsandboxed = (command: string) => (name === 'Codex' ? host.askToRun(command) : host.shell(command));
    let start = '';
    const project = loopProject(host, graphOf({ ask: { gate: { command: 'test -s made' } } }), {
      chat({ text, afterTool }) {
        if (afterTool || text.includes(WAKE)) return 'Noted.';
        start ||= /^\S+ start -- .* loop run .*$/m.exec(text)[0];
        return unsandboxed(text.includes('Blue, please') ? `${lmas} loop answer Blue && ${start}` : start);
      },
      executor({ text, afterTool }) {
        if (afterTool) return undefined;
        return text.includes('Blue')
          ? host.shell('echo x > made')
          : result({ status: 'blocked', summary: 'Which colour?' });
      },
    });
    const wakes = () => project.asked('chat').filter(({ text }) => text.includes(WAKE));
    const session = await project.openSession();

    await session.prompt(name === 'Codex' ? '$lmas-loop Paint it.' : '/openclaude-loop:lmas-loop Paint it.');
    await expect.poll(wakes).toHaveLength(1);
    expect(wakes()[0].text).toMatch(/exit_code: 3\n.*Which colour\?/s);
    await session.prompt('Blue, please.');
    await expect.poll(wakes).toHaveLength(2);
    expect(wakes()[1].text).toContain('status: SUCCEEDED');
    expect(project.nodes()).toEqual({ ask: 'DONE 1' });
    await session.close();
  });

  test.runIf(name === 'Claude Code')('Claude Code builds, and Codex reviews', async () => {
    const codex = await createCodex({ home: host.home, model: host.model });
    const model_overrides = { deep_review: { agent: 'codex', model: 'other' } };
    const graph = graphOf(
      { one: { gate: { command: 'test -s made' } } },
      { agent: 'claude', deep_review: true, model_overrides },
    );
    const project = loopProject(host, graph, {
      executor: once('echo the work > made'),
      deep_review: ({ afterTool }) => (afterTool ? undefined : codex.shell('cat made')),
    });
    expect(await project.lmas(['loop', 'run'])).toMatchObject({ exitCode: 0 });
    expect(project.asked('executor')[0].tools).toContain('Bash');
    expect(project.asked('deep_review')[1]).toMatchObject({
      model: 'other',
      text: expect.stringContaining('the work'),
    });
  });
});
