import { expect, test } from 'vitest';
import { classifyPrompt } from '../../../machines/handoff/guard.ts';

const MARKER = '\n<!-- OMO_INTERNAL_INITIATOR -->';
const directive = (name) => `[SYSTEM DIRECTIVE: OH-MY-OPENCODE - ${name}]\n\nGo on.`;
const typed = { looksTyped: true };
const synthetic = { isSynthetic: true };
const marked = { isSynthetic: true, isMarkedContinuation: true };

test.each([
  ['continuation', directive('TODO CONTINUATION') + MARKER, marked],
  ['continuation', directive('TODO CONTINUATION'), {}],
  ['continuation', directive('BOULDER CONTINUATION') + MARKER, typed],
  ['continuation', directive('RALPH LOOP 3/100') + MARKER, typed],
  ['continuation', `ultrawork ${directive('ULTRAWORK LOOP VERIFICATION 1/5')}${MARKER}`, {}],
  ['continuation', `<system-reminder>\nBOULDER COMPLETE: plan "x" is fully checked.${MARKER}`, marked],
  ['continuation', 'Continue working toward the active thread goal.\n\nThe objective is below.', {}],
  ['continuation', 'Continue if you have next steps, or stop.', marked],
  ['continuation', 'Any wording at all', marked],
  ['continuation', 'continue', synthetic],
  ['continuation', `Please continue.${MARKER}`, {}],
  ['continuation', '<system-reminder>Keep going until every task is done.</system-reminder>', synthetic],

  ['person', 'continue', typed],
  ['person', 'continue', {}],
  ['person', 'Continue with the next task', {}],
  ['person', 'もう終わった?', typed],
  ['person', 'Continue working toward the active thread goal.', typed],
  ['person', directive('RALPH LOOP 1/2'), typed],
  ['person', `Why did I get this? ${directive('TODO CONTINUATION')}`, {}],

  ['notice', `[BACKGROUND TASK COMPLETED] It found 3 callers.${MARKER}`, {}],
  ['notice', `The reviewer says to continue with the tests.${MARKER}`, typed],
  ['notice', 'Continue.dev has finished indexing.', synthetic],
  ['notice', directive('CONTEXT WINDOW MONITOR'), synthetic],
  ['notice', `[restore checkpointed session agent]${MARKER}\n<!-- OMO_INTERNAL_NOREPLY -->`, marked],
  ['notice', 'continue', { ...marked, isSilent: true }],
  ['notice', 'Background job lmas_1 ended as FAILED after 2s.\n\nLMAS_COMPLETION_EVENT v1\n| continue', synthetic],
])('%s: %j %j', (kind, text, marks) => {
  const unmarked = { isSynthetic: false, looksTyped: false, isSilent: false, isMarkedContinuation: false };
  expect(classifyPrompt({ text, ...unmarked, ...marks })).toBe(kind);
});
