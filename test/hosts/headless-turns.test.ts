import { chmodSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { heldReply } from '../../fixtures/model/server.ts';
import { signalAll } from '../../runtime/system/process/table.ts';
import { endOf, openSession, sendTurn, stateWhen } from '../support/agent-contract.ts';
import { processesOf, useEngine } from '../support/engines.ts';

const RESETS_AT = 4_000_000_000;
const AGENT = /(claude|codex)(\.exe)? (--print|app-server)/;

const PROVIDERS = {
  'Claude Code': {
    limit: {
      status: 429,
      headers: {
        'retry-after': '600',
        'anthropic-ratelimit-unified-representative-claim': 'five_hour',
        'anthropic-ratelimit-unified-status': 'rejected',
        'anthropic-ratelimit-unified-reset': `${RESETS_AT}`,
      },
    },
    // It reports the reset only under a subscription's login, so the test of its events covers that.
    reset: {},
    overflow: { status: 400, message: 'prompt is too long: 2000000 tokens > 1000000 maximum' },
    noLogin: { ANTHROPIC_API_KEY: undefined },
    sessions: '.claude/projects',
  },
  Codex: {
    limit: {
      status: 429,
      error: { type: 'usage_limit_reached', resets_at: RESETS_AT },
      headers: { 'x-codex-primary-used-percent': '100', 'x-codex-primary-reset-at': `${RESETS_AT}` },
    },
    reset: { retryAt: 1000 * RESETS_AT },
    overflow: { status: 400, error: { code: 'context_length_exceeded' } },
    noLogin: { SCRIPTED_KEY: undefined },
    sessions: '.codex/sessions',
  },
};

describe.each(['Claude Code', 'Codex'] as const)('%s', (name) => {
  const { stage, host } = useEngine(name);
  const provider = PROVIDERS[name];
  const running = (pattern: RegExp) => processesOf(host().home, pattern);
  const pids = () => running(AGENT).map(({ pid }) => pid);

  test('no process outlives a turn, and the model and effort are those of the session', async () => {
    const { agent, folder, requests } = stage([{ run: 'echo "role of $LMAS_ROLE_OF"' }, 'One.']);
    const model = name === 'Codex' ? 'other' : 'claude-sonnet-5-6';
    const session = await openSession(agent, folder, { model: { model, variant: 'high' } });
    expect(running(AGENT)).not.toEqual([]);
    const { models } = await endOf(agent, await sendTurn(agent, session, 1));
    expect(models).toEqual([expect.stringMatching(`^\\w+/${model}$`)]);
    expect(requests[1].text).toContain(`role of ${folder}`);
    await expect.poll(() => running(AGENT)).toEqual([]);

    await endOf(agent, await sendTurn(agent, session, 2));
    expect(requests[2]).toMatchObject({ model, variant: 'high' });
    const transcript = await agent.transcript(session);
    expect(transcript.version).toMatch(/^\d+\./);
    expect(JSON.stringify(transcript.messages)).toMatch(/Prompt 1.*One\..*Prompt 2/);
    expect(JSON.stringify(transcript)).not.toContain('dummy-key');
  });

  test("the next executor's process starts while a gate runs, and sees the work before it", async () => {
    const { agent, folder, requests } = stage(['One.', 'Two.', 'Three.']);
    const first = await openSession(agent, folder);
    await endOf(agent, await sendTurn(agent, first, 1));
    for (const file of ['CLAUDE.md', 'AGENTS.md']) writeFileSync(join(folder, file), 'Indent with tabs.');
    // The next process is kept for seconds, which a slow exit of this one would use up.
    await expect.poll(pids).toEqual([]);
    await agent.abort(first);
    const early = pids();

    const second = await openSession(agent, folder, { title: 'The next' });
    expect(early.filter((pid) => pids().includes(pid))).not.toEqual([]);
    expect(await endOf(agent, await sendTurn(agent, second, 1))).toMatchObject({ texts: ['Two.'] });
    expect(JSON.stringify(requests[1].body)).toContain('Indent with tabs.');

    await agent.abort(second);
    const reviewer = await openSession(agent, folder, { access: 'read' });
    await endOf(agent, await sendTurn(agent, reviewer, 1));
    expect(JSON.stringify(requests[2].body)).not.toContain('Indent with tabs.');
    await expect.poll(pids).toEqual([]);
  });

  test('the agent and its command end with a driver that is killed', async () => {
    const { agent, folder, crash } = stage([{ run: 'touch started; tail -f started' }]);
    const turn = await sendTurn(agent, await openSession(agent, folder), 1);
    await expect.poll(() => existsSync(join(folder, 'started'))).toBe(true);
    const next = await crash();
    await expect
      .poll(() => [...running(AGENT), ...running(/tail -f|socat/)].map((entry) => entry.command()))
      .toEqual([]);
    expect(await next.look(turn)).toEqual({ is: 'cut' });
  });

  test.runIf(name === 'Codex')("a dead driver's program that is slow to exit does not lock the session", async () => {
    const { agent, folder, crash } = stage(['One.']);
    const session = await openSession(agent, folder);
    signalAll(pids(), 'SIGSTOP');
    const next = await crash();
    expect(await endOf(next, await sendTurn(next, session, 1))).toMatchObject({ is: 'answered', texts: ['One.'] });
  });

  test('a killed agent cuts the turn, keeps its usage and leaves nothing behind', async () => {
    const { agent, folder, requests } = stage([{ run: 'touch started; tail -f started' }, 'Two.']);
    const session = await openSession(agent, folder);
    const turn = await sendTurn(agent, session, 1, 'The task.');
    await expect.poll(() => existsSync(join(folder, 'started'))).toBe(true);
    signalAll(pids(), 'SIGKILL');
    expect(await endOf(agent, turn)).toEqual({ is: 'cut' });
    await agent.abort(session);
    expect(running(/tail -f|socat/)).toEqual([]);
    const { tokens } = await agent.usage(session);

    await endOf(agent, await sendTurn(agent, session, 2));
    expect(requests[1].messages.filter(({ text }) => text.includes('The task.'))).toHaveLength(1);
    expect((await agent.usage(session)).tokens).toBe(tokens + 1100);
    const { stdout } = await host().home.run(folder, 'git', ['status', '--porcelain']);
    expect(stdout).toBe('?? started');
  });

  test('a prompt that was aborted before the agent stored it goes with the next one', async () => {
    const { home, agent: program } = host();
    const wait = 'while [ -e ~/hold ]; do sleep 0.05; done';
    chmodSync(home.write(`held/${program}`, `#!/bin/sh\n${wait}\nexec ${home.bin}/${program} "$@"\n`), 0o755);
    const { agent, folder, requests, crash } = stage(['One.'], {}, { PATH: `${home.path}/held:${home.env.PATH}` });
    const session = await openSession(agent, folder);
    const next = await crash();
    const hold = home.write('hold', '');
    const turn = await sendTurn(next, session, 1, 'The task.');
    const aborted = next.abort(session);
    rmSync(hold);
    await aborted;
    expect(await next.look(turn)).toEqual({ is: 'aborted' });
    await endOf(next, await sendTurn(next, session, 2, 'Continue.'));
    expect(requests).toHaveLength(1);
    expect(requests[0].text).toContain('The task.\n\nContinue.');
  });

  test("a subscription's limit is an outage until its reset, and the prompt is not repeated", async () => {
    const { agent, folder, requests } = stage([provider.limit, 'Two.']);
    const session = await openSession(agent, folder);
    const turn = await sendTurn(agent, session, 1, 'The task.');
    expect(await endOf(agent, turn)).toMatchObject({ is: 'failed', cause: 'outage', ...provider.reset });
    expect(await endOf(agent, await sendTurn(agent, session, 2))).toMatchObject({ texts: ['Two.'] });
    expect(JSON.stringify(requests[1].messages).match(/The task\./g)).toHaveLength(1);
  });

  test('an outage that the agent retries shows, and ends with the next reply', async () => {
    const held = heldReply();
    // Codex says nothing of its first four retries.
    const failures = Array(name === 'Codex' ? 5 : 1).fill({ status: 500 });
    const { agent, folder } = stage([...failures, held.reply]);
    const turn = await sendTurn(agent, await openSession(agent, folder), 1);
    await stateWhen(agent, turn, ({ is }) => is === 'retrying');
    held.release('Back.');
    expect(await endOf(agent, turn)).toMatchObject({ is: 'answered', texts: ['Back.'] });
  });

  test('a conversation that does not fit is an overflow', async () => {
    const { agent, folder } = stage(Array(10).fill(provider.overflow));
    const turn = await sendTurn(agent, await openSession(agent, folder), 1);
    expect(await endOf(agent, turn)).toMatchObject({ is: 'failed', cause: 'overflow' });
  });

  test('a session goes on in a project that was moved, and is never made anew once it is gone', async () => {
    const { agent, folder, requests } = stage(['One.', { run: 'touch here' }, 'Two.']);
    const session = await openSession(agent, folder);
    await endOf(agent, await sendTurn(agent, session, 1));
    await agent.close();
    renameSync(folder, `${folder}-moved`);
    const config = () => (name === 'Codex' ? readFileSync(join(host().home.path, '.codex/config.toml'), 'utf8') : '');
    const before = config();
    const next = host().startEngine(`${folder}-moved`);
    const moved = { ...session, folder: `${folder}-moved` };
    expect(await endOf(next, await sendTurn(next, moved, 2))).toMatchObject({ texts: ['Two.'] });
    expect(existsSync(`${folder}-moved/here`)).toBe(true);
    expect(config()).toBe(before);

    await next.abort(moved);
    rmSync(join(host().home.path, provider.sessions), { recursive: true });
    expect(await endOf(next, await sendTurn(next, moved, 3))).toMatchObject({ is: 'failed', cause: 'error' });
    expect(requests).toHaveLength(3);
    await next.kill();
  });

  test('a refused login says how to log in', async () => {
    const { agent, folder } = stage(Array(10).fill({ status: 401 }));
    const end = await endOf(agent, await sendTurn(agent, await openSession(agent, folder), 1));
    expect(end).toMatchObject({ cause: 'error', message: expect.stringMatching(/Run `(claude auth|codex) login`/) });
  });

  test("check names a missing program or login, and takes a custom provider's model", async () => {
    await expect(stage([], {}, { PATH: '/usr/bin:/bin' }).agent.check({})).rejects.toThrow(/no `\w+` on PATH/);
    await expect(stage([], {}, provider.noLogin).agent.check({})).rejects.toThrow(/not logged in|Set SCRIPTED_KEY/);
    expect(await stage([]).agent.check({ model: 'vendor/in-house-7b' })).toEqual({ isPriced: false });
  });

  test.runIf(name === 'Codex')("check knows OpenAI's own models and their efforts", async () => {
    const { home } = host();
    home.write(
      'openai/config.toml',
      `chatgpt_base_url = "${host().model.url}"\nanalytics.enabled = false\nfeatures = { plugins = false, api_key_model_discovery = false }\n`,
    );
    const { agent } = stage([], {}, { CODEX_HOME: join(home.path, 'openai') });
    await expect(agent.check({})).rejects.toThrow('codex login');
    home.write('openai/auth.json', { auth_mode: 'apikey', OPENAI_API_KEY: 'dummy-key' });
    await agent.check({ model: 'openai/gpt-5.5', variant: 'high' });
    await expect(agent.check({ model: 'gpt5.5' })).rejects.toThrow('Did you mean gpt-5.5?');
    await expect(agent.check({ variant: 'huge' })).rejects.toThrow('no effort level "huge"');
  });

  test.runIf(name === 'Claude Code')('check asks the provider about a model that is no alias', async () => {
    const { agent, requests } = stage([{ status: 404 }, { status: 404 }]);
    await agent.check({ model: 'sonnet' });
    expect(requests).toHaveLength(0);
    await expect(agent.check({ model: 'sonet' })).rejects.toThrow('Did you mean sonnet?');
    await expect(agent.check({ variant: 'huge' })).rejects.toThrow('no effort level "huge"');
    expect(await stage([]).agent.check({ model: 'claude-sonnet-4-5' })).toEqual({ isPriced: true });
  });
});
