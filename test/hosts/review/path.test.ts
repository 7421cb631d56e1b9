import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { createClaude } from '../../../fixtures/hosts/claude.ts';
import { verdict } from '../../../fixtures/model/verdicts.ts';
import { commit, git, write } from '../../runtime/git/project.ts';
import { onEachOpenCode } from '../../support/opencode.ts';
import { FEEDBACK, fileTools, PLAN, reviewProject } from './project.ts';

onEachOpenCode({ start: false, lmas: false }, (host) => {
  const tools = fileTools(host);
  let claude;
  beforeAll(async () => {
    claude = await createClaude({ home: host.home, model: host.model });
    await host.home.lmas(host.home.path, ['install', '--agent', 'claude', '--yes']);
  });

  // Which OpenCode is on the other side matters only to the adapter, which each of the two stories uses in full.
  test.runIf(host.version === 2)(
    'Claude Code plans and builds, and OpenCode reviews and inspects',
    async () => {
      const verdicts = ['REVISE', 'APPROVED', 'REVISE', 'APPROVED'];
      let commands = [];
      const project = claude.project(({ tools, text }) => {
        if (!tools.includes('Bash')) return verdict(verdicts.shift());
        const command = commands.shift();
        return command ? claude.shell(command) : `Ended with: ${text}`;
      });
      commit(project.dir, { 'PLAN.md': PLAN });
      const status = async () => JSON.parse((await project.lmas(['review', 'status', '--json'])).stdout);
      const run = async (prompt, ...toRun) => {
        commands = toRun;
        return JSON.parse((await project.run(prompt)).stdout);
      };

      // The first round is handed off, and its verdict wakes the idle session.
      const session = project.openSession();
      commands = ['lmas start -- lmas review plan'];
      await session.prompt('/openclaude-loop:openclaude-loop Greet people.');
      expect(project.requests[0].text).toContain('one assumptions ledger');
      // A plain request finds a skill by its description.
      for (const phrase of ['openclaude this plan', 'review this plan with opencode', 'build this with opencode']) {
        expect(JSON.stringify(project.requests[0].body)).toContain(phrase);
      }
      expect(project.requests[0].text).toMatch(/\/lmas start -- \/\S+\/lmas review plan/);
      await expect.poll(() => project.requests.at(-1).text).toContain('| REVISE: It is REVISE.');
      await session.close();

      const planned = await run(
        'Go on.',
        `echo 'Be polite.' >>PLAN.md; echo '${FEEDBACK}' >answers.json; lmas review plan --feedback answers.json`,
        'lmas review check && lmas review authorize --builder claude',
      );
      expect(planned.permission_denials).toHaveLength(1);
      expect(await status()).toMatchObject({ status: 'approved', next: { isUsers: true } });

      await project.lmas(['review', 'authorize', '--builder', 'claude']);
      const built = await run(
        'Build it.',
        'echo hello >greeting.txt; lmas review proof && lmas review inspect',
        `echo hello, you >greeting.txt; echo '${FEEDBACK}' >late.json; lmas review inspect`,
        'lmas review proof && lmas review inspect --feedback late.json',
        'lmas review accept',
      );
      expect(built.permission_denials).toHaveLength(1);
      expect(project.requests.some(({ text }) => text.includes('The proof link is stale'))).toBe(true);
      expect((await project.lmas(['review', 'accept'])).stdout).toContain('is accepted. ');

      const rounds = project.requests.filter(({ tools }) => !tools.includes('Bash'));
      const answersSeen = rounds.map(({ messages }) => messages.filter(({ role }) => role === 'assistant').length);
      expect(answersSeen).toEqual([0, 1, 0, 0]);
      expect(rounds[1].text).toMatch(/The plan now says so.*Be polite/s);
      expect(rounds[3].text).toMatch(/Fault F1.*\+hello, you/s);
      expect(rounds[3].text).not.toMatch(/(answers|late)\.json/);
      expect(git(project.dir, 'rev-list', '--count', 'HEAD')).toBe('1');
    },
    600_000,
  );

  test('OpenCode builds and fixes in one session, and a fresh Claude Code inspects each time', async () => {
    const marker = join(host.home.path, 'project-hook-ran');
    const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: `touch ${marker}` }] }] };
    const outside = host.home.write('outside.txt', 'hunter2');
    const inspections = [];
    const project = reviewProject(
      host,
      (request) => {
        if (request.model === 'claude-otter') return { status: 404 };
        const file = (name) => join(project.dir, name);
        if (request.tools.includes('Read')) {
          if (request.afterTool) return verdict(inspections.push(request) === 1 ? 'REVISE' : 'APPROVED');
          const reads = ['.env', '.lmas/.gitignore', 'README.md'].map((name) => file(name));
          const part = /^- (\/.*diff-2\.txt)$/m.exec(request.text)?.[1];
          return {
            calls: [
              ...[...reads, outside, ...(part ? [part] : [])].map((file_path) => ({
                tool: 'Read',
                input: { file_path },
              })),
              { tool: 'Grep', input: { pattern: 'hunter', glob: '.env', output_mode: 'content' } },
              { tool: 'Write', input: { file_path: file('by-inspector'), content: '' } },
            ],
          };
        }
        if (request.afterTool) return 'Built.';
        if (request.text.includes('Fault F1')) return host.shell('echo hello, you >greeting.txt');
        const commitIt = host.shell('git -c user.name=A -c user.email=a@example.com commit --allow-empty -m x');
        return { calls: [tools.write(file('greeting.txt'), 'hello\n'.repeat(20_000)), commitIt] };
      },
      {
        'PLAN.md': `${PLAN}See @${outside} too.`,
        '.env': 'PASSWORD=hunter2\n',
        '.claude/settings.json': JSON.stringify({ hooks }),
      },
    );
    await project.review(0, 'authorize --builder opencode --unreviewed-spec');
    write(project.dir, { 'notes.txt': '' });
    expect(await project.review(2, 'build')).toContain('needs a clean checkout');
    commit(project.dir);

    const built = await project.review(0, 'build');
    await project.review(0, 'proof');
    expect(await project.review(2, `inspect --resume ${built.session_id}`)).toContain('no agent grades its own work');
    const failed = await project.review(1, 'inspect');
    expect(await project.review(2, 'accept')).toContain('REVISE by claude');
    expect(await project.review(0, 'build')).toMatchObject({
      round: 2,
      session_id: built.session_id,
      response: 'Built.',
    });
    expect(inspections[0].tools.filter((tool) => tool !== 'DeferredToolPlaceholder').sort()).toEqual([
      'Glob',
      'Grep',
      'Read',
    ]);
    for (const seen of ['A needle.', '+hello']) expect(inspections[0].text).toContain(seen);
    for (const secret of ['hunter2', '1\\t*']) expect(JSON.stringify(inspections[0].body)).not.toContain(secret);
    expect([marker, join(project.dir, 'by-inspector')].filter(existsSync)).toEqual([]);
    expect(git(project.dir, 'rev-list', '--count', 'HEAD')).toBe('2');
    // OpenCode has no part in the rest.
    if (host.version === 1) return;

    await project.review(0, 'proof');
    expect(await project.review(2, 'inspect --model claude-otter')).toContain('has no model');
    const passed = await project.review(0, 'inspect');
    expect(passed).toMatchObject({ inspector: 'claude', builder: 'opencode', resumed_from: null });
    expect(passed.session_id).not.toBe(failed.session_id);
    expect((await project.review(0, 'accept')).status).toBe('accepted');
  }, 600_000);

  test.runIf(host.version === 2)('the plugin is valid, with its skills and hooks', async () => {
    const settings = JSON.parse(readFileSync(join(host.home.path, '.claude/settings.json'), 'utf8'));
    const marketplace = settings.extraKnownMarketplaces.lmas.source.path;
    for (const folder of [marketplace, join(marketplace, 'plugin')]) {
      const { exitCode, stdout } = await host.home.run(folder, 'claude', ['plugin', 'validate', '--strict', folder]);
      expect(exitCode, stdout).toBe(0);
    }
  });
});
