import { setupInputs } from '../../machines/graph/setup-inputs.ts';
import type { LoopState } from '../../machines/loop/state.ts';
import { listNames } from '../../machines/node/concerns/concern.ts';
import type { Attempt } from '../../machines/node/history.ts';

/** Where the ignored files are that a node's landing left out or replaced. */
export function ignoredRemarks(id: string, attempts: Attempt[]): string[] {
  const { left = [], leftIn, replacedIn } = attempts.at(-1)?.ignored ?? {};
  return [
    ...(left.length > 0
      ? [`${id} wrote ignored files that did not land: ${listNames(left)}. They are in ${leftIn}.`]
      : []),
    ...(replacedIn ? [`The ignored files that ${id} replaced are in ${replacedIn}.`] : []),
  ];
}

/** What the user's folder lacks of what the worktrees had. */
export function worktreeRemarks({ nodes, opening }: LoopState): string[] {
  const { setup } = opening.graph.policy;
  const landed = [...nodes.values()].filter(({ snapshot }) => snapshot.value === 'done' && snapshot.context.isIsolated);
  const changed = new Set(landed.flatMap(({ findings }) => findings?.files.map(({ path }) => path) ?? []));
  const inputs = setup === undefined ? [] : setupInputs(setup, changed);
  return [
    ...landed.flatMap(({ spec, attempts }) => ignoredRemarks(spec.id, attempts)),
    ...(inputs.length > 0 ? [`The nodes changed ${listNames(inputs)}, so run the setup here too: ${setup}`] : []),
  ];
}
