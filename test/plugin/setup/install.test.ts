import { chmodSync, existsSync, lstatSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createHome } from '../../../fixtures/hosts/home.ts';
import { applySteps, changeFile } from '../../../plugin/setup/steps.ts';
import { HOLD, parseRecord, read, release, untilUnwatched, webhook } from '../../support/runs.ts';

/** A user with no host on PATH, which install does not need. */
function user() {
  const home = createHome();
  const data = join(home.path, '.local/share/lmas');
  const lmas = (args: string, env = {}) => home.lmas(home.path, args.split(' '), { env });
  const files = () => readdirSync(home.path, { recursive: true }).sort();
  return { ...home, lmas, files, data, entry: JSON.stringify(join(data, 'package')) };
}

const JSONC = '{\n  // Mine.\n  "plugin": [\n    "oh-my-openagent" // Pinned.\n  ],\n  "model":   "a/b"\n}';

test('changes only its own entry, in the file whose list OpenCode uses, and uninstall restores it', async () => {
  const { write, lmas, entry, data, path } = user();
  const used = write('.config/opencode/opencode.jsonc', JSONC);
  const shadowed = write('.config/opencode/opencode.json', '{"plugin":["x"]}');
  const omo = write('.config/opencode/oh-my-openagent.json', '{"disabled_hooks":["todo-continuation-enforcer"]}');
  const others = () => [read(shadowed), read(omo)];
  const before = others();

  expect((await lmas('install --agent opencode --yes')).exitCode).toBe(0);
  expect(read(used)).toBe(JSONC.replace('" // Pinned.', `", // Pinned.\n    ${entry}`));
  expect(JSON.parse(read(path, '.config/opencode/tui.json')).plugin).toEqual([JSON.parse(entry)]);
  expect((await lmas('install --agent opencode')).stdout).toContain('There is nothing to change.');

  expect((await lmas('uninstall')).exitCode).toBe(0);
  expect(read(used)).toBe(JSONC);
  expect(others()).toEqual(before);
  expect(existsSync(data)).toBe(false);
});

test('--dry-run shows each change and makes none', async () => {
  const { write, lmas, files, entry } = user();
  const config = write('.config/opencode/opencode.json', '{"key":"secret"}');
  const before = files();
  const { stdout } = await lmas('install --agent=opencode,claude --agent codex --dry-run');
  expect(stdout).toContain(`Add ${entry} to "plugin" in ${config}`);
  expect(stdout).toMatch(/settings\.json\n.*SKILL\.md\n/);
  expect(stdout).not.toContain('secret');
  expect([files(), read(config)]).toEqual([before, '{"key":"secret"}']);
});

test('a config that does not parse is named, and no host is touched', async () => {
  const { write, lmas, files } = user();
  const broken = write('.claude/settings.json', '{\n"model": }');
  const before = files();
  expect(await lmas('install --agent all')).toMatchObject({
    exitCode: 1,
    stdout: '',
    stderr: `lmas: Cannot read ${broken}: value expected on line 2. It was left as it is. Mend it and try again.`,
  });
  expect([files(), read(broken)]).toEqual([before, '{\n"model": }']);
});

test('a disk that fills in the middle of the config leaves everything as it was', async () => {
  const { write, run, files, path } = user();
  const text = `{} // ${'long '.repeat(4_000_000)}`;
  const config = write('.config/opencode/opencode.json', text);
  const before = files();
  // A size limit gives the same short write. This one is above every file of lmas's own, and below the config.
  const { exitCode, stderr } = await run(path, 'bash', ['-c', 'ulimit -f 10000; lmas install --agent opencode']);
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/^lmas: Cannot write \S+opencode\.json: EFBIG.* Nothing was changed\.$/);
  expect(files()).toEqual(before);
  expect(read(config) === text).toBe(true);
});

test('follows OPENCODE_CONFIG and a symlink, and keeps the mode and the options that the user gave', async () => {
  const { write, lmas, entry, path } = user();
  const real = write('dotfiles/oc.json', '{"plugin": []}');
  chmodSync(real, 0o600);
  const env = { OPENCODE_CONFIG: join(path, 'link.json') };
  symlinkSync(real, env.OPENCODE_CONFIG);

  await lmas('install --agent opencode', env);
  expect(read(real)).toBe(`{"plugin": [${entry}]}`);
  expect([lstatSync(env.OPENCODE_CONFIG).isSymbolicLink(), statSync(real).mode & 0o777]).toEqual([true, 0o600]);

  writeFileSync(real, `{"plugin": [[${entry}, {"a": 1}]]}`);
  expect((await lmas('install --agent opencode', env)).stdout).toContain('There is nothing to change.');
});

test("restores Claude Code's settings, and keeps the copy for the host that still uses it", async () => {
  const { write, lmas, data, path } = user();
  const before = '{\n\t"enabledPlugins": {\n\t\t"mine@there": true\n\t},\n\t"model":"opus"\n}';
  const settings = write('.claude/settings.json', before);
  await lmas('install --agent claude,codex');
  expect(JSON.parse(read(settings)).enabledPlugins).toEqual({ 'mine@there': true, 'openclaude-loop@lmas': true });

  await lmas('uninstall --agent claude');
  expect(read(settings)).toBe(before);
  expect(readdirSync(data).sort()).toEqual(['bin', 'package']);
  await lmas('uninstall --agent codex');
  expect([existsSync(data), readdirSync(join(path, '.codex/skills'))]).toEqual([false, []]);
});

test("somebody else's skill of the same name is replaced only with --force, and never deleted", async () => {
  const { write, lmas, data } = user();
  const skill = write('.codex/skills/let-my-agent-sleep/SKILL.md', 'theirs');
  expect(await lmas('install --agent codex')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('--force'),
  });
  await lmas('uninstall');
  expect(read(skill)).toBe('theirs');
  await lmas('install --agent codex --force');
  expect(read(skill)).toContain(`\n${data}/bin/lmas start -- `);
});

test("somebody else's marketplace of the same name is left alone", async () => {
  const { write, lmas } = user();
  const theirs = '{"extraKnownMarketplaces":{"lmas":{"source":{"source":"directory","path":"/theirs"}}}}';
  const settings = write('.claude/settings.json', theirs);
  expect((await lmas('install --agent claude')).stderr).toContain('another marketplace named lmas');
  await lmas('uninstall');
  expect(read(settings)).toBe(theirs);
});

test('a config that changes while the user is being asked is not overwritten', () => {
  const config = user().write('config.json', 'planned from');
  const step = { summary: '', changes: changeFile(config, 'ours') };
  writeFileSync(config, 'saved since');
  expect(() => applySteps([step])).toThrow('has just been changed');
  expect(read(config)).toBe('saved since');
});

test("the skill's command works from a data folder with a space and a quote in its name", async () => {
  const { lmas, run, path } = user();
  await lmas('install --agent codex', { XDG_DATA_HOME: join(path, "zoë's $& data") });
  const command = /^(.*) start -- /m.exec(read(path, '.codex/skills/let-my-agent-sleep/SKILL.md'))[1];
  const { stdout } = await run(path, '/bin/sh', ['-c', `${command} list`], { env: { PATH: '' } });
  expect(stdout).toMatch(/^run_id\t/);
});

test('neither an upgrade nor an uninstall strands a running job', async () => {
  const { lmas, run, write, createProject, data } = user();
  const { url, posts } = await webhook();
  const project = createProject();
  await lmas('install --agent codex');
  const start = ['start', '--notify', url, '--', 'sh', '-c', HOLD];
  const handoff = parseRecord((await run(project, join(data, 'bin/lmas'), start)).stdout);
  const oldTemplate = write('.local/share/lmas/package/runtime/loops/templates/old.md', '');
  write('.local/share/lmas/package/dist/cli.cjs', 'throw new Error("the old version");');

  await lmas('install --agent codex');
  expect((await lmas('uninstall')).stdout).toContain('A running job needs');
  expect(existsSync(oldTemplate)).toBe(true);

  release(project);
  await expect.poll(() => posts[0]?.body).toContain('status: SUCCEEDED');
  await untilUnwatched(join(handoff.stdout, '..'));
  await lmas('uninstall');
  expect(existsSync(data)).toBe(false);
});

test('uninstall finds an entry made under another environment, and deletes no file that is not ours', async () => {
  const { write, lmas, path, data } = user();
  const config = write('.config/opencode/opencode.json', '{}');
  write('.local/share/lmas/notes.txt', 'mine');
  await lmas('install --agent opencode');
  await lmas('uninstall', { OPENCODE_CONFIG: join(path, 'other.json') });
  expect([read(config), readdirSync(data)]).toEqual(['{}', ['notes.txt']]);
});

test("doctor does not send one server's password to another", async () => {
  const { url, posts } = await webhook(401);
  const { lmas } = user();
  const env = { LMAS_OPENCODE_PASSWORD: 'secret', LMAS_OPENCODE_SERVER_URL: `${url}/mine` };
  expect((await lmas(`doctor --server-url ${url}/theirs`, env)).stdout).toContain('wants a password');
  await lmas(`doctor --server-url ${url}/mine/`, env);
  expect(posts.map(({ headers }) => headers.authorization)).toEqual([undefined, `Basic ${btoa('opencode:secret')}`]);
});

test.each([
  ['install --agent vim', 2, 'Use opencode, claude, codex, detected, all.'],
  ['install', 1, 'None of opencode, claude, codex is on PATH.'],
  ['doctor --server-url nowhere', 2, "'nowhere' is invalid"],
])('`lmas %s` is refused in one line', async (args, code, message) => {
  const { lmas, bin } = user();
  const { exitCode, stderr } = await lmas(args, { PATH: bin });
  expect([exitCode, stderr.split('\n')]).toEqual([code, [expect.stringContaining(message)]]);
});
