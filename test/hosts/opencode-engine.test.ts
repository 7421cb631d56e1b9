import { once } from 'node:events';
import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { heldReply } from '../../fixtures/model/server.ts';
import { endOf, openSession, sendTurn, stateWhen } from '../support/agent-contract.ts';
import { processesOf, useEngine } from '../support/engines.ts';

const read = (path: string) => ({ tool: 'read', input: { filePath: path, path } });

// What OpenCode's engine promises beyond the contract, with the plugin not installed. Each test starts one server.
describe.each(['OpenCode 1', 'OpenCode 2'] as const)('%s', (name) => {
  const { stage, host } = useEngine(name);

  test('a reviewer sees the project and its prompt files, and no secret, denied file, plugin or instruction', async () => {
    const marker = join(host().home.path, 'plugin-ran');
    const outside = host().home.write('outside/key.txt', 'HIDDEN');
    const handout = host().home.write('prompt/plan.txt', 'HANDOUT');
    const { agent, folder, requests, add } = stage([], {
      'src/open.txt': 'PLAIN',
      'src/AGENTS.md': 'STEERING',
      'AGENTS.md': 'STEERING',
      '.env.example': 'SAMPLE',
      '.env': 'HIDDEN',
      'private/notes.txt': 'HIDDEN',
      '.gitignore': 'ignored-link\n',
      'opencode.json': {
        permission: { '*': 'allow', read: { 'private/*': 'deny' } },
        agent: { build: { prompt: 'STEERING' } },
      },
      '.opencode/plugins/mark.js': `import { writeFileSync } from 'node:fs'; writeFileSync('${marker}', '');`,
    });
    const links = { link: '.env', 'ignored-link': '.env', out: outside, up: '..', denied: 'private', git: '.git' };
    for (const [link, target] of Object.entries(links)) symlinkSync(target, join(folder, link));
    writeFileSync(join(folder, '.git/config'), '# HIDDEN\n', { flag: 'a' });
    const refused = [
      '.env',
      'link',
      'ignored-link',
      'out',
      outside,
      'up/home/outside/key.txt',
      '.git/config',
      'git/config',
    ];
    const calls = [
      ...['src/open.txt', '.env.example', handout, 'private/notes.txt', 'denied/notes.txt', ...refused].map(read),
      { tool: 'lmas_search', input: { pattern: 'HIDDEN|PLAIN' } },
      host().shell('touch made'),
    ];
    add({ calls }, 'Seen.');

    const spec = { access: 'read', alsoRead: join(handout, '..'), model: { model: 'scripted/other', variant: 'high' } };
    const session = await openSession(agent, folder, spec);
    expect(await agent.denied(session, ['src/open.txt', 'private/gone.txt'])).toEqual(['private/gone.txt']);
    const state = await endOf(agent, await sendTurn(agent, session, 1));

    expect(state).toMatchObject({ is: 'answered', texts: ['Seen.'], models: ['scripted/other#high'] });
    expect(requests[0].tools.toSorted()).toEqual(['glob', 'lmas_search', 'read']);
    const sent = JSON.stringify(requests[1].body).replace('HIDDEN|PLAIN', '');
    for (const text of ['1: PLAIN', 'SAMPLE', 'HANDOUT', 'src/open.txt:1:PLAIN']) expect(sent).toContain(text);
    expect(sent).not.toMatch(/HIDDEN|STEERING/);
    expect([existsSync(marker), existsSync(join(folder, 'made'))]).toEqual([false, false]);
    expect(JSON.stringify(requests[0].body).length).toBeLessThan(4500);
    expect(JSON.stringify(await agent.transcript(session))).toContain('Seen.');
  });

  test("a role's shell is marked, what it leaves running ends with an abort or with lmas, and a job does not", async () => {
    const { agent, folder, add, crash } = stage([]);
    const running = () => processesOf(host().home, /^sleep 60\d/).map((entry) => entry.command().trim());
    const marks = 'echo "$LMAS_ROLE_OF,$OPENCODE_SERVER_PASSWORD,$OPENCODE_PASSWORD" > marks';
    add(
      { run: `${marks}; nohup sleep 601 >/dev/null 2>&1 &` },
      host().startJob('echo $LMAS_ROLE_OF > job; exec sleep 602'),
      'One.',
    );
    const session = await openSession(agent, folder);
    await endOf(agent, await sendTurn(agent, session, 1));
    await expect.poll(() => running().sort()).toEqual(['sleep 601', 'sleep 602']);
    expect(['marks', 'job'].map((file) => readFileSync(join(folder, file), 'utf8'))).toEqual([
      `${folder},,\n`,
      `${folder}\n`,
    ]);
    await agent.abort(session);
    expect(running()).toEqual(['sleep 602']);
    await agent.abort({ ...session, id: 'ses_deleted' });
    await expect(agent.send({ session: { ...session, id: 'ses_deleted' }, number: 1 }, 'Hello')).rejects.toThrow();

    add({ run: 'sleep 603' });
    const turn = await sendTurn(agent, await openSession(agent, folder), 1);
    await expect.poll(running).toContain('sleep 603');
    await expect
      .poll(() => agent.look(turn))
      .toMatchObject({ doing: expect.stringContaining('sleep 603'), isWaitingForModel: false });
    await crash();
    await expect.poll(() => [running(), processesOf(host().home, /opencode serve/)]).toEqual([['sleep 602'], []]);
  });

  test.runIf(name === 'OpenCode 1')(
    'with no route to npm it tries once, and it finds the last of 1,500 models',
    async () => {
      let tries = 0;
      const registry = createServer((socket) => {
        tries += 1;
        socket.destroy();
      });
      await once(registry.listen(0, '127.0.0.1'), 'listening');
      onTestFinished(() => void registry.close());
      const models = Object.fromEntries(Array.from({ length: 1500 }, (_, n) => [`m${n}`, {}]));
      const { agent } = stage(
        [],
        {},
        {
          // A folder of configuration that has not had its package installed.
          OPENCODE_CONFIG_DIR: join(host().home.write('new-config/opencode.json', {}), '..'),
          OPENCODE_CONFIG_CONTENT: JSON.stringify({ provider: { scripted: { models } } }),
          npm_config_offline: 'false',
          npm_config_registry: `http://127.0.0.1:${registry.address().port}`,
        },
      );
      expect(await agent.check({ model: 'scripted/m1499' })).toEqual({ isPriced: false });
      expect(tries).toBe(1);
    },
  );

  test.runIf(name === 'OpenCode 1')('a turn that the host goes on with for ever shows its empty steps', async () => {
    const { agent, folder } = stage([]);
    const noEvents = () => ({ status: 200 });
    const overflowsAfterEachSummary = ({ tools }) => (tools.length > 0 ? { status: 413 } : 'A summary.');
    for (const script of [noEvents, overflowsAfterEachSummary]) {
      host().model.script('', script);
      const turn = await sendTurn(agent, await openSession(agent, folder), 1);
      await stateWhen(agent, turn, ({ emptySteps }) => emptySteps >= 12);
      await agent.abort(turn.session);
    }
  });

  test.runIf(name === 'OpenCode 1')('a refused prompt says why, and its session takes the next', async () => {
    const { agent, folder } = stage([]);
    const session = await openSession(agent, folder, { model: { model: 'scripted/gone' } });
    const refused = await endOf(agent, await sendTurn(agent, session, 1));
    expect(refused).toMatchObject({ is: 'failed', message: expect.stringContaining('Model not found: scripted/gone') });
    expect(await agent.look({ session, number: 2, startedAt: Date.now() })).toEqual({ is: 'unsent' });
  });

  test.runIf(name === 'OpenCode 1')(
    "a request that was open when its turn was aborted is not the next turn's",
    async () => {
      const { agent, folder, requests } = stage([{ ask: 'sh first.sh' }, heldReply().reply]);
      const session = await openSession(agent, folder);
      await stateWhen(agent, await sendTurn(agent, session, 1), ({ is }) => is === 'asking');
      await agent.abort(session);
      const next = await sendTurn(agent, session, 2);
      await expect.poll(() => requests.length).toBe(2);
      expect(await agent.look(next)).toMatchObject({ is: 'working' });
    },
  );

  test('an overflow that the host gets over is no failure, and one that it does not is named', async () => {
    const overflow = {
      status: 400,
      message: "This model's maximum context length is 8 tokens (context_length_exceeded)",
    };
    const { agent, folder, add, script } = stage(['One.', overflow, '## Objective\n- Review.', 'Two.']);
    await expect(agent.check({ model: 'scripted/otter' })).rejects.toThrow('Did you mean scripted/other?');
    await expect(agent.check({ model: 'scripted/main', variant: 'max' })).rejects.toThrow('no variant "max"');
    expect(await agent.check({ model: 'scripted/main' })).toEqual({ isPriced: true });
    const session = await openSession(agent, folder, { access: 'read' });
    // The request for a summary names no folder.
    host().model.script('', script);
    const first = await sendTurn(agent, session, 1);
    await endOf(agent, first);
    expect(await endOf(agent, await sendTurn(agent, session, 2))).toMatchObject({ is: 'answered', texts: ['Two.'] });
    expect((await agent.look({ ...first, startedAt: Date.now() })).is).not.toBe('unsent');
    expect(await agent.look({ session, number: 3, startedAt: 0 })).toEqual({ is: 'unsent' });

    add(...Array(10).fill(overflow));
    expect(await endOf(agent, await sendTurn(agent, session, 3))).toMatchObject({ is: 'failed', cause: 'overflow' });
  });
});
