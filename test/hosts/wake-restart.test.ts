import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { obeying, sleepingSession, start, untilEvent, wakesOf } from '../support/handoffs.ts';
import { onEachOpenCode } from '../support/opencode.ts';
import { eventTypes, HOLD, read, release, untilUnwatched } from '../support/runs.ts';

const agents = { trainer: { prompt: 'You are the trainer.' } };
const job = start(`${HOLD}; echo ran >> runs`);

onEachOpenCode({ agents, start: false }, (host) => {
  test('a job that ends after the host is killed wakes its session once, when a long-lived host opens the project', async () => {
    await host.start();
    const project = host.project(obeying({ start: job }));
    const { session, run } = await sleepingSession(project, { agent: 'trainer', model: 'other', variant: 'high' });
    await host.kill();
    release(project.dir);
    await untilUnwatched(run.dir);
    expect((await project.lmas(['status', run.id])).stdout).toMatch(
      /status: SUCCEEDED\n[\s\S]*wake: undelivered: OpenCode is not running/,
    );
    expect(read(run.dir, 'resume_prompt.txt')).toContain(run.id);

    const before = eventTypes(run.dir);
    expect(await project.run('Something else')).toMatchObject({ exitCode: 0 });
    expect(eventTypes(run.dir)).toEqual(before);

    // Each of these dies in the gap between the wake and its record.
    for (const point of ['before:wake', 'after:wake']) {
      await host.start({ LMAS_CRASH_AT: point });
      await project.open().catch(() => {});
      await expect
        .poll(() =>
          project.open().then(
            () => 'alive',
            () => 'dead',
          ),
        )
        .toBe('dead');
    }
    await host.start();
    await project.open();
    await untilEvent(run, 'wake.delivered');
    await session.idle();

    const stored = (await session.messages()).filter(({ text }) => text.includes('LMAS_COMPLETION_EVENT'));
    expect(stored.map(({ text }) => text.match(/LMAS_COMPLETION_EVENT/g).length)).toEqual([1]);
    expect(wakesOf(project)).toMatchObject([
      { model: 'other', variant: 'high', system: expect.stringContaining('You are the trainer.') },
    ]);
    expect(read(project.dir, 'runs')).toBe('ran\n');
    expect(existsSync(join(project.dir, '.lmas/runs/.unfinished', run.id))).toBe(false);
  });

  test.runIf(host.version === 2)('the wake arrives though the host has unloaded the idle project', async () => {
    if (!host.pid()) await host.start();
    const project = host.project(obeying({ start: job }));
    const { session, run } = await sleepingSession(project);
    await project.api('DELETE', '/api/debug/location');
    release(project.dir);

    await untilEvent(run, 'wake.delivered');
    await session.idle();
    expect(read(run.dir, 'adapter.log')).toContain('unloaded the project');
    expect(wakesOf(project)).toHaveLength(1);
  });
});
