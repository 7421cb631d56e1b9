import { expect, test } from 'vitest';
import { finding } from '../../../fixtures/model/verdicts.ts';
import { loopReport, reviewReport } from '../../../plugin/render/report.ts';
import { checkGraph } from '../../../runtime/graphs/check.ts';
import { play, single } from '../../machines/loop/play.ts';
import { Story } from '../../machines/review/story.ts';

const { graph } = checkGraph(`goal: Add slugify
graph:
  nodes:
    code: { name: Write it, gate: { command: npm test, files_exist: slug.js, checklist: Accents go } }
    docs: { gate: { files_exist: README.md } }
    ship: { gate: { command: ./ship } }
    tell: { gate: { command: ./tell } }
  edges: { from: ship, to: tell }
max_retries: 1`);

function loopLog(graph, world) {
  const { state } = play(graph, world).run();
  state.opening.file.sha256 = 'abc123';
  return { id: '2', state, updatedAt: 0 };
}

const reportOf = (story, loop?) => reviewReport({ id: 'review_1', state: story.review, updatedAt: 90_000 }, () => loop);
const sectionOf = (title, report) => report.split(/^## /m).find((part) => part.startsWith(title));

test("a loop's report has its graph, attempts, commands, findings and models, and says what was not verified", () => {
  const minor = { kind: 'findings', findings: [{ severity: 'minor', title: 'A long line', evidence: 'slug.js:4' }] };
  const log = loopLog(graph, {
    gate: ({ node, attempt }) =>
      node === 'ship' || attempt === 1 ? { outcome: 'failed', exitCode: 7, report: 'SECRET output' } : {},
    deep_review: ({ node }) => (node === 'code' ? { result: minor } : {}),
  });
  expect(loopReport(log)).toMatchInlineSnapshot(`
    "# Add slugify

    **The loop is incomplete:** 2 DONE, 1 FAIL, 1 SKIP. 0s from start to last record, 900 tokens, \\$4.50.

    ## Not verified

    - \`ship\` failed: The check is wrong.
    - \`tell\` was skipped: ship failed
    - Done with no command run to check them: \`docs\`.
    - Whatever was edited after the final check of the gates, if anything, is unchecked.

    ## Task graph

    \`graph.yaml\` (SHA-256 \`abc123\`), run as \`2\` on \`main\`.

    \`\`\`mermaid
    flowchart TD
      n1["✅ code<br>Write it"]
      n2["✅ docs"]
      n3["❌ ship"]
      n4["⏭️ tell"]
      n3 -->|hard/sequence| n4
    \`\`\`

    | Node | Status | Attempts | Time | Tokens | Cost |
    | --- | --- | --- | --- | --- | --- |
    | code | ✅ DONE | 2 | 0s | 400 | \\$2.00 |
    | docs | ✅ DONE | 1 | 0s | 200 | \\$1.00 |
    | ship | ❌ FAIL | 2 | 0s | 300 | \\$1.50 |
    | tell | ⏭️ SKIP | 0 |  |  |  |

    <details><summary>Attempts and evidence</summary>

    ### \`code\` Write it

    \`\`\`sh
    npm test
    \`\`\`

    - Attempt 1 failed.
      - The executor said: Did it.
      - The gate's command exited with 7.
    - Attempt 2 passed.
      - The executor said: Did it.
      - Found: \`slug.js\`.
      - The gate's command exited with 0.
      - Met: Accents go (Seen.)
      - Deep review, minor: A long line (slug.js:4)

    ### \`docs\`

    - Attempt 1 passed.
      - The executor said: Did it.
      - Found: \`README.md\`.
      - The deep review found nothing.

    ### \`ship\`

    \`\`\`sh
    ./ship
    \`\`\`

    - Attempt 1 failed.
      - The executor said: Did it.
      - The gate's command exited with 7.
    - Attempt 2 failed.
      - The executor said: Did it.
      - The gate's command exited with 7.
      - Root cause: The check is wrong.

    </details>

    ## Models

    | Role | Model | Tokens | Cost |
    | --- | --- | --- | --- |
    | executor | p/m | 500 | \\$2.50 |
    | light review | p/m | 100 | \\$0.50 |
    | deep review | p/m | 200 | \\$1.00 |
    | root cause | p/m | 100 | \\$0.50 |"
  `);
});

test('a loop with no gate, no deep review or work left says so', () => {
  expect(sectionOf('Not verified', loopReport(loopLog(single({}, { deep_review: false }))))).toMatch(
    /Done with no gate: `a`.\n- Deep review was off/,
  );
  const report = loopReport(loopLog(single(), { executor: () => null }));
  expect(report).toContain('**The loop is unfinished:** 1 WIP.');
  expect(report).toContain('- Not finished: `a`.');
});

test("a review's report has the chain, each finding with its answer, the loop, the proof and the inspection", () => {
  const answers = [{ id: 'F1', accepted: false, reason: 'Out of scope.' }];
  const story = new Story().plan('REVISE').plan('APPROVED', { answers }).authorize('loop').loop('built');
  story.start('proof.started', { commands: ['test | tee'] });
  story.add({ type: 'proof.ended', results: [{ command: 'test | tee', exitCode: 0, ms: 2000 }] });
  story.inspect('claude', 'APPROVED');
  const report = reportOf(story, loopLog(single({ command: 'true' })));

  expect(report).toContain('**State: awaiting the user.** 1m 30s from start to last record, 200 tokens, \\$1.00.');
  expect(report.match(/(?<=^## ).*/gm).join(', ')).toBe(
    'Evidence, Not verified, Plan review, Task graph, Proof, Inspection, Models',
  );
  expect(report.match(/\w+(?= \| holds)/g).join(' ')).toBe('plan authorization graph gates proof inspection');
  expect(sectionOf('Plan review', report)).toMatch(/F1.*Rejected: Out of scope\..*F2.*No answer was recorded/s);
  expect(report).toContain('| 1 | test \\| tee | 0 | 2s |');
  expect(report).toContain('### Round 1 by claude: APPROVED');
  expect(report).toContain('- The inspection noted: None.');
});

test('an answer goes to the finding that it was given for, though a later round uses the same id', () => {
  const answers = [{ id: 'F1', accepted: true, reason: 'Second time.' }];
  const story = new Story().plan('REVISE').plan('REVISE').plan('fails').plan('APPROVED', { answers });
  const rounds = sectionOf('Plan review', reportOf(story)).split('### ').slice(1);
  expect(rounds.map((round) => round.includes('Accepted: Second time.'))).toEqual([false, true, false, false]);
  expect(rounds[2]).toMatch(/^Round 3: no verdict.*No model/s);
});

test("an inspection's finding shows the answer that came with the fix", () => {
  const story = new Story().plan('APPROVED').authorize('opencode').build('built').prove().inspect('claude', 'REVISE');
  story.start('build.started', { answers: [{ id: 'F2', accepted: true, reason: 'Will fix.' }] });
  expect(sectionOf('Inspection', reportOf(story))).toMatch(/F1.*No answer.*F2.*Accepted: Will fix/s);
});

test('what the user waived, a failed proof and a lost loop are listed as not verified', () => {
  const story = new Story().authorize('loop', true).loop('built').prove(1);
  story.add({ type: 'diff.accepted', inspected: false });
  const gaps = sectionOf('Not verified', reportOf(story));
  for (const gap of ['was not approved', 'without an inspection', 'Proof, failed', 'Inspection, missing', 'is gone']) {
    expect(gaps).toContain(gap);
  }
});

test('text from users and models stays text', () => {
  const text = 'x\n# Forged </details> ![](http://e) @all\u001b[2J';
  const hostile = single({ checklist: [text] }, { goal: text });
  hostile.nodes[0].name = text;
  const log = loopLog(hostile, {
    executor: () => ({ result: { kind: 'work', status: 'done', summary: text } }),
    light_review: () => ({ result: { kind: 'checklist', items: [{ n: 1, met: false, evidence: text }] } }),
    root_cause: () => ({ result: { kind: 'diagnosis', cause: text, advice: text } }),
  });
  const findings = [{ ...finding(text), title: text, evidence: text, recommendation: text }];
  const story = new Story().start('plan.submitted');
  story.add({ type: 'plan.judged', response: { verdict: 'REVISE', summary: text, findings, limitations: [text] } });
  story.plan('APPROVED', { answers: [{ id: text, accepted: true, reason: text }] });
  for (const report of [loopReport(log), reportOf(story)]) {
    expect(report).toContain('Forged');
    for (const markup of ['\n# Forged', ' </details>', '![]', '@all', '\u001b']) expect(report).not.toContain(markup);
  }
});

test('an imported plan, with a long goal and many finished tasks, gets a short title and one line for those', () => {
  const goal = `Read faster: ${'word '.repeat(40)}\n\nTotal tasks: 3`;
  const nodes = { a: { skip: true }, b: { skip: true }, c: { gate: { command: 'true' } } };
  const report = loopReport(loopLog(checkGraph(JSON.stringify({ goal, graph: { nodes } })).graph, {}));
  expect(report).toMatch(/^# Read faster: [a-z ]{80,90}…\n/);
  expect(report).toContain('Total tasks: 3');
  expect(sectionOf('Not verified', report)).toContain('- `a`, `b` were skipped: the graph marks it skip\n');
});
