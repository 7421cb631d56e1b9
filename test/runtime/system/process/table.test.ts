import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { listProcesses } from '../../../../runtime/system/process/table.ts';

test('a process that is replacing its program is never seen without a command', async () => {
  const again = 'exec sh -c "$0" "$0"';
  const child = spawn('sh', ['-c', again, again]);
  onTestFinished(() => void child.kill());
  await once(child, 'spawn');
  const entry = listProcesses().find(({ pid }) => pid === child.pid);
  const commands = new Set(Array.from({ length: 2000 }, () => entry.command().trim()));
  expect([...commands]).toEqual([`sh -c ${again} ${again}`]);
});
