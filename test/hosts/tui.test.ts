import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openTerminal } from '../../fixtures/hosts/terminal.ts';
import { findOnPath } from '../../runtime/system/process/exec.ts';
import { runsOf, start, wakesOf } from '../support/handoffs.ts';
import { heldCommand } from '../support/loops.ts';
import { onEachOpenCode } from '../support/opencode.ts';
import { untilUnwatched } from '../support/runs.ts';

const job = (name: string) => start(`echo ${name} 12/40 >>"$LMAS_RUN_DIR/progress.txt"; ${heldCommand(name)}`);
const asleepOn = (name: string) => new RegExp(`Guard on: asleep until woken.*RUNNING.*${name} 12/40`, 's');

onEachOpenCode({ start: false }, (host) => {
  test.runIf(findOnPath('tmux'))('the plain TUI shows a job, and is woken while open and when reopened', async () => {
    const replies = [job('train'), 'Training.', job('score'), 'Scoring.', 'Good morning.'];
    const project = host.project(() => replies.shift());
    const finish = (name: string) => writeFileSync(join(project.dir, `${name}.go`), '');
    // On a busy machine the TUI would not wait for a new service to load the project.
    if (host.version === 2) await host.start().then(project.open);

    const evening = openTerminal(host.home, project.dir, ['opencode', '--prompt', 'Train it, then score it.']);
    await expect.poll(evening.screen).toMatch(asleepOn('train'));
    await expect.poll(evening.screen).toContain('Training.');
    finish('train');
    await expect.poll(evening.screen).toMatch(asleepOn('score'));
    await expect.poll(evening.screen).toContain('Scoring.');

    await evening.kill();
    finish('score');
    for (const { dir } of runsOf(project)) await untilUnwatched(dir);
    const morning = openTerminal(host.home, project.dir, ['opencode', '--continue']);
    await expect.poll(morning.screen).toContain('Good morning.');
    await expect.poll(morning.screen).toContain('Guard off');
    expect([wakesOf(project).length, project.requests.length]).toEqual([2, 5]);
  });
});
