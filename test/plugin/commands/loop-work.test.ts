import { utimesSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loopPatch } from '../../../plugin/commands/loop-work.ts';
import { gitLoop } from '../../runtime/loops/git-loop.ts';
import { WORKING } from '../../runtime/loops/stand-in.ts';

test("a live diff leaves out the files with which a sandbox holds names, and keeps the node's empty ones", async () => {
  function a({ folder, write }) {
    write({ '.keep': '', '.claude/notes.md': 'Mine.' });
    for (const name of ['.mcp.json', '.claude/settings.json', '.git/config.worktree']) {
      writeFileSync(`${folder}/${name}`, '', { mode: 0o444 });
      // A file's time is read from a coarser clock than the turn's.
      utimesSync(`${folder}/${name}`, new Date(), new Date(Date.now() + 1000));
    }
    return WORKING;
  }
  const loop = await gitLoop({ a: {} }, { roles: { a } });
  await expect.poll(loop.prompted).toEqual(['a']);
  expect((await loopPatch(loop.context(), 'a')).match(/(?<=^diff --git a\/)\S+/gm)).toEqual([
    '.claude/notes.md',
    '.keep',
  ]);
});
