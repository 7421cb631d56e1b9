import { expect, test } from 'vitest';
import { processesOf } from '../support/engines.ts';
import { onEachOpenCode } from '../support/opencode.ts';
import { HOLD, read, release, untilUnwatched } from '../support/runs.ts';
import { runDirs, startsJob } from '../support/shell-handoff.ts';

// One story for each host, told in order, since every step costs a start of OpenCode.
onEachOpenCode({ lmas: false, start: false, password: 'sesame' }, (host) => {
  const { home } = host;
  const project = host.project(startsJob({ tool: 'lmas_start', input: { command: HOLD } }));
  const doctor = (args: string[] = [], env = {}) => project.lmas(['doctor', '--agent', 'opencode', ...args], { env });
  const original = read(host.configFile);

  test('install uses a key that this OpenCode reads', async () => {
    const env = { OPENCODE_CONFIG: home.write('elsewhere.json', { plugins: [] }) };
    await project.lmas(['install', '--agent', 'opencode'], { env });
    const ours = [`${home.path}/.local/share/lmas/package`];
    const expected = host.version === 1 ? { plugins: [], plugin: ours } : { plugins: ours };
    expect(JSON.parse(read(env.OPENCODE_CONFIG))).toEqual(expected);
  });

  test('the installed plugin hands a job off, and doctor finds it in the live server', async () => {
    await project.lmas(['install', '--agent', 'opencode'], { reject: true });
    await host.start();
    await (await project.createSession()).prompt('Start the job.');
    expect(runDirs(project)).toHaveLength(1);

    const live = ['--server-url', host.url, '--directory', project.dir];
    expect(await doctor([...live, '--server-password', 'wrong'])).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining('wants another password'),
    });
    expect(await doctor(live, { LMAS_OPENCODE_PASSWORD: 'sesame', LMAS_OPENCODE_SERVER_URL: host.url })).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('loaded the plugin'),
    });
  });

  test('doctor loads the plugin itself, picks up no wake, and only warns of what is not ours', async () => {
    await host.stop();
    release(project.dir);
    await expect.poll(() => read(runDirs(project)[0], 'events.jsonl')).toContain('wake.stranded');
    await untilUnwatched(runDirs(project)[0]);
    const log = read(runDirs(project)[0], 'events.jsonl');
    const omo = '{"[opencode]": {"disabled_hooks": ["todo-continuation-enforcer", "comment-checker"]}}';
    const omoFile = home.write('.omo/omo.jsonc', omo);
    home.write('old/package.json', { name: 'let-my-agent-sleep' });
    home.write('.config/opencode/opencode.jsonc', {
      plugin: JSON.parse(read(host.configFile)).plugin.concat('../../old'),
    });

    const { exitCode, stdout } = await doctor(['--directory', project.dir]);
    expect(stdout).toMatch(/ok +OpenCode \S+ loaded the plugin/);
    expect(stdout).toMatch(/ok +It starts headless/);
    await expect.poll(() => processesOf(home, /opencode/).map((entry) => entry.command())).toEqual([]);
    expect(stdout).toMatch(/warn .* turns off Oh My OpenAgent's todo-continuation-enforcer, as/);
    expect(stdout).toMatch(/warn .* also lists "..\/..\/old"/);
    expect(exitCode).toBe(0);
    expect([read(omoFile), read(runDirs(project)[0], 'events.jsonl')]).toEqual([omo, log]);
  });

  test('doctor notices a plugin that the host skips, and uninstall restores the config', async () => {
    home.write('.local/share/lmas/package/dist/server.js', 'export default {');
    const { exitCode, stdout } = await doctor();
    expect(stdout).toMatch(/fail +OpenCode \S+ did not load the plugin/);
    expect(exitCode).toBe(1);
    await project.lmas(['uninstall'], { reject: true });
    expect(read(host.configFile)).toBe(original);
  });
});
