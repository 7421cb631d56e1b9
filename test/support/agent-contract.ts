import { expect, test } from 'vitest';
import { heldReply } from '../../fixtures/model/server.ts';
import { type Agent, isLive, type Session, type SessionSpec, type TurnRef } from '../../runtime/ports/agent.ts';

/** What the model does next: answers, runs a command, runs one that needs the user's approval, or fails with a status. */
export type Step = string | { run: string } | { ask: string } | { status: number };

export type Scenario = {
  agent: Agent;
  folder: string;
  /** Each request to the model: what is new in it, and the whole conversation. */
  requests: { text: string; messages: { text: string }[] }[];
  /** Kills the process that holds the agent, and returns the agent of a new one. */
  crash(): Promise<Agent>;
};

/** Sets up an agent whose model takes `steps` in order, and then says "Done.". A promise holds its request. */
export type Stage = (steps: (Step | Promise<Step | undefined>)[]) => Scenario | Promise<Scenario>;

export function openSession(agent: Agent, folder: string, spec: Partial<SessionSpec> = {}) {
  return agent.open({ folder, title: 'A test', model: {}, access: 'write', ...spec });
}

export async function sendTurn(agent: Agent, session: Session, number: number, text = `Prompt ${number}.`) {
  const turn = { session, number, startedAt: Date.now() };
  await agent.send(turn, text);
  return turn;
}

/** The first state of the turn that `matches`. */
export async function stateWhen(agent: Agent, turn: TurnRef, matches: (state) => boolean) {
  let state;
  await expect
    .poll(async () => {
      state = await agent.look(turn);
      return matches(state) || state;
    })
    .toBe(true);
  return state;
}

export function endOf(agent: Agent, turn: TurnRef) {
  return stateWhen(agent, turn, (state) => !isLive(state) && state.is !== 'unsent');
}

/** What the loop's driver and the reviews rely on, whichever agent is behind the port. */
export function agentContract(stage: Stage) {
  test('a session keeps its conversation, and its turns and usage outlive the process', async () => {
    const { agent, folder, requests, crash } = await stage(['One.', 'Two.']);
    let hints = 0;
    agent.watch(() => hints++);
    expect(await agent.check({})).toEqual({ isPriced: expect.any(Boolean) });
    const session = await openSession(agent, folder);
    expect(session.folder).toBe(folder);
    expect(await agent.look({ session, number: 1, startedAt: Date.now() })).toEqual({ is: 'unsent' });
    expect(requests).toHaveLength(0);

    const first = await sendTurn(agent, session, 1, '/compact is not a command here.');
    expect(await endOf(agent, first)).toMatchObject({ is: 'answered', texts: ['One.'] });
    expect(requests[0].text).toContain('/compact is not a command here.');
    await expect.poll(() => hints).toBeGreaterThan(0);
    const usage = await agent.usage(session);
    expect(usage.tokens).toBeGreaterThan(0);
    await agent.abort(session);

    const next = await crash();
    expect(await next.look(first)).toMatchObject({ is: 'answered', texts: ['One.'] });
    expect(await next.usage(session)).toEqual(usage);
    expect(await next.look({ session, number: 2, startedAt: Date.now() })).toEqual({ is: 'unsent' });
    expect(await endOf(next, await sendTurn(next, session, 2))).toMatchObject({ is: 'answered', texts: ['Two.'] });
    expect(requests).toHaveLength(2);
    expect(requests[1].messages.map(({ text }) => text).join()).toContain('One.');
    expect((await next.usage(session)).tokens).toBe(2 * usage.tokens);
  });

  test('a session that got no prompt before a crash takes it afterwards', async () => {
    const { agent, folder, crash } = await stage(['One.']);
    const session = await openSession(agent, folder);
    const next = await crash();
    expect(await endOf(next, await sendTurn(next, session, 1))).toMatchObject({ is: 'answered', texts: ['One.'] });
  });

  test('a running turn shows its latest call, its repeated failures and its usage, until it is aborted', async () => {
    const failing = { run: 'cat missing.txt' };
    const { agent, folder, requests } = await stage([failing, failing, heldReply().reply, 'Two.']);
    const session = await openSession(agent, folder);
    const turn = await sendTurn(agent, session, 1);
    await expect.poll(() => requests.length).toBe(3);
    await expect
      .poll(() => agent.look(turn))
      .toMatchObject({
        is: 'working',
        doing: expect.stringContaining('cat missing.txt'),
        isWaitingForModel: true,
        repeatedFailures: 2,
      });
    await expect.poll(async () => (await agent.usage(session)).tokens).toBeGreaterThan(0);

    await agent.abort(session);
    expect(await agent.look(turn)).toEqual({ is: 'aborted' });
    expect(await endOf(agent, await sendTurn(agent, session, 2))).toMatchObject({ is: 'answered', texts: ['Two.'] });
    expect(requests).toHaveLength(4);
  });

  test('a turn whose process is killed is not sent again, and the session goes on', async () => {
    const { agent, folder, requests, crash } = await stage([{ run: 'true' }, heldReply().reply, 'Two.']);
    const session = await openSession(agent, folder);
    const turn = await sendTurn(agent, session, 1, 'The task.');
    await expect.poll(() => requests.length).toBe(2);

    const next = await crash();
    const orphan = { ...turn, isOrphan: true };
    expect((await next.look(orphan)).is).not.toBe('unsent');
    await next.abort(session);
    expect((await next.look(orphan)).is).toMatch(/^(cut|aborted)$/);
    expect(await endOf(next, await sendTurn(next, session, 2))).toMatchObject({ is: 'answered', texts: ['Two.'] });
    expect(requests).toHaveLength(3);
    expect(requests[2].messages.filter(({ text }) => text.includes('The task.'))).toHaveLength(1);
  });

  test('a permission request waits for its reply, and a refusal carries its words', async () => {
    const { agent, folder, requests } = await stage([{ ask: 'sh first.sh' }, { ask: 'sh second.sh' }, 'One.']);
    const turn = await sendTurn(agent, await openSession(agent, folder), 1);
    const asked = (file: string) => stateWhen(agent, turn, ({ request }) => request?.text.includes(file) ?? false);

    await agent.reply((await asked('first')).request, { decision: 'once' });
    const { request } = await asked('second');
    expect(requests).toHaveLength(2);
    await agent.reply(request, { decision: 'reject', message: 'Use the staging folder.' });
    expect(await endOf(agent, turn)).toMatchObject({ is: 'answered', texts: ['One.'] });
    expect(requests[2].text).toContain('Use the staging folder.');
  });

  test('a refused request is an error, and an overloaded provider an outage', async () => {
    const { agent, folder } = await stage(Array(20).fill({ status: 400 }));
    const refused = await sendTurn(agent, await openSession(agent, folder), 1);
    expect(await endOf(agent, refused)).toMatchObject({
      is: 'failed',
      cause: 'error',
      message: expect.stringContaining('400'),
    });

    const down = await stage(Array(20).fill({ status: 429 }));
    const turn = await sendTurn(down.agent, await openSession(down.agent, down.folder), 1);
    const state = await stateWhen(down.agent, turn, ({ is }) => is !== 'working' && is !== 'unsent');
    expect(state.is === 'retrying' ? 'outage' : state.cause).toBe('outage');
    await down.agent.abort(turn.session);
    expect((await down.agent.look(turn)).is).not.toBe('answered');
  });
}
