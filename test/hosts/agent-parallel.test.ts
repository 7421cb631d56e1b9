import { expect, onTestFinished, test } from 'vitest';
import { createEngineHost } from '../../fixtures/hosts/engines.ts';
import { loopRoles, roleRequest } from '../../fixtures/model/loop-roles.ts';
import { until } from '../../fixtures/until.ts';
import { graphOf, loopProject } from '../support/loops.ts';

const GOAL = 'Name both sides in shared.txt.';
const PLACE = '[ "$PYTHONPATH" = "$(pwd -P)" ] && echo "in worktree $LMAS_WORKTREE"; echo "$PYTHONPATH"';

test.each(['OpenCode 1', 'OpenCode 2', 'Claude Code', 'Codex'] as const)(
  'on %s, a parallel loop gets past a conflict while another node sleeps',
  async (name) => {
    const host = await createEngineHost(name, {});
    onTestFinished(() => host.dispose());
    host.home.write('.claude/settings.json', { permissions: { allow: ['mcp__lmas'] } });
    const nodes = {
      train: { gate: { command: 'test -s trained.txt' } },
      left: { gate: { command: 'grep -q left shared.txt' } },
      right: { gate: { command: 'grep -q right shared.txt' } },
    };
    const graph = graphOf(nodes, { goal: { description: GOAL }, parallel: 2, deep_review: true, allow: [] });
    const project = loopProject(host, graph, {}, { 'shared.txt': 'neither\n', 'place.sh': PLACE });
    const asked = (node: string) =>
      requests.map(roleRequest).filter((each) => each.role === 'executor' && each.node === node);

    async function executor({ node, text, afterTool }) {
      if (afterTool) return text.includes('LMAS_HANDOFF') ? 'Waiting.' : undefined;
      if (text.includes('LMAS_COMPLETION_EVENT v1')) return undefined;
      if (node === 'train')
        return host.startJob(`until [ -e ${project.dir}/go ]; do sleep 0.05; done; sh place.sh > trained.txt`);
      if (asked(node).length > 1)
        return host.shell('grep -q "^<<<<<<<" shared.txt && echo left and right > shared.txt');
      // Both begin from the same tree, which takes the slot that the sleeping node has given up.
      await until('both nodes to begin', () => asked('left').length > 0 && asked('right').length > 0);
      return host.shell(`echo ${node} > shared.txt; sh place.sh > ${node}.txt`);
    }
    // The requests of a session in a worktree do not name the project.
    const requests = host.model.script(GOAL, loopRoles({ executor }));

    const run = project.lmas(['loop', 'run'], { env: { PYTHONPATH: project.dir } });
    await expect.poll(() => project.view() && project.nodes()).toMatchObject({ left: 'DONE 1', right: 'DONE 1' });
    expect([project.read('shared.txt'), project.has('trained.txt')]).toEqual(['left and right\n', false]);
    project.write('go');
    expect(await run).toMatchObject({ exitCode: 0 });
    expect(project.nodes().train).toBe('DONE 1');
    for (const file of ['trained.txt', 'left.txt']) expect(project.read(file)).toMatch(/^in worktree \d/);
  },
);
