import type { Trial, Verdict } from '../../runtime/graphs/try.ts';
import { clip, counted, oneLine, printable, shellWord } from '../../runtime/text.ts';
import { commandLines } from './graph-preview.ts';

const OUTPUT_LINES = 5;
const MOST_NAMED = 8;

/** The worst comes last, where a terminal shows it. */
const HEADINGS: [Verdict, string][] = [
  ['not-run', 'Not run'],
  ['fails', 'Fails as expected'],
  ['passes', 'Already passes, and so proves nothing'],
  ['cannot-run', 'Cannot run'],
];

/** `hasLoop` if a loop of this file has begun, whose work may be why a gate passes. */
export function describeTrials(file: string, trials: Trial[], hasLoop: boolean): string {
  const sections = HEADINGS.flatMap(([verdict, heading]) => {
    const group = trials.filter((trial) => trial.verdict === verdict);
    const title = hasLoop && verdict === 'passes' ? 'Already passes, perhaps through the work of its loop' : heading;
    return group.length > 0 ? [`${title}:`, ...alike(group).flatMap(describeAlike), ''] : [];
  });
  return [...sections, oneLine(nextStep(shellWord(file), trials, hasLoop))].join('\n');
}

/** Nodes with the same gate and the same result are shown together. */
function alike(trials: Trial[]): [Trial, string[]][] {
  const groups = new Map<string, [Trial, string[]]>();
  for (const trial of trials) {
    const key = JSON.stringify([trial.reason, trial.verdict !== 'not-run' && [trial.command, trial.dir]]);
    const group = groups.get(key) ?? [trial, []];
    group[1].push(trial.node);
    groups.set(key, group);
  }
  return [...groups.values()];
}

function describeAlike([{ verdict, reason, command, dir, output }, nodes]: [Trial, string[]]): string[] {
  if (verdict === 'not-run') {
    return [oneLine(`  ${nodes.length > MOST_NAMED ? counted(nodes.length, 'node') : nodes.join(', ')}: ${reason}`)];
  }
  const shown =
    output && verdict !== 'passes'
      ? printable(output)
          .split('\n')
          .filter((line) => line.trim())
      : [];
  return [
    oneLine(`  ${nodes.join(', ')}${dir ? ` (in ${dir})` : ''}: ${reason}`),
    ...(command ? commandLines(command) : []),
    ...shown.slice(-OUTPUT_LINES).map((line) => `    | ${clip(line, 200)}`),
  ];
}

function nextStep(file: string, trials: Trial[], hasLoop: boolean): string {
  const count = (verdict: Verdict): number => trials.filter((trial) => trial.verdict === verdict).length;
  if (count('cannot-run') > 0) {
    return `${counted(count('cannot-run'), 'gate')} cannot run. Correct ${file}, then run: lmas graph try ${file}`;
  }
  const advice =
    count('passes') > 0 && !hasLoop ? 'Give each gate that passes a check that fails until its task is done. ' : '';
  return `${advice}Next: lmas loop run ${file}`;
}
