import { expect, test } from 'vitest';
import { sidebarSections } from '../../../plugin/render/sidebar.ts';
import { runStore } from '../../../runtime/runs/store.ts';
import { releaseHandoff } from '../../../runtime/runs/wait.ts';
import { findProject } from '../../../runtime/system/project.ts';
import { gitProject } from '../../support/cli.ts';
import { HOLD, release, startScript, untilExists, untilUnwatched } from '../../support/runs.ts';

test("the sidebar shows a session's own jobs, with their progress, until their wakes are done with", async () => {
  const dir = gitProject();
  const project = findProject(dir);
  const [section] = sidebarSections(project);
  const rows = (session: string) => section.refresh() && section.rows(session).map(({ text }) => text.trim());
  const script = `seq 3 > "$LMAS_RUN_DIR/progress.txt"; touch ready; ${HOLD}`;
  const env = { LMAS_OPENCODE_SESSION_ID: 'ses_1', LMAS_OPENCODE_MAJOR: '1' };
  const run = await startScript(dir, script, [], { env });
  await untilExists(dir, 'ready');

  const guarded = ['LMAS', 'Guard on: asleep until woken'];
  expect(rows('ses_1')).toEqual([...guarded, expect.stringMatching(/^RUNNING \d+s$/), script, '3']);
  expect(rows('ses_2')).toEqual(['LMAS', 'Guard off']);
  expect(section.refresh()).toContain(`${run.dir}/progress.txt`);

  release(dir);
  await untilUnwatched(run.dir);
  const ended = [expect.stringMatching(/^FINALIZING/), script, expect.stringMatching(/^SUCCEEDED, wake undelivered/)];
  expect(rows('ses_1')).toEqual([...guarded, ...ended]);

  await releaseHandoff(runStore(project).open(run.id), 'nobody wants it');
  expect(rows('ses_1')).toEqual(['LMAS', 'Guard off']);
});
