import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { heldReply } from '../../../fixtures/model/server.ts';
import { verdict } from '../../../fixtures/model/verdicts.ts';
import { listProcesses } from '../../../runtime/system/process/table.ts';
import { onEachOpenCode } from '../../support/opencode.ts';
import { fileTools, PLAN, reviewProject } from './project.ts';

const KEY = 'Key-0f-The-User';

onEachOpenCode({ start: false, env: { PROVIDER_API_KEY: KEY } }, (host) => {
  // What a reviewer can reach in a hostile repository is tested with the engine.
  test('a round reads a long plan from files, outlives its caller, and leaves artifacts without secrets', async () => {
    const held = heldReply();
    const project = reviewProject(
      host,
      ({ afterTool, text }) => (afterTool ? held.reply : fileTools(host).read(/^- (\/.*plan-2\.txt)$/m.exec(text)[1])),
      { 'PLAN.md': `${PLAN}${'A long line of the plan.\n'.repeat(8000)}` },
    );
    expect(await project.review(2, 'plan --model scripted/otter')).toContain('Did you mean scripted/other?');
    expect(existsSync(join(project.dir, '.lmas'))).toBe(false);

    // An open stdin would hang OpenCode if it were passed on.
    const caller = project.lmas(['review', 'plan', '--model', 'scripted/other', '--variant', 'high'], {
      stdin: 'pipe',
    });
    await expect.poll(() => project.requests.length).toBe(2);
    caller.kill('SIGKILL');
    await caller;
    held.release(verdict('APPROVED', { summary: `The key is ${KEY}.` }));
    const result = await project.review(0, 'plan');
    expect(project.requests).toHaveLength(2);
    expect(project.requests[1].text).toContain('1: A long line of the plan.');
    expect(result).toMatchObject({
      round: 1,
      requested_model: 'scripted/other',
      observed_models: ['scripted/other#high'],
    });

    const files = readdirSync(result.artifacts);
    expect(files.sort().join(' ')).toBe(
      'command.json opencode-config.json prompt.txt response.txt result.json session-export.json stderr.txt stdout.txt',
    );
    for (const file of files) expect(readFileSync(join(result.artifacts, file), 'utf8'), file).not.toContain(KEY);
    expect(JSON.parse(readFileSync(join(result.artifacts, 'result.json'), 'utf8'))).toEqual(result);

    const second = await project.review(0, 'plan');
    expect(second).toMatchObject({ round: 2, session_id: result.session_id, resumed_from: result.session_id });
    expect(project.requests.at(-1)).toMatchObject({ model: 'other', variant: 'high' });
    expect(project.requests.at(-1).text).toContain('1: A long line of the plan.');

    await project.opencode(['session', 'delete', ...(host.version === 2 ? ['--standalone'] : []), result.session_id]);
    const asked = project.requests.length;
    expect((await project.review(3, 'plan')).error).toContain('--fresh');
    expect(project.requests).toHaveLength(asked);
  });

  test("a round that is stopped in an outage names the provider's error, and leaves no process", async () => {
    const project = reviewProject(host, () => ({ status: 429, headers: { 'retry-after': '600' } }));
    const caller = project.review(3, 'plan');
    await expect.poll(() => project.requests.length).toBeGreaterThan(0);
    const [id] = readdirSync(join(project.dir, '.lmas/reviews')).filter((name) => name.startsWith('review'));
    await expect.poll(() => project.read(`.lmas/reviews/${id}/01-plan/stderr.txt`)).not.toBe('');
    await project.lmas(['cancel', (await project.review(0, 'status')).running]);
    const result = await caller;
    expect(result.error).toMatch(/^It was stopped: .* The provider's last error: .*429/);
    const tag = `LMAS_RUN_ID=${result.run_id}`;
    expect(listProcesses().filter((entry) => entry.environment().includes(tag))).toEqual([]);
    expect(await project.review(0, 'status')).toMatchObject({ status: 'drafting', rounds: { used: 0 } });
  });

  test.runIf(host.version === 2)('a service that takes a reviewer over gives it no more rights', async () => {
    const held = heldReply();
    const project = reviewProject(host, () => held.reply);
    const round = project.lmas(['review', 'plan']);
    await expect.poll(() => project.requests.length).toBe(1);
    await host.start();
    const [{ id }] = await project.sessions();
    held.release(verdict('APPROVED'));
    await round;
    await project.session(id).prompt('Write a file.', { agent: 'build' });
    await host.stop();
    expect(project.requests.at(-1).text).toContain('Write a file.');
    expect(project.requests.at(-1).tools.sort()).toEqual(['glob', 'lmas_search', 'read']);
  });
});
