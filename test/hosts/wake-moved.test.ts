import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { obeying, sleepingSession, start, wakesOf } from '../support/handoffs.ts';
import { onEachOpenCode } from '../support/opencode.ts';
import { HOLD, read, release } from '../support/runs.ts';

onEachOpenCode({}, (host) => {
  test('a session whose project was renamed during its job is woken once, in the new folder', async () => {
    const [before, after] = [host.project(obeying({ start: start(`${HOLD}; exit 3`) })), host.project()];
    const { run } = await sleepingSession(before);
    await host.stop();
    rmSync(after.dir, { recursive: true });
    renameSync(before.dir, after.dir);
    release(after.dir);

    await host.start();
    await after.open();
    await expect.poll(() => read(join(after.dir, '.lmas/runs', run.id), 'adapter.log')).toContain('wake.delivered');
    expect(wakesOf(before)).toEqual([]);
    expect(wakesOf(after).map(({ text }) => /^exit_code: (.*)/m.exec(text)[1])).toEqual(['3']);
  });
});
