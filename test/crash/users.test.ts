import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, cpSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test, vi } from 'vitest';
import { packagePath, userStateDir } from '../../runtime/package.ts';
import { lmas, tempFolder } from '../support/cli.ts';
import { record, SLEEPER, startScript } from '../support/runs.ts';

const NOBODY = { uid: 65534, gid: 65534 };

function usersFolder() {
  chmodSync(tmpdir(), 0o755);
  const dir = tempFolder();
  chownSync(dir, NOBODY.uid, NOBODY.gid);
  return dir;
}

describe.runIf(process.getuid() === 0)('beside root', () => {
  test("root's job in a user's project works, and leaves the user nothing of root's", async () => {
    const project = usersFolder();
    const { id } = await startScript(project, 'exit 3');
    expect(await record(project, ['await', id])).toMatchObject({ exit_code: '3' });
    expect(execFileSync('find', [project, '-user', 'root'], { encoding: 'utf8' })).toBe('');
  });

  test("under a sudo that keeps HOME, root's own state stays out of the user's home", ({ onTestFinished }) => {
    vi.stubEnv('HOME', usersFolder());
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(userStateDir()).toBe(join(userInfo().homedir, '.local/state/lmas'));
  });

  test("a log that the user may not read affects none of the user's commands", async () => {
    const project = usersFolder();
    const asUser = { ...NOBODY, env: { HOME: usersFolder(), ...SLEEPER } };
    await startScript(project, 'true', [], asUser);
    await startScript(project, 'sleep 600', ['--runs-dir', '.lmas/runs']);

    await startScript(project, 'false', [], asUser);
    for (const args of [[], ['list'], ['log'], ['prune', '--older-than', '0']]) {
      expect(await lmas(project, args, asUser), args.join(' ')).toMatchObject({ exitCode: 0, stderr: '' });
    }
  });

  test('a package that root installed works for a user who is the first to run it', async () => {
    const [project, installed] = [usersFolder(), join(tmpdir(), 'installed')];
    mkdirSync(installed);
    for (const name of ['machines', 'runtime', 'plugin', 'package.json']) {
      cpSync(packagePath(name), join(installed, name), { recursive: true });
    }
    symlinkSync(packagePath('node_modules'), join(installed, 'node_modules'));
    const options = { ...NOBODY, cwd: project, env: { HOME: usersFolder() } };
    const run = (...args) => execa(process.execPath, [join(installed, 'plugin/cli/bin.cjs'), ...args], options);

    const { run_id } = JSON.parse((await run('start', '--json', '--', 'true')).stdout);
    expect((await run('await', run_id)).stdout).toContain('SUCCEEDED');
    expect(existsSync(join(installed, 'dist'))).toBe(false);
  });
});
