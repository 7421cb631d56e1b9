import { beforeAll, expect, test } from 'vitest';
import { lastToolResult, obeying, runsOf, sleepingSession, start, untilEvent, wakesOf } from '../support/handoffs.ts';
import { graphOf, loopProject } from '../support/loops.ts';
import { onEachOpenCode } from '../support/opencode.ts';
import { HOLD, release } from '../support/runs.ts';
import { killWatcher, useCluster } from '../support/slurm.ts';

const cluster = useCluster();
const onSlurm = (command, ...sbatch) => start(command, { on: 'slurm', sbatch });

onEachOpenCode({ start: false }, (host) => {
  beforeAll(() => host.start(cluster.env));

  test('a job that the agent submits wakes its session once, though its watcher was killed', async () => {
    const project = host.project(obeying({ start: onSlurm(`${HOLD}; echo "ran as $SLURM_JOB_NAME"`, '-J train') }));
    const { session, run } = await sleepingSession(project);
    const asked = project.requests.length;
    await killWatcher(project.dir);
    expect(project.requests).toHaveLength(asked);

    release(project.dir);
    await untilEvent(run, 'wake.delivered');
    await session.idle();
    expect(wakesOf(project).map(({ text }) => text)).toEqual([
      expect.stringMatching(/status: SUCCEEDED.*\| ran as train/s),
    ]);
  });

  test('an option that would run other code is refused, and opens no handoff', async () => {
    const project = host.project(obeying({ start: onSlurm('true', '--export=BASH_ENV=./other.sh') }));
    const session = await project.createSession();
    await session.prompt('do start');
    expect(JSON.stringify(await lastToolResult(session))).toContain('only ask for resources');
    expect(runsOf(project)).toEqual([]);
  });

  test("a gate's command runs on the cluster, with the gate's options and time limit", async () => {
    const command = 'squeue -h -j "$SLURM_JOB_ID" -o "%j %l" > seen';
    const gate = { command, on: 'slurm', sbatch: ['--job-name=gate'], timeout: '10m' };
    const project = loopProject(host, graphOf({ train: { gate } }));
    await project.start();
    await project.reaches('completed');
    expect(project.read('seen')).toBe('gate 10:00\n');
  });

  test("a gate that Slurm refuses pauses the loop with Slurm's reason", async () => {
    const project = loopProject(
      host,
      graphOf({ train: { gate: { command: 'true', on: 'slurm', sbatch: ['-p nope'] } } }),
    );
    await project.start();
    await project.reaches('paused', 'Invalid partition');
    expect(project.nodes()).toEqual({ train: 'WIP 1' });
  });
});
