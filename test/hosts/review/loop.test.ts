import { expect, test } from 'vitest';
import { createClaude } from '../../../fixtures/hosts/claude.ts';
import { loopRoles, result } from '../../../fixtures/model/loop-roles.ts';
import { heldReply } from '../../../fixtures/model/server.ts';
import { verdict } from '../../../fixtures/model/verdicts.ts';
import { write } from '../../runtime/git/project.ts';
import { onEachOpenCode } from '../../support/opencode.ts';
import { reviewProject } from './project.ts';

const GRAPH = {
  goal: 'Greet people.',
  nodes: [{ id: 'greet', description: 'Write greeting.txt.', gate: { command: 'test -s greeting.txt' } }],
};

onEachOpenCode({ start: false }, (host) => {
  // The review's side of a loop is the same for both versions, so each takes one story.
  test.runIf(host.version === 1)(
    'the loop builds the graph that the user saw, and the review waits while it is unverified',
    async () => {
      await createClaude({ home: host.home, model: host.model });
      const project = reviewProject(
        host,
        loopRoles({
          chat: ({ text }) => (text.includes('OPENCLAUDE_RESULT') ? verdict('APPROVED') : result(GRAPH)),
          executor: ({ isFirst }) => (isFirst ? host.shell('echo hello | tee greeting.txt AGENTS.md') : undefined),
        }),
      );

      await project.review(0, 'plan');
      await project.review(0, 'authorize --builder loop');
      const shown = await project.review(3, 'build');
      expect(shown.gates).toEqual([{ node: 'greet', command: 'test -s greeting.txt' }]);
      const goAhead = shown.next.replace('lmas review ', '');
      expect(await project.review(2, 'build --run-graph 0123456789ab')).toContain('is not the graph');

      expect(await project.review(3, goAhead)).toMatchObject({ loop: { status: 'unverified' } });
      await project.review(3, 'build');
      await project.lmas(['loop', 'accept', 'greet']);
      expect(await project.review(0, 'build')).toMatchObject({
        mode: 'inspect',
        inspector: 'claude',
        builder: 'loop',
        concerns: [{ kind: 'changed-rules' }],
      });

      // The review needs nothing of the loop's any more.
      expect((await project.lmas(['loop', 'cleanup'])).exitCode).toBe(0);
      expect((await project.review(0, 'accept')).status).toBe('accepted');
      expect(project.read('PLAN-REVIEW-LOG.md')).toContain('greet: DONE, attempts: 1; exit 0: test -s greeting.txt');
    },
    600_000,
  );

  test.runIf(host.version === 2)(
    'a build goes on after a killed caller, a failed node, a fix round and an edit by hand',
    async () => {
      await createClaude({ home: host.home, model: host.model });
      const held = heldReply();
      const work = [held.reply, host.shell('echo hi >greeting.txt')];
      const project = reviewProject(
        host,
        loopRoles({
          chat: ({ prompt, text, afterTool }) => {
            if (prompt.includes('# Fix round')) return afterTool ? 'Fixed.' : host.shell('echo hello >greeting.txt');
            return text.includes('OPENCLAUDE_RESULT') ? verdict('APPROVED') : result(GRAPH);
          },
          executor: ({ isFirst }) => (isFirst ? work.shift() : undefined),
        }),
      );
      await project.review(0, 'authorize --builder loop --unreviewed-spec');
      await project.review(3, 'build');
      write(project.dir, { 'PLAN.graph.yaml': `${project.read('PLAN.graph.yaml')}\nmax_retries: 0\n` });
      const { next } = await project.review(3, 'build');

      const caller = project.lmas(next.split(' ').slice(1));
      await expect.poll(() => work.length).toBe(1);
      caller.kill('SIGKILL');
      await caller;
      expect(await project.review(2, 'proof')).toContain('its loop step has not ended');
      held.release('I did nothing.');
      await expect
        .poll(async () => (await project.review(0, 'status')).chain[3].status, { interval: 500 })
        .toBe('failed');

      await project.lmas(['loop', 'retry', 'greet']);
      expect(await project.review(1, 'build')).toMatchObject({ mode: 'proof', passed: false });
      expect(await project.review(0, 'build')).toMatchObject({ mode: 'build', response: 'Fixed.' });
      write(project.dir, { 'by-hand.txt': 'Edited.\n' });
      const { stdout, stderr } = await project.lmas(['review', 'build', '--json']);
      expect(stderr).toMatch(/Claude Code is inspecting.*APPROVED: .*OpenCode is inspecting/s);
      expect(JSON.parse(stdout)).toMatchObject({ mode: 'inspect', inspector: 'opencode' });
      const [whole, edits] = project.requests.slice(-2).map(({ text }) => text.match(/^added ".*"$/gm));
      expect([whole, edits]).toEqual([['added "by-hand.txt"', 'added "greeting.txt"'], ['added "by-hand.txt"']]);
      await project.review(0, 'accept');
    },
    600_000,
  );
});
