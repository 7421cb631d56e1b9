import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findOnPath } from '../../../../runtime/system/process/exec.ts';
import { tempFolder } from '../../../support/cli.ts';

test('a program is the first executable file on PATH, and never one in the current folder', () => {
  const [cwd, withFolder, withText, withProgram] = [tempFolder(), tempFolder(), tempFolder(), tempFolder()];
  mkdirSync(join(withFolder, 'tool'));
  writeFileSync(join(withText, 'tool'), '', { mode: 0o644 });
  for (const folder of [cwd, withProgram]) writeFileSync(join(folder, 'tool'), '', { mode: 0o755 });
  const spy = vi.spyOn(process, 'cwd').mockReturnValue(cwd);
  onTestFinished(() => spy.mockRestore());

  expect(findOnPath('tool', { PATH: `:${withFolder}:${withText}:${withProgram}` })).toBe(join(withProgram, 'tool'));
  expect(findOnPath('tool', {})).toBeUndefined();
  expect(findOnPath('tool', { PATH: '.' })).toBe(join(cwd, 'tool'));
});
