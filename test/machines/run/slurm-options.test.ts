import { expect, test } from 'vitest';
import { batchSignal, formatOption, parseOption } from '../../../machines/run/slurm/options.ts';

test.for([
  ['--gres=gpu:2', '--gres=gpu:2'],
  [' --gres gpu:2 ', '--gres=gpu:2'],
  ['gres=gpu:2', '--gres=gpu:2'],
  ['-N2', '--nodes=2'],
  ['-p gpu', '--partition=gpu'],
  ['-H', '--hold'],
  ['--exclusive=user', '--exclusive=user'],
  ['--comment=a b --wrap=c', '--comment=a b --wrap=c'],
  ['-Hofile', '--hold=ofile'],
])('%j reaches sbatch as the one word %j', ([typed, word]) => {
  expect(formatOption(parseOption(typed))).toBe(word);
});

test.for([
  ...['--wrap=id', '--wra=id', '--output=f', '-of', '--error=f', '--input=f', '--export=BASH_ENV=f', '--export-file=f'],
  ...['--chdir=/', '--get-user-env', '--container=f', '--bb=x', '--bbf=f', '--nodefile=f', '--uid=0', '--wait'],
  ...['--clusters=c', '--open-mode=truncate', '--mail-user=a@example.com', '--test-only', '--constructor'],
  ...['--comment', '-p', '--comment=', '--nodelist=./secret', '-x /secret', '--job-name=a\nb', 'job.sh', ':', '--', ''],
])('%j is refused', (typed) => {
  expect(parseOption(typed)).toHaveProperty('problem');
});

test('only a signal for the batch script is passed on', () => {
  const signals = ['B:USR1@60', 'RB:sigterm', 'USR1@60', 'R:10'].map((value) =>
    batchSignal([{ name: 'signal', value }]),
  );
  expect(signals).toEqual(['USR1', 'TERM', undefined, undefined]);
});
