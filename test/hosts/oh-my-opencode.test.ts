import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createOpenCode } from '../../fixtures/hosts/opencode.ts';
import { runsOf, start, untilEvent, wakesOf } from '../support/handoffs.ts';
import { withWitness, witnessed } from '../support/plugins.ts';
import { HOLD, release } from '../support/runs.ts';

// Opt-in, as the package is large: TEST_OH_MY_OPENCODE=<an installed oh-my-opencode folder> npm run test:e2e
const installed = process.env.TEST_OH_MY_OPENCODE;

describe.runIf(installed).each([
  ['to-do', false, 'TODO CONTINUATION'],
  ['goal', true, 'Continue working toward the active thread goal'],
])("Oh My OpenAgent's %s continuation", (_, hasGoal, wording) => {
  let host;
  beforeAll(async () => {
    host = await createOpenCode(1, { ...withWitness(installed), env: { OMO_DISABLE_POSTHOG: '1' } });
    // Its own servers and update check would reach for the network.
    const offline = { disabled_mcps: ['websearch', 'context7', 'grep_app'], disabled_hooks: ['auto-update-checker'] };
    host.home.write('.omo/omo.jsonc', { '[opencode]': { ...offline, goal: { enabled: hasGoal } } });
    await host.start();
  });
  afterAll(() => host.dispose());

  test('costs no request while the job runs, and works again after the wake', async () => {
    const todos = (...statuses) => ({
      tool: 'todowrite',
      input: { todos: statuses.map((status, n) => ({ content: `Step ${n}`, status, priority: 'high' })) },
    });
    const project = host.project(({ text, afterTool }) => {
      if (afterTool) return 'Waiting.';
      if (text.includes(wording)) return new Promise(() => {});
      if (text.includes('LMAS_COMPLETION_EVENT')) return hasGoal ? 'Awake.' : todos('completed', 'pending');
      return { calls: [...(hasGoal ? [] : [todos('in_progress', 'pending')]), start(HOLD)] };
    });
    const session = await project.createSession();
    await session.prompt('Train the model.', { model: 'main' });
    await expect.poll(() => witnessed(project)).toContain(wording);

    release(project.dir);
    await untilEvent(runsOf(project)[0], 'wake.delivered');
    expect(project.requests[2]).toBe(wakesOf(project)[0]);
    expect(JSON.stringify(project.requests[2].messages)).not.toContain(wording);
    await expect.poll(() => project.requests.at(-1).text).toContain(wording);
  });
});
