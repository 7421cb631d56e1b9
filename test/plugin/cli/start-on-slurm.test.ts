import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { lmas, tempFolder } from '../../support/cli.ts';

test.for([
  [['--on', 'slurm'], 'There is no sbatch on PATH'],
  [['--sbatch', '--gres=gpu:1'], 'not on Slurm'],
  [['--on', 'pbs'], 'local, slurm'],
])('start %j is refused where there is no Slurm, and writes nothing', async ([flags, reason]) => {
  const project = tempFolder();
  const result = await lmas(project, ['start', ...flags, '--', 'true'], { env: { PATH: project } });
  expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(reason) });
  expect(readdirSync(project)).toEqual([]);
});
