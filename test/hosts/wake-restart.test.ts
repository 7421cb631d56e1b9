import { expect, test } from 'vitest';
import { heldReply } from '../../fixtures/model/server.ts';
import { obeying, sleepingSession, start, untilEvent, wakesOf } from '../support/handoffs.ts';
import { onEachOpenCode } from '../support/opencode.ts';
import { eventTypes, HOLD, read, release, untilUnwatched } from '../support/runs.ts';

const agents = { trainer: { prompt: 'You are the trainer.' } };
const job = start(`${HOLD}; echo ran >> runs`);

onEachOpenCode({ agents, start: false }, (host) => {
  test('a wake waits for a long-lived host, and is answered once though two hosts die while sending it', async () => {
    await host.start();
    // A host that is about to be killed gets no answer, so that it dies with the wake's turn unfinished.
    let answer = heldReply().reply;
    const project = host.project((request) =>
      request.text.includes('LMAS_COMPLETION') ? answer : obeying({ start: job })(request),
    );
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
    answer = Promise.resolve('Awake.');
    await host.start();
    await project.open();
    await untilEvent(run, 'wake.delivered');
    await session.idle();

    const texts = (await session.messages()).map(({ text }) => text);
    expect(texts.join().match(/LMAS_COMPLETION_EVENT|Awake/g)).toEqual(['LMAS_COMPLETION_EVENT', 'Awake']);
    expect(wakesOf(project).at(-1)).toMatchObject({
      model: 'other',
      variant: 'high',
      system: expect.stringContaining('You are the trainer.'),
    });
    expect(read(project.dir, 'runs')).toBe('ran\n');
  });

  test('a host that is killed while the job runs, and restarted after it, makes exactly one request for the wake', async () => {
    if (!host.pid()) await host.start();
    const project = host.project(obeying({ start: job }));
    const { session, run } = await sleepingSession(project);
    await host.kill();
    release(project.dir);
    await untilUnwatched(run.dir);
    await host.start();
    await project.open();

    await untilEvent(run, 'wake.delivered');
    await session.idle();
    expect(project.requests.slice(2)).toEqual(wakesOf(project));
    expect(wakesOf(project)).toHaveLength(1);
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
