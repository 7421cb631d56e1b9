import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { runTurn } from '../../runtime/agents/run-turn.ts';
import { explain } from '../../runtime/errors.ts';
import type { Agent } from '../../runtime/ports/agent.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { type Finding, fail, inScratchFolder, ok } from './host-setup.ts';

const ANSWER_MS = 120_000;

export type OpenAgent = (project: Project) => Promise<Agent & { close(): Promise<void> }>;

/** Starts the agent as a loop would, for an executor and for a reviewer. Only with `callModel` does that cost anything. */
export function tryAgent(openAgent: OpenAgent, { callModel = false }): Promise<Finding> {
  return inScratchFolder(async (scratch) => {
    const folder = realpathSync(scratch);
    const agent = await openAgent({ root: folder, stateDir: join(folder, '.lmas'), world: realWorld });
    try {
      await agent.check({});
      const spec = { folder, title: 'lmas doctor', model: {} };
      await agent.open({ ...spec, access: 'write' });
      const session = await agent.open({ ...spec, access: 'read' });
      if (!callModel)
        return ok('It starts headless, as an executor and as a reviewer. --call-model tries its model too.');
      const turn = { session, number: 1, startedAt: Date.now() };
      const state = await runTurn(realWorld, agent, turn, 'Reply with OK.', ANSWER_MS);
      if (state.is === 'answered') return ok('It starts headless, and its model answers.');
      return fail(
        `Its model gave no answer: ${'message' in state ? state.message : `the turn is ${state.is}`}.`,
        'Try it by hand.',
      );
    } catch (error) {
      // Handoffs work all the same, and they may be all that this user wants.
      return { level: callModel ? 'fail' : 'warn', message: `It cannot work in a loop or a review. ${explain(error)}` };
    } finally {
      await agent.close();
    }
  });
}
