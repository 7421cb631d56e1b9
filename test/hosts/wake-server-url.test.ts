import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runsOf, untilEvent, wakesOf } from '../support/handoffs.ts';
import { onEachOpenCode } from '../support/opencode.ts';
import { read, untilUnwatched } from '../support/runs.ts';

const password = 'sesame';

// Without the plugin, only the watcher can deliver.
onEachOpenCode({ lmas: false, password, agents: { trainer: { prompt: 'You are the trainer.' } } }, (host) => {
  async function handOff(LMAS_OPENCODE_PASSWORD: string) {
    const project = host.project();
    const session = await project.createSession();
    await session.prompt('Hello', { agent: 'trainer', model: 'other' });
    const env = {
      LMAS_OPENCODE_SERVER_URL: `${host.url}/`,
      LMAS_OPENCODE_SESSION_ID: session.id,
      LMAS_OPENCODE_PASSWORD,
    };
    await project.lmas(['start', '--adapter', 'opencode', '--', 'true'], { env });
    return { project, session, run: runsOf(project)[0] };
  }

  test('a job started in a terminal wakes a session on the named server, and its password is then forgotten', async () => {
    const { project, session, run } = await handOff(password);
    await untilEvent(run, 'wake.delivered');
    await Promise.all([session.idle(), untilUnwatched(run.dir)]);

    expect(wakesOf(project)).toMatchObject([
      { model: 'other', system: expect.stringContaining('You are the trainer.') },
    ]);
    expect(readdirSync(run.dir).filter((name) => name !== 'job' && read(run.dir, name).includes('sesame'))).toEqual([]);
  });

  test('a wrong password leaves the wake undelivered, and status says why', async () => {
    const { project, run } = await handOff('wrong');
    await untilEvent(run, 'wake.stranded');
    // During each further try it says that the wake is being sent.
    await expect
      .poll(async () => (await project.lmas(['status', run.id])).stdout)
      .toMatch(/status: SUCCEEDED\n[\s\S]*wake: undelivered: .*password/);
    expect(wakesOf(project)).toEqual([]);
  });
});
