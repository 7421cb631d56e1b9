import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { listProcesses, parsePs } from '../../../../runtime/system/process/table.ts';

test('a process that is replacing its program is never seen without a command', async () => {
  const again = 'exec sh -c "$0" "$0"';
  const child = spawn('sh', ['-c', again, again]);
  onTestFinished(() => void child.kill());
  await once(child, 'spawn');
  const entry = listProcesses().find(({ pid }) => pid === child.pid);
  const commands = new Set(Array.from({ length: 2000 }, () => entry.command().trim()));
  expect([...commands]).toEqual([`sh -c ${again} ${again}`]);
});

test("macOS's padding is no part of a command, and a zombie is no process", () => {
  const listing = [
    '  501     1   501 Ss   Thu Jul  2 09:05:01 2026     /bin/sh shim.sh HOME=/Users/me',
    '  502   501   501 Z    Thu Jul  2 09:05:02 2026     (sleep)',
  ].join('\n');
  expect(parsePs(listing).map((entry) => [entry.pid, entry.born, entry.command()])).toEqual([
    [501, 'Thu Jul  2 09:05:01 2026', '/bin/sh shim.sh'],
  ]);
});
