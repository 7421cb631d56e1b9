import { expect, test } from 'vitest';
import { result } from '../../fixtures/model/loop-roles.ts';
import { heldReply, USAGE } from '../../fixtures/model/server.ts';
import { graphOf, loopProject, NEVER, shown } from '../support/loops.ts';
import { onEachOpenCode } from '../support/opencode.ts';

const hangsAtFirst = { executor: ({ node, isFirst }) => (node === 'b' && isFirst ? NEVER : undefined) };

// By default a child session may not have subagents of its own.
const config = { subagent_depth: 2, experimental: { subagent_depth: 2 } };

onEachOpenCode({ config, permissions: { shell: { 'mkdir *': 'ask' } } }, (host) => {
  /** A loop whose first node is done and whose second is in mid-turn. */
  async function busyLoop() {
    const loop = loopProject(host, graphOf({ a: {}, b: {} }), hangsAtFirst);
    const session = await loop.start();
    await expect.poll(() => loop.asked('executor', 'b')).toHaveLength(1);
    const { id } = (await loop.childrenOf(session)).find(({ title }) => title.startsWith('b:'));
    return { loop, session, child: loop.session(id) };
  }

  test('a pause stops the turn and leaves the chat free; resuming twice repeats nothing', async () => {
    const { loop, session, child } = await busyLoop();
    await session.command('pause-loop');
    expect([loop.view().status, await child.isBusy()]).toEqual(['paused', false]);
    expect((await shown(session)).match(/The loop is paused/g)).toHaveLength(1);
    await session.prompt('How are you?');
    expect(loop.requests).toHaveLength(3);

    await Promise.all([session.command('resume-loop'), session.command('resume-loop')]);
    await loop.reaches('completed');
    expect(loop.nodes()).toEqual({ a: 'DONE 1', b: 'DONE 1' });
    expect(loop.asked('executor').map(({ node }) => node)).toEqual(['a', 'b', 'b']);
  });

  test("Esc in a node's session pauses the loop, and only the user resumes it", async () => {
    const { loop, session, child } = await busyLoop();
    await child.abort();
    await expect.poll(() => shown(session)).toContain('interrupted in its session');
    expect([loop.view().status, loop.requests.length]).toEqual(['paused', 2]);
    await loop.lmas(['loop', 'resume']);
    await loop.reaches('completed');
    expect(loop.nodes().b).toBe('DONE 1');
  });

  test('a blocked node says why once and waits, and the answer reaches its session', async () => {
    const blocked = result({ status: 'blocked', summary: 'Which port?' });
    const loop = loopProject(host, graphOf({ a: {} }), { executor: ({ isFirst }) => (isFirst ? blocked : undefined) });
    const session = await loop.start();
    await expect.poll(() => shown(session)).toContain('Which port?');
    expect([loop.view().status, loop.requests.length]).toEqual(['waiting', 1]);
    await session.command('loop-answer', 'Use 8080. !`touch ran`');
    await loop.reaches('completed');
    expect(loop.asked('executor')[1]).toMatchObject({
      isFirst: false,
      text: expect.stringContaining('Use 8080. !`touch ran`'),
    });
    expect(loop.has('ran')).toBe(false);
    expect((await shown(session)).match(/Which port/g)).toHaveLength(1);
  });

  test("a permission request is shown, even a subagent's, and can be answered through lmas or in the host", async () => {
    const input = { description: 'Help', prompt: 'Help me', agent: 'general', subagent_type: 'general' };
    const delegate = { tool: host.version === 1 ? 'task' : 'subagent', input };
    const steps = [host.shell('mkdir allowed'), host.shell('mkdir refused'), delegate, host.shell('mkdir clicked')];
    const loop = loopProject(host, graphOf({ a: {} }), { executor: () => steps.shift(), chat: () => steps.shift() });
    const session = await loop.start();
    const asks = (folder) => expect.poll(() => shown(session)).toContain(`mkdir ${folder}`);
    await asks('allowed');
    await session.command('loop-answer', 'yes');
    await asks('refused');
    await session.command('loop-answer', 'No, keep it flat.');
    await asks('clicked');
    await loop.answer((await loop.permissions())[0], 'once');
    await loop.reaches('completed');
    expect(['allowed', 'refused', 'clicked'].map(loop.has)).toEqual([true, false, true]);
    expect(loop.requests[2].text).toContain('No, keep it flat.');
    expect([loop.requests.length, loop.view().tokens]).toEqual([6, 6 * (USAGE.input + USAGE.output)]);
  });

  test('while the quota is out no attempt is spent, and the loop goes on by itself', async () => {
    let isOut = true;
    const quota = { status: 429, message: 'insufficient_quota', headers: { 'retry-after-ms': '20' } };
    const loop = loopProject(host, graphOf({ a: {} }, { max_retries: 0 }), {
      executor: () => (isOut ? quota : undefined),
    });
    await loop.start();
    // The host gives up, and the loop itself tries again.
    await expect.poll(() => loop.requests.some(({ text }) => text.includes('no fault of yours'))).toBe(true);
    await loop.reaches('running', 'waiting for the provider');
    isOut = false;
    await loop.reaches('completed');
    expect(loop.nodes()).toEqual({ a: 'DONE 1' });
  });

  test('any other error of the provider pauses the loop at once, and telling a busy chat costs no request', async () => {
    const chat = heldReply();
    const loop = loopProject(host, graphOf({ a: {} }), {
      executor: () => ({ status: 401, message: 'Bad key' }),
      chat: () => chat.reply,
    });
    const session = await loop.createSession();
    await session.send('Hello');
    await expect.poll(() => loop.requests).toHaveLength(1);
    await session.command('todolist-loop');
    await loop.reaches('paused');
    chat.release('Hello to you.');
    await expect.poll(() => shown(session)).toContain('Bad key');
    await session.idle();
    expect(loop.requests).toHaveLength(2);
  });
});
