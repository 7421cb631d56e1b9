import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { openTerminal } from '../../fixtures/hosts/terminal.ts';
import { result } from '../../fixtures/model/loop-roles.ts';
import { findOnPath } from '../../runtime/system/process/exec.ts';
import { processesOf } from '../support/engines.ts';
import { graphOf, heldCommand, loopProject, NEVER } from '../support/loops.ts';
import { onEachOpenCode } from '../support/opencode.ts';

onEachOpenCode({ lmas: { model_overrides: { executor: 'scripted/other' } } }, (host) => {
  test.runIf(host.version === 2)(
    'an agent that says it is done and did nothing gets four attempts, one diagnosis, FAIL and exit 1',
    async () => {
      const loop = loopProject(host, graphOf({ a: { gate: { files_exist: 'made' } } }, { deep_review: true }));
      const { exitCode, stdout, stderr } = await loop.lmas(['loop', 'run']);
      expect(stdout).toMatch(/^a +❌ FAIL +4 +[\dms ]+ 5,500 +\$0\.0150$/m);
      expect(stdout).toContain('The executor never does the work.');
      expect(stderr.match(/a: rejected: Missing: made/g)).toHaveLength(4);
      expect([exitCode, loop.asked('executor').length, loop.asked('root_cause').length]).toEqual([1, 4, 1]);
      expect(loop.requests).toHaveLength(5);
    },
  );

  test("with no terminal a question exits 3 and is posted; answered, the loop goes on in the project's root and the user's environment", async () => {
    const posts = [];
    const hook = createServer(async (request, response) => response.end(String(posts.push(await text(request)))));
    await once(hook.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void hook.close());
    const url = `http://127.0.0.1:${hook.address().port}/secret-path`;
    const replies = [result({ status: 'blocked', summary: 'Which port?' }), host.shell('echo $MINE > seen')];
    const gate = { command: 'test "$(cat seen) $MINE" = "yes yes"' };
    const loop = loopProject(host, graphOf({ a: { gate } }), { executor: () => replies.shift() }, { 'sub/file': '' });
    const options = { cwd: `${loop.dir}/sub`, env: { MINE: 'yes', PWD: host.home.path } };

    const asked = await loop.lmas(['loop', 'run', '--notify', url], options);
    expect(asked).toMatchObject({ exitCode: 3, stdout: expect.stringContaining('Which port?') });
    await loop.lmas(['loop', 'answer', 'Use', '8080']);
    const done = await loop.lmas(['loop', 'run', '--json'], options);
    expect(JSON.parse(done.stdout)).toMatchObject({
      status: 'completed',
      nodes: [{ id: 'a', status: 'DONE', attempts: 1 }],
    });
    expect([done.exitCode, loop.requests[1].text]).toEqual([0, expect.stringContaining('Use 8080')]);

    expect([loop.requests[0].model, asked.stderr]).toEqual(['other', expect.stringContaining('1 node, on opencode.')]);
    expect(posts).toEqual([expect.stringContaining('lmas loop answer'), expect.stringContaining('completed')]);
    const folder = `.lmas/loops/${loop.view().id}`;
    expect(loop.read(`${folder}/events.jsonl`)).not.toContain('secret-path');
    expect(loop.has(`${folder}/notify_url.txt`)).toBe(false);
  });

  test('Ctrl-C pauses; a runner that is killed and started again never has two agents at work', async () => {
    // It notes whether the command of an earlier turn is still alive.
    const work = host.shell(
      'if kill -0 $(cat lock); then touch overlap; fi; echo $$ > lock; until [ -e go ]; do sleep 0.05; done',
    );
    const loop = loopProject(host, graphOf({ a: {}, b: {} }), {
      executor({ node, isFirst, text }) {
        if (text.includes('no fault of yours')) return work;
        return node === 'b' && isFirst ? NEVER : undefined;
      },
    });

    const first = loop.lmas(['loop', 'run'], { detached: true });
    await expect.poll(() => loop.asked('executor', 'b')).toHaveLength(1);
    process.kill(-first.pid, 'SIGINT');
    expect(await first).toMatchObject({ exitCode: 3, stdout: expect.stringContaining('The loop is paused') });

    const second = loop.lmas(['loop', 'run']);
    await expect.poll(() => loop.read('lock')).toMatch(/\d\n/);
    const holder = loop.read('lock');
    second.kill('SIGKILL');
    await second;

    const third = loop.lmas(['loop', 'run']);
    // OpenCode 2's service works on and its turn is adopted. OpenCode 1's private server stops with its terminal.
    if (host.version === 1) await expect.poll(() => loop.read('lock')).not.toBe(holder);
    else await once(third.stderr, 'data');
    loop.write('go');
    expect(await third).toMatchObject({ exitCode: 0 });
    expect([loop.nodes(), loop.has('overlap')]).toEqual([{ a: 'DONE 1', b: 'DONE 1' }, false]);
    expect(await loop.lmas(['loop', 'run'])).toMatchObject({
      exitCode: 0,
      stderr: expect.stringContaining('Nothing was run or checked'),
    });
    expect(loop.asked('executor', 'a')).toHaveLength(1);
  });

  test.runIf(host.version === 2 && findOnPath('tmux'))(
    'a terminal shows the latest call, asks each open question, and a signal is named',
    async () => {
      const asks = (node) => result({ status: 'blocked', summary: `Which port for ${node}?` });
      const loop = loopProject(host, graphOf({ a: {}, b: {} }, { goal: 'Two questions' }), {
        executor: ({ node, text }) => (text.includes('# Task') ? asks(node) : host.shell(`sleep 600 # ${node}`)),
      });
      const requests = host.model.script('Two questions', loop.script);
      const terminal = openTerminal(host.home, loop.dir, [
        'lmas',
        'loop',
        'run',
        '--parallel',
        '2',
        '--model',
        'scripted/third',
      ]);
      await expect.poll(() => loop.view()?.questions).toHaveLength(2);
      for (const [index, port] of ['8080', '9090'].entries()) {
        await expect.poll(() => terminal.screen().trimEnd()).toMatch(/Your answer:$/);
        await terminal.submit(port);
        await expect.poll(() => requests).toHaveLength(3 + index);
      }
      await expect.poll(terminal.screen).toMatch(/a: .*sleep 600 # a.* \| +b: .*sleep 600 # b/);
      expect(new Set(requests.map(({ model }) => model))).toEqual(new Set(['third']));

      process.kill(processesOf(host.home, /^node .* loop run/)[0].pid, 'SIGTERM');
      await loop.reaches('paused', 'got SIGTERM');
      await expect.poll(() => processesOf(host.home, /^sleep 600/)).toEqual([]);
    },
  );

  test('a detached loop outlives its terminals, sleeps with no server, waits for an answer, and ends with its driver', async () => {
    const start = { tool: 'lmas_start', input: { command: heldCommand('job') } };
    const replies = [start, 'Started.', result({ status: 'blocked', summary: 'Which port?' })];
    const loop = loopProject(host, graphOf({ a: {} }), { executor: () => replies.shift() });
    const running = (pattern) => processesOf(host.home, pattern);

    expect(await loop.lmas(['loop', 'run', 'missing.yaml', '--detach'])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('missing.yaml'),
    });
    expect(await loop.lmas(['loop', 'run', '--detach'])).toMatchObject({ exitCode: 0 });
    await loop.reaches('running', 'sleeping');

    const attached = loop.lmas(['loop', 'run']);
    await once(attached.stderr, 'data');
    attached.kill('SIGHUP');
    expect(await attached).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('Detached.') });
    await expect.poll(() => running(/ serve --hostname/)).toEqual([]);

    loop.write('job.go');
    await loop.reaches('waiting');
    await loop.lmas(['loop', 'pause']);
    await loop.lmas(['loop', 'answer', '8080']);
    await loop.lmas(['loop', 'resume']);
    await loop.reaches('completed');
    await expect.poll(() => running(/ loop run | serve --hostname/)).toEqual([]);
    expect(loop.requests).toHaveLength(4);
  });
});
