import { expect, onTestFinished, test } from 'vitest';
import { createOpenCode } from '../../fixtures/hosts/opencode.ts';
import { runsOf, start, untilEvent, wakesOf } from '../support/handoffs.ts';
import { withWitness, witnessed } from '../support/plugins.ts';
import { HOLD, release } from '../support/runs.ts';

// Opt-in, as the package is large: TEST_OH_MY_OPENCODE=<an installed oh-my-opencode folder> npm run test:e2e
const installed = process.env.TEST_OH_MY_OPENCODE;

const NUDGE = 'TODO CONTINUATION';
const todos = (...statuses) => ({
  tool: 'todowrite',
  input: { todos: statuses.map((status, n) => ({ content: `Step ${n}`, status, priority: 'high' })) },
});

test.runIf(installed)(
  "Oh My OpenAgent's nudge costs no request while the job runs, and works after the wake",
  async () => {
    const host = await createOpenCode(1, { ...withWitness(installed), env: { OMO_DISABLE_POSTHOG: '1' } });
    onTestFinished(() => host.dispose());
    // Its own servers and update check would reach for the network.
    const offline = { disabled_mcps: ['websearch', 'context7', 'grep_app'], disabled_hooks: ['auto-update-checker'] };
    host.home.write('.omo/omo.jsonc', { '[opencode]': offline });
    await host.start();
    const project = host.project(({ text, afterTool }) => {
      if (afterTool || text.includes(NUDGE)) return 'Waiting.';
      // It nudges again only if the list has changed since its last nudge.
      if (text.includes('LMAS_COMPLETION_EVENT')) return todos('completed', 'pending');
      return { calls: [todos('in_progress', 'pending'), start(HOLD)] };
    });
    const session = await project.createSession();
    await session.prompt('Train the model.', { model: 'main' });
    await expect.poll(() => witnessed(project)).toContain(NUDGE);
    const nudgedAt = Date.now();
    // Nor does it nudge twice within its cooldown.
    await expect.poll(() => Date.now() - nudgedAt).toBeGreaterThan(10_000);

    release(project.dir);
    await untilEvent(runsOf(project)[0], 'wake.delivered');
    expect(project.requests[2]).toBe(wakesOf(project)[0]);
    expect(JSON.stringify(project.requests[2].messages)).not.toContain(NUDGE);
    await expect.poll(() => project.requests.some(({ text }) => text.includes(NUDGE))).toBe(true);
  },
);
